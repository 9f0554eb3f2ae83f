//! A stranger asks every route for content, and must get exactly what the ledger offers.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use headwater_core::Digest;
use headwater_skill::archive::Archive;
use headwater_skill::signature::{PublicKey, Signature};
use itertools::Itertools;
use serde_json::json;
use url::Url;

use super::Review;
use super::ledger::{Name, Published, Version};
use super::people::COLLECTION;
use super::routes::{Door, Form, Gives, doors};
use super::text::{Mark, Text, marks_in};
use crate::hub::http::Reply;
use crate::hub::mcp::Agent;

static DOORS: LazyLock<Vec<Door>> = LazyLock::new(doors);

/// The version that requests are about.
#[derive(Clone, Debug)]
pub struct Focus {
    pub skill: Name,
    pub version: String,
}

/// A reply, and the address that it came from.
struct Served {
    address: String,
    reply: Reply,
}

impl Review {
    /// Asks for the versions that this step changed, or else for any one.
    pub(super) async fn check_what_is_served(&mut self) {
        let mut focuses = std::mem::take(&mut self.changed);
        if focuses.is_empty() {
            let all = self.every_version();
            focuses.extend(self.sampler.choice(all));
        }
        for (place, focus) in focuses.iter().enumerate() {
            let is_another_skill = place == 0 || focuses[place - 1].skill != focus.skill;
            for door in DOORS
                .iter()
                .filter(|door| is_another_skill || door.names_a_version())
            {
                self.knock(door, focus).await;
            }
            if self.sampler.u8(..30) == 0 {
                self.check_marketplace(&focus.skill.namespace).await;
            }
        }
    }

    pub(super) async fn check_every_version(&mut self) {
        for focus in self.every_version() {
            for door in DOORS.iter().filter(|door| door.names_a_version()) {
                self.knock(door, &focus).await;
            }
        }
        for namespace in super::NAMESPACES {
            self.check_marketplace(namespace).await;
        }
    }

    fn every_version(&self) -> Vec<Focus> {
        let mut all = Vec::new();
        for (name, skill) in &self.ledger.skills {
            all.extend(skill.versions.iter().map(|version| Focus {
                skill: name.clone(),
                version: version.name.clone(),
            }));
        }
        all
    }

    /// Sometimes a request with stray parameters comes first. After a decision it meets a cold
    /// cache, and otherwise mostly a warm one.
    async fn knock(&mut self, door: &Door, focus: &Focus) {
        if door.gives == Gives::Marketplace {
            return;
        }
        if door.gives == Gives::Mcp {
            return self.ask_over_mcp(focus).await;
        }
        let mut address = self.address_of(door, focus);
        let is_cached = address.ends_with("index.json");
        let odds = if is_cached { 2 } else { 8 };
        if self.sampler.u8(..odds) == 0 {
            let versions = &self.ledger.skills[&focus.skill].versions;
            let version = &self.sampler.choice(versions).unwrap().name;
            let strayed = self.fetch(with_stray_parameters(&address, version)).await;
            if strayed.reply.status != 400 {
                self.judge(&strayed, door.gives, focus).await;
            }
            address = self.through_poisoned_cache(&address, version);
        }
        let served = self.fetch(address).await;
        self.judge(&served, door.gives, focus).await;
    }

    /// A tool gives the version that is named, and a resource the live one.
    async fn ask_over_mcp(&self, focus: &Focus) {
        let Name { namespace, slug } = &focus.skill;
        let skill = &self.ledger.skills[&focus.skill];
        let named = Some(skill.version(&focus.version)).filter(|version| version.is_offered());
        let name = format!("@{namespace}/{slug}@{}", focus.version);
        let load = json!({ "name": "load_skill", "arguments": { "skill": name } });
        let folder = match skill.live().map(|live| &live.text.name) {
            Some(name) if name != slug => format!("{slug}/{name}"),
            _ => slug.clone(),
        };
        let read = json!({ "uri": format!("skill://{namespace}/{folder}/SKILL.md") });
        for (method, params, offered) in [
            ("tools/call", load, named),
            ("resources/read", read, skill.live()),
        ] {
            let served = Served {
                address: format!("{method} {params}"),
                reply: Agent::of(&self.people.stranger).send(method, params).await,
            };
            let expected = offered.map(|version| version.text.marks());
            let is_right = served.marks() == expected.unwrap_or_default();
            served.check(is_right, &format!("something other than {offered:?}"));
        }
    }

    fn address_of(&self, door: &Door, focus: &Focus) -> String {
        let Name { namespace, slug } = &focus.skill;
        let mut address = door.address.clone();
        let mut linked = focus.skill.path();
        if matches!(door.gives, Gives::Collection | Gives::CollectedArchive) {
            address = address.replace("{slug}", COLLECTION);
            linked = format!("/collections/{namespace}/{COLLECTION}");
        }
        let newest_item = self.ledger.items.keys().next_back().unwrap();
        let place = super::NAMESPACES.iter().position(|one| one == namespace);
        address
            .replace("{repository}", &self.sim.upstreams[place.unwrap()].name)
            .replace("{namespace}", namespace)
            .replace("{slug}", slug)
            .replace("{version}", &focus.version)
            .replace("{*file}", "SKILL.md")
            .replace("{archive}", &format!("{slug}-{}.zip", focus.version))
            .replace("{id}", &newest_item.to_string())
            .replace("{token}", &self.people.links[&linked])
    }

    async fn fetch(&self, address: String) -> Served {
        let reply = self.people.stranger.get(&address).await;
        assert!(reply.status < 500, "{address} failed: {}", reply.text());
        Served { address, reply }
    }

    async fn judge(&self, served: &Served, gives: Gives, focus: &Focus) {
        let skill = &self.ledger.skills[&focus.skill];
        let named = Some(skill.version(&focus.version)).filter(|version| version.is_offered());
        match gives {
            // With no live version, a skill's page is its history.
            Gives::Live(Form::Page) if skill.live().is_none() => served.is_a_history_of(skill),
            Gives::Live(form) => self.judge_version(served, form, skill, skill.live()).await,
            Gives::Version(form) => self.judge_version(served, form, skill, named).await,
            Gives::CollectedArchive => {
                let live = skill.live().filter(|live| live.name == focus.version);
                self.judge_version(served, Form::Zip, skill, live).await;
            }
            Gives::History => served.is_a_history_of(skill),
            Gives::Catalogue => {
                let namespaces = super::NAMESPACES.iter();
                served.lists(namespaces.flat_map(|namespace| self.live_texts(namespace)));
            }
            Gives::Hits => {
                let namespaces = super::NAMESPACES.iter();
                served.lists_only(namespaces.flat_map(|namespace| self.live_texts(namespace)));
            }
            Gives::Collection => served.lists(self.live_texts(&focus.skill.namespace)),
            Gives::Origin => served.lists_only(self.live_texts(&focus.skill.namespace)),
            Gives::Unreviewed => served.is_refused("content that awaits review"),
            Gives::Marketplace | Gives::Mcp | Gives::Nothing => unreachable!(),
        }
    }

    pub(super) fn live_texts(&self, namespace: &str) -> impl Iterator<Item = &Text> {
        let skills = self.ledger.skills.iter();
        let skills = skills.filter(move |(name, _)| name.namespace == namespace);
        skills.filter_map(|(_, skill)| Some(&skill.live()?.text))
    }

    async fn judge_version(
        &self,
        served: &Served,
        form: Form,
        skill: &Published,
        offered: Option<&Version>,
    ) {
        let Some(version) = offered else {
            return served.is_refused("a version that is not on offer");
        };
        let text = &version.text;
        let marks = served.marks();
        let is_right = served.reply.status == 200
            && match form {
                Form::File => served.reply.text() == text.to_string(),
                Form::Zip => manifest_in(&served.reply.body) == text.to_string(),
                Form::Index => self.is_index_of(served, text).await,
                Form::Signature => self.is_signature_of(served, text).await,
                Form::Page => marks == text.marks(),
                Form::Diff => {
                    let before = marks_before(skill, version);
                    let added = &text.marks() - &before;
                    added.is_subset(&marks) && marks.is_subset(&(&added | &before))
                }
                Form::Summary => {
                    let number = format!(r#""version":"{}""#, version.name);
                    served.reply.text().contains(&number) && marks.is_subset(&text.marks())
                }
            };
        served.check(is_right, &format!("something other than {version:?}"));
    }

    async fn is_signature_of(&self, served: &Served, text: &Text) -> bool {
        let key = self.fetch("/signing-key.pem".into()).await.reply.text();
        let keys = PublicKey::parse_all(&key).unwrap();
        let signature = Signature::parse(&served.reply.text()).unwrap();
        let signed = signature.verify(&keys).unwrap();
        let hashes = signed.files.iter().map(|file| file.sha256);
        hashes.eq([Digest::of(text.to_string())])
    }

    async fn is_index_of(&self, index: &Served, text: &Text) -> bool {
        let entry = &index.reply.json()["skills"][0];
        let base = Url::parse(&format!("http://hub.invalid{}", index.address)).unwrap();
        let archive = base.join(entry["url"].as_str().unwrap()).unwrap();
        let zip = self.fetch(archive.path().into()).await.reply;
        index.marks() == BTreeSet::from([text.described_by()])
            && entry["digest"] == format!("sha256:{}", Digest::of(&zip.body))
            && manifest_in(&zip.body) == text.to_string()
    }
}

impl Served {
    fn marks(&self) -> BTreeSet<Mark> {
        marks_in(&self.reply.text())
    }

    fn is_refused(&self, what: &str) {
        self.check(self.reply.status != 200 && self.marks().is_empty(), what);
    }

    fn lists<'a>(&self, live: impl Iterator<Item = &'a Text>) {
        let described: BTreeSet<Mark> = live.map(Text::described_by).collect();
        let is_right = self.reply.status == 200 && self.marks() == described;
        self.check(is_right, &format!("a list other than {described:?}"));
    }

    fn lists_only<'a>(&self, live: impl Iterator<Item = &'a Text>) {
        let described: BTreeSet<Mark> = live.map(Text::described_by).collect();
        self.check(self.marks().is_subset(&described), "what is not live");
    }

    /// A history describes yanked versions too, but gives none of their other lines.
    fn is_a_history_of(&self, skill: &Published) {
        let versions = skill.versions.iter();
        let described = versions.map(|one| one.text.described_by()).collect();
        self.check(self.marks().is_subset(&described), "more than a history");
    }

    fn check(&self, is_right: bool, what: &str) {
        assert!(
            is_right,
            "{} served {what}: status {}, with the lines [{}]",
            self.address,
            self.reply.status,
            self.marks().iter().join(", "),
        );
    }
}

/// Parameters that mean something on other routes, but not on this one.
fn with_stray_parameters(address: &str, version: &str) -> String {
    let separator = if address.contains('?') { '&' } else { '?' };
    if address.starts_with("/clawhub/") {
        format!("{address}{separator}namespace=github&tag={version}&id=1")
    } else {
        format!("{address}{separator}version={version}&slug=b&id=1")
    }
}

/// The lines of the offered version before this one.
fn marks_before(skill: &Published, version: &Version) -> BTreeSet<Mark> {
    let versions = skill.versions.iter();
    let earlier = versions.take_while(|one| one.name != version.name);
    let before = earlier.filter(|one| one.is_offered()).last();
    before.map(|one| one.text.marks()).unwrap_or_default()
}

fn manifest_in(zip: &[u8]) -> String {
    let archive = Archive::in_memory(zip).unwrap();
    let member = archive.member("SKILL.md").unwrap();
    String::from_utf8(archive.start_of(&member, member.size).unwrap()).unwrap()
}
