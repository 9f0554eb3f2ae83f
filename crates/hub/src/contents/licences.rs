//! The texts of licences. Each is stored once, under its hash.

use std::collections::{BTreeMap, HashMap, HashSet};

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_store::{Connection, Tx, row, sql};
use serde::Deserialize;

#[derive(Deserialize)]
struct LicenceRow {
    digest: Digest,
    text: String,
}

/// Stores each text, and returns the digests that name them.
pub(crate) async fn keep<'a>(
    tx: &mut Tx,
    texts: HashSet<&'a str>,
) -> Result<BTreeMap<&'a str, Digest>> {
    let digests: BTreeMap<_, _> = texts
        .into_iter()
        .map(|text| (text, Digest::of(text)))
        .collect();
    // They go in one order, so that two transactions never wait for each other.
    let rows = digests.iter().map(|(text, digest)| row![digest, text]);
    let insert = sql!("INSERT INTO licences (digest, text) VALUES {rows} ON CONFLICT DO NOTHING");
    tx.execute(insert.rows(rows)).await?;
    Ok(digests)
}

pub(crate) async fn keep_one(tx: &mut Tx, text: Option<&str>) -> Result<Option<Digest>> {
    let digests = keep(tx, text.into_iter().collect()).await?;
    Ok(digests.into_values().next())
}

pub(crate) async fn texts(
    db: &mut Connection,
    digests: HashSet<Digest>,
) -> Result<HashMap<Digest, String>> {
    let query = sql!("SELECT digest, text FROM licences WHERE digest IN ({rows})");
    let rows: Vec<LicenceRow> = db.all(query.list(digests)).await?;
    Ok(rows.into_iter().map(|row| (row.digest, row.text)).collect())
}

pub(crate) async fn delete_if_unused(tx: &mut Tx, digests: Vec<Digest>) -> Result<()> {
    let delete = "
        DELETE FROM licences
        WHERE digest IN ({rows})
          AND NOT EXISTS (SELECT 1 FROM items WHERE licence_text = digest)
          AND NOT EXISTS (
              SELECT 1 FROM packages WHERE state = 'received' AND upload_licence = digest
          )";
    Ok(tx.execute(sql!(delete).list(digests)).await?)
}
