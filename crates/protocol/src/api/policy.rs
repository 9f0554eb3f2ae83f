//! Written rules, and what they make of an item.

use std::fmt;

use headwater_core::{Digest, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Whose policy is meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PolicyOf {
    /// Without one, the platform's.
    pub namespace: Option<String>,
}

/// The platform's policy, or a team's.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    pub namespace: Option<String>,
    /// TOML, as it was given. Empty if none is set.
    pub text: String,
    /// The names of its rules, in order.
    pub rules: Vec<String>,
    /// The names of the platform's rules that hold for this team too.
    pub inherited: Vec<String>,
    pub set_by: Option<String>,
    pub set_at: Option<Time>,
}

/// A policy to set or to try.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPolicy {
    pub text: String,
    pub reason: Option<String>,
    /// The SHA-256 of the text that this was edited from. It is refused if that has changed.
    pub replaces: Option<Digest>,
}

/// What a policy would do to the present queue.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PolicyTest {
    /// How many open items it covers.
    pub items: usize,
    /// Those that a rule matches. A person decides the others.
    pub ruled: Vec<RuledItem>,
    /// The names of its rules that decide none of them.
    pub idle_rules: Vec<String>,
    /// The patterns of its `source` conditions that match none of the sources.
    pub idle_sources: Vec<String>,
}

/// An item, and what a policy makes of it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RuledItem {
    pub id: i64,
    pub namespace: String,
    pub name: String,
    pub source: String,
    #[serde(flatten)]
    pub ruling: Ruling,
}

/// What the first rule that matches an open item says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    /// The rule's name.
    pub rule: String,
    #[serde(flatten)]
    pub then: Then,
}

/// What becomes of an item under a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(tag = "then", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Then {
    Approve,
    Reject {
        /// Whether the platform's rule holds a team to it, so that nobody there can lift it.
        binding: bool,
    },
    /// It is approved once its source has been checked after this time, and still holds it.
    Wait {
        until: Time,
    },
    /// The rule would approve it, and may not. A person decides.
    Hold {
        because: Hold,
    },
    Review {
        /// How many people other than its submitter must approve it. With none, anyone may.
        approvals: Option<usize>,
    },
}

/// Why no rule approves an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Hold {
    #[strum(to_string = "it is blocked")]
    Blocked,
    #[strum(to_string = "it has a high finding")]
    HighFinding,
    #[strum(to_string = "its scan is not finished")]
    UnfinishedScan,
    #[strum(
        to_string = "it brings code that the scanner cannot read, a hook, or a tag that was moved"
    )]
    Unread,
    #[strum(to_string = "it brings or changes something that runs by itself")]
    Runs,
    #[strum(to_string = "it is like something that was rejected, yanked, blocked or rolled back")]
    Refusal,
    #[strum(to_string = "it changes the skill's name, and may be another skill")]
    Renamed,
    #[strum(to_string = "it may be a skill that is published already")]
    Conflict,
    #[strum(to_string = "an earlier source may have its name, and has not been read yet")]
    NameInDoubt,
}

impl Policy {
    /// A sentence on whom it holds for.
    pub fn reach(&self) -> String {
        match &self.namespace {
            Some(team) => format!("It holds for @{team}."),
            None => {
                "It holds for @github and @local, and only its `reject` rules bind other teams."
                    .into()
            }
        }
    }
}

impl PolicyTest {
    /// One sentence on all the items.
    pub fn summary(&self) -> String {
        let count = |is_meant: fn(&Then) -> bool| {
            self.ruled
                .iter()
                .filter(|one| is_meant(&one.ruling.then))
                .count()
        };
        let approved = count(|then| *then == Then::Approve);
        let rejected = count(|then| matches!(then, Then::Reject { .. }));
        let waiting = count(|then| matches!(then, Then::Wait { .. }));
        format!(
            "Of {all} in the queue: {approved} approved, {rejected} rejected, \
             {waiting} approved after a wait, {left} left to people.",
            all = self.items,
            left = self.items.saturating_sub(approved + rejected + waiting),
        )
    }

    /// A sentence on each rule and pattern that matches nothing.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let rules = self.idle_rules.iter();
        let sources = self.idle_sources.iter().map(|pattern| {
            format!("No source is named like “{pattern}”. Off GitHub, a source's name is its whole address.")
        });
        rules
            .map(|rule| format!("No item falls to “{rule}”."))
            .chain(sources)
    }

    /// How many items each rule would treat in each way, in the order of their first items.
    pub fn tally(&self) -> Vec<(&str, &'static str, usize)> {
        let mut counts: Vec<(&str, &'static str, usize)> = Vec::new();
        for Ruling { rule, then } in self.ruled.iter().map(|one| &one.ruling) {
            let then: &'static str = then.into();
            match counts.iter_mut().find(|one| (one.0, one.1) == (rule, then)) {
                Some((.., count)) => *count += 1,
                None => counts.push((rule, then, 1)),
            }
        }
        counts
    }
}

/// A sentence without its full stop.
impl fmt::Display for Ruling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rule “{}” ", self.rule)?;
        match self.then {
            Then::Approve => write!(f, "approves it"),
            Then::Reject { .. } => write!(f, "rejects it"),
            Then::Wait { until } => {
                write!(f, "approves it after {until}, if upstream still holds it")
            }
            Then::Hold { because } => write!(f, "leaves it to a person, as {because}"),
            Then::Review { approvals: None } => write!(f, "leaves it to a person"),
            Then::Review { approvals: Some(1) } => {
                write!(f, "asks for someone other than its submitter")
            }
            Then::Review {
                approvals: Some(people),
            } => {
                write!(f, "asks for {people} people other than its submitter")
            }
        }
    }
}
