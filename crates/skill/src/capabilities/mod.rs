//! What a package can do, as far as its text shows.

pub(crate) mod collect;
pub(crate) mod commands;
pub(crate) mod hosts;
pub(crate) mod packages;
pub(crate) mod passages;
mod shell;

use std::collections::HashSet;

use headwater_core::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::MANIFEST;
use crate::run::Run;

/// What a package reaches for. Each thing is listed once, where it is first named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Capabilities {
    /// What of a plugin runs by itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
    /// Hosts and mail addresses. A host that anyone can publish on comes with the account.
    pub hosts: Vec<Capability>,
    /// Commands that it runs or tells the agent to run, and tools that it is granted.
    pub commands: Vec<Capability>,
    /// Packages that it installs, each after its registry, as in `pypi requests`.
    pub packages: Vec<Capability>,
    /// Variables and files that hold secrets.
    pub secrets: Vec<Capability>,
    /// Paths outside its folder.
    pub outside: Vec<Capability>,
    /// Files that could not be read, each with the reason.
    pub unread: Vec<Capability>,
}

/// One thing that a package reaches for, and where it says so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Capability {
    pub value: String,
    pub file: String,
    /// From 1.
    pub line: usize,
    /// A hash of all that it stands for, where that is more than `value` shows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<Digest>,
    /// Whether the published version lacks it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub new: bool,
}

/// Names one list of [`Capabilities`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Reach {
    Hosts,
    Commands,
    Packages,
    Secrets,
    Outside,
    Unread,
}

impl Reach {
    pub fn heading(self) -> &'static str {
        match self {
            Self::Hosts => "Hosts",
            Self::Commands => "Commands",
            Self::Packages => "Packages",
            Self::Secrets => "Secrets",
            Self::Outside => "Paths outside its folder",
            Self::Unread => "Files that could not be read",
        }
    }
}

impl Capabilities {
    /// For a content that was stored before it could be analysed.
    pub fn unknown() -> Self {
        let note = Capability {
            value: "no file has been analysed yet".into(),
            file: MANIFEST.into(),
            line: 1,
            digest: None,
            new: false,
        };
        Self {
            unread: vec![note],
            ..Self::default()
        }
    }

    pub fn of(&self, reach: Reach) -> &[Capability] {
        match reach {
            Reach::Hosts => &self.hosts,
            Reach::Commands => &self.commands,
            Reach::Packages => &self.packages,
            Reach::Secrets => &self.secrets,
            Reach::Outside => &self.outside,
            Reach::Unread => &self.unread,
        }
    }

    fn of_mut(&mut self, reach: Reach) -> &mut Vec<Capability> {
        match reach {
            Reach::Hosts => &mut self.hosts,
            Reach::Commands => &mut self.commands,
            Reach::Packages => &mut self.packages,
            Reach::Secrets => &mut self.secrets,
            Reach::Outside => &mut self.outside,
            Reach::Unread => &mut self.unread,
        }
    }

    /// The lists that are not empty.
    pub fn lists(&self) -> impl Iterator<Item = (Reach, &[Capability])> {
        let lists = Reach::VARIANTS.iter().map(|&reach| (reach, self.of(reach)));
        lists.filter(|(_, list)| !list.is_empty())
    }

    pub fn all(&self) -> impl Iterator<Item = &Capability> {
        self.lists().flat_map(|(_, list)| list)
    }

    /// Marks those that `published` lacks, in whichever file they stand.
    pub fn mark_new(&mut self, published: &Self) {
        for run in &mut self.runs {
            run.new = published.runs.iter().all(|old| old.digest != run.digest);
        }
        for &reach in Reach::VARIANTS {
            let old = published.of(reach).iter();
            let old: HashSet<_> = old.map(|one| (&one.value, one.digest)).collect();
            for one in self.of_mut(reach) {
                one.new = !old.contains(&(&one.value, one.digest));
            }
        }
    }
}

impl Capability {
    /// The first word of a command.
    pub fn program(&self) -> &str {
        shell::program_of(&self.value).unwrap_or(&self.value)
    }
}
