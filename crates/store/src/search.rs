//! The word index: FTS5 on SQLite, GIN on PostgreSQL.
//!
//! Callers make the words, of letters and digits only.

use itertools::Itertools;

use crate::connection::{Connection, Tx};
use crate::error::Result;
use crate::{row, sql};

pub(crate) const ON_SQLITE: &str = "
    CREATE VIRTUAL TABLE search
    USING fts5(words, content='', contentless_delete=1, detail=none, tokenize='ascii')";

pub(crate) const ON_POSTGRES: &str = "
    CREATE TABLE search (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
    CREATE INDEX search_by_word ON search USING GIN (words)";

/// The words that one id is found by.
pub struct Document {
    pub id: i64,
    /// Separated by single spaces.
    pub words: String,
}

/// A condition on the table `search`.
pub struct Matching {
    pub condition: &'static str,
    /// The value for the condition's `$1`.
    pub terms: String,
}

/// Replaces the words of each document's id.
pub async fn index(tx: &mut Tx, documents: &[Document]) -> Result<()> {
    let upsert = if tx.is_sqlite() {
        "INSERT OR REPLACE INTO search (rowid, words) VALUES {rows}"
    } else {
        "INSERT INTO search
         SELECT column1, array_to_tsvector(string_to_array(column2, ' ')) FROM (VALUES {rows}) new
         ON CONFLICT (rowid) DO UPDATE SET words = excluded.words"
    };
    let rows = documents.iter().map(|one| row![one.id, one.words]);
    tx.execute(sql!(upsert).rows(rows)).await
}

pub async fn forget(tx: &mut Tx, ids: &[i64]) -> Result<()> {
    let delete = sql!("DELETE FROM search WHERE rowid IN ({rows})");
    tx.execute(delete.list(ids)).await
}

/// True for documents with all of `words`, and with a word that starts with each of `prefixes`.
pub fn matching(db: &Connection, words: &[String], prefixes: &[String]) -> Matching {
    if db.is_sqlite() {
        let words = words.iter().map(|word| format!("\"{word}\""));
        let prefixes = prefixes.iter().map(|start| format!("\"{start}\"*"));
        Matching {
            condition: "search MATCH $1",
            terms: words.chain(prefixes).join(" "),
        }
    } else {
        let words = words.iter().map(|word| format!("'{word}'"));
        let prefixes = prefixes.iter().map(|start| format!("'{start}':*"));
        Matching {
            condition: "search.words @@ CAST($1 AS TSQUERY)",
            terms: words.chain(prefixes).join(" & "),
        }
    }
}
