//! Approval publishes a version, and gives a new skill its slug.

use std::collections::{HashMap, HashSet};

use headwater_protocol::api::{Approved, Decision, ReviewState};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::{Tx, row, sql};
use itertools::Itertools;

use crate::decide::{Subject, decide};
use crate::{Caller, Catalogue};

impl Catalogue {
    pub async fn approve(&self, caller: &Caller, decision: &Decision) -> Result<Vec<Approved>> {
        let mut tx = self.store.db.begin().await?;
        let change = (ReviewState::Pending, ReviewState::Approved);
        let subjects = decide(&mut tx, caller, decision, change, self.store.clock.now()).await?;

        let (updates, firsts): (Vec<_>, Vec<_>) =
            subjects.iter().partition(|subject| subject.skill_id.is_some());
        let go_live = "WITH new (skill, item) AS (VALUES {rows})
                       UPDATE skills SET live_item = new.item FROM new WHERE skills.id = new.skill";
        tx.execute(sql!(go_live).rows(updates.iter().map(|update| row![update.skill_id, update.id]))).await?;
        let mut created = HashMap::new();
        for (namespace, firsts) in firsts.into_iter().into_group_map_by(|subject| subject.namespace.clone()) {
            created.extend(create_skills(&mut tx, &namespace, firsts).await?);
        }
        let versions = subjects.iter().map(|subject| {
            let skill = subject.skill_id.or(created.get(&subject.id).copied());
            row![subject.id, skill, format!("1.0.{}", subject.versions)]
        });
        tx.execute(sql!("INSERT INTO versions (item_id, skill_id, version) VALUES {rows}").rows(versions))
            .await?;

        let published = "SELECT v.item_id AS id, k.namespace, k.slug, v.version
                         FROM versions v JOIN skills k ON k.id = v.skill_id WHERE v.item_id IN ({rows})";
        let mut approved: Vec<Approved> = tx.all(sql!(published).list(decision.ids.iter().unique())).await?;
        tx.commit().await?;
        approved.sort_by(|a, b| (&a.namespace, &a.slug).cmp(&(&b.namespace, &b.slug)));
        Ok(approved)
    }
}

/// Returns each item's id with its new skill's.
async fn create_skills(tx: &mut Tx, namespace: &str, mut firsts: Vec<&Subject>) -> Result<Vec<(i64, i64)>> {
    // The same skills get the same slugs whatever order they arrived in. The shallowest path has the best claim.
    firsts.sort_by_key(|first| (&first.identity, first.path.matches('/').count(), &first.path));
    let plain = firsts.iter().map(|first| slug::plain(&first.name)).collect_vec();
    let mut slugs = vec![None; firsts.len()];
    let mut taken = HashSet::new();
    for attempt in 0.. {
        let waiting = slugs.iter().positions(Option::is_none);
        let offers: Option<Vec<_>> =
            waiting.map(|n| Some((n, offer(firsts[n], &plain[n], attempt)?))).collect();
        let offers = offers.ok_or_else(|| ErrorKind::Conflict.error("no slug is free for a new skill"))?;
        if offers.is_empty() {
            break;
        }
        let in_use = sql!("SELECT slug FROM skills WHERE namespace = $1 AND slug IN ({rows})", namespace);
        let in_use = in_use.list(offers.iter().map(|(_, slug)| slug));
        taken.extend(tx.all::<String>(in_use).await?);
        for (n, slug) in offers {
            slugs[n] = taken.insert(slug.clone()).then_some(slug);
        }
    }
    let insert = "INSERT INTO skills (namespace, slug, source_id, path, live_item) VALUES {rows} RETURNING live_item, id";
    let rows =
        firsts.iter().zip(&slugs).map(|(new, slug)| row![namespace, slug, new.source_id, new.path, new.id]);
    let insert = sql!(insert).rows(rows);
    Ok(tx.all(insert).await?)
}

fn offer(subject: &Subject, plain: &str, attempt: usize) -> Option<String> {
    match attempt.checked_sub(1) {
        None => Some(plain.into()),
        Some(n) => slug::alternatives(plain, &format!("{}\0{}", subject.identity, subject.path)).nth(n),
    }
}
