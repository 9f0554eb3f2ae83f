//! Half-open spans of time.

use std::fmt;

use headwater_core::{Failure, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::Instant;

/// From `start` up to, and not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Interval {
    pub start: Instant,
    pub end: Instant,
}

impl Interval {
    /// As someone gave it on the command line.
    pub fn new(start: Instant, end: Instant) -> Result<Self> {
        if start >= end {
            let failure = Failure::usage(format!("the interval from {start} to {end} is empty"));
            return Err(
                failure.hint("The start must be earlier than the end, which is not included")
            );
        }
        Ok(Self { start, end })
    }

    pub fn contains(&self, instant: Instant) -> bool {
        (self.start..self.end).contains(&instant)
    }

    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let start = self.start.max(other.start);
        let end = self.end.min(other.end);
        (start < end).then_some(Self { start, end })
    }

    /// The parts of this interval that `others` cover, and the parts that they leave.
    pub fn split_by(&self, others: impl Iterator<Item = Self>) -> Split {
        let clipped = others.filter_map(|other| self.overlap(&other)).sorted();
        let covered = clipped.coalesce(|a, b| {
            if b.start <= a.end {
                Ok(Self {
                    end: a.end.max(b.end),
                    ..a
                })
            } else {
                Err((a, b))
            }
        });
        let covered = covered.collect_vec();
        let edges = covered.iter().flat_map(|part| [part.start, part.end]);
        let gaps = [self.start]
            .into_iter()
            .chain(edges)
            .chain([self.end])
            .tuples()
            .map(|(start, end)| Self { start, end });
        Split {
            uncovered: gaps.filter(|gap| gap.start < gap.end).collect(),
            covered,
        }
    }
}

/// An interval, in the parts that others cover and the parts that they do not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Split {
    pub covered: Vec<Interval>,
    pub uncovered: Vec<Interval>,
}

impl fmt::Display for Interval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.start, self.end)
    }
}
