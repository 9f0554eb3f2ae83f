//! Groups packages so that one request fetches many, and none holds too much.

use std::cmp::Reverse;

use headwater_core::path;
use headwater_protocol::work::Admission;
use headwater_skill::{Package, PackageKind, place};

/// How many batches of one source are fetched at once.
pub(crate) const IN_FLIGHT: usize = 3;
const MOST_PACKAGES: usize = 128;
const MOST_WITH_A_PLUGIN: usize = 1024;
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

/// Splits packages into batches that fit `room`. A plugin goes with the packages in its folder, so
/// that the files which they share are fetched once.
pub(crate) fn split(mut packages: Vec<Wanted>, room: u64) -> Vec<Vec<Wanted>> {
    if packages.iter().any(|one| one.kind().is_plugin()) {
        packages.sort_by_cached_key(|one| (path::join(one.folder(), ""), Reverse(one.kind())));
    }
    let mut batches: Vec<Vec<_>> = Vec::new();
    let mut bytes = 0;
    let mut plugin: Option<String> = None;
    for wanted in packages {
        let is_within = plugin
            .as_ref()
            .is_some_and(|folder| path::is_within(wanted.folder(), folder));
        if !is_within {
            plugin = wanted.kind().is_plugin().then(|| wanted.folder().into());
        }
        let needs = wanted.needs.unwrap_or(0);
        bytes += needs;
        let takes_more = |batch: &[Wanted]| match is_within {
            true => batch.len() < MOST_WITH_A_PLUGIN && bytes <= room,
            false => batch.len() < MOST_PACKAGES && bytes <= MOST_BYTES.min(room),
        };
        match batches.last_mut() {
            Some(batch) if takes_more(batch) => batch.push(wanted),
            _ => {
                batches.push(vec![wanted]);
                bytes = needs;
            }
        }
    }
    batches
}

impl Wanted {
    fn kind(&self) -> PackageKind {
        PackageKind::at(&self.package.path)
    }

    fn folder(&self) -> &str {
        place::folder(&self.package.path)
    }
}
