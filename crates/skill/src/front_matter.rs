//! Reads the front matter of a `SKILL.md` as leniently as agents do.

use serde_json::{Map, Value};

use crate::{LONGEST_DESCRIPTION, LONGEST_FRONT_MATTER, LONGEST_NAME, Problem};

/// Texts that have no limit of their own are cut to this many characters.
const LONGEST_TEXT: usize = 8192;

/// The library's own limits let a kilobyte of aliases take hundreds of megabytes.
const MOST_NODES: usize = 10_000;

const FENCE: &str = "---";

/// What a `SKILL.md` says of itself.
#[derive(Debug)]
pub(crate) struct FrontMatter {
    pub name: Option<String>,
    pub description: String,
    pub licence: Option<String>,
    /// What a strict YAML parser makes of the block; `None` if it refuses it.
    pub strict: Option<Map<String, Value>>,
    pub keys: Vec<Key>,
    pub has_bom: bool,
    pub is_utf8: bool,
    /// The line of the opening `---`.
    pub first_line: usize,
}

/// A top-level key, and its line in the file.
#[derive(Debug)]
pub(crate) struct Key {
    pub name: String,
    pub line: usize,
}

/// A top-level key with the lines that belong to it.
struct Field<'a> {
    key: &'a str,
    line: usize,
    lines: Vec<&'a str>,
}

/// The lines between the two fences, read both as YAML and as plain fields.
struct Block<'a> {
    /// The line of the opening fence.
    first_line: usize,
    /// The line of the closing fence.
    last_line: usize,
    strict: Option<Map<String, Value>>,
    fields: Vec<Field<'a>>,
}

impl FrontMatter {
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        // Enough to see that the limit is passed, with or without a byte-order mark.
        let head = &bytes[..bytes.len().min(LONGEST_FRONT_MATTER + 8)];
        let decoded = String::from_utf8_lossy(head);
        let text = decoded.trim_start_matches('\u{feff}');
        let block = Block::find(text)?;
        let name = block.text_within("name", LONGEST_NAME)?;
        let description = block.text_within("description", LONGEST_DESCRIPTION)?;
        let keys = block.fields.iter().map(|field| Key {
            name: field.key.to_owned(),
            line: field.line,
        });
        Ok(Self {
            name,
            description: description.ok_or(Problem::NoDescription)?,
            licence: block.shortened_text("license"),
            keys: keys.collect(),
            has_bom: text.len() < decoded.len(),
            is_utf8: str::from_utf8(bytes).is_ok(),
            first_line: block.first_line,
            strict: block.strict,
        })
    }
}

/// The text of some keys in any Markdown file's front matter, and the number of lines that it
/// takes. Front matter that passes [`LONGEST_FRONT_MATTER`] counts as none.
pub fn read_front_matter<const N: usize>(
    text: &str,
    keys: [&str; N],
) -> ([Option<String>; N], usize) {
    match Block::find(text) {
        Ok(block) => (keys.map(|key| block.shortened_text(key)), block.last_line),
        Err(_) => ([const { None }; N], 0),
    }
}

/// What a Markdown file's front matter has under a key.
pub(crate) enum Under {
    Value(Value),
    /// It is not strict YAML or is too long, and names the key somewhere. This is all of it.
    Unclear(String),
}

/// `None` if no agent could find the key there.
pub(crate) fn under_key(text: &str, key: &str) -> Option<Under> {
    let block = match Block::find(text) {
        Ok(Block {
            strict: Some(mut map),
            ..
        }) => return map.remove(key).map(Under::Value),
        Ok(block) => Vec::from_iter(text.lines().take(block.last_line)).join("\n"),
        Err(Problem::FrontMatterTooLong) => text.into(),
        Err(_) => return None,
    };
    let is_a_key = |(at, _): (usize, &str)| {
        let after = block[at + key.len()..].trim_start_matches(['"', '\'', ' ', '\t', '\r', '\n']);
        after.starts_with(':')
    };
    block
        .match_indices(key)
        .any(is_a_key)
        .then(|| Under::Unclear(block.clone()))
}

impl<'a> Block<'a> {
    /// Reads no further than the limit, so it is cheap on any text.
    fn find(text: &'a str) -> Result<Self, Problem> {
        let head = &text[..text.floor_char_boundary(LONGEST_FRONT_MATTER)];
        let is_cut = head.len() < text.len();
        // The start of a line that was cut could pass for a fence.
        let whole_lines = match head.rfind('\n') {
            Some(end) if is_cut => &head[..end],
            _ => head,
        };
        let mut lines = whole_lines.lines().zip(1..);
        let first_line = match lines.find(|(line, _)| !line.trim().is_empty()) {
            Some((line, number)) if line.trim_end() == FENCE => number,
            _ => return Err(Problem::NoFrontMatter),
        };
        let mut inside = Vec::new();
        for (line, number) in lines {
            if line.trim_end() == FENCE {
                return Ok(Self {
                    first_line,
                    last_line: number,
                    strict: parse_yaml(&inside),
                    fields: split_fields(&inside, first_line + 1),
                });
            }
            inside.push(line);
        }
        if is_cut {
            Err(Problem::FrontMatterTooLong)
        } else {
            Err(Problem::NoFrontMatter)
        }
    }

    /// `None` if the key is absent or empty.
    fn text(&self, key: &str) -> Option<String> {
        let text = match self.strict.as_ref().and_then(|map| map.get(key)) {
            Some(Value::String(text)) => text.clone(),
            _ => {
                let field = self.fields.iter().rfind(|field| field.key == key)?;
                field.lenient_text()
            }
        };
        let text = text.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }

    fn text_within(&self, key: &'static str, limit: usize) -> Result<Option<String>, Problem> {
        match self.text(key) {
            Some(text) if text.len() > limit => Err(Problem::FieldTooLong {
                key,
                length: text.len(),
                limit,
            }),
            text => Ok(text),
        }
    }

    fn shortened_text(&self, key: &str) -> Option<String> {
        Some(self.text(key)?.chars().take(LONGEST_TEXT).collect())
    }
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
        match (key_of(text), fields.last_mut()) {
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

/// The top-level key that `line` begins with.
fn key_of(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_word = key.starts_with(char::is_alphanumeric)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_word.then_some(key)
}

impl Field<'_> {
    /// The field as YAML, if on its own it is YAML text; otherwise all that follows the colon.
    fn lenient_text(&self) -> String {
        match parse_yaml(&self.lines).and_then(|mut map| map.remove(self.key)) {
            Some(Value::String(text)) => text,
            Some(Value::Null) => String::new(),
            _ => self.text_after_colon(),
        }
    }

    fn text_after_colon(&self) -> String {
        let mut parts = Vec::new();
        if let Some((_, value)) = self.lines[0].split_once(':')
            && !matches!(value.trim(), "|" | "|-" | ">" | ">-")
        {
            parts.push(value.trim());
        }
        for line in &self.lines[1..] {
            if !line.starts_with('#') {
                parts.push(line.trim());
            }
        }
        parts.retain(|part| !part.is_empty());
        parts.join(" ")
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
    fn a_field_may_reach_its_limit_but_not_pass_it() {
        for (key, other, limit) in [
            ("name", "description", LONGEST_NAME),
            ("description", "name", LONGEST_DESCRIPTION),
        ] {
            let block = |length| format!("{other}: x\n{key}: {}", "a".repeat(length));
            assert!(description(&block(limit)).is_ok());
            let length = limit + 1;
            let expected = Problem::FieldTooLong { key, length, limit };
            assert_eq!(description(&block(length)), Err(expected));
        }
    }

    #[test]
    fn front_matter_is_read_up_to_its_limit_and_no_further() {
        let file = |length: usize| {
            let padding = "\n".repeat(length - "---\ndescription: d\n---\n".len());
            format!("---\ndescription: d\n{padding}---\nA long enough body\n")
        };
        assert!(FrontMatter::parse(file(LONGEST_FRONT_MATTER).as_bytes()).is_ok());
        for length in [LONGEST_FRONT_MATTER + 1, 10 << 20] {
            let text = file(length);
            let problem = FrontMatter::parse(text.as_bytes()).unwrap_err();
            assert_eq!(problem, Problem::FrontMatterTooLong);
            assert_eq!(read_front_matter(&text, ["description"]), ([None], 0));
        }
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
