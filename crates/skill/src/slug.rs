//! A skill's name in URLs and on disk. It must suit the strictest client, the discovery index.

use headwater_core::Digest;

const LONGEST: usize = 64;

/// 1 to 64 of `a-z`, `0-9` and single inner hyphens.
pub fn is_legal(slug: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9'))
    };
    slug.len() <= LONGEST && slug.split('-').all(is_word)
}

/// The legal slug nearest to `name`, transliterated where it is not ASCII.
pub fn plain(name: &str) -> String {
    let ascii = deunicode::deunicode_with_tofu(name, " ").to_ascii_lowercase();
    let words: Vec<_> = ascii
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "skill".into()
    } else {
        shortened(&words.join("-"), LONGEST).into()
    }
}

/// Slugs to try, in order, when `plain` is taken. They depend on the skill's identity, and not on
/// the order of arrival.
pub fn alternatives(plain: &str, identity: &str) -> impl Iterator<Item = String> {
    let hash = Digest::of(identity).to_string();
    (6..=32).map(move |digits| {
        format!(
            "{}-{}",
            shortened(plain, LONGEST - 1 - digits),
            &hash[..digits]
        )
    })
}

fn shortened(slug: &str, length: usize) -> &str {
    slug[..slug.len().min(length)].trim_end_matches('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_legal_slugs() {
        let long = format!("{} b", "a".repeat(63));
        for (name, expected) in [
            ("pdf", "pdf"),
            ("PDF  Tools!", "pdf-tools"),
            ("泡茶", "pao-cha"),
            ("--", "skill"),
            (&long, &long[..63]),
        ] {
            assert_eq!(plain(name), expected);
            assert!(is_legal(expected) && alternatives(expected, "x").all(|slug| is_legal(&slug)));
        }
    }
}
