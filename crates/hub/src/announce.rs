//! Tells a chat channel of new review work and of sources in trouble.
//!
//! A thing is marked as told only after the channel has taken the message, so none is lost.

use std::time::Duration;

use headwater_core::one_line;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;
use headwater_upstream::http;
use itertools::Itertools;
use serde_json::json;

use crate::Hub;
use crate::backoff::MINUTE;
use crate::settings::Settings;

const MOST_LINES: usize = 10;
const PATIENCE: Duration = Duration::from_secs(10);
/// Faults that waiting does not mend, or has not in five tries.
const IN_TROUBLE: &str = "t.reason IS NOT NULL AND (t.fault IN ('unreadable', 'needs_attention', 'capacity') OR (t.fault = 'passing' AND t.attempts >= 5))";

impl Hub {
    pub async fn run_announcer(self) {
        loop {
            tokio::time::sleep(Duration::from_secs(15)).await;
            if let Err(error) = self.announce().await {
                tracing::warn!("{error}");
            }
        }
    }

    pub async fn announce(&self) -> Result<()> {
        let mut db = self.store.db.read().await?;
        let Some(url) = Settings::load(&mut db).await?.webhook else {
            return Ok(());
        };
        drop(db);
        // One hub at a time.
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        let turn = sql!(
            "UPDATE platform SET announcing_until = $2 WHERE announcing_until <= $1 RETURNING url",
            now,
            now + MINUTE
        );
        let Some(hub) = tx.optional::<String>(turn).await? else {
            return Ok(());
        };
        let items = "SELECT i.id, i.namespace, s.name, i.flagged FROM review_items i JOIN sources s ON s.id = i.source_id
                     WHERE i.state IN ('pending', 'conflict') AND NOT i.announced";
        let items: Vec<(i64, String, String, bool)> = tx.all(sql!(items)).await?;
        let troubled = format!(
            "SELECT s.id, s.name, t.reason FROM tasks t JOIN sources s ON s.id = t.source_id
             WHERE {IN_TROUBLE} AND NOT t.announced AND s.lead IS NULL AND s.state = 'enabled'"
        );
        let troubled: Vec<(i64, String, String)> = tx.all(sql!(troubled)).await?;
        if items.is_empty() && troubled.is_empty() {
            return Ok(());
        }
        tx.commit().await?;

        let by_source = items
            .iter()
            .into_group_map_by(|(_, namespace, source, _)| (namespace, source))
            .into_iter()
            .sorted();
        let work = by_source.map(|((namespace, source), items)| {
            let flagged = items.iter().filter(|item| item.3).count();
            format!("{} to review in {namespace}, from {} ({flagged} flagged): {hub}/reviews?namespace={namespace}", items.len(), inert(source))
        });
        let trouble = troubled.iter().map(|(id, name, reason)| {
            format!(
                "{} is in trouble: {} {hub}/sources/{id}",
                inert(name),
                inert(reason)
            )
        });
        let text = [abridged(work.collect()), abridged(trouble.collect())]
            .concat()
            .join("\n");
        let failed = |error| {
            ErrorKind::Unavailable.error(format!(
                "the webhook failed, and will be tried again: {error}"
            ))
        };
        http::post(
            url,
            &json!({ "text": text, "unfurl_links": false }),
            PATIENCE,
        )
        .await
        .map_err(failed)?;

        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("UPDATE platform SET announcing_until = 0"))
            .await?;
        tx.execute(
            sql!("UPDATE review_items SET announced = TRUE WHERE id IN ({rows})")
                .list(items.iter().map(|item| item.0)),
        )
        .await?;
        let ids = troubled
            .iter()
            .map(|source| source.0)
            .sorted()
            .collect_vec();
        tx.lock("sources", "id", &ids).await?;
        tx.execute(
            sql!("UPDATE tasks SET announced = TRUE WHERE reason IS NOT NULL AND source_id IN ({rows})")
                .list(ids),
        )
        .await?;
        Ok(tx.commit().await?)
    }
}

fn abridged(mut lines: Vec<String>) -> Vec<String> {
    let rest = lines.split_off(lines.len().min(MOST_LINES)).len();
    lines.extend((rest > 0).then(|| format!("and {rest} more sources")));
    lines
}

/// As code, where chat servers make no links or mentions, and with Slack's three escapes.
fn inert(text: &str) -> String {
    let text = format!("{:.300}", one_line(text)).replace('`', "'");
    format!(
        "`{}`",
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
    )
}
