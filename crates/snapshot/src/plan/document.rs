//! A plan as JSON.
//! Its lists can be larger than memory, and come after their counts, so they wait aside.

use std::io::{self, BufWriter, Seek, Write};

use headwater_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::SpooledTempFile;

use crate::interval::Split;
use crate::item::write_string;

const LIST_IN_MEMORY: usize = 4 << 20;
const LISTS: [&str; 5] = [
    "added",
    "changed",
    "deleted",
    "unchanged",
    "unresolved_missing",
];

/// The list that an id goes in. The order is that of [`LISTS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Added,
    Changed,
    Deleted,
    Unchanged,
    Unresolved,
}

/// How many ids each of a plan's lists has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub added: usize,
    pub changed: usize,
    pub deleted: usize,
    pub unchanged: usize,
    pub unresolved_missing: usize,
}

impl Counts {
    fn of(&mut self, verdict: Verdict) -> &mut usize {
        match verdict {
            Verdict::Added => &mut self.added,
            Verdict::Changed => &mut self.changed,
            Verdict::Deleted => &mut self.deleted,
            Verdict::Unchanged => &mut self.unchanged,
            Verdict::Unresolved => &mut self.unresolved_missing,
        }
    }
}

/// What was added, changed or deleted since earlier snapshots.
pub struct Plan {
    pub counts: Counts,
    pub coverage: Split,
    head: Value,
    /// In the order of [`LISTS`].
    lists: [BufWriter<SpooledTempFile>; 5],
    line: Vec<u8>,
}

impl Plan {
    /// Takes the headers as they were written.
    pub(crate) fn new<'a>(
        current: &Value,
        priors: impl Iterator<Item = &'a Value>,
        coverage: Split,
    ) -> Self {
        let echo = |header: &Value| {
            ["coverage", "observed_at", "item_count"].map(|key| (key, header[key].clone()))
        };
        let previous = priors.enumerate().map(|(n, prior)| {
            Value::from_iter([("index", n.into())].into_iter().chain(echo(prior)))
        });
        let head = json!({
            "format": "knowledge-source-plan-v1",
            "source": current["source"],
            "current": Value::from_iter(echo(current)),
            "previous": Value::from_iter(previous),
            "coverage": coverage,
        });
        let lists =
            LISTS.map(|_| BufWriter::with_capacity(64 << 10, SpooledTempFile::new(LIST_IN_MEMORY)));
        Self {
            counts: Counts::default(),
            coverage,
            head,
            lists,
            line: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, verdict: Verdict, id: &str) -> Result<()> {
        let count = self.counts.of(verdict);
        self.line.clear();
        self.line.extend_from_slice(if *count == 0 {
            b"\n      "
        } else {
            b",\n      "
        });
        *count += 1;
        write_string(id, &mut self.line);
        Ok(self.lists[verdict as usize].write_all(&self.line)?)
    }

    /// Adds a key that the format does not have.
    pub fn annotate(&mut self, key: &str, value: Value) {
        self.head[key] = value;
    }

    pub fn write(mut self, output: &mut impl Write) -> io::Result<()> {
        self.head["summary"] = json!(self.counts);
        let head = serde_json::to_string_pretty(&self.head)?;
        write!(
            output,
            "{},\n  \"items\": {{",
            head.strip_suffix("\n}").unwrap_or_default()
        )?;
        for (name, list) in LISTS.into_iter().zip(self.lists) {
            let mut list = list.into_inner()?;
            list.rewind()?;
            let comma = if name == LISTS[0] { "" } else { "," };
            write!(output, "{comma}\n    \"{name}\": [")?;
            let is_empty = io::copy(&mut list, output)? == 0;
            write!(output, "{}]", if is_empty { "" } else { "\n    " })?;
        }
        writeln!(output, "\n  }}\n}}")
    }
}
