//! Groups packages so that one request fetches many, and none holds too much.

use headwater_protocol::work::Admission;
use headwater_skill::Package;

/// How many batches of one source are fetched at once.
pub(crate) const IN_FLIGHT: usize = 3;
const MOST_PACKAGES: usize = 128;
pub(crate) const MOST_BYTES: u64 = 32 << 20;

/// A package that the hub wants.
pub(crate) struct Wanted {
    pub package: Package,
    /// The most that its download can take, if its sizes are known.
    pub needs: Option<u64>,
}

/// A wanted package that the hub has given leave to fetch.
pub(crate) struct Admitted {
    pub package: Package,
    pub needs: Option<u64>,
    pub admission: Admission,
}

/// Splits packages into batches that fit `room`, keeping their order.
pub(crate) fn split(packages: Vec<Wanted>, room: u64) -> Vec<Vec<Wanted>> {
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut bytes = 0;
    for wanted in packages {
        let needs = wanted.needs.unwrap_or(0);
        bytes += needs;
        match batches.last_mut() {
            Some(batch) if batch.len() < MOST_PACKAGES && bytes <= MOST_BYTES.min(room) => {
                batch.push(wanted)
            }
            _ => {
                batches.push(vec![wanted]);
                bytes = needs;
            }
        }
    }
    batches
}
