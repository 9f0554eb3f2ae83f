//! Approval publishes a version, and gives a new skill its slug.

use std::collections::{HashMap, HashSet};

use headwater_protocol::api::{Approved, Decision, ReviewState};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{File, slug};
use headwater_store::{Tx, row, sql};
use itertools::Itertools;

use crate::decide::{Subject, decide};
use crate::{Caller, Catalogue, review};

impl Catalogue {
    pub async fn approve(&self, caller: &Caller, decision: &Decision) -> Result<Vec<Approved>> {
        let mut tx = self.begin_change().await?;
        let change = (ReviewState::Pending, ReviewState::Approved);
        let subjects = decide(&mut tx, caller, decision, change, self.store.clock.now()).await?;

        let doubtful = subjects
            .iter()
            .filter(|subject| subject.flagged || subject.licence.is_none())
            .collect_vec();
        if let Some(first) = doubtful.first().filter(|_| {
            decision
                .reason
                .as_deref()
                .is_none_or(|reason| reason.trim().is_empty())
        }) {
            let what = if first.flagged {
                "a high finding"
            } else {
                "no known licence"
            };
            let others = if doubtful.len() > 1 {
                format!(" ({} of these items need one)", doubtful.len())
            } else {
                String::new()
            };
            let error = ErrorKind::Invalid.error(format!(
                "item {} has {what}, so approving it needs a reason{others}",
                first.id
            ));
            return Err(error.hint("Nothing was approved. Say why it is fine, with --reason TEXT"));
        }
        let (updates, firsts): (Vec<_>, Vec<_>) = subjects
            .iter()
            .partition(|subject| subject.skill_id.is_some());
        let go_live = "WITH new (skill, item) AS (VALUES {rows})
                       UPDATE skills SET live_item = new.item FROM new WHERE skills.id = new.skill";
        tx.execute(
            sql!(go_live).rows(
                updates
                    .iter()
                    .map(|update| row![update.skill_id, update.id]),
            ),
        )
        .await?;
        let mut created = HashMap::new();
        for (namespace, firsts) in firsts
            .into_iter()
            .into_group_map_by(|subject| subject.namespace.clone())
        {
            created.extend(create_skills(&mut tx, &namespace, firsts).await?);
        }
        let versions = subjects.iter().map(|subject| {
            let skill = subject.skill_id.or(created.get(&subject.id).copied());
            row![
                subject.id,
                skill,
                subject.versions,
                format!("1.0.{}", subject.versions)
            ]
        });
        tx.execute(
            sql!("INSERT INTO versions (item_id, skill_id, number, version) VALUES {rows}")
                .rows(versions),
        )
        .await?;

        let published = "SELECT v.item_id AS id, k.namespace, k.slug, v.version
                         FROM versions v JOIN skills k ON k.id = v.skill_id WHERE v.item_id IN ({rows})";
        let mut approved: Vec<Approved> = tx
            .all(sql!(published).list(decision.ids.iter().unique()))
            .await?;
        tx.commit().await?;
        approved.sort_by(|a, b| (&a.namespace, &a.slug).cmp(&(&b.namespace, &b.slug)));
        self.update_search().await?;
        Ok(approved)
    }

    /// Approves those updates at `paths` that a reviewer has in effect accepted before.
    pub async fn approve_automatically(&self, source: i64, paths: &[&str]) -> Result<()> {
        let query = "SELECT i.id, i.files, live.files FROM review_items i
            JOIN skills k ON k.source_id = i.source_id AND k.path = i.path JOIN review_items live ON live.id = k.live_item
            WHERE i.source_id = $1 AND i.path IN ({rows}) AND i.state || '' = 'pending'
              AND COALESCE(i.licence, i.licence_text, '') = COALESCE(live.licence, live.licence_text, '')
              AND NOT EXISTS (SELECT 1 FROM versions WHERE skill_id = k.id AND number > (SELECT number FROM versions WHERE item_id = live.id))";
        let mut db = self.store.db.read().await?;
        let mut updates: Vec<(i64, Vec<File>, Vec<File>)> =
            db.all(sql!(query, source).list(paths)).await?;
        // An executable with other bytes is another executable.
        updates.retain(|(_, files, live)| {
            files
                .iter()
                .all(|file| !file.can_run() || live.contains(file))
        });
        let items = review::items(
            &mut db,
            &updates.iter().map(|update| update.0).collect_vec(),
        )
        .await?;
        drop(db);
        let ids = items
            .iter()
            .filter(|item| item.findings.iter().all(|finding| !finding.new))
            .map(|item| item.id)
            .collect_vec();
        if ids.is_empty() {
            return Ok(());
        }
        let caller = Caller {
            name: Some("automatic".into()),
            ..Caller::operator()
        };
        match self
            .approve(
                &caller,
                &Decision {
                    ids,
                    reason: Some("it adds no finding and no executable".into()),
                },
            )
            .await
        {
            // One was decided or superseded meanwhile. The others wait for a person.
            Err(error) if error.kind == ErrorKind::Conflict => Ok(()),
            result => result.map(drop),
        }
    }
}

/// Returns each item's id with its new skill's.
async fn create_skills(
    tx: &mut Tx,
    namespace: &str,
    mut firsts: Vec<&Subject>,
) -> Result<Vec<(i64, i64)>> {
    // The same skills get the same slugs whatever order they arrived in. The shallowest path has the best claim.
    firsts.sort_by_key(|first| {
        (
            &first.identity,
            first.path.matches('/').count(),
            &first.path,
        )
    });
    let plain = firsts
        .iter()
        .map(|first| slug::plain(&first.name))
        .collect_vec();
    let mut slugs = vec![None; firsts.len()];
    let mut taken = HashSet::new();
    for attempt in 0.. {
        let waiting = slugs.iter().positions(Option::is_none);
        let offers: Option<Vec<_>> = waiting
            .map(|n| Some((n, offer(firsts[n], &plain[n], attempt)?)))
            .collect();
        let offers =
            offers.ok_or_else(|| ErrorKind::Conflict.error("no slug is free for a new skill"))?;
        if offers.is_empty() {
            break;
        }
        let in_use = sql!(
            "SELECT slug FROM skills WHERE namespace = $1 AND slug IN ({rows})",
            namespace
        );
        let in_use = in_use.list(offers.iter().map(|(_, slug)| slug));
        taken.extend(tx.all::<String>(in_use).await?);
        for (n, slug) in offers {
            slugs[n] = taken.insert(slug.clone()).then_some(slug);
        }
    }
    let insert = "INSERT INTO skills (namespace, slug, source_id, path, live_item) VALUES {rows} RETURNING live_item, id";
    let rows = firsts
        .iter()
        .zip(&slugs)
        .map(|(new, slug)| row![namespace, slug, new.source_id, new.path, new.id]);
    let insert = sql!(insert).rows(rows);
    Ok(tx.all(insert).await?)
}

fn offer(subject: &Subject, plain: &str, attempt: usize) -> Option<String> {
    match attempt.checked_sub(1) {
        None => Some(plain.into()),
        Some(n) => {
            slug::alternatives(plain, &format!("{}\0{}", subject.identity, subject.path)).nth(n)
        }
    }
}
