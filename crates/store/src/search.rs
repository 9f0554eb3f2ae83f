//! The word index: FTS5 on SQLite, GIN on PostgreSQL. Callers make the words, of letters and digits only.

use itertools::Itertools;

use crate::{Connection, Result, Tx, row, sql};

pub(crate) const ON_SQLITE: &str = "CREATE VIRTUAL TABLE search USING fts5(words, content='', contentless_delete=1, detail=none, tokenize='ascii')";
pub(crate) const ON_POSTGRES: &str =
    "CREATE TABLE search (rowid BIGINT PRIMARY KEY, words TSVECTOR NOT NULL);
    CREATE INDEX search_by_word ON search USING GIN (words)";

impl Tx {
    /// Replaces the words of each id. They are separated by single spaces.
    pub async fn index_words(&mut self, documents: &[(i64, String)]) -> Result<()> {
        let text = match self.is_sqlite() {
            true => "INSERT OR REPLACE INTO search (rowid, words) VALUES {rows}",
            false => {
                "INSERT INTO search SELECT column1, array_to_tsvector(string_to_array(column2, ' ')) FROM (VALUES {rows}) new
                 ON CONFLICT (rowid) DO UPDATE SET words = excluded.words"
            }
        };
        self.execute(sql!(text).rows(documents.iter().map(|(id, words)| row![id, words])))
            .await
    }
}

impl Connection {
    /// SQL that is true for rows of `search` with all of `words` and `prefixes`, and the value for its `$1`.
    pub fn has_words(&mut self, words: &[String], prefixes: &[String]) -> (&'static str, String) {
        let terms = |star| {
            words
                .iter()
                .map(|word| (word, ""))
                .chain(prefixes.iter().map(move |start| (start, star)))
        };
        match self.is_sqlite() {
            true => (
                "search MATCH $1",
                terms("*")
                    .map(|(word, star)| format!("\"{word}\"{star}"))
                    .join(" "),
            ),
            false => (
                "search.words @@ CAST($1 AS TSQUERY)",
                terms(":*")
                    .map(|(word, star)| format!("'{word}'{star}"))
                    .join(" & "),
            ),
        }
    }
}
