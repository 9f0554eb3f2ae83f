//! Groups packages so that one request fetches many, and none holds too much.

use headwater_skill::Package;

pub(crate) const IN_FLIGHT: usize = 3;
const MOST_PACKAGES: usize = 128;
pub(crate) const MOST_BYTES: u64 = 32 << 20;

/// Splits packages, each with its size where that is known, keeping their order.
pub(crate) fn split(packages: Vec<(Package, u64)>) -> Vec<Vec<Package>> {
    let mut batches: Vec<Vec<Package>> = Vec::new();
    let mut bytes = 0;
    for (package, size) in packages {
        bytes += size;
        match batches.last_mut() {
            Some(batch) if batch.len() < MOST_PACKAGES && bytes <= MOST_BYTES => batch.push(package),
            _ => {
                batches.push(vec![package]);
                bytes = size;
            }
        }
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(sizes: impl IntoIterator<Item = u64>) -> Vec<usize> {
        let package = |size| (Package { path: String::new(), files: Vec::new() }, size);
        split(sizes.into_iter().map(package).collect()).iter().map(Vec::len).collect()
    }

    #[test]
    fn a_batch_is_bounded_by_count_and_by_size() {
        assert_eq!(lengths([1; 300]), [128, 128, 44]);
        assert_eq!(lengths([20 << 20, 12 << 20, 1, 90 << 20, 1]), [2, 1, 1, 1]);
    }
}
