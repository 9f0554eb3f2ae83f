//! Reads the front matter of a `SKILL.md` as leniently as agents do.

use std::borrow::Cow;

use serde_json::{Map, Value};

use crate::Problem;

/// Longer names and descriptions are cut for display. The file itself is never changed.
const LONGEST_TEXT: usize = 8192;

/// The library's own limits let a kilobyte of aliases take hundreds of megabytes.
const MOST_NODES: usize = 10_000;

#[derive(Debug)]
pub(crate) struct FrontMatter {
    pub name: Option<String>,
    pub description: String,
    pub licence: Option<String>,
    /// What a strict YAML parser makes of the block; `None` if it refuses it.
    pub strict: Option<Map<String, Value>>,
    /// Each top-level key, with its line in the file.
    pub keys: Vec<(String, usize)>,
    pub has_bom: bool,
    pub is_utf8: bool,
    /// The line of the opening `---`.
    pub first_line: usize,
}

/// A top-level key with the lines that belong to it.
struct Field<'a> {
    key: &'a str,
    line: usize,
    lines: Vec<&'a str>,
}

impl FrontMatter {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let decoded = String::from_utf8_lossy(bytes);
        let text = decoded.trim_start_matches('\u{feff}');
        let (first_line, block) = fenced_block(text).ok_or(Problem::NoFrontMatter)?;
        let strict = parse_yaml(&block);
        let fields = split_fields(&block, first_line + 1);
        let text_of = |key| text_of(key, strict.as_ref(), &fields);
        Ok(Self {
            name: text_of("name"),
            licence: text_of("license"),
            description: text_of("description").ok_or(Problem::NoDescription)?,
            keys: fields
                .iter()
                .map(|field| (field.key.to_owned(), field.line))
                .collect(),
            strict,
            has_bom: text.len() < decoded.len(),
            is_utf8: matches!(decoded, Cow::Borrowed(_)),
            first_line,
        })
    }
}

/// The text of some keys in any Markdown file's front matter, and the number of lines that it takes.
pub fn read_front_matter<const N: usize>(
    text: &str,
    keys: [&str; N],
) -> ([Option<String>; N], usize) {
    let Some((first_line, block)) = fenced_block(text) else {
        return ([const { None }; N], 0);
    };
    let (strict, fields) = (parse_yaml(&block), split_fields(&block, first_line + 1));
    (
        keys.map(|key| text_of(key, strict.as_ref(), &fields)),
        first_line + block.len() + 1,
    )
}

fn text_of(key: &str, strict: Option<&Map<String, Value>>, fields: &[Field]) -> Option<String> {
    let text = match strict.and_then(|map| map.get(key)) {
        Some(Value::String(text)) => text.clone(),
        _ => fields
            .iter()
            .rfind(|field| field.key == key)?
            .lenient_text(),
    };
    Some(text.trim().chars().take(LONGEST_TEXT).collect::<String>()).filter(|text| !text.is_empty())
}

/// The number of the opening fence's line, and the lines up to the closing one.
fn fenced_block(text: &str) -> Option<(usize, Vec<&str>)> {
    let mut lines = text
        .lines()
        .zip(1..)
        .skip_while(|(line, _)| line.trim().is_empty());
    let (_, first_line) = lines.next().filter(|(line, _)| line.trim_end() == "---")?;
    let mut block = Vec::new();
    for (line, _) in lines {
        if line.trim_end() == "---" {
            return Some((first_line, block));
        }
        block.push(line);
    }
    None
}

fn parse_yaml(lines: &[&str]) -> Option<Map<String, Value>> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_nodes: MOST_NODES,
            max_recorded_anchor_events: MOST_NODES,
            max_total_scalar_bytes: 1 << 20,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MOST_NODES },
    };
    serde_saphyr::from_str_with_options(&(lines.join("\n") + "\n"), options).ok()
}

fn split_fields<'a>(block: &[&'a str], first_line: usize) -> Vec<Field<'a>> {
    let mut fields: Vec<Field<'a>> = Vec::new();
    let first = block
        .iter()
        .find(|line| !line.trim().is_empty())
        .copied()
        .unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    for (&text, line) in block.iter().zip(first_line..) {
        let text = text.strip_prefix(indent).unwrap_or(text);
        let key = text
            .split_once(':')
            .map(|(key, _)| key.trim_end().trim_matches(['"', '\'']));
        let is_key = |key: &&str| {
            key.starts_with(char::is_alphanumeric)
                && key
                    .chars()
                    .all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        match (key.filter(is_key), fields.last_mut()) {
            (Some(key), _) => fields.push(Field {
                key,
                line,
                lines: vec![text],
            }),
            (None, Some(field)) => field.lines.push(text),
            (None, None) => {}
        }
    }
    fields
}

impl Field<'_> {
    /// The field as YAML, if on its own it is YAML text; otherwise all that follows the colon.
    fn lenient_text(&self) -> String {
        match parse_yaml(&self.lines).and_then(|mut map| map.remove(self.key)) {
            Some(Value::String(text)) => text,
            Some(Value::Null) => String::new(),
            _ => {
                let first = self.lines[0].split_once(':').map(|(_, value)| value.trim());
                let first = first.filter(|value| !matches!(*value, "|" | "|-" | ">" | ">-"));
                let rest = self.lines[1..]
                    .iter()
                    .filter(|line| !line.starts_with('#'))
                    .map(|line| line.trim());
                first
                    .into_iter()
                    .chain(rest)
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn description(block: &str) -> Result<String, Problem> {
        FrontMatter::parse(format!("---\n{block}\n---\nBody\n").as_bytes())
            .map(|parsed| parsed.description)
    }

    #[test]
    fn reads_descriptions_as_people_write_them() {
        for (block, expected) in [
            (
                "description: Use for: green, black",
                "Use for: green, black",
            ),
            ("description: @kettle helper", "@kettle helper"),
            ("description: >-\n  Brews\n  tea.\nname: a: b", "Brews tea."),
            ("description: |\n  one\n  two: 2", "one\ntwo: 2"),
            (
                "description: Use for: tea\n  and coffee\nname: x",
                "Use for: tea and coffee",
            ),
            (
                "description: \"Says \\\"hi\\\"\"\ntags: [a, b",
                "Says \"hi\"",
            ),
            ("description: first\ndescription: second", "second"),
            ("description: [TODO: fill in]", "[TODO: fill in]"),
            ("description: 1.10", "1.10"),
            ("description: no", "no"),
            ("description:tight", "tight"),
            ("  name: x\n  description: For: tea", "For: tea"),
            ("{name: x, description: flow}", "flow"),
        ] {
            assert_eq!(description(block).as_deref(), Ok(expected), "{block}");
        }
    }

    #[test]
    fn a_bom_and_crlf_change_nothing() {
        let saved = "\u{feff}---\r\nname: both\r\ndescription: |\r\n  one\r\n  two\r\n---\r\n";
        let parsed = FrontMatter::parse(saved.as_bytes()).unwrap();
        assert_eq!(
            (parsed.name.as_deref(), &parsed.description[..]),
            (Some("both"), "one\ntwo")
        );
    }

    #[test]
    fn only_a_missing_block_or_description_fails() {
        for block in [
            "name: x",
            "description:",
            "description: ''",
            "description: ~",
            "",
        ] {
            assert_eq!(description(block), Err(Problem::NoDescription), "{block}");
        }
        for text in ["# Title\n", "---\ndescription: never closed\n", ""] {
            assert_eq!(
                FrontMatter::parse(text.as_bytes()).unwrap_err(),
                Problem::NoFrontMatter
            );
        }
    }
}
