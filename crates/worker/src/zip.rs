//! From a pack to one zip for each package.

use headwater_core::Digest;
use headwater_core::git::Mode;
use headwater_protocol::work::{Admission, Collected, Reported};
use headwater_skill::archive::{self, Entry};
use headwater_skill::{Limits, Package};
use headwater_upstream::git::{Pack, Scratch};

/// How many bytes of zips are made before they are sent.
const ZIPPED_AT_ONCE: usize = 4 << 20;

pub(crate) struct Admitted {
    pub package: Package,
    /// The most that its download can take, if its sizes are known.
    pub needs: Option<u64>,
    pub admission: Admission,
}

pub(crate) fn reported(package: &Package, result: Collected) -> Reported {
    Reported {
        path: package.path.clone(),
        result,
    }
}

pub(crate) fn zip_some(
    waiting: &mut impl Iterator<Item = Admitted>,
    pack: &Pack,
    limits: &Limits,
) -> Vec<(Reported, Admission, Vec<u8>)> {
    let (mut zipped, mut bytes, mut scratch) = (Vec::new(), 0, Scratch::default());
    while bytes < ZIPPED_AT_ONCE
        && let Some(Admitted {
            package, admission, ..
        }) = waiting.next()
    {
        let upload_id = admission.upload_id.clone();
        let (result, zip) = match zip(&package, pack, limits, &mut scratch) {
            Ok(zip) => (
                Collected::Uploaded {
                    upload_id,
                    size: zip.len() as u64,
                    digest: Digest::of(&zip),
                },
                zip,
            ),
            Err(result) => (result, Vec::new()),
        };
        bytes += zip.len();
        zipped.push((reported(&package, result), admission, zip));
    }
    zipped
}

fn zip(
    package: &Package,
    pack: &Pack,
    limits: &Limits,
    scratch: &mut Scratch,
) -> Result<Vec<u8>, Collected> {
    let checked = package.check_sizes(limits, |file| pack.size(&file.id));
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
        let blob = pack.blob(&file.id, scratch).ok_or_else(absent)?;
        let executable = file.mode == Mode::Executable;
        entries.push(Entry {
            path,
            executable,
            size: blob.size,
            crc32: blob.crc32,
            deflated: blob.deflated,
        });
    }
    archive::write(&entries).map_err(|error| Collected::Unavailable {
        reason: error.to_string(),
    })
}
