//! What GitHub says is left of each allowance.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use headwater_core::Time;
use reqwest::Response;

use crate::http::header;

/// One allowance, as one reply gave it.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub remaining: u64,
    pub allowance: Option<u64>,
    pub resets_at: Option<Time>,
}

/// Shared by the clones of a [`super::Github`] that use the same token.
#[derive(Clone, Debug, Default)]
pub struct Quotas {
    by_bucket: Arc<Mutex<BTreeMap<&'static str, Reading>>>,
}

impl Quotas {
    pub(super) fn note(&self, bucket: &'static str, response: &Response) -> Option<Reading> {
        let number = |name| header(response, name)?.parse::<u32>().ok();
        let reading = Reading {
            remaining: number("x-ratelimit-remaining")?.into(),
            allowance: number("x-ratelimit-limit").map(Into::into),
            resets_at: number("x-ratelimit-reset")
                .map(|seconds| Time::from_millis(i64::from(seconds) * 1000)),
        };
        self.by_bucket
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(bucket, reading);
        Some(reading)
    }

    /// The latest reading of each bucket since the last call.
    pub fn take(&self) -> BTreeMap<&'static str, Reading> {
        std::mem::take(
            &mut self
                .by_bucket
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }
}
