//! An index as it stood at one moment.
//!
//! A document's *place* is its number across all segments. It holds only within one snapshot.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use tantivy::columnar::Column;
use tantivy::postings::BlockSegmentPostings;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{Index, InvertedIndexReader, SegmentReader};

use crate::Result;
use crate::document::Entry;
use crate::schema::{LIKENESS, Part, read_entries};

pub struct Snapshot {
    label: String,
    pub(crate) segments: Vec<Segment>,
    /// By place. `None` where a document was removed.
    pub(crate) entries: Vec<Option<Entry>>,
    /// By place, the number of words in each part.
    pub(crate) lengths: Vec<[f32; 3]>,
    /// The key of each name and each description with its place, in order.
    namesakes: OnceLock<Vec<(u64, u32)>>,
}

pub(crate) struct Segment {
    /// The place of its first document.
    pub start: usize,
    reader: SegmentReader,
    likeness: Column<u64>,
}

impl Segment {
    pub fn words(&self, field: Field) -> Result<Arc<InvertedIndexReader>> {
        self.reader.inverted_index(field)
    }

    fn holders(&self, field: Field, term: &str) -> Result<Option<BlockSegmentPostings>> {
        let words = self.words(field)?;
        let Some(found) = words.terms().get(term)? else {
            return Ok(None);
        };
        let holders = words.read_block_postings_from_terminfo(&found, IndexRecordOption::WithFreqs);
        Ok(Some(holders?))
    }

    pub fn has(&self, field: Field, term: &str, document: u32) -> Result<bool> {
        let Some(mut holders) = self.holders(field, term)? else {
            return Ok(false);
        };
        let first_from_there = holders.seek(document);
        Ok(holders.docs().get(first_from_there) == Some(&document))
    }

    /// Gives each holder's place, and how often it has the term.
    pub fn each(&self, mut holders: BlockSegmentPostings, mut take: impl FnMut(usize, u32)) {
        while !holders.docs().is_empty() {
            for (number, &document) in holders.docs().iter().enumerate() {
                take(self.start + document as usize, holders.freq(number));
            }
            holders.advance();
        }
    }
}

impl Snapshot {
    pub(crate) fn of(index: &Index) -> Result<Self> {
        let stored = index.load_metas()?;
        let mut snapshot = Self {
            label: stored.payload.unwrap_or_default(),
            segments: Vec::new(),
            entries: Vec::new(),
            lengths: Vec::new(),
            namesakes: OnceLock::new(),
        };
        for segment in stored.segments {
            snapshot.add(SegmentReader::open(&index.segment(segment))?)?;
        }
        Ok(snapshot)
    }

    fn add(&mut self, reader: SegmentReader) -> Result<()> {
        let start = self.entries.len();
        let [name, description, text] =
            Part::ALL.map(|part| reader.get_fieldnorms_reader(part.field()));
        let lengths = [name?, description?, text?];
        for (entry, document) in read_entries(&reader)?.into_iter().zip(0..) {
            let lengths = lengths.each_ref().map(|all| all.fieldnorm(document) as f32);
            self.lengths.push(lengths);
            self.entries
                .push((!reader.is_deleted(document)).then_some(entry));
        }
        let likeness = reader.fast_fields().column_opt(LIKENESS)?;
        self.segments.push(Segment {
            start,
            likeness: likeness.unwrap_or_else(|| Column::build_empty_column(reader.max_doc())),
            reader,
        });
        Ok(())
    }

    /// What its last change was committed with.
    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().flatten()
    }

    /// The most that ranking it takes, in bytes.
    pub fn memory_to_rank(&self) -> u64 {
        self.entries.len() as u64 * 128
    }

    pub(crate) fn each_holder(
        &self,
        field: Field,
        term: &str,
        mut take: impl FnMut(usize, u32),
    ) -> Result<()> {
        for segment in &self.segments {
            if let Some(holders) = segment.holders(field, term)? {
                segment.each(holders, &mut take);
            }
        }
        Ok(())
    }

    /// The segment that a place is in, and the document's number there.
    pub(crate) fn locate(&self, place: usize) -> (&Segment, u32) {
        let after = self.segments.partition_point(|one| one.start <= place);
        let segment = &self.segments[after - 1];
        (segment, (place - segment.start) as u32)
    }

    pub(crate) fn likeness(&self, place: usize) -> Vec<u64> {
        let (segment, document) = self.locate(place);
        segment.likeness.values_for_doc(document).collect()
    }

    /// The places of all that have the entry's name or its description. Some may come twice.
    pub(crate) fn namesakes(&self, entry: &Entry) -> impl Iterator<Item = usize> {
        let all = self.namesakes.get_or_init(|| {
            let entries = self.entries.iter().zip(0..);
            let entries = entries.filter_map(|(entry, place)| Some((entry.as_ref()?, place)));
            let keys = entries
                .flat_map(|(entry, place)| [(entry.name, place), (entry.description, place)]);
            keys.sorted_unstable().collect()
        });
        [entry.name, entry.description].into_iter().flat_map(|key| {
            let from = &all[all.partition_point(|(other, _)| *other < key)..];
            let equal = from.iter().take_while(move |(other, _)| *other == key);
            equal.map(|(_, place)| *place as usize)
        })
    }
}
