//! Which licence a package comes under.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use spdx::{Expression, ParseMode};

/// No licence's text is longer.
pub const LONGEST_LICENCE: u64 = 256 << 10;

/// The first row whose phrases are all in a text names it. A title counts only near the top, as
/// licences mention each other.
const KNOWN: [(&str, &str, &[&str]); 22] = [
    ("", "commons clause", &[]),
    ("Apache-2.0", "apache license", &["version 2 0"]),
    (
        "AGPL-3.0-only",
        "gnu affero general public license",
        &["version 3"],
    ),
    (
        "LGPL-3.0-only",
        "gnu lesser general public license version 3",
        &[],
    ),
    (
        "LGPL-2.1-only",
        "gnu lesser general public license version 2 1",
        &[],
    ),
    ("GPL-3.0-only", "gnu general public license version 3", &[]),
    ("GPL-2.0-only", "gnu general public license version 2", &[]),
    ("MPL-2.0", "mozilla public license version 2 0", &[]),
    ("EPL-2.0", "eclipse public license v 2 0", &[]),
    ("BUSL-1.1", "business source license 1 1", &[]),
    ("CC0-1.0", "cc0 1 0 universal", &[]),
    (
        "CC-BY-NC-SA-4.0",
        "attribution noncommercial sharealike 4 0",
        &[],
    ),
    (
        "CC-BY-NC-ND-4.0",
        "attribution noncommercial noderivatives 4 0",
        &[],
    ),
    ("CC-BY-NC-4.0", "attribution noncommercial 4 0", &[]),
    ("CC-BY-SA-4.0", "attribution sharealike 4 0", &[]),
    ("CC-BY-4.0", "attribution 4 0 international", &[]),
    (
        "Unlicense",
        "free and unencumbered software released into the public domain",
        &[],
    ),
    (
        "MIT",
        "",
        &[
            "permission is hereby granted free of charge",
            "to deal in the software without restriction",
            "shall be included in all",
        ],
    ),
    (
        "ISC",
        "",
        &[
            "permission to use copy modify and or distribute this software for any purpose",
            "appear in all copies",
        ],
    ),
    (
        "0BSD",
        "",
        &["permission to use copy modify and or distribute this software for any purpose"],
    ),
    (
        "BSD-3-Clause",
        "",
        &[
            "redistribution and use in source and binary forms",
            "endorse or promote products",
        ],
    ),
    (
        "BSD-2-Clause",
        "",
        &["redistribution and use in source and binary forms"],
    ),
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Licence {
    /// An SPDX expression; `None` if the terms are unknown.
    pub spdx: Option<String>,
    pub origin: Option<LicenceOrigin>,
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum LicenceOrigin {
    Package,
    FrontMatter,
    Repository,
}

/// For a path from the root of a package or a repository.
pub fn is_licence_file(path: &[u8]) -> bool {
    let name = path.to_ascii_lowercase();
    let rest = [&b"license"[..], b"licence", b"copying", b"unlicense"]
        .iter()
        .find_map(|stem| name.strip_prefix(*stem));
    rest.is_some_and(|rest| {
        matches!(rest, b"" | b".md" | b".txt" | b".rst" | [b'-', ..])
            && !rest.contains(&b'/')
            && !rest.ends_with(b".py")
    })
}

impl Licence {
    pub fn of_file(text: String, origin: LicenceOrigin) -> Self {
        Self {
            spdx: recognise(&text).map(Into::into),
            origin: Some(origin),
            text: Some(text),
        }
    }

    /// What a package says of itself outranks its repository, even where that is no known licence.
    pub(crate) fn choose(
        file: Option<String>,
        declared: Option<&str>,
        repository: Option<&Self>,
    ) -> Self {
        let spdx = declared.and_then(expression);
        if let Some(text) = file {
            return Self::of_file(text, LicenceOrigin::Package);
        }
        let points_to_a_file = |text: &str| {
            text.split([' ', '/'])
                .any(|word| is_licence_file(word.as_bytes()) && word.starts_with("LICEN"))
        };
        match declared {
            Some(text)
                if spdx.is_some()
                    || !points_to_a_file(text)
                    || text.to_lowercase().contains("proprietary") =>
            {
                let text = repository
                    .filter(|root| spdx.is_some() && root.spdx == spdx)
                    .and_then(|root| root.text.clone());
                Self {
                    spdx,
                    origin: Some(LicenceOrigin::FrontMatter),
                    text,
                }
            }
            _ => repository.cloned().unwrap_or_default(),
        }
    }
}

/// Forgives case and the usual filler words, and guesses nothing: `BSD` names no one licence.
fn expression(declared: &str) -> Option<String> {
    let text = declared
        .to_lowercase()
        .replace(',', " ")
        .replace('(', " ( ")
        .replace(')', " ) ");
    let words: Vec<_> = text
        .split_whitespace()
        .filter(|word| !["license", "licence", "version", "the"].contains(word))
        .collect();
    let text = words.join(" ").replace("apache 2.0", "apache-2.0");
    let exact = text.split(' ').map(|word| match word {
        "or" | "and" | "(" | ")" => Some(word.to_uppercase()),
        _ => spdx::identifiers::LICENSES
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(word))
            .map(|known| known.name.into()),
    });
    let exact = exact.collect::<Option<Vec<_>>>()?.join(" ");
    Expression::parse_mode(&exact, ParseMode::LAX)
        .is_ok()
        .then_some(exact)
}

fn recognise(text: &str) -> Option<&'static str> {
    let words = text.to_ascii_lowercase();
    let words = words
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    let is_restricted = [
        "non commercial",
        "noncommercial",
        "not be used for commercial",
        "commons clause",
    ]
    .iter()
    .any(|term| words.contains(term));
    let top = &words[..words.len().min(400)];
    let (id, title, _) = KNOWN.iter().find(|(_, title, phrases)| {
        top.contains(title) && phrases.iter().all(|phrase| words.contains(phrase))
    })?;
    // The long licences use these words themselves. In a short one they are an added term.
    Some(*id).filter(|id| !(id.is_empty() || (is_restricted && title.is_empty())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIT: &str = include_str!("../../../LICENSE-MIT");
    const APACHE: &str = include_str!("../../../LICENSE-APACHE");

    #[test]
    fn the_nearest_statement_wins_and_unknown_terms_are_not_papered_over() {
        let root = Licence::of_file(MIT.into(), LicenceOrigin::Repository);
        for (file, declared, spdx, text) in [
            (None, None, Some("MIT"), Some(MIT)),
            (None, Some("See LICENSE.txt"), Some("MIT"), Some(MIT)),
            (None, Some("MIT License"), Some("MIT"), Some(MIT)),
            (None, Some("Apache 2.0"), Some("Apache-2.0"), None),
            (
                None,
                Some("MIT OR Apache-2.0"),
                Some("MIT OR Apache-2.0"),
                None,
            ),
            (
                None,
                Some("Proprietary. LICENSE.txt has the terms"),
                None,
                None,
            ),
            (Some(APACHE), Some("MIT"), Some("Apache-2.0"), Some(APACHE)),
            (
                None,
                Some("Apache License, Version 2.0"),
                Some("Apache-2.0"),
                None,
            ),
            (None, Some("BSD"), None, None),
            (None, Some("LicenseRef-Ours"), None, None),
            (
                Some("All rights reserved."),
                Some("MIT"),
                None,
                Some("All rights reserved."),
            ),
        ] {
            let chosen = Licence::choose(file.map(Into::into), declared, Some(&root));
            assert_eq!(
                (chosen.spdx.as_deref(), chosen.text.as_deref()),
                (spdx, text),
                "{declared:?}"
            );
        }
    }
}
