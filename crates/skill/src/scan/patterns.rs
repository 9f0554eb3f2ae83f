//! Runs `rules.toml`. One pass finds every rule's trigger words; only their lines meet a regex.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::hit::{Hit, Kind, is_continued, line_around, widened};
use crate::Severity;

/// How far a line reaches from its trigger, and a `near` pattern from its line.
const REACH: usize = 600;

/// One entry of `rules.toml`, which explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    id: String,
    severity: Severity,
    message: String,
    triggers: Vec<String>,
    pattern: Pattern,
    files: Option<Pattern>,
    near: Option<Pattern>,
    except: Option<Pattern>,
    milder: Option<Pattern>,
    #[serde(default)]
    whole_file: bool,
}

/// Compiled on first use: most packages trigger few rules, and a small sync takes milliseconds.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern {
    text: String,
    compiled: OnceLock<Regex>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self {
            text,
            compiled: OnceLock::new(),
        }
    }
}

impl Pattern {
    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(&self.text)
                .unicode(false)
                .case_insensitive(true)
                .build()
                .expect("a test compiles every rule")
        })
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.regex().is_match(text)
    }
}

/// All rules, with one matcher for their trigger words.
struct RuleBook {
    rules: Vec<Rule>,
    triggers: AhoCorasick,
    rule_of_trigger: Vec<usize>,
}

static BOOK: LazyLock<RuleBook> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Rule>,
    }
    let file: File = toml::from_str(include_str!("rules.toml")).expect("a test reads the rules");
    let mut words = Vec::new();
    let mut rule_of_trigger = Vec::new();
    for (number, rule) in file.rule.iter().enumerate() {
        words.extend(&rule.triggers);
        rule_of_trigger.resize(words.len(), number);
    }
    let triggers = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(words)
        .expect("a test reads the rules");
    RuleBook {
        rules: file.rule,
        triggers,
        rule_of_trigger,
    }
});

pub(super) fn find(path: &str, text: &[u8], report: &mut dyn FnMut(Hit)) {
    let book = &*BOOK;
    let mut read_to = vec![0; book.rules.len()];
    for trigger in book.triggers.find_overlapping_iter(text) {
        let number = book.rule_of_trigger[trigger.pattern().as_usize()];
        let rule = &book.rules[number];
        if trigger.start() < read_to[number] {
            continue;
        }
        if let Some(files) = &rule.files
            && !files.is_in(path.as_bytes())
        {
            read_to[number] = usize::MAX;
            continue;
        }
        let mut line = line_around(text, trigger.start(), REACH);
        // On a line that was cut, the next trigger must get its own full reach.
        read_to[number] = line.end.min(trigger.start() + REACH / 2);
        while line.len() < 3 * REACH && line.end < text.len() && is_continued(&text[line.clone()]) {
            line.end = line_around(text, line.end + 1, REACH).end;
        }
        rule.find_in_line(text, line, report);
    }
}

impl Rule {
    fn find_in_line(&'static self, text: &[u8], line: Range<usize>, report: &mut dyn FnMut(Hit)) {
        for found in self.pattern.regex().find_iter(&text[line.clone()]) {
            let so_far = &text[line.start..line.start + found.end()];
            if let Some(except) = &self.except
                && except.is_in(so_far)
            {
                continue;
            }
            if let Some(near) = &self.near
                && !near.is_in(widened(text, line.clone(), REACH))
            {
                return;
            }
            let severity = match &self.milder {
                Some(milder) if milder.is_in(so_far) => Severity::Medium,
                _ => self.severity,
            };
            report(Hit {
                kind: Kind {
                    rule: &self.id,
                    severity,
                    message: &self.message,
                },
                at: line.start + found.start(),
                context: self.context(),
            });
        }
    }

    /// How much around its line a hit of this rule stands for.
    fn context(&self) -> usize {
        if self.whole_file {
            Hit::WHOLE_FILE
        } else if self.near.is_some() {
            REACH
        } else {
            0
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_matches_something_in_particular() {
        for Rule {
            id,
            pattern,
            files,
            near,
            except,
            milder,
            ..
        } in &BOOK.rules
        {
            for pattern in [files, near, except, milder]
                .into_iter()
                .flatten()
                .chain([pattern])
            {
                assert!(!pattern.is_in(b""), "{id}");
            }
        }
    }
}
