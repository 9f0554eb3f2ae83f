//! The job that applies policy to an update: it gathers the facts, and approves if they allow it.

use headwater_access::ActorId;
use headwater_protocol::Result;
use headwater_protocol::api::ReviewState;
use headwater_skill::{File, Finding};
use headwater_store::{Store, Topic, Tx, platform, sql, unindexed};
use serde::Deserialize;

use super::approve;
use super::decisions::Decider;
use super::policy::{self, Facts, PastDecision, Side};
use super::subject::{self, Subject};
use crate::catalogue::search::index;
use crate::contents::analysis::merged;

#[derive(Deserialize)]
struct SideRow {
    files: Vec<File>,
    findings: Vec<Finding>,
    own_findings: Vec<Finding>,
    licence: Option<String>,
}

/// What the database says of an update, apart from its two sides.
#[derive(Deserialize)]
struct UpdateRow {
    auto_approve: bool,
    live_item: Option<i64>,
    is_refused_anywhere: bool,
}

/// Whatever it does not approve waits for a person.
///
/// The facts are read under the locks that a yank takes, so none can come between them and this.
pub(crate) async fn apply_policy(store: &Store, items: &[i64]) -> Result<()> {
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let mut approved = Vec::new();
    for subject in subject::lock(&mut tx, items).await? {
        if subject.state == ReviewState::Pending
            && let Some(facts) = gather(&mut tx, &subject).await?
            && policy::approves(&facts)
        {
            approved.push(subject);
        }
    }
    if approved.is_empty() {
        return Ok(());
    }
    let by = Decider {
        actor: ActorId::AUTOMATIC,
        reason: Some(policy::REASON),
    };
    approve::publish_all(&mut tx, by, &approved).await?;
    tx.wake(Topic::Progress);
    tx.commit().await?;
    index::catch_up(store).await;
    Ok(())
}

/// `None` if no version is live, as then the item updates nothing.
async fn gather(tx: &mut Tx, subject: &Subject) -> Result<Option<Facts>> {
    let query = format!(
        "SELECT s.auto_approve,
                (SELECT live_item FROM skills WHERE id = $2) AS live_item,
                EXISTS (
                    SELECT 1 FROM items
                    WHERE content_id = i.content_id AND {state} IN ('rejected', 'yanked')
                ) AS is_refused_anywhere
         FROM items i
         JOIN sources s ON s.id = i.source_id
         WHERE i.id = $1",
        state = unindexed("state"),
    );
    let row: UpdateRow = tx.one(sql!(query, subject.id, subject.skill_id)).await?;
    let Some(live_item) = row.live_item else {
        return Ok(None);
    };
    Ok(Some(Facts {
        source_allows_it: row.auto_approve,
        live: side(tx, live_item).await?,
        update: side(tx, subject.id).await?,
        history: history(tx, subject).await?,
        is_refused_anywhere: row.is_refused_anywhere,
    }))
}

async fn side(tx: &mut Tx, item: i64) -> Result<Side> {
    let query = "
        SELECT c.files, c.findings, i.own_findings, COALESCE(i.licence, i.licence_text) AS licence
        FROM items i
        JOIN contents c ON c.id = i.content_id
        WHERE i.id = $1";
    let row: SideRow = tx.one(sql!(query, item)).await?;
    Ok(Side {
        files: row.files,
        findings: merged(row.findings, row.own_findings),
        licence: row.licence,
    })
}

async fn history(tx: &mut Tx, subject: &Subject) -> Result<Vec<PastDecision>> {
    let query = r#"
        SELECT d.action, a.kind AS "by"
        FROM decisions d
        JOIN actors a ON a.id = d.actor_id
        WHERE d.item_id IN (
            SELECT item_id FROM versions WHERE skill_id = $1
            UNION
            SELECT id FROM items WHERE source_id = $2 AND path = $3
        )
        ORDER BY d.id"#;
    let query = sql!(query, subject.skill_id, subject.source_id, subject.path);
    Ok(tx.all(query).await?)
}
