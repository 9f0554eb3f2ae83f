//! Files that cannot be reviewed by reading them.

use headwater_core::Digest;
use headwater_core::path::has_extension;

use crate::{Finding, Severity};

const PROGRAMS: [&[u8]; 5] = [
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"MZ",
];
const PROGRAM_NAMES: [&str; 9] = [
    "exe", "dll", "so", "dylib", "jar", "msi", "dmg", "scr", "pyd",
];
const ARCHIVES: [&[u8]; 6] = [
    b"PK\x03\x04",
    b"\x1f\x8b",
    b"7z\xbc\xaf",
    b"Rar!",
    b"\xfd7zXZ",
    b"\x28\xb5\x2f\xfd",
];
const DOCUMENTS: [&str; 7] = ["docx", "xlsx", "pptx", "odt", "ods", "odp", "epub"];
const MEDIA: [&str; 15] = [
    "png", "jpg", "jpeg", "gif", "webp", "ico", "pdf", "ttf", "otf", "woff", "woff2", "mp3", "mp4",
    "zip", "gz",
];

fn is_binary(content: &[u8]) -> bool {
    memchr::memchr(0, &content[..content.len().min(8192)]).is_some()
}

/// Name and content must agree, so that a stray NUL does not hide a script.
pub(super) fn is_opaque(path: &str, content: &[u8]) -> bool {
    is_binary(content) && (has_extension(path, &MEDIA) || has_extension(path, &DOCUMENTS))
}

pub(super) fn judge(path: &str, executable: bool, content: &[u8]) -> Option<Finding> {
    let begins =
        |marks: &[&[u8]]| is_binary(content) && marks.iter().any(|mark| content.starts_with(mark));
    let (rule, severity, message) = match content {
        _ if begins(&PROGRAMS) || has_extension(path, &PROGRAM_NAMES) => {
            ("file/program", Severity::High, "is a compiled program")
        }
        [b'P', b'K', 3, 4, _, _, flags, ..] if flags & 1 == 1 => {
            ("file/archive", Severity::High, "is an encrypted archive")
        }
        _ if has_extension(path, &["pyc", "class"]) => (
            "file/program",
            Severity::Medium,
            "is bytecode, which need not match any source",
        ),
        _ if begins(&ARCHIVES) && !has_extension(path, &DOCUMENTS) => (
            "file/archive",
            Severity::Medium,
            "is an archive, whose content is not scanned",
        ),
        _ if executable => {
            return Some(Finding::new(
                "file/executable",
                Severity::Warning,
                path,
                1,
                "is executable",
            ));
        }
        _ => return None,
    };
    // With the hash as its excerpt, other bytes are a new finding.
    Some(Finding {
        excerpt: format!("sha256 {:.16}", Digest::of(content)),
        ..Finding::new(rule, severity, path, 1, message)
    })
}
