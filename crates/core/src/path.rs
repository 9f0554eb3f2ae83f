//! Paths in a repository: text with `/` between the segments.

/// The path of the repository's root.
pub const ROOT: &str = ".";

/// Whether `path` is `folder` or lies beneath it.
pub fn is_within(path: &str, folder: &str) -> bool {
    folder == ROOT
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn join(folder: &str, name: &str) -> String {
    if folder == ROOT {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// The last segment; `None` for the root, which has no name.
pub fn name(path: &str) -> Option<&str> {
    path.rsplit('/').next().filter(|_| path != ROOT)
}

/// In any case.
pub fn has_extension(path: &str, among: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| among.iter().any(|one| one.eq_ignore_ascii_case(own)))
}

/// Git's bytes as text. Bytes that are not UTF-8 are escaped, so that different paths stay
/// different.
pub fn from_bytes(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok("") => ROOT.to_owned(),
        Ok(text) => text.to_owned(),
        Err(_) => bytes.escape_ascii().to_string(),
    }
}
