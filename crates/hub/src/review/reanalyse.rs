//! Brings what is known of a stored content up to date, and with it every item that holds it.

use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::Digest;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{ANALYSER_VERSION, Finding, has_high};
use headwater_store::{Store, Tx, platform, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::alerts::{self, NewAlert};
use super::item::OPEN;
use super::subject;
use crate::contents::analysis::{Analysed, Scanner};
use crate::contents::table::{self, Kept};
use crate::operations::settings::values::Settings;

const MOST_RULES_NAMED: usize = 5;

/// Which of the contents to analyse.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Which {
    /// Those that other rules or another scanner judged last.
    Outdated,
    All,
}

#[derive(Deserialize)]
struct StoredRow {
    archive_digest: Digest,
    analyser: u32,
    external_scanner: Option<Digest>,
    /// Whether any item of it is pending or live. Only those are worth an external scanner's time.
    is_in_use: bool,
}

#[derive(Deserialize)]
struct OpenItem {
    id: i64,
    flagged: bool,
    own_findings: Vec<Finding>,
}

/// The job. A content that today's analyser cannot parse stays as it is, so no rule approves it.
///
/// If the external scanner fails, the rest is kept, and the job fails so that it is tried again.
pub(crate) async fn reanalyse(store: &Store, items: &[i64], which: Which) -> Result<()> {
    let query = format!(
        "SELECT i.archive_digest, c.analyser, c.external_scanner, EXISTS (
                    SELECT 1 FROM items same
                    LEFT JOIN versions v ON v.item_id = same.id
                    LEFT JOIN skills k ON k.id = v.skill_id
                    WHERE same.content_id = c.id AND ({state} IN {OPEN} OR k.live_item = same.id)
                ) AS is_in_use
         FROM items i
         CROSS JOIN contents c
         WHERE i.id IN ({{rows}}) AND c.id = i.content_id AND NOT c.purged",
        state = unindexed("same.state"),
    );
    let mut db = store.db.read().await?;
    let rows: Vec<StoredRow> = db.all(sql!(query).list(items)).await?;
    let scanner = Settings::load(&mut db).await?.scanner.map(Scanner::new);
    drop(db);

    let each = rows
        .iter()
        .map(|row| analyse(store, row, scanner.as_ref(), which));
    let each = stream::iter(each.collect_vec()).buffered(store.objects.useful_threads());
    let contents: Vec<Option<Analysed>> = each.try_collect().await?;
    let contents = contents.iter().flatten().collect_vec();
    if contents.is_empty() {
        return Ok(());
    }
    let mut tx = platform::begin(&store.db).await?;
    let kept = table::keep(&mut tx, &contents).await?;
    follow_up(&mut tx, kept.values()).await?;
    tx.commit().await?;

    match contents.iter().find_map(|content| content.scan_failure()) {
        Some(why) => {
            Err(ErrorKind::Unavailable.error(format!("the external scanner failed: {why}")))
        }
        None => Ok(()),
    }
}

/// `None` if there is nothing new to learn.
async fn analyse(
    store: &Store,
    row: &StoredRow,
    scanner: Option<&Scanner>,
    which: Which,
) -> Result<Option<Analysed>> {
    let is_forced = which == Which::All;
    let is_due = |scanner: &&Scanner| is_forced || row.external_scanner != Some(scanner.digest());
    let scanner = scanner.filter(|_| row.is_in_use).filter(is_due);
    if !is_forced && scanner.is_none() && row.analyser == ANALYSER_VERSION {
        return Ok(None);
    }
    let mut content = Analysed::of_stored(store, row.archive_digest).await?;
    if let Some((content, scanner)) = content.as_mut().zip(scanner) {
        content.scan(store, scanner, row.archive_digest).await?;
    }
    Ok(content)
}

/// Findings follow the content, so the items that hold one elsewhere are judged by them too.
pub(super) async fn follow_up(
    tx: &mut Tx,
    contents: impl IntoIterator<Item = &Kept>,
) -> Result<()> {
    let revised = contents
        .into_iter()
        .filter(|one| one.was_revised)
        .collect_vec();
    for content in &revised {
        flag_again(tx, content).await?;
        alert_of_new_findings(tx, content).await?;
    }
    subject::tell_copies(tx, &revised.iter().map(|one| one.id).collect_vec()).await
}

/// A scan that succeeded takes the place of one that had failed.
async fn flag_again(tx: &mut Tx, content: &Kept) -> Result<()> {
    let query = format!(
        "SELECT id, flagged, own_findings FROM items WHERE content_id = $1 AND {} IN {OPEN}",
        unindexed("state"),
    );
    for item in tx.all::<OpenItem>(sql!(query, content.id)).await? {
        let mut findings = item.own_findings.clone();
        findings.retain(|one| !(content.was_scanned && one.rule == Finding::SCAN_FAILED));
        let flagged = content.is_flagged || has_high(&findings);
        if flagged != item.flagged || findings != item.own_findings {
            let update = "UPDATE items SET flagged = $2, own_findings = $3 WHERE id = $1";
            tx.execute(sql!(update, item.id, flagged, findings)).await?;
        }
    }
    Ok(())
}

/// An alert names only the rules, so that a purge has nothing to erase in it.
async fn alert_of_new_findings(tx: &mut Tx, content: &Kept) -> Result<()> {
    if content.new_high_rules.is_empty() {
        return Ok(());
    }
    let query = format!(
        "SELECT id FROM items WHERE content_id = $1 AND {} = 'approved' ORDER BY id",
        unindexed("state"),
    );
    let rules = content
        .new_high_rules
        .iter()
        .take(MOST_RULES_NAMED)
        .join(", ");
    let items: Vec<i64> = tx.all(sql!(query, content.id)).await?;
    let new = items.into_iter().map(|item| NewAlert {
        item,
        block: None,
        message: format!("has a new high finding: {rules}"),
    });
    alerts::raise(tx, new.collect()).await
}
