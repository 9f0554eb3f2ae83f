//! Rows, together with what can honestly be said about them.

use std::io::Write;
use std::path::{Path, PathBuf};

use headwater_core::{Digest, Failure, Result};
use itertools::Itertools;

use crate::files::{self, Written};
use crate::header::{Coverage, FORMAT};
use crate::item::Item;
use crate::lines::{Block, Blocks};
use crate::rows::{RowReader, Tombstones};
use crate::sort::{Sorted, Sorter};
use crate::{Completeness, Evidence, Header, Instant, Interval, Source, parallel};

const ITEMS_IN_A_BLOCK: usize = 4096;

/// What the caller says about some rows. Evidence fills in the rest.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    pub input: PathBuf,
    /// By default, the file beside the input.
    pub evidence: Option<PathBuf>,
    pub provider: Option<String>,
    pub source_key: Option<String>,
    pub start: Option<Instant>,
    pub end: Option<Instant>,
    pub observed_at: Option<Instant>,
    pub completeness: Option<Completeness>,
    pub watermark: Option<String>,
    pub source_revision: Option<String>,
}

/// Rows that were hashed and sorted, and the header that can be given to them.
pub struct Observation {
    pub header: Header,
    pub warnings: Vec<String>,
    pub(crate) sorted: Sorted,
}

impl Observation {
    /// `fallback_time` is used if neither the caller nor the evidence says when the rows were
    /// observed.
    pub fn of(declared: &Declared, fallback_time: Instant) -> Result<Self> {
        Self::read(
            declared,
            &declared.input,
            fallback_time,
            Tombstones::Ignored,
        )
    }

    pub(crate) fn read(
        declared: &Declared,
        rows: &Path,
        fallback_time: Instant,
        tombstones: Tombstones,
    ) -> Result<Self> {
        let beside = Some(Evidence::path_beside(&declared.input)).filter(|path| path.is_file());
        let evidence = declared
            .evidence
            .clone()
            .or(beside)
            .as_deref()
            .map(Evidence::read)
            .transpose()?;
        let (source, interval) = declared.subject(evidence.as_ref())?;

        let mut blocks = Blocks::open(rows, &declared.input)?;
        if evidence.is_some() {
            blocks = blocks.hashed();
        }
        let mut sorter = Sorter::default();
        let mut stray_count = 0;
        let mut first_stray_line = None;
        parallel::map_in_order(
            &mut blocks,
            |block| items_in(&block, tombstones),
            |items| {
                for item in items {
                    if item
                        .occurred_at
                        .is_some_and(|time| !interval.contains(time))
                    {
                        stray_count += 1;
                        first_stray_line.get_or_insert(item.line);
                    }
                    sorter.push(item)?;
                }
                Ok(())
            },
        )?;
        let sorted = sorter.finish(&declared.input);

        let mut warnings = Vec::new();
        if let Some(line) = first_stray_line {
            warnings.push(format!(
                "rows dated outside the interval are kept: {stray_count}, \
                 the first on line {line} of {}",
                declared.input.display()
            ));
        }
        let usable = match &evidence {
            Some(evidence) => evidence
                .vouch(blocks.hash(), &source, interval)
                .map(|()| evidence),
            None => Err("there is no evidence from `headwater normalize` beside the rows"),
        };
        let proved = usable.map_or(Completeness::Unknown, |evidence| evidence.completeness);
        let why = usable.map_or_else(|why| why, |evidence| &evidence.reason);
        warnings.extend(completeness_warning(declared.completeness, proved, why));
        let usable = usable.ok();
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        let header = Header {
            format: FORMAT.into(),
            source,
            coverage: Coverage {
                interval,
                completeness: declared.completeness.unwrap_or(proved),
            },
            observed_at: declared
                .observed_at
                .or(usable.map(|evidence| evidence.captured_at))
                .unwrap_or(fallback_time),
            item_count: sorted.len(),
            source_revision: given(&declared.source_revision),
            watermark: given(&declared.watermark).or_else(|| usable?.watermark.clone()),
            scope: usable.map(|evidence| evidence.scope.clone()),
        };
        Ok(Self {
            header,
            warnings,
            sorted,
        })
    }

    /// Writes the manifest, compressed if `name` ends in `.gz`.
    pub fn write(&self, output: &mut (impl Write + Send), name: &Path) -> Result<Written> {
        let mut items = self.sorted.items()?;
        let mut header = Some(serde_json::to_string(&self.header).map_err(Failure::new)? + "\n");
        let blocks = std::iter::from_fn(|| {
            match items
                .by_ref()
                .take(ITEMS_IN_A_BLOCK)
                .try_collect::<_, Vec<_>, _>()
            {
                Ok(block) if block.is_empty() && header.is_none() => None,
                block => Some(block.map(|block| (header.take().unwrap_or_default(), block))),
            }
        });
        files::write_blocks(output, name, blocks, |(header, items)| {
            let mut text = header.into_bytes();
            text.reserve(items.len() * 170);
            for item in &items {
                item.write_line(&mut text);
            }
            text
        })
    }
}

fn completeness_warning(
    declared: Option<Completeness>,
    proved: Completeness,
    why: &str,
) -> Option<String> {
    match (declared, proved) {
        (None, Completeness::Partial | Completeness::Unknown) => Some(format!(
            "the snapshot is {proved}, and proves no deletion: {why}. \
             If you know better, give --completeness"
        )),
        (Some(Completeness::Complete), Completeness::Partial) => Some(format!(
            "--completeness complete overrides evidence that it is partial: {why}"
        )),
        _ => None,
    }
}

fn items_in(block: &Block, tombstones: Tombstones) -> Result<Vec<Item>> {
    let mut reader = RowReader::new(tombstones);
    let mut items = Vec::new();
    block.each_line(|row, line| reader.read(row, line).map(|item| items.push(item)))?;
    Ok(items)
}

impl Declared {
    fn subject(&self, evidence: Option<&Evidence>) -> Result<(Source, Interval)> {
        let lacks = |flag| {
            let input = self.input.display();
            let failure = Failure::usage(format!(
                "{flag} is needed, as there is no evidence beside {input}"
            ));
            failure.hint(
                "Give --provider, --source-key, --coverage-start and --coverage-end, \
                 or use `headwater normalize`",
            )
        };
        let provider = self
            .provider
            .clone()
            .or_else(|| Some(evidence?.provider.clone()))
            .ok_or_else(|| lacks("--provider"))?;
        let key = self
            .source_key
            .clone()
            .or_else(|| Some(evidence?.source_key.clone()))
            .ok_or_else(|| lacks("--source-key"))?;
        let start = self
            .start
            .or(evidence.map(|evidence| evidence.interval.start))
            .ok_or_else(|| lacks("--coverage-start"))?;
        let end = self
            .end
            .or(evidence.map(|evidence| evidence.interval.end))
            .ok_or_else(|| lacks("--coverage-end"))?;
        Ok((Source { provider, key }, Interval::new(start, end)?))
    }
}

impl Evidence {
    /// Says why not, if this is no evidence for these rows.
    fn vouch(
        &self,
        rows: Option<Digest>,
        source: &Source,
        interval: Interval,
    ) -> Result<(), &'static str> {
        if rows != Some(self.rows_sha256) {
            Err("the rows have changed since their evidence was written")
        } else if source.key != self.source_key {
            Err("the evidence is for another source key")
        } else if self.interval.overlap(&interval) != Some(interval) {
            Err("the evidence does not cover the whole interval")
        } else {
            Ok(())
        }
    }
}
