//! The names under which a marketplace offers its skills.
//!
//! To its clients a plugin's name is its identity, so a name never passes to another skill.

use std::collections::{BTreeMap, HashMap};

use headwater_protocol::api::CollectionDetail;
use itertools::Itertools;

use crate::catalogue::names::history::History;
use crate::catalogue::visible::{Plugin, Retired};

/// All that a marketplace holds.
#[derive(Default)]
pub(super) struct Offer {
    pub plugins: Vec<Plugin>,
    pub renames: Renames,
    /// The name of a further plugin that holds all of the skills.
    pub bundle: Option<String>,
}

/// For each name that is no longer offered, the plugin that its users are to move to. It has none
/// if its skill is blocked.
pub(super) type Renames = BTreeMap<String, Option<String>>;

impl Offer {
    /// A skill is a plugin under each of its lasting slugs, as not every client reads `renames`.
    pub fn of_namespace(live: Vec<Plugin>, retired: &[Retired], history: &History) -> Self {
        let mut offer = Self::default();
        let mut latest = HashMap::new();
        for skill in live.iter().filter(|one| one.plain_name.is_none()) {
            let slugs = history.lasting(skill.skill_id, &skill.slug);
            let Some((&newest, older)) = slugs.split_first() else {
                continue;
            };
            latest.insert(skill.skill_id, Some(newest));
            offer.plugins.push(Plugin {
                slug: newest.into(),
                ..skill.clone()
            });
            offer.plugins.extend(older.iter().map(|&slug| Plugin {
                slug: slug.into(),
                description: format!("Renamed to {newest}. {}", skill.description),
                ..skill.clone()
            }));
        }
        for skill in retired.iter().filter(|one| one.plain_name.is_none()) {
            latest.insert(skill.id, None);
            for slug in history.lasting(skill.id, &skill.slug) {
                offer.renames.insert(slug.into(), None);
            }
        }
        for (slug, first_holder) in history.shared() {
            if let Some(&successor) = latest.get(&first_holder) {
                offer.renames.insert(slug.into(), successor.map(Into::into));
            }
        }
        offer.give_plain_names(&live, retired);
        offer
    }

    /// A plugin takes the place of its own skill of the same name, for as long as it is live.
    fn give_plain_names(&mut self, live: &[Plugin], retired: &[Retired]) {
        let mut by_name = BTreeMap::new();
        for plugin in live.iter().sorted_by_key(|one| one.skill_id) {
            if let Some(name) = &plugin.plain_name {
                by_name.entry(name).or_insert(plugin);
            }
        }
        self.plugins.retain(|one| !by_name.contains_key(&one.slug));
        self.renames.retain(|name, _| !by_name.contains_key(name));
        self.plugins
            .extend(by_name.into_iter().map(|(name, plugin)| Plugin {
                slug: name.clone(),
                ..plugin.clone()
            }));
        for name in retired.iter().filter_map(|one| one.plain_name.as_ref()) {
            if self.plugins.iter().all(|one| one.slug != *name) {
                self.renames.insert(name.clone(), None);
            }
        }
    }

    pub fn of_collection(
        mut live: Vec<Plugin>,
        collection: &CollectionDetail,
        mut withdrawn: Vec<String>,
        bundle: String,
    ) -> Self {
        let as_added = collection
            .as_added()
            .into_iter()
            .chain(collection.plugins_as_added());
        let mut slugs: HashMap<i64, String> = as_added.map(|one| (one.id, one.slug)).collect();
        for plugin in &mut live {
            if let Some(slug) = slugs.remove(&plugin.skill_id) {
                plugin.slug = slug;
            }
        }
        withdrawn.retain(|name| live.iter().all(|one| one.slug != *name));
        let blocked = collection.blocked.iter().chain(&withdrawn);
        Self {
            plugins: live,
            bundle: Some(bundle),
            renames: blocked.map(|slug| (slug.clone(), None)).collect(),
        }
    }
}
