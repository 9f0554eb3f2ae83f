//! The one row that each content has.

use std::collections::{BTreeMap, HashMap};

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_skill::{ANALYSER_VERSION, Finding, Severity, has_high, hash_without_bits};
use headwater_store::{Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::analysis::{Analysed, merged};
use super::likeness::{self, Shelf};
use super::parts;

/// A content that has its row.
pub(crate) struct Kept {
    pub id: i64,
    /// Whether it has a high finding.
    pub is_flagged: bool,
    /// Whether it was known already, and more or other things are known of it now.
    pub was_revised: bool,
    /// Whether it was known already, and an external scanner has judged it just now.
    pub was_scanned: bool,
    /// The rules that have high findings in it which they had not before.
    pub new_high_rules: Vec<String>,
    /// The hash of the external scanner that judged it last.
    pub scanner: Option<Digest>,
}

#[derive(Deserialize)]
struct Inserted {
    id: i64,
    hash: Digest,
}

#[derive(Deserialize)]
struct ContentRow {
    id: i64,
    hash: Digest,
    analyser: u32,
    external_scanner: Option<Digest>,
    findings: Vec<Finding>,
}

/// Gives each content a row, or brings the findings of its row up to date. Returns them by hash,
/// without those that were purged.
pub(crate) async fn keep(tx: &mut Tx, contents: &[&Analysed]) -> Result<HashMap<Digest, Kept>> {
    // They go in one order, so that two transactions never wait for each other.
    let mut contents: BTreeMap<_, _> = contents.iter().map(|one| (one.hash, *one)).collect();
    let insert = "
        INSERT INTO contents (
            hash, description, external_scanner, findings, files,
            analyser, capabilities, passages, sketch, hash_without_bits
        )
        VALUES {rows}
        ON CONFLICT DO NOTHING
        RETURNING id, hash";
    let rows = contents.values().map(|one| {
        let findings = findings_of(one, Vec::new());
        row![
            one.hash,
            one.description,
            scanner_of(one),
            findings,
            one.files,
            ANALYSER_VERSION,
            one.capabilities,
            one.passages,
            one.sketch,
            other_hash(one),
        ]
    });
    let inserted: Vec<Inserted> = tx.all(sql!(insert).rows(rows)).await?;

    let mut kept = HashMap::new();
    let mut arrived = Vec::new();
    let mut inner = Vec::new();
    for Inserted { id, hash } in inserted {
        let content = contents.remove(&hash);
        arrived.extend(content.map(|one| (id, &one.sketch)));
        inner.extend(
            content
                .iter()
                .flat_map(|one| &one.parts)
                .map(|part| (id, part)),
        );
        let is_flagged = content.is_some_and(|one| has_high(&findings_of(one, Vec::new())));
        let new = Kept {
            id,
            is_flagged,
            was_revised: false,
            was_scanned: false,
            new_high_rules: Vec::new(),
            scanner: content.and_then(scanner_of),
        };
        kept.insert(hash, new);
    }
    likeness::shelve(tx, Shelf::Arrived, arrived).await?;
    parts::keep(tx, inner).await?;
    let known = "
        SELECT id, hash, analyser, external_scanner, findings FROM contents
        WHERE hash IN ({rows}) AND NOT purged
        ORDER BY hash";
    let known = sql!(known).list(contents.keys()).locking();
    for row in tx.all::<ContentRow>(known).await? {
        if let Some(content) = contents.get(&row.hash) {
            kept.insert(row.hash, revise(tx, row, content).await?);
        }
    }
    Ok(kept)
}

async fn revise(tx: &mut Tx, row: ContentRow, content: &Analysed) -> Result<Kept> {
    let findings = findings_of(content, row.findings.clone());
    let scanner = scanner_of(content).or(row.external_scanner);
    let was_revised = findings != row.findings;
    if was_revised || scanner != row.external_scanner {
        let update = "UPDATE contents SET external_scanner = $2, findings = $3 WHERE id = $1";
        tx.execute(sql!(update, row.id, scanner, findings)).await?;
    }
    let was_outdated = row.analyser != ANALYSER_VERSION;
    if was_outdated {
        let update = "
            UPDATE contents
            SET analyser = $2, capabilities = $3, passages = $4, sketch = $5, hash_without_bits = $6
            WHERE id = $1";
        let Analysed {
            capabilities,
            passages,
            sketch,
            ..
        } = content;
        tx.execute(sql!(
            update,
            row.id,
            ANALYSER_VERSION,
            capabilities,
            passages,
            sketch,
            other_hash(content),
        ))
        .await?;
        likeness::shelve(tx, Shelf::Arrived, [(row.id, sketch)]).await?;
        parts::keep(
            tx,
            content.parts.iter().map(|part| (row.id, part)).collect(),
        )
        .await?;
    }
    Ok(Kept {
        id: row.id,
        is_flagged: has_high(&findings),
        was_revised: was_revised || was_outdated || content.external.is_some(),
        was_scanned: content.external.is_some(),
        new_high_rules: new_high_rules(&findings, &row.findings),
        scanner,
    })
}

/// Findings are compared by rule and file, as new rules may word an old one differently.
fn new_high_rules(now: &[Finding], before: &[Finding]) -> Vec<String> {
    fn tally(findings: &[Finding]) -> HashMap<(&str, &str), usize> {
        let high = findings.iter().filter(|one| one.severity == Severity::High);
        high.counts_by(|one| (&*one.rule, &*one.file))
    }
    let before = tally(before);
    let now = tally(now).into_iter();
    let grown = now.filter(|(place, count)| Some(count) > before.get(place));
    let rules = grown.map(|((rule, _), _)| rule.to_owned());
    rules.sorted().dedup().collect()
}

/// Empties a content's row, and says whether it had anything in it. Its hashes and its sketch stay,
/// by which it is known again.
pub(crate) async fn purge(tx: &mut Tx, hash: Digest) -> Result<bool> {
    let update = "
        UPDATE contents
        SET purged = TRUE, description = '', findings = '[]', files = '[]',
            capabilities = NULL, passages = NULL
        WHERE hash = $1 AND NOT purged
        RETURNING id";
    Ok(tx.any(sql!(update, hash)).await?)
}

/// Those of them that were purged. None of the others is, until the transaction ends.
pub(crate) async fn purged_among(tx: &mut Tx, hashes: Vec<Digest>) -> Result<Vec<Digest>> {
    #[derive(Deserialize)]
    struct Row {
        hash: Digest,
        purged: bool,
    }
    let query = "SELECT hash, purged FROM contents WHERE hash IN ({rows}) ORDER BY hash";
    let query = sql!(query).list(hashes.into_iter().sorted()).locking();
    let rows = tx.all::<Row>(query).await?.into_iter();
    Ok(rows.filter(|row| row.purged).map(|row| row.hash).collect())
}

/// `None` if it has no execute bit, so that its own hash is that too.
fn other_hash(content: &Analysed) -> Option<Digest> {
    let has_bits = content.files.iter().any(|file| file.executable);
    has_bits.then(|| hash_without_bits(&content.files))
}

/// What an external scanner found earlier stands until one has judged the content again.
fn findings_of(content: &Analysed, mut earlier: Vec<Finding>) -> Vec<Finding> {
    earlier.retain(Finding::is_external);
    let external = match &content.external {
        Some(scan) => scan.findings.clone(),
        None => earlier,
    };
    merged(content.findings.clone(), external)
}

fn scanner_of(content: &Analysed) -> Option<Digest> {
    Some(content.external.as_ref()?.scanner)
}
