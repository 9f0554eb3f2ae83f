use headwater_core::Result;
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
    let (mut read, mut mapped): (Vec<Result<T>>, Vec<Result<U>>) = (Vec::new(), Vec::new());
    loop {
        // A reader that has failed is not asked again.
        let wanted = if read.iter().any(Result::is_err) {
            0
        } else {
            size
        };
        let drain_and_read = || {
            mapped.into_iter().try_for_each(|result| sink(result?))?;
            Ok(itertools::Itertools::take_while_inclusive(
                inputs.by_ref().take(wanted),
                Result::is_ok,
            )
            .collect())
        };
        let next: Result<Vec<_>>;
        (next, mapped) = rayon::join(drain_and_read, || {
            read.into_par_iter()
                .with_max_len(1)
                .map(|input| map(input?))
                .collect()
        });
        read = next?;
        if read.is_empty() && mapped.is_empty() {
            return Ok(());
        }
    }
}
