//! Finds the contents whose `SKILL.md` is near another's, at a cost that does not grow with their
//! number.
//!
//! A content is filed under the few keys of its sketch. Whatever shares a key is a candidate, and
//! the two sketches then say whether it is near.

use std::collections::HashMap;

use headwater_protocol::Result;
use headwater_skill::Sketch;
use headwater_store::{Connection, Tx, row, sql};
use itertools::Itertools;
use serde::Deserialize;
use strum::VariantArray;

/// How many contents are read under one key of one shelf, the newest first. Hundreds of skills that
/// are made from one template would otherwise each be compared with all the others.
const MOST_UNDER_A_KEY: u32 = 8;
const SKETCHES_AT_ONCE: usize = 2000;

/// Each is searched apart, so that a crowd of arrivals cannot hide one that was decided.
#[derive(Clone, Copy, VariantArray)]
pub(crate) enum Shelf {
    Arrived = 0,
    Approved = 1,
    Refused = 2,
}

/// A content that is near another.
pub(crate) struct Near {
    pub content: i64,
    /// How much of the other's text this has.
    pub share: f32,
}

#[derive(Deserialize)]
struct SketchRow {
    id: i64,
    sketch: Sketch,
}

#[derive(Deserialize)]
struct KeyRow {
    key: u32,
    contents: Vec<i64>,
}

/// Nothing is ever taken off a shelf, so a reader must check what became of what it finds.
pub(super) async fn shelve<'a>(
    tx: &mut Tx,
    shelf: Shelf,
    contents: impl IntoIterator<Item = (i64, &'a Sketch)>,
) -> Result<()> {
    let keys_of = |(id, sketch): (i64, &'a Sketch)| sketch.keys().iter().map(move |key| (*key, id));
    // They go in one order, so that two transactions never wait for each other.
    let entries = contents
        .into_iter()
        .flat_map(keys_of)
        .sorted_unstable()
        .collect_vec();
    let insert = format!(
        "INSERT INTO likeness (shelf, key, content_id)
         SELECT {shelf}, column1, column2 FROM (VALUES {{rows}}) entries WHERE TRUE
         ON CONFLICT DO NOTHING",
        shelf = shelf as u8,
    );
    let rows = entries.into_iter().map(|(key, id)| row![key, id]);
    Ok(tx.execute(sql!(insert).rows(rows)).await?)
}

/// Puts contents that have been decided on that shelf too.
pub(crate) async fn shelve_known(tx: &mut Tx, shelf: Shelf, contents: Vec<i64>) -> Result<()> {
    let sketches = sketches_of(tx, contents).await?;
    shelve(tx, shelf, sketches.iter().map(|(id, sketch)| (*id, sketch))).await
}

/// SQL for every content that shares a key with one that was refused.
pub(crate) fn near_refused_sql() -> String {
    format!(
        "SELECT content_id FROM likeness
         WHERE shelf = {arrived} AND key IN (SELECT key FROM likeness WHERE shelf = {refused})",
        arrived = Shelf::Arrived as u8,
        refused = Shelf::Refused as u8,
    )
}

/// For each of the contents, others that are near it.
pub(crate) async fn near(db: &mut Connection, contents: &[i64]) -> Result<HashMap<i64, Vec<Near>>> {
    let own = sketches_of(db, contents.into()).await?;
    let keys = own.values().flat_map(Sketch::keys).copied();
    let filed = filed_under(db, keys.sorted_unstable().dedup().collect()).await?;
    let candidates = filed.values().flatten().filter(|id| !own.contains_key(id));
    let others = sketches_of(db, candidates.copied().collect()).await?;

    let near_one = |(id, sketch): (&i64, &Sketch)| {
        let candidates = sketch
            .keys()
            .iter()
            .filter_map(|key| filed.get(key))
            .flatten();
        let candidates = candidates
            .filter(|other| *other != id)
            .sorted_unstable()
            .dedup();
        let near = candidates.filter_map(|&content| {
            let other = own.get(&content).or_else(|| others.get(&content))?;
            let share = sketch.near(other)?;
            Some(Near { content, share })
        });
        (*id, near.collect())
    };
    Ok(own.iter().map(near_one).collect())
}

/// Every other content on a shelf that is near any of these, with how much of its text that has.
///
/// Unlike [`near`] it passes none over, so its cost grows with the number of look-alikes.
pub(crate) async fn all_near(
    db: &mut Connection,
    shelf: Shelf,
    contents: &[i64],
) -> Result<HashMap<i64, f32>> {
    let own = sketches_of(db, contents.into()).await?;
    let by_key = own
        .values()
        .flat_map(|sketch| sketch.keys().iter().map(move |key| (*key, sketch)))
        .into_group_map();
    let query = format!(
        "SELECT content_id FROM likeness WHERE shelf = {} AND key IN ({{rows}})",
        shelf as u8
    );
    let candidates: Vec<i64> = db.all(sql!(query).list(by_key.keys())).await?;
    let candidates = candidates.into_iter().filter(|id| !own.contains_key(id));
    let candidates = candidates.sorted_unstable().dedup().collect_vec();

    let mut shares = HashMap::new();
    for part in candidates.chunks(SKETCHES_AT_ONCE) {
        for (id, sketch) in sketches_of(db, part.into()).await? {
            let mut others = sketch
                .keys()
                .iter()
                .flat_map(|key| by_key.get(key))
                .flatten();
            shares.extend(others.find_map(|other| Some((id, sketch.near(other)?))));
        }
    }
    Ok(shares)
}

async fn sketches_of(db: &mut Connection, mut contents: Vec<i64>) -> Result<HashMap<i64, Sketch>> {
    contents.sort_unstable();
    contents.dedup();
    let query = sql!("SELECT id, sketch FROM contents WHERE id IN ({rows})");
    let rows: Vec<SketchRow> = db.all(query.page(contents)).await?;
    Ok(rows.into_iter().map(|row| (row.id, row.sketch)).collect())
}

/// The keys that have more than one content, each with those.
async fn filed_under(db: &mut Connection, keys: Vec<u32>) -> Result<HashMap<u32, Vec<i64>>> {
    let on_shelf = |shelf: &Shelf| {
        format!(
            "SELECT content_id FROM (
                 SELECT content_id FROM likeness
                 WHERE shelf = {shelf} AND key = wanted.column1
                 ORDER BY content_id DESC
                 LIMIT {MOST_UNDER_A_KEY}
             ) newest",
            shelf = *shelf as u8,
        )
    };
    // Every content is on the first shelf, so one look there rules out most keys.
    let query = format!(
        "SELECT wanted.column1 AS key, (
             SELECT '[' || string_agg(CAST(content_id AS TEXT), ',') || ']' FROM ({shelves}) filed
         ) AS contents
         FROM (VALUES {{rows}}) wanted
         WHERE (
             SELECT 1 FROM likeness WHERE shelf = {arrived} AND key = wanted.column1 LIMIT 1 OFFSET 1
         ) IS NOT NULL",
        shelves = Shelf::VARIANTS.iter().map(on_shelf).join(" UNION ALL "),
        arrived = Shelf::Arrived as u8,
    );
    let rows: Vec<KeyRow> = db.all(sql!(query).page(keys)).await?;
    Ok(rows
        .into_iter()
        .map(|row| (row.key, row.contents))
        .collect())
}
