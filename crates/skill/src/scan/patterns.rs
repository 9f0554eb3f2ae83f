//! Runs `rules.toml`. One pass finds every rule's trigger words; only their lines meet a regex.

use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::{Hit, line_around};
use crate::Severity;

/// How far a line reaches from its trigger, and a `near` pattern from its line.
const REACH: usize = 600;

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
}

/// Compiled on first use: most packages trigger few rules, and a small sync is over in milliseconds.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Pattern(String, OnceLock<Regex>);

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self(text, OnceLock::new())
    }
}

impl Pattern {
    fn regex(&self) -> &Regex {
        let compile = || {
            RegexBuilder::new(&self.0)
                .unicode(false)
                .case_insensitive(true)
                .build()
        };
        self.1
            .get_or_init(|| compile().expect("a test compiles every rule"))
    }

    fn is_in(&self, text: &[u8]) -> bool {
        self.regex().is_match(text)
    }
}

struct Book {
    rules: Vec<Rule>,
    triggers: AhoCorasick,
    rule_of_trigger: Vec<usize>,
}

static BOOK: LazyLock<Book> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Rule>,
    }
    let rules = toml::from_str::<File>(include_str!("rules.toml"))
        .expect("a test reads the rules")
        .rule;
    let (rule_of_trigger, words): (Vec<_>, Vec<_>) = rules
        .iter()
        .enumerate()
        .flat_map(|(n, rule)| rule.triggers.iter().map(move |word| (n, word)))
        .unzip();
    let triggers = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(words);
    Book {
        triggers: triggers.expect("a test reads the rules"),
        rules,
        rule_of_trigger,
    }
});

pub(super) fn hits(path: &str, text: &[u8]) -> Vec<Hit> {
    let (book, mut hits) = (&*BOOK, Vec::new());
    let mut read_to = vec![0; book.rules.len()];
    for trigger in book.triggers.find_overlapping_iter(text) {
        let number = book.rule_of_trigger[trigger.pattern().as_usize()];
        let rule = &book.rules[number];
        if trigger.start() < read_to[number] {
            continue;
        }
        if rule
            .files
            .as_ref()
            .is_some_and(|files| !files.is_in(path.as_bytes()))
        {
            read_to[number] = usize::MAX;
            continue;
        }
        let mut line = line_around(text, trigger.start(), REACH);
        // On a line that was cut, the next trigger must get its own full reach.
        read_to[number] = line.end.min(trigger.start() + REACH / 2);
        while line.len() < 3 * REACH
            && line.end < text.len()
            && text[line.clone()].trim_ascii_end().ends_with(b"\\")
        {
            line.end = line_around(text, line.end + 1, REACH).end;
        }
        let surroundings =
            &text[line.start.saturating_sub(REACH)..text.len().min(line.end + REACH)];
        for found in rule.pattern.regex().find_iter(&text[line.clone()]) {
            let so_far = &text[line.start..line.start + found.end()];
            if rule
                .except
                .as_ref()
                .is_some_and(|except| except.is_in(so_far))
                || rule
                    .near
                    .as_ref()
                    .is_some_and(|near| !near.is_in(surroundings))
            {
                continue;
            }
            let is_milder = rule
                .milder
                .as_ref()
                .is_some_and(|milder| milder.is_in(so_far));
            let severity = if is_milder {
                Severity::Medium
            } else {
                rule.severity
            };
            hits.push(Hit {
                rule: &rule.id,
                severity,
                message: &rule.message,
                at: line.start + found.start(),
            });
        }
    }
    hits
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
