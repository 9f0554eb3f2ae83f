use std::collections::HashMap;

use crate::Problem;

const LONGEST_NAME: usize = 255;
const LONGEST_PATH: usize = 1024;

/// Checks that unpacking `paths` writes each of them once, inside the target folder, on any system.
pub(crate) fn check_paths<'a>(
    paths: impl Iterator<Item = &'a [u8]> + Clone,
) -> Result<(), Problem> {
    let unsafe_path = |path, why| Problem::UnsafePath {
        file: headwater_core::path::from_bytes(path),
        why,
    };
    // macOS and Windows ignore case: a reviewer would read one file and an agent get the other.
    let mut folded = HashMap::new();
    for path in paths.clone() {
        let text = plain(path).map_err(|why| unsafe_path(path, why.to_owned()))?;
        if let Some(twin) = folded.insert(text.to_lowercase(), text) {
            return Err(unsafe_path(
                path,
                format!("it would overwrite `{twin}` where case is ignored"),
            ));
        }
    }
    for path in paths {
        let lower = String::from_utf8_lossy(path).to_lowercase();
        if let Some(file) = lower
            .match_indices('/')
            .find_map(|(end, _)| folded.get(&lower[..end]))
        {
            return Err(unsafe_path(
                path,
                format!("its folder has the name of the file `{file}`"),
            ));
        }
    }
    Ok(())
}

fn plain(path: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(path).map_err(|_| "its name is not UTF-8")?;
    if text.contains(|c: char| c == '\\' || c.is_control()) {
        return Err("its name has a backslash or a control character");
    }
    if text.contains(':') && !text.is_ascii() {
        return Err("its path has both a colon and characters outside ASCII");
    }
    if text.len() > LONGEST_PATH || text.split('/').any(|name| name.len() > LONGEST_NAME) {
        return Err("its name is too long");
    }
    for name in text.split('/') {
        // Windows drops trailing dots and spaces, and reads `C:` as a drive.
        let on_windows = name.trim_end_matches(['.', ' ']);
        if on_windows.is_empty() || matches!(name.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..])
        {
            return Err("it leads outside its folder");
        }
        if on_windows.eq_ignore_ascii_case(".git") || on_windows.eq_ignore_ascii_case("git~1") {
            return Err("it would write into a `.git` folder");
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_safe(paths: &[&str]) -> bool {
        check_paths(paths.iter().map(|path| path.as_bytes())).is_ok()
    }

    #[test]
    fn unusual_names_are_fine() {
        assert!(is_safe(&[
            "参考 资料.md",
            ".github/x.yml",
            ".gitignore",
            "a..b",
            "notes: 1.md",
            "-rf",
            "A/x",
            "a/y"
        ]));
    }

    #[test]
    fn names_that_escape_or_collide_are_not() {
        for path in [
            "../x",
            "a/../../x",
            "/etc/x",
            "a//b",
            "./a",
            "a\\b",
            "C:x",
            ".GIT/config",
            "a/.. /b",
            "a\nb",
        ] {
            assert!(!is_safe(&[path]), "{path:?}");
        }
        assert!(!is_safe(&["SKILL.md", "skill.md"]));
        assert!(!is_safe(&["a/b", "A"]));
        assert!(check_paths([&b"caf\xe9"[..]].into_iter()).is_err());
    }
}
