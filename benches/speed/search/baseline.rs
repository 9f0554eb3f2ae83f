//! Plain BM25, as SQLite's FTS5 has it, and its mix with a model's cosine.

use std::path::Path;

use headwater_search::{Model, Vector};
use itertools::Itertools;
use rusqlite::Connection;

use super::pool::Member;

/// Any word, Porter stems, and weights of 10, 5 and 1 for the name, the description and 32 KiB of text.
pub struct Bm25(Connection);

impl Bm25 {
    pub fn of<'a>(members: impl IntoIterator<Item = &'a Member>) -> Self {
        let db = Connection::open_in_memory().unwrap();
        let create = "
            CREATE VIRTUAL TABLE skills
            USING fts5(name, description, text, content='', tokenize='porter unicode61')";
        db.execute(create, []).unwrap();
        let bm25 = Self(db);
        bm25.add(members);
        bm25
    }

    /// They are numbered on from 0.
    pub fn add<'a>(&self, members: impl IntoIterator<Item = &'a Member>) {
        let batch = self.0.unchecked_transaction().unwrap();
        for one in members {
            let text = &one.text[..one.text.floor_char_boundary(32 << 10)];
            let insert = "INSERT INTO skills VALUES (?, ?, ?)";
            batch
                .execute(insert, [&one.name, &one.description, text])
                .unwrap();
        }
        batch.commit().unwrap();
    }

    /// The numbers and scores of the best.
    pub fn best(&self, query: &str, limit: u32) -> Vec<(usize, f32)> {
        let query = query.to_lowercase();
        let words = query.split(|c: char| !c.is_alphanumeric());
        let words = words.filter(|word| !word.is_empty()).unique();
        let any = words.map(|word| format!("\"{word}\"")).join(" OR ");
        let select = "
            SELECT rowid - 1, -bm25(skills, 10, 5, 1) AS score FROM skills WHERE skills MATCH ?
            ORDER BY score DESC
            LIMIT ?";
        let mut select = self.0.prepare(select).unwrap();
        let read = |row: &rusqlite::Row| Ok((row.get::<_, u32>(0)? as usize, row.get(1)?));
        let rows = select.query_map((any, limit), read).unwrap();
        rows.map(Result::unwrap).collect()
    }
}

/// The cosine over name and description, and half of the BM25 score divided by the query's best.
pub struct Mixed {
    model: Model,
    vectors: Vec<Vector>,
}

impl Mixed {
    pub fn of(model: &Path, members: &[&Member]) -> Self {
        let model = Model::load(model).unwrap();
        let texts = members
            .iter()
            .map(|one| format!("{}: {}", one.name, one.description));
        Self {
            vectors: texts.map(|text| model.embed(&text).unwrap()).collect(),
            model,
        }
    }

    pub fn top_ten(&self, bm25: &Bm25, query: &str) -> Vec<usize> {
        let wanted = self.model.embed(query).unwrap();
        let mut scores = self
            .vectors
            .iter()
            .map(|one| one.similarity(&wanted))
            .collect_vec();
        let by_words = bm25.best(query, u32::MAX);
        for &(number, score) in &by_words {
            scores[number] += 0.5 * score / by_words[0].1;
        }
        let numbers = 0..scores.len();
        numbers
            .k_smallest_by(10, |a, b| scores[*b].total_cmp(&scores[*a]))
            .collect()
    }
}
