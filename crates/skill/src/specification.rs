//! Where front matter departs from the Agent Skills specification. Most real skills do, so these only warn.

use crate::front_matter::FrontMatter;
use crate::{Finding, MANIFEST, Severity, slug};

const KEYS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
];
const MOST_KEYS_NAMED: usize = 20;

/// `folder` is the name of the package's folder, which a repository's root does not have.
pub(crate) fn departures(front: &FrontMatter, folder: Option<&str>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut warn = |rule: &str, key: &str, message: String| {
        let line = front
            .keys
            .iter()
            .find(|(name, _)| name == key)
            .map_or(front.first_line, |(_, line)| *line);
        findings.push(Finding::new(
            &format!("spec/{rule}"),
            Severity::Warning,
            MANIFEST,
            line,
            message,
        ));
    };

    if front.has_bom {
        warn(
            "byte-order-mark",
            "",
            "starts with a byte-order mark; Codex will not load it".into(),
        );
    }
    if !front.is_utf8 {
        warn("encoding", "", "is not valid UTF-8".into());
    }
    if front.first_line > 1 {
        warn(
            "position",
            "",
            "has blank lines before its front matter".into(),
        );
    }
    if front.strict.is_none() {
        warn(
            "yaml",
            "",
            "front matter is not valid YAML and was read leniently; `skills add` will drop it"
                .into(),
        );
    }
    match (&front.name, folder) {
        (None, _) => warn(
            "name-missing",
            "",
            "has no `name`; `skills add` will drop it".into(),
        ),
        (Some(name), _) if !slug::is_legal(name) => {
            warn(
                "name-form",
                "name",
                "`name` is not 1 to 64 lower-case letters, digits and hyphens".into(),
            );
        }
        (Some(name), Some(folder)) if name != folder => {
            warn(
                "name-folder",
                "name",
                format!("`name` differs from the folder, `{folder}`"),
            );
        }
        _ => {}
    }
    if front.description.chars().count() > 1024 {
        warn(
            "description-length",
            "description",
            "`description` is over 1,024 characters".into(),
        );
    }
    let extra: Vec<_> = front
        .keys
        .iter()
        .map(|(key, _)| key.as_str())
        .filter(|key| !KEYS.contains(key))
        .collect();
    if let Some(first) = extra.first() {
        let named = extra[..extra.len().min(MOST_KEYS_NAMED)].join(", ");
        warn(
            "extra-keys",
            first,
            format!("has keys outside the specification: {named}"),
        );
    }
    for (key, value) in front
        .strict
        .iter()
        .flatten()
        .filter(|(key, _)| KEYS.contains(&key.as_str()))
    {
        let (fits, expected) = match key.as_str() {
            "metadata" => (
                value
                    .as_object()
                    .is_some_and(|map| map.values().all(|v| v.is_string())),
                "a map of texts",
            ),
            "compatibility" => (
                value.as_str().is_some_and(|s| s.chars().count() <= 500),
                "500 characters at most",
            ),
            _ => (value.is_string(), "text"),
        };
        if !fits {
            warn("value", key, format!("`{key}` should be {expected}"));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules(block: &str) -> Vec<(String, usize)> {
        let front = FrontMatter::parse(format!("---\n{block}\n---\n").as_bytes()).unwrap();
        departures(&front, Some("tea"))
            .into_iter()
            .map(|finding| (finding.rule, finding.line))
            .collect()
    }

    #[test]
    fn a_conforming_skill_has_no_warning() {
        assert_eq!(
            rules("name: tea\ndescription: d\nlicense: MIT\nmetadata:\n  a: b"),
            []
        );
    }

    #[test]
    fn each_warning_points_at_its_line() {
        assert_eq!(
            rules("description: d\nname: Green Tea\nallowed-tools: [a]\nversion: 1"),
            [
                ("spec/name-form".into(), 3),
                ("spec/extra-keys".into(), 5),
                ("spec/value".into(), 4)
            ]
        );
    }
}
