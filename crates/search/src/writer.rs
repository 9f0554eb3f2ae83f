//! Changes to an index.

use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::{Index, IndexWriter, Term};

use crate::Result;
use crate::document::Document;
use crate::schema::FIELDS;
use crate::words::Stems;

const MEMORY: usize = 48 << 20;
/// A search waits for the change before it, so no merge may take long.
const LARGEST_MERGED: usize = 5000;
/// Below this, segments count as equally small.
const SMALL_SEGMENT: u32 = 100;

/// Nothing that it does is seen before [`commit`](Self::commit).
pub struct Writer(IndexWriter);

impl Writer {
    pub(crate) fn of(index: Index) -> Result<Self> {
        let options = IndexWriterOptions::builder()
            .memory_budget_per_thread(MEMORY)
            .num_merge_threads(1)
            .build();
        let writer = index.writer_with_options(options)?;
        let mut policy = LogMergePolicy::default();
        policy.set_min_num_segments(4);
        policy.set_min_layer_size(SMALL_SEGMENT);
        policy.set_max_docs_before_merge(LARGEST_MERGED);
        policy.set_del_docs_ratio_before_merge(0.5);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self(writer))
    }

    pub fn remove(&self, ids: &[i64]) {
        for &id in ids {
            self.0.delete_term(Term::from_field_i64(FIELDS.key, id));
        }
    }

    /// Any documents that had their ids must have been removed.
    pub fn add(&self, documents: impl IntoIterator<Item = Document>) -> Result<()> {
        let mut stems = Stems::new();
        for document in documents {
            self.0.add_document(FIELDS.lay_out(&document, &mut stems))?;
        }
        Ok(())
    }

    /// `label` is kept with the change, to say what the index now holds.
    pub fn commit(mut self, label: &str) -> Result<()> {
        let mut commit = self.0.prepare_commit()?;
        commit.set_payload(label);
        commit.commit()?;
        self.0.wait_merging_threads()
    }

    /// A document that was removed is only marked. This leaves none of its words in any file.
    pub fn erase_removed(&mut self) -> Result<()> {
        self.0
            .set_merge_policy(Box::new(tantivy::indexer::NoMergePolicy));
        let segments = self.0.index().searchable_segment_metas()?.into_iter();
        let marked = segments.filter(|segment| segment.has_deletes());
        let marked: Vec<_> = marked.map(|segment| segment.id()).collect();
        for segment in marked {
            self.0.merge(&[segment]).wait()?;
        }
        self.0.garbage_collect_files().wait()?;
        Ok(())
    }
}
