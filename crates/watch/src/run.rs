//! Runs a consumer's job on each actionable item, and acks those that it finishes.

use std::fs;
use std::path::Path;

use headwater_core::{Failure, Result, path};
use itertools::Itertools;
use serde::Serialize;

use crate::{Item, Version, Watch};

const FILES_AT_ONCE: usize = 32;

/// What one `run` did.
#[derive(Serialize)]
pub struct Ran {
    pub warnings: Vec<String>,
    /// Whether the tree was read in full. If not, there may be work that was not seen.
    pub saw_all: bool,
    pub items: Vec<Outcome>,
}

/// An item of work, and whether it was done.
#[derive(Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub item: Item,
    /// Why it was not acked.
    pub failure: Option<String>,
}

/// Why a job did not finish an item.
pub enum JobFailure {
    /// On this item alone.
    Failed(String),
    /// It did nothing, and would do no better with the next item.
    CannotStart(Failure),
}

impl Watch {
    /// `job` gets each item with a file of its content, and says why if it fails.
    pub async fn run(
        &self,
        consumer: &str,
        mut job: impl FnMut(&Item, &Path) -> Result<(), JobFailure>,
    ) -> Result<Ran> {
        let consumer = self.rules.consumer(consumer)?;
        let busy = || {
            Failure::new(format!(
                "consumer-busy another process holds the cursor of `{}`",
                consumer.name
            ))
        };
        let lock = self
            .cursor_file(consumer)?
            .try_lock()?
            .ok_or_else(|| busy().hint("Let it finish; what it leaves stays pending"))?;
        let mut cursor = self.cursor(consumer)?;
        let sources = self.read_sources(&[consumer], None).await?;
        let mut items = self
            .detect(consumer, &cursor, &self.reading(&sources))
            .await?;
        items.retain(|item| item.actionable);
        if self.catch_up(consumer, &mut cursor) {
            cursor.save(&lock)?;
        }

        let mut outcomes = Vec::new();
        for batch in items.chunks(FILES_AT_ONCE) {
            let blobs = batch
                .iter()
                .filter_map(|item| item.version.blob())
                .collect_vec();
            let contents = match &sources.tree {
                Some(tree) => self.contents(tree, &blobs).await,
                None => Default::default(),
            };
            for mut item in batch.iter().cloned() {
                let content = match item.version.blob().and_then(|blob| contents.get(&blob)) {
                    Some(content) => content
                        .as_deref()
                        .map_err(|why| format!("its content cannot be read: {why}")),
                    None if item.version == Version::Deleted => Ok(&[][..]),
                    None => Err("only the feed shows it, so there is no content".into()),
                };
                item.describe(content.as_ref().ok().copied(), sources.tree.as_ref());
                let mut result = content.clone().map(drop);
                if let Ok(content) = content {
                    let (_folder, file) = temporary_copy(&item.path, content)?;
                    // Before the job: if we die during it, the item stays pending whatever upstream
                    // does.
                    let before = cursor.started.insert(item.path.clone(), item.kind.clone());
                    cursor.save(&lock)?;
                    result = match job(&item, &file) {
                        Ok(()) => Ok(()),
                        Err(JobFailure::Failed(why)) => Err(why),
                        Err(JobFailure::CannotStart(failure)) => {
                            cursor.started.remove(&item.path);
                            cursor.started.extend(before.map(|kind| (item.path, kind)));
                            return cursor.save(&lock).and(Err(failure));
                        }
                    };
                }
                if result.is_ok() {
                    cursor.record(&item.path, &item.version, self.rules.sources.rss.as_ref());
                    cursor.save(&lock)?;
                }
                outcomes.push(Outcome {
                    item,
                    failure: result.err(),
                });
            }
        }
        let saw_all = sources.tree.is_some_and(|tree| tree.unread.is_empty());
        Ok(Ran {
            saw_all,
            warnings: sources.warnings,
            items: outcomes,
        })
    }
}

/// Keeps the suffix, which tools go by, and nothing else that upstream chose.
fn temporary_copy(
    original: &str,
    content: &[u8],
) -> Result<(tempfile::TempDir, std::path::PathBuf)> {
    let suffix = path::name(original)
        .and_then(|name| name.rsplit_once('.'))
        .map(|(_, suffix)| suffix);
    let suffix = suffix.filter(|suffix| {
        suffix.len() < 16 && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
    });
    let folder = tempfile::tempdir()?;
    let file = folder
        .path()
        .join("content")
        .with_extension(suffix.unwrap_or_default());
    fs::write(&file, content)?;
    Ok((folder, file))
}
