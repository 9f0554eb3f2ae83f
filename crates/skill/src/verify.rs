//! Judges an uploaded archive from its bytes alone, trusting nothing that its sender claims.

use headwater_core::git::{Leaf, Mode, ObjectFormat};
use headwater_core::{Digest, path};

use crate::archive::{self, Archive, Inflater, ReaderAt};
use crate::examine::{Examination, Setting, Verified};
use crate::{IgnoreRules, Limits, MANIFEST, Problem, Surroundings, identity, place};

/// What an archive must turn out to be.
pub struct Expected<'a> {
    pub fingerprint: Digest,
    pub format: ObjectFormat,
    pub limits: &'a Limits,
    pub setting: Setting<'a>,
}

/// Why an archive is not taken in.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    /// The archive is not shown to be the package that was listed, so it says nothing about it.
    #[error("{0}")]
    Unproven(String),
    /// The archive is that package, and the package is at fault.
    #[error(transparent)]
    Verdict(#[from] Problem),
}

pub fn verify(
    zip: &Archive<impl ReaderAt + Clone>,
    expected: &Expected<'_>,
) -> Result<Verified, Rejection> {
    let entries = archive::check_canonical(zip, expected.limits).map_err(unproven)?;
    let paths = entries.iter().map(|entry| entry.path.as_str());
    let mut examination = Examination::new(paths, expected.setting);
    let mut inflater = Inflater::default();
    let mut leaves = Vec::new();
    for entry in &entries {
        let content = inflater.inflate(zip, entry).map_err(unproven)?;
        examination.read(&entry.path, entry.executable, content);
        let mode = if entry.executable {
            Mode::Executable
        } else {
            Mode::File
        };
        leaves.push(Leaf {
            path: entry.path.clone().into(),
            mode,
            id: expected.format.id_of(b"blob", content),
        });
    }
    if identity::fingerprint(&leaves) != expected.fingerprint {
        return Err(Rejection::Unproven(
            "the archive does not hold the files that the commit lists".into(),
        ));
    }
    Ok(examination.finish()?)
}

/// Reads an archive again that was verified under other rules. Its verdicts stand, so `None` only
/// means that today's parser can say nothing of it.
pub fn analyse_again(
    zip: &Archive<impl ReaderAt + Clone>,
) -> Result<Option<Verified>, archive::Error> {
    let members = zip.members(&Limits::HIGHEST)?;
    let place = match members.iter().any(|member| member.path == MANIFEST) {
        true => path::ROOT.into(),
        false => place::of_plugin(path::ROOT, None),
    };
    let setting = Setting {
        path: &place,
        ignore: &IgnoreRules::everything(),
        licence: None,
        surroundings: &Surroundings::default(),
    };
    let mut examination = Examination::new(members.iter().map(|one| one.path.as_str()), setting);
    let mut inflater = Inflater::default();
    for member in &members {
        examination.read(
            &member.path,
            member.executable,
            inflater.inflate(zip, member)?,
        );
    }
    Ok(examination.finish().ok())
}

fn unproven(error: archive::Error) -> Rejection {
    Rejection::Unproven(error.to_string())
}
