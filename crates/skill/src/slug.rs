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

/// The plain slug that the place of a package suggests. `source` is its repository's name.
pub fn of_folder(source: &str, package: &str) -> String {
    plain(crate::place::name(package).unwrap_or_else(|| last_folder(source)))
}

/// The last part of a repository's address or path, without `.git`.
pub fn last_folder(source: &str) -> &str {
    let separators = ['/', '\\'];
    let source = source.trim_end_matches(".git").trim_end_matches(separators);
    source.rsplit(separators).next().unwrap_or(source)
}

/// Slugs to try, in order, when `slug` is taken: with its owner, and then with ever more of a hash.
pub fn alternatives(slug: &str, owner: &str, identity: &str) -> impl Iterator<Item = String> {
    // It is not shortened to fit, as two long names could then become one.
    let with_owner = Some(format!("{slug}-{}", plain(owner))).filter(|one| is_legal(one));
    let with_hash = (6..=32).map(move |digits| {
        let start = shortened(slug, LONGEST - 1 - digits);
        format!("{start}-{:.digits$}", Digest::of(identity))
    });
    with_owner.into_iter().chain(with_hash)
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
            assert!(is_legal(expected));
            assert!(alternatives(expected, name, "x").all(|slug| is_legal(&slug)));
        }
    }

    #[test]
    fn the_owner_comes_before_any_hash_if_it_fits() {
        let first = |plain: &str| alternatives(plain, "Acme_Corp", "x").next().unwrap();
        assert_eq!(first("pdf"), "pdf-acme-corp");
        assert_eq!(first(&"a".repeat(60)), format!("{}-2d7116", "a".repeat(57)));
    }

    #[test]
    fn a_package_at_the_root_goes_by_its_repository() {
        assert_eq!(of_folder("acme/tea", "skills/PDF"), "pdf");
        assert_eq!(of_folder("/srv/Tea.git", "."), "tea");
        assert_eq!(of_folder("/srv/tea/.git", "."), "tea");
    }
}
