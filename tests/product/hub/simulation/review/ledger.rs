//! The oracle: what people were shown, what they decided, and so what may be served.
//!
//! It never reads the hub's tables. From the hub it takes only names: an item's id, and the skill
//! that an approval went to.

use std::collections::{BTreeMap, BTreeSet};

use headwater_protocol::api::{Action, Decision, ReviewItem, Skill};

use super::blocks::Block;
use super::text::{Mark, Text, is_risky};

pub const AUTOMATIC: &str = "automatic";

#[derive(Default)]
pub struct Ledger {
    /// Every item that has been in the queue, as it last stood there.
    pub items: BTreeMap<i64, Item>,
    pub skills: BTreeMap<Name, Published>,
    /// Oldest first.
    pub deeds: Vec<Deed>,
    /// The sources whose updates may be approved automatically.
    pub trusted_sources: BTreeSet<i64>,
    /// Those that stand, by id.
    pub blocks: BTreeMap<i64, Block>,
}

pub struct Item {
    pub listed: ReviewItem,
    pub text: Text,
}

/// A published skill's name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub namespace: String,
    pub slug: String,
}

#[derive(Default)]
pub struct Published {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// Texts that were yanked, and that nobody has rolled back to since.
    banned: BTreeSet<Text>,
    /// Whether something of it was refused since a person last approved an item.
    pub is_in_doubt: bool,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub name: String,
    pub item: i64,
    pub text: Text,
    pub is_yanked: bool,
    pub is_blocked: bool,
}

impl Version {
    pub fn is_offered(&self) -> bool {
        !self.is_yanked && !self.is_blocked
    }
}

/// A decision that was made, as the hub must tell it for ever.
#[derive(Clone, Debug, PartialEq)]
pub struct Deed {
    pub item: i64,
    pub action: Action,
    pub by: String,
    /// A person's reason, which no other request has.
    pub reason: Option<String>,
    /// The live version, for a deed that changes what is served.
    pub base: Option<String>,
    pub version: Option<String>,
    pub restores: Option<String>,
}

/// Who sent a request, and the reason that they gave.
pub struct Signature {
    pub by: &'static str,
    pub reason: Option<String>,
}

impl Name {
    pub fn of(skill: &Skill) -> Self {
        Self {
            namespace: skill.namespace.clone(),
            slug: skill.slug.clone(),
        }
    }

    pub fn path(&self) -> String {
        format!("/skills/{}/{}", self.namespace, self.slug)
    }
}

impl Published {
    pub fn live(&self) -> Option<&Version> {
        self.versions.iter().rfind(|version| version.is_offered())
    }

    pub fn live_name(&self) -> Option<String> {
        self.live().map(|live| live.name.clone())
    }

    pub fn version(&self, name: &str) -> &Version {
        self.versions.iter().find(|one| one.name == name).unwrap()
    }

    /// Whether a decision has dealt with these bytes: they are live, or stand yanked.
    pub fn has_settled(&self, text: &Text) -> bool {
        self.banned.contains(text) || self.live().is_some_and(|live| live.text == *text)
    }

    /// Returns the new version's name.
    fn add(&mut self, item: i64, text: Text) -> String {
        let name = format!("1.0.{}", self.versions.len());
        self.versions.push(Version {
            name: name.clone(),
            item,
            text,
            is_yanked: false,
            is_blocked: false,
        });
        name
    }
}

impl Deed {
    pub fn new(item: i64, action: Action, signature: &Signature) -> Self {
        Self {
            item,
            action,
            by: signature.by.into(),
            reason: signature.reason.clone(),
            base: None,
            version: None,
            restores: None,
        }
    }

    pub fn as_told(decision: &Decision) -> Self {
        let is_personal = decision.by != AUTOMATIC;
        Self {
            item: decision.item,
            action: decision.action,
            by: decision.by.clone(),
            reason: decision.reason.clone().filter(|_| is_personal),
            base: decision.base.clone().filter(|_| decision.version.is_some()),
            version: decision.version.clone(),
            restores: decision.restores.clone(),
        }
    }
}

impl Ledger {
    pub fn last_action(&self, item: i64) -> Option<Action> {
        let last = self.deeds.iter().rfind(|deed| deed.item == item);
        last.map(|deed| deed.action)
    }

    pub fn was_approved(&self, item: i64) -> bool {
        let mut deeds = self.deeds.iter();
        deeds.any(|deed| deed.item == item && deed.action == Action::Approve)
    }

    /// Whether the item is published as a version that is on offer.
    pub fn stands(&self, item: i64) -> bool {
        let mut versions = self.skills.values().flat_map(|skill| &skill.versions);
        versions.any(|version| version.item == item && version.is_offered())
    }

    pub fn items_last_met_by(&self, action: Action) -> Vec<i64> {
        let ids = self.items.keys().copied();
        ids.filter(|&id| self.last_action(id) == Some(action))
            .collect()
    }

    /// Each line must have been on the reviewer's screen, or be in the version that is live.
    pub fn approve(&mut self, name: &Name, item: i64, shown: &BTreeSet<Mark>, by: &Signature) {
        let skill = self.skills.entry(name.clone()).or_default();
        let live = skill.live().map(|live| live.text.marks());
        let accepted = shown | &live.unwrap_or_default();
        let unread = &self.items[&item].text.marks() - &accepted;
        assert!(
            unread.is_empty(),
            "lines that nobody was shown were published: {unread:?}, by item {item} of {name:?}"
        );
        skill.is_in_doubt = false;
        self.publish(name, item, by);
    }

    pub fn approve_automatically(&mut self, name: &Name, item: i64) {
        if let Some(objection) = self.objection_of_the_rule(name, item) {
            panic!("item {item} of {name:?} was approved automatically, though {objection}");
        }
        let signature = Signature {
            by: AUTOMATIC,
            reason: None,
        };
        self.publish(name, item, &signature);
    }

    /// The documented rule for automatic approval.
    fn objection_of_the_rule(&self, name: &Name, item: i64) -> Option<&'static str> {
        let Item { listed, text } = &self.items[&item];
        let skill = self.skills.get(name);
        let Some(live) = skill.and_then(Published::live) else {
            return Some("it is no update");
        };
        let added = &text.marks() - &live.text.marks();
        if !self.trusted_sources.contains(&listed.source_id) {
            Some("that is switched off")
        } else if skill.is_some_and(|skill| skill.is_in_doubt) {
            Some("it descends from a refusal")
        } else if self.stands_refused(text) {
            Some("its bytes stand refused")
        } else if text.licence != live.text.licence {
            Some("its licence is another")
        } else if added.into_iter().any(is_risky) {
            Some("it adds a finding")
        } else {
            None
        }
    }

    fn stands_refused(&self, text: &Text) -> bool {
        let rejected = self.items_last_met_by(Action::Reject);
        rejected.iter().any(|id| self.items[id].text == *text)
            || self.skills.values().any(|one| one.banned.contains(text))
    }

    fn publish(&mut self, name: &Name, item: i64, by: &Signature) {
        assert!(
            !self.bars(item, Some(name)),
            "item {item} of {name:?} was published in spite of a block"
        );
        let text = &self.items[&item].text;
        let skill = self.skills.get_mut(name).unwrap();
        assert!(
            !skill.banned.contains(text),
            "yanked bytes came back without a rollback, by item {item} of {name:?}"
        );
        self.deeds.push(Deed {
            base: skill.live_name(),
            version: Some(skill.add(item, text.clone())),
            ..Deed::new(item, Action::Approve, by)
        });
    }

    /// Returns the versions that are no longer to be served.
    pub fn yank(&mut self, name: &Name, version: &str, by: &Signature) -> Vec<String> {
        let skill = self.skills.get_mut(name).unwrap();
        let base = skill.live_name();
        let text = skill.version(version).text.clone();
        let mut yanked = Vec::new();
        for version in &mut skill.versions {
            if version.text == text && !version.is_yanked {
                version.is_yanked = true;
                skill.is_in_doubt = true;
                yanked.push(version.name.clone());
                self.deeds.push(Deed {
                    base: base.clone(),
                    version: Some(version.name.clone()),
                    ..Deed::new(version.item, Action::Yank, by)
                });
            }
        }
        // Each reason in the simulation is new, so a second yank is recorded too.
        if yanked.is_empty() {
            self.deeds.push(Deed {
                base,
                version: Some(version.into()),
                ..Deed::new(skill.version(version).item, Action::Yank, by)
            });
            skill.is_in_doubt = true;
        }
        skill.banned.insert(text);
        yanked
    }

    /// `shown` is the version as the reviewer last saw it. Returns the new version's name.
    pub fn roll_back(&mut self, name: &Name, shown: &Version, by: &Signature) -> String {
        assert!(
            !self.blocks_bytes_of(shown.item),
            "blocked bytes came back by a rollback to {shown:?}"
        );
        let skill = self.skills.get_mut(name).unwrap();
        let was_banned = skill.banned.remove(&shown.text);
        assert!(
            !was_banned || shown.is_yanked,
            "yanked bytes came back by a rollback to {shown:?}, whose reviewer did not know"
        );
        skill.is_in_doubt = true;
        let base = skill.live_name();
        let version = skill.add(shown.item, shown.text.clone());
        self.deeds.push(Deed {
            base,
            version: Some(version.clone()),
            restores: Some(shown.name.clone()),
            ..Deed::new(shown.item, Action::Rollback, by)
        });
        version
    }
}
