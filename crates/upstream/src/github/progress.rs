//! How far a discovery round has got.
//!
//! A search gives at most 1,000 hits, may time out, and shuffles its pages. So it is asked by
//! ranges of something that never changes, and a range that does not come back whole is halved.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub(super) const PAGE: u64 = 100;
const MOST_HITS: u64 = 1000;
/// How often in one round a range is halved for any other reason than its size.
const MOST_RETRIES: u32 = 40;

/// The place in a round, which can be saved and gone on from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub(super) pages_read: u64,
    /// The last is being read.
    pub(super) ranges: Vec<Range>,
    /// The repositories that this range has given.
    pub(super) seen: BTreeSet<u64>,
    /// About how many hits are still to come.
    pub(super) beyond: u64,
    retries: u32,
    pub(super) has_gaps: bool,
}

/// Creation times or file sizes, with both ends included.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Range {
    pub low: u64,
    pub high: u64,
}

/// What one page of a search says of the search.
pub(super) struct Counts {
    pub total: u64,
    pub on_page: u64,
    pub timed_out: bool,
}

impl Progress {
    pub(super) fn over(whole: Range) -> Self {
        Self {
            ranges: vec![whole],
            ..Self::default()
        }
    }

    /// Moves past one page. `distinct` is how many hits the range has given, if that is known.
    pub(super) fn advance(&mut self, counts: &Counts, distinct: Option<u64>) {
        let Some(range) = self.ranges.pop() else {
            return;
        };
        let total = counts.total;
        let read = (self.pages_read + 1) * PAGE;
        let is_last_page = read >= total.min(MOST_HITS) || counts.on_page == 0;
        let is_short = is_last_page && distinct.is_some_and(|distinct| distinct < total);
        let is_faulty = counts.timed_out || is_short;
        let is_too_large = total > MOST_HITS;
        if self.ranges.is_empty() && self.pages_read == 0 {
            self.beyond = total;
        }

        if range.low < range.high && (is_too_large || (is_faulty && self.retries < MOST_RETRIES)) {
            self.retries += u32::from(!is_too_large);
            let middle = range.low.midpoint(range.high);
            self.ranges.push(Range {
                low: middle + 1,
                ..range
            });
            self.ranges.push(Range {
                high: middle,
                ..range
            });
            self.start_next_range();
            return;
        }
        self.has_gaps |= is_faulty || is_too_large;
        self.beyond = self.beyond.saturating_sub(counts.on_page);
        if is_last_page {
            self.start_next_range();
        } else {
            self.ranges.push(range);
            self.pages_read += 1;
        }
    }

    fn start_next_range(&mut self) {
        self.pages_read = 0;
        self.seen.clear();
        if self.ranges.is_empty() {
            self.beyond = 0;
        }
    }
}
