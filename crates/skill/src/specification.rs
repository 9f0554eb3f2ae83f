//! Where front matter departs from the Agent Skills specification. Most real skills do, so these
//! only warn.

use headwater_core::Digest;
use serde_json::{Map, Value};

use crate::front_matter::FrontMatter;
use crate::{Finding, MANIFEST, Severity, is_portable, slug};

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
    let mut findings = file_warnings(front);
    findings.extend(name_warning(front, folder));
    findings.extend(slug_warning(front, folder));
    if front.description.chars().count() > 1024 {
        let message = "`description` is over 1,024 characters";
        findings.push(warning(
            front,
            "spec/description-length",
            "description",
            message,
        ));
    }
    findings.extend(extra_keys_warning(front));
    for (key, value) in front.strict.iter().flatten() {
        if let Some(expected) = expected_instead(key, value) {
            let message = format!("`{key}` should be {expected}");
            findings.push(warning(front, "spec/value", key, &message));
        }
    }
    findings
}

/// The front matter of a `SKILL.md` that a strict host would take, or else why it would not.
pub fn conforming_front_matter(manifest: &[u8]) -> Result<Map<String, Value>, String> {
    const HARMLESS: [&str; 3] = ["spec/extra-keys", "spec/value", "path/windows"];
    let front = FrontMatter::parse(manifest).map_err(|problem| problem.to_string())?;
    let mut departures = departures(&front, None).into_iter();
    if let Some(first) = departures.find(|one| !HARMLESS.contains(&&*one.rule)) {
        return Err(first.message);
    }
    let fields = front.strict.unwrap_or_default();
    let is_text = |key| fields.get(key).is_some_and(Value::is_string);
    if !is_text("name") || !is_text("description") {
        return Err("`name` and `description` should be text".into());
    }
    Ok(fields)
}

/// A warning on the line of `key`, or on the opening fence if the key is absent.
fn warning(front: &FrontMatter, rule: &str, key: &str, message: &str) -> Finding {
    let key = front.keys.iter().find(|found| found.name == key);
    let line = key.map_or(front.first_line, |key| key.line);
    Finding::new(rule, Severity::Warning, MANIFEST, line, message)
}

fn file_warnings(front: &FrontMatter) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut warn = |rule: &str, message: &str| {
        let line = front.first_line;
        findings.push(Finding::new(
            rule,
            Severity::Warning,
            MANIFEST,
            line,
            message,
        ));
    };
    if front.has_bom {
        warn(
            "spec/byte-order-mark",
            "starts with a byte-order mark; Codex will not load it",
        );
    }
    if !front.is_utf8 {
        warn("spec/encoding", "is not valid UTF-8");
    }
    if front.first_line > 1 {
        warn("spec/position", "has blank lines before its front matter");
    }
    if front.strict.is_none() {
        warn(
            "spec/yaml",
            "front matter is not valid YAML and was read leniently; `skills add` will drop it",
        );
    }
    findings
}

fn name_warning(front: &FrontMatter, folder: Option<&str>) -> Option<Finding> {
    let Some(name) = &front.name else {
        let message = "has no `name`; `skills add` will drop it";
        return Some(warning(front, "spec/name-missing", "name", message));
    };
    if !slug::is_legal(name) {
        let message = "`name` is not 1 to 64 lower-case letters, digits and hyphens";
        return Some(warning(front, "spec/name-form", "name", message));
    }
    let folder = folder.filter(|folder| folder != name)?;
    let message = format!("`name` differs from the folder, `{folder}`");
    Some(warning(
        front,
        Finding::NAME_IS_NOT_FOLDER,
        "name",
        &message,
    ))
}

/// The slug becomes the name of a folder wherever the skill is installed.
fn slug_warning(front: &FrontMatter, folder: Option<&str>) -> Option<Finding> {
    let slug = slug::plain(front.name.as_deref().or(folder)?);
    if is_portable(&slug) {
        return None;
    }
    let rule = match front.name {
        Some(_) => "path/windows",
        None => Finding::FOLDER_IS_NOT_PORTABLE,
    };
    let message =
        format!("Windows cannot hold a folder named `{slug}`, so marketplaces leave the skill out");
    Some(warning(front, rule, "name", &message))
}

fn extra_keys_warning(front: &FrontMatter) -> Option<Finding> {
    let keys = front.keys.iter().map(|key| key.name.as_str());
    let extra: Vec<_> = keys.filter(|key| !KEYS.contains(key)).collect();
    let first = extra.first()?;
    let all = extra.join(", ");
    let named = format!(
        "{:.1000}",
        extra[..extra.len().min(MOST_KEYS_NAMED)].join(", ")
    );
    let message = format!("has keys outside the specification: {named}");
    Some(Finding {
        digest: (named != all).then(|| Digest::of(all)),
        ..warning(front, "spec/extra-keys", first, &message)
    })
}

/// What the specification asks of `key`, if `value` is something else.
fn expected_instead(key: &str, value: &Value) -> Option<&'static str> {
    match key {
        "metadata" => {
            let fits = value
                .as_object()
                .is_some_and(|map| map.values().all(Value::is_string));
            (!fits).then_some("a map of texts")
        }
        "compatibility" => {
            let fits = value
                .as_str()
                .is_some_and(|text| text.chars().count() <= 500);
            (!fits).then_some("500 characters at most")
        }
        _ => (KEYS.contains(&key) && !value.is_string()).then_some("text"),
    }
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
    fn exactly_the_findings_that_change_with_the_folder_depend_on_place() {
        for block in ["name: tea", "name: aux", "name: Green Tea", "version: 1"] {
            let text = format!("---\n{block}\ndescription: d\n---\n");
            let front = FrontMatter::parse(text.as_bytes()).unwrap();
            for folder in ["tea", "coffee", "con"] {
                let mut findings = departures(&front, Some(folder));
                findings.retain(|finding| finding.is_of_content());
                assert_eq!(findings, departures(&front, None), "{block} in {folder}");
            }
        }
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
