//! How a document is laid out in Tantivy.

use std::sync::LazyLock;

use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{SegmentReader, TantivyDocument};

use crate::Result;
use crate::document::{Document, Entry};
use crate::words::{Stems, words_of};

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

/// The parts of a document that have words, the weightiest first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Name,
    Description,
    Text,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Name, Self::Description, Self::Text];

    /// It holds stems, with how often each occurs.
    pub fn field(self) -> Field {
        FIELDS.parts[self as usize]
    }
}

/// One number of an [`Entry`].
struct Column {
    name: &'static str,
    get: fn(&Entry) -> u64,
    set: fn(&mut Entry, u64),
}

const COLUMNS: [Column; 10] = [
    Column {
        name: "id",
        get: |entry| entry.id.cast_unsigned(),
        set: |entry, value| entry.id = value.cast_signed(),
    },
    Column {
        name: "content",
        get: |entry| entry.content.cast_unsigned(),
        set: |entry, value| entry.content = value.cast_signed(),
    },
    Column {
        name: "namespace",
        get: |entry| entry.namespace,
        set: |entry, value| entry.namespace = value,
    },
    Column {
        name: "source",
        get: |entry| entry.source.cast_unsigned(),
        set: |entry, value| entry.source = value.cast_signed(),
    },
    Column {
        name: "is_confidential",
        get: |entry| entry.is_confidential.into(),
        set: |entry, value| entry.is_confidential = value != 0,
    },
    Column {
        name: "holds_its_name",
        get: |entry| entry.holds_its_name.into(),
        set: |entry, value| entry.holds_its_name = value != 0,
    },
    Column {
        name: "name_key",
        get: |entry| entry.name,
        set: |entry, value| entry.name = value,
    },
    Column {
        name: "description_key",
        get: |entry| entry.description,
        set: |entry, value| entry.description = value,
    },
    Column {
        name: "order",
        get: |entry| entry.order[0],
        set: |entry, value| entry.order[0] = value,
    },
    Column {
        name: "last_order",
        get: |entry| entry.order[1],
        set: |entry, value| entry.order[1] = value,
    },
];

pub(crate) const LIKENESS: &str = "likeness";

pub(crate) struct Fields {
    pub schema: Schema,
    /// What a document is replaced by.
    pub key: Field,
    /// The words of the name and the description as they are written, for mending a query's.
    pub spellings: Field,
    pub namings: Field,
    parts: [Field; 3],
    likeness: Field,
    columns: [Field; COLUMNS.len()],
}

impl Fields {
    fn new() -> Self {
        let mut schema = Schema::builder();
        let mut words = |name, record: IndexRecordOption| {
            let indexing = TextFieldIndexing::default()
                .set_tokenizer("whitespace")
                .set_fieldnorms(record.has_freq())
                .set_index_option(record);
            schema.add_text_field(name, TextOptions::default().set_indexing_options(indexing))
        };
        let parts = ["name", "description", "text"];
        Self {
            parts: parts.map(|name| words(name, IndexRecordOption::WithFreqs)),
            spellings: words("spellings", IndexRecordOption::Basic),
            namings: words("namings", IndexRecordOption::Basic),
            key: schema.add_i64_field("key", INDEXED),
            likeness: schema.add_u64_field(LIKENESS, FAST),
            columns: COLUMNS.map(|column| schema.add_u64_field(column.name, FAST)),
            schema: schema.build(),
        }
    }

    pub fn lay_out(&self, document: &Document, stems: &mut Stems) -> TantivyDocument {
        let mut laid_out = TantivyDocument::new();
        let names = document.names();
        let texts = [&names, &document.description, &document.text];
        for (field, text) in self.parts.into_iter().zip(texts) {
            laid_out.add_text(field, stems.of_text(text));
        }
        for text in [&names, &document.description] {
            let mut spellings = words_of(text);
            spellings.retain(|word| word.is_ascii());
            laid_out.add_text(self.spellings, spellings.join(" "));
        }
        laid_out.add_text(self.namings, document.namings().join(" "));
        laid_out.add_i64(self.key, document.id);
        for &hash in &document.likeness {
            laid_out.add_u64(self.likeness, hash.into());
        }
        let entry = document.entry();
        for (field, column) in self.columns.into_iter().zip(&COLUMNS) {
            laid_out.add_u64(field, (column.get)(&entry));
        }
        laid_out
    }
}

/// One for each of the segment's documents, the deleted ones too.
pub(crate) fn read_entries(segment: &SegmentReader) -> Result<Vec<Entry>> {
    let mut entries = vec![Entry::default(); segment.max_doc() as usize];
    let mut values = vec![0; entries.len()];
    for column in &COLUMNS {
        let stored = segment.fast_fields().u64(column.name)?;
        stored.first_or_default_col(0).get_range(0, &mut values);
        for (entry, &value) in entries.iter_mut().zip(&values) {
            (column.set)(entry, value);
        }
    }
    Ok(entries)
}
