//! Tells a chat channel of blocks, alerts, new review work, requests, and sources in trouble.
//!
//! A thing is marked as told only after the channel has taken the message, so none is lost.

use std::collections::BTreeMap;
use std::time::Duration;

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Store, platform, sql};
use headwater_upstream::http;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::json;
use strum::VariantArray;

use super::news::{self, News, Topic, inert};
use crate::operations::settings::values::Settings;
use crate::review::item::{self, OPEN};
use crate::review::requests::{self, RequestRow};
use crate::schedule::task::{self, Task};

const MOST_LINES: usize = 10;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct NewItem {
    id: i64,
    namespace: String,
    source: String,
    flagged: bool,
}

#[derive(Deserialize)]
struct TroubledSource {
    id: i64,
    name: String,
    reason: String,
}

pub(super) async fn announce(store: &Store) -> Result<()> {
    let hub = platform::url(&store.db).await?;
    let mut db = store.db.read().await?;
    let Some(webhook) = Settings::load(&mut db).await?.webhook else {
        return Ok(());
    };
    let items = new_items(&mut db).await?;
    let sources = troubled_sources(&mut db).await?;
    let wishes = requests::unannounced(&mut db).await?;
    let news = news::untold(&mut db).await?;
    drop(db);
    if items.is_empty() && sources.is_empty() && wishes.is_empty() && news.is_empty() {
        return Ok(());
    }

    let work = abridged(describe_work(&items, &hub), "sources");
    let trouble = sources.iter().map(|one| one.describe(&hub));
    let trouble = abridged(trouble.collect(), "sources");
    let asked = wishes.iter().map(|one| describe_request(one, &hub));
    let asked = abridged(asked.collect(), "requests");
    let text = [describe_news(&news, &hub), asked, work, trouble]
        .concat()
        .join("\n");
    let message = json!({ "text": text, "unfurl_links": false });
    let sent = http::post(webhook, &message, PATIENCE).await;
    sent.map_err(|error| ErrorKind::Unavailable.error(format!("the webhook failed: {error}")))?;

    let mut tx = platform::begin(&store.db).await?;
    let sources = sources
        .iter()
        .map(|source| source.id)
        .sorted()
        .collect_vec();
    task::mark_announced(&mut tx, &sources).await?;
    item::mark_announced(&mut tx, &items.iter().map(|item| item.id).collect_vec()).await?;
    requests::mark_announced(&mut tx, &wishes).await?;
    news::mark_told(&mut tx, &news).await?;
    Ok(tx.commit().await?)
}

async fn new_items(db: &mut Connection) -> Result<Vec<NewItem>> {
    let query = format!(
        "SELECT i.id, i.namespace, i.flagged, s.name AS source
         FROM items i
         JOIN sources s ON s.id = i.source_id
         WHERE i.state IN {OPEN} AND NOT i.announced"
    );
    Ok(db.all(sql!(query)).await?)
}

async fn troubled_sources(db: &mut Connection) -> Result<Vec<TroubledSource>> {
    let faulty = "
        SELECT * FROM tasks
        WHERE (reason IS NOT NULL OR failed_packages > 0) AND fault IS NOT NULL AND NOT announced";
    let tasks: Vec<Task> = db.all(sql!(faulty)).await?;
    let troubled = tasks.iter().filter(|task| task.needs_a_person());
    let query = "
        SELECT s.id, s.name, t.reason
        FROM sources s
        JOIN tasks t ON t.source_id = s.id
        WHERE s.id IN ({rows}) AND s.state = 'enabled' AND t.reason IS NOT NULL
        ORDER BY s.id";
    let query = sql!(query).list(troubled.map(|task| task.source_id));
    Ok(db.all(query).await?)
}

fn describe_news(news: &[News], hub: &str) -> Vec<String> {
    let of_topic = |topic: &Topic| {
        let own = news.iter().filter(|one| one.topic == *topic);
        let lines = own.map(|one| format!("{}: {hub}/{topic}", one.line));
        abridged(lines.collect(), &topic.to_string())
    };
    Topic::VARIANTS.iter().flat_map(of_topic).collect()
}

/// A line for each source.
fn describe_work(items: &[NewItem], hub: &str) -> Vec<String> {
    let mut by_source: BTreeMap<_, Vec<&NewItem>> = BTreeMap::new();
    for item in items {
        let key = (&item.namespace, &item.source);
        by_source.entry(key).or_default().push(item);
    }
    let lines = by_source.into_iter().map(|((namespace, source), items)| {
        format!(
            "{count} to review in {namespace}, from {source} ({flagged} flagged): \
             {hub}/reviews?namespace={namespace}",
            count = items.len(),
            source = inert(source),
            flagged = items.iter().filter(|item| item.flagged).count(),
        )
    });
    lines.collect()
}

impl TroubledSource {
    fn describe(&self, hub: &str) -> String {
        let name = inert(&self.name);
        let reason = inert(&self.reason);
        format!("{name} is in trouble: {reason} {hub}/sources/{}", self.id)
    }
}

fn describe_request(request: &RequestRow, hub: &str) -> String {
    let skill = request.skill().map(|skill| inert(skill) + " of ");
    let page = if request.awaits_an_owner() {
        "requests"
    } else {
        "reviews?only=requested"
    };
    format!(
        "{who} asks for {skill}{repository}: {hub}/{page}",
        who = inert(&request.requester),
        skill = skill.unwrap_or_default(),
        repository = inert(&request.repository),
    )
}

fn abridged(mut lines: Vec<String>, of_what: &str) -> Vec<String> {
    if lines.len() > MOST_LINES {
        let rest = lines.split_off(MOST_LINES).len();
        lines.push(format!("and {rest} more {of_what}"));
    }
    lines
}
