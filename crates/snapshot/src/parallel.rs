//! Work on every core, with its results in order and its memory bounded.

use headwater_core::Result;
use itertools::Itertools;
use rayon::prelude::*;

/// Maps on every core, while the next inputs are read and the last results go to `sink`, in order.
///
/// Only a few inputs are held at once, and the error returned is the first in order.
pub fn map_in_order<T: Send, U: Send>(
    inputs: impl Iterator<Item = Result<T>> + Send,
    map: impl Fn(T) -> Result<U> + Sync,
    mut sink: impl FnMut(U) -> Result<()> + Send,
) -> Result<()> {
    let mut inputs = inputs.fuse();
    let size = (4 * rayon::current_num_threads()).min(16);
    let mut read: Vec<Result<T>> = Vec::new();
    let mut mapped: Vec<Result<U>> = Vec::new();
    loop {
        // A reader that has failed is not asked again.
        let wanted = if read.iter().any(Result::is_err) {
            0
        } else {
            size
        };
        let drain_and_read = || -> Result<Vec<_>> {
            for result in mapped {
                sink(result?)?;
            }
            let next = inputs.by_ref().take(wanted);
            Ok(next.take_while_inclusive(Result::is_ok).collect())
        };
        let map_all = || {
            read.into_par_iter()
                .with_max_len(1)
                .map(|input| map(input?))
                .collect()
        };
        let (next, results) = rayon::join(drain_and_read, map_all);
        read = next?;
        mapped = results;
        if read.is_empty() && mapped.is_empty() {
            return Ok(());
        }
    }
}
