//! Writes an archive's files to disk.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use rawzip::ReaderAt;

use super::content::Content;
use super::error::Error;
use super::read::Archive;
use crate::{Limits, Problem, is_git_folder};

/// As [`unpack_archive`], for a zip that is in memory.
pub fn unpack(zip: &[u8], folder: &Path) -> io::Result<()> {
    Ok(unpack_archive(&Archive::in_memory(zip)?, folder)?)
}

/// Writes the files beneath `folder`, which must not hold any of them yet.
pub fn unpack_archive<R: ReaderAt + Clone>(
    archive: &Archive<R>,
    folder: &Path,
) -> Result<(), Error> {
    let members = archive.members(&Limits::HIGHEST)?;
    for member in &members {
        if let Some(why) = member.path.split('/').find_map(danger_of) {
            return Err(Error::Problem(Problem::UnsafePath {
                file: member.path.clone(),
                why: why.into(),
            }));
        }
    }
    for member in &members {
        let path = folder.join(&member.path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(
            &mut options,
            if member.executable { 0o777 } else { 0o666 },
        );
        // Two names that are one file on this system fail here, so neither replaces the other.
        let mut file = options.write(true).create_new(true).open(&path)?;
        let capacity = member.size.clamp(1, 256 << 10) as usize;
        let mut content = BufReader::with_capacity(capacity, Content::of(archive, member)?);
        io::copy(&mut content, &mut file)?;
    }
    Ok(())
}

/// Why no file or folder of this name may be written.
///
/// The rules for a new package are stricter, and may grow. These hold only what would harm this
/// machine, so that whatever was published can still be installed.
fn danger_of(name: &str) -> Option<&'static str> {
    if name.contains(|c: char| c == '\\' || c.is_control()) {
        return Some("its name has a backslash or a control character");
    }
    // Windows drops trailing dots and spaces, and reads `C:` as a drive.
    let is_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if is_drive || name.trim_end_matches(['.', ' ']).is_empty() {
        return Some("it leads outside its folder");
    }
    if is_git_folder(name) {
        return Some("it would write into a `.git` folder");
    }
    None
}
