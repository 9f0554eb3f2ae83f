//! From a pack to one zip for each package.

use std::sync::Arc;

use headwater_core::Digest;
use headwater_core::git::{Mode, ObjectId};
use headwater_protocol::work::{Admission, Collected, Reported};
use headwater_skill::archive::{self, AtHand, Entry};
use headwater_skill::{Limits, Package};
use headwater_upstream::git::{Pack, Scratch};

use crate::batch::Admitted;

/// How many bytes of zips are made before they are sent.
const ZIPPED_AT_ONCE: usize = 4 << 20;

/// The files of some packages.
pub(crate) struct Files {
    /// `None` if there was nothing to fetch.
    pub pack: Option<Arc<Pack>>,
    pub at_hand: AtHand,
}

impl Files {
    pub fn size(&self, id: &ObjectId) -> Option<u64> {
        let fetched = self.pack.as_ref().and_then(|pack| pack.size(id));
        fetched.or_else(|| self.at_hand.size(id))
    }
}

/// What became of one admitted package.
pub(crate) struct Zipped {
    pub reported: Reported,
    pub admission: Admission,
    /// `None` if the package could not be zipped.
    pub zip: Option<Vec<u8>>,
}

pub(crate) fn reported(package: &Package, result: Collected) -> Reported {
    Reported {
        path: package.path.clone(),
        result,
    }
}

/// Zips the next few packages of `waiting`.
pub(crate) fn zip_some(
    waiting: &mut impl Iterator<Item = Admitted>,
    files: &Files,
    limits: &Limits,
) -> Vec<Zipped> {
    let mut zipped = Vec::new();
    let mut bytes = 0;
    let mut scratch = Scratch::default();
    while bytes < ZIPPED_AT_ONCE
        && let Some(admitted) = waiting.next()
    {
        let zip = zip(&admitted.package, files, limits, &mut scratch);
        let result = match &zip {
            Ok(zip) => Collected::Uploaded {
                upload_id: admitted.admission.upload_id.clone(),
                size: zip.len() as u64,
                digest: Digest::of(zip),
                surroundings: admitted.package.surroundings(),
            },
            Err(failed) => failed.clone(),
        };
        bytes += zip.as_ref().map_or(0, Vec::len);
        zipped.push(Zipped {
            reported: reported(&admitted.package, result),
            admission: admitted.admission,
            zip: zip.ok(),
        });
    }
    zipped
}

fn zip(
    package: &Package,
    files: &Files,
    limits: &Limits,
    scratch: &mut Scratch,
) -> Result<Vec<u8>, Collected> {
    let checked = package.check_sizes(limits, |file| files.size(&file.id));
    checked.map_err(|problem| Collected::Refused {
        reason: problem.to_string(),
    })?;
    let mut entries = Vec::new();
    for file in &package.files {
        // The precheck has refused names that are not UTF-8.
        let path = str::from_utf8(&file.path).unwrap_or_default();
        let absent = || Collected::Unavailable {
            reason: format!("the host did not send `{path}`"),
        };
        let executable = file.mode == Mode::Executable;
        let fetched = files
            .pack
            .as_ref()
            .and_then(|pack| pack.blob(&file.id, scratch));
        let fetched = fetched.map(|blob| Entry {
            path,
            executable,
            size: blob.size,
            crc32: blob.crc32,
            deflated: blob.deflated,
        });
        let entry = fetched.or_else(|| files.at_hand.entry(&file.id, path, executable));
        entries.push(entry.ok_or_else(absent)?);
    }
    archive::write(&entries).map_err(|error| Collected::Unavailable {
        reason: error.to_string(),
    })
}
