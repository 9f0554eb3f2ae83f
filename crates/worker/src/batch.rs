//! Groups packages so that one request fetches many, and none holds too much.

pub(crate) const IN_FLIGHT: usize = 3;
const MOST_PACKAGES: usize = 128;
pub(crate) const MOST_BYTES: u64 = 32 << 20;

/// Splits packages, each with its size where that is known, keeping their order.
pub(crate) fn split<T>(packages: Vec<(T, Option<u64>)>, room: u64) -> Vec<Vec<(T, Option<u64>)>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut bytes = 0;
    for (package, size) in packages {
        bytes += size.unwrap_or(0);
        match batches.last_mut() {
            Some(batch) if batch.len() < MOST_PACKAGES && bytes <= MOST_BYTES.min(room) => {
                batch.push((package, size))
            }
            _ => {
                batches.push(vec![(package, size)]);
                bytes = size.unwrap_or(0);
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(sizes: impl IntoIterator<Item = u64>, room: u64) -> Vec<usize> {
        split(
            sizes.into_iter().map(|size| ((), Some(size))).collect(),
            room,
        )
        .iter()
        .map(Vec::len)
        .collect()
    }

    #[test]
    fn a_batch_is_bounded_by_count_size_and_room() {
        assert_eq!(lengths([1; 300], u64::MAX), [128, 128, 44]);
        assert_eq!(
            lengths([20 << 20, 12 << 20, 1, 90 << 20, 1], u64::MAX),
            [2, 1, 1, 1]
        );
        assert_eq!(lengths([4; 5], 10), [2, 2, 1]);
    }
}
