//! Installing, restoring, updating and uninstalling.

use std::collections::{BTreeMap, BTreeSet};

use headwater_core::{Failure, Result};
use headwater_protocol::ErrorKind;
use headwater_protocol::api::SkillRef;
use itertools::Itertools;

use super::add::Arrival;
use super::change::Work;
use super::find::Offer;
use super::follow::{Following, Plan};
use super::format::{Entry, Followed, Reasons, skills_folder_of};
use super::goal::Goal;
use super::history::{History, Hubs, advice_if_unknown, hub_at};
use super::installer::{Installer, Step};
use super::select::Selection;
use crate::Client;

impl Installer {
    /// Installs what `hub` has offered, in each of the skills folders.
    pub async fn install(&mut self, hub: &Client, offer: Offer, folders: &[String]) {
        self.report.warnings.extend(offer.warnings);
        self.report.failures.extend(offer.failures);
        let is_empty = offer.skills.is_empty() && offer.collections.is_empty();
        if (!is_empty || !self.lock.contents.skills.is_empty())
            && let Err(failure) = self.open(hub, &hub.address()).await
        {
            return self.report.failures.push(failure);
        }
        let mut arrivals = Vec::new();
        for (skill, into) in offer.skills.iter().cartesian_product(folders) {
            arrivals.push(Arrival {
                hub: hub.clone(),
                name: skill.name.clone(),
                version: skill.version.clone(),
                into: into.clone(),
                reasons: Reasons::default(),
                may_displace: skill.was_named_by_slug,
            });
        }
        self.add(arrivals).await;

        let mut plan = Plan::default();
        for collection in offer.collections {
            let in_each = folders.iter();
            let in_each = in_each.map(|into| self.start_following(hub, &collection.name, into));
            let following = Following {
                hub: hub.clone(),
                detail: collection.detail,
                folders: in_each.collect(),
            };
            self.follow(&following, &mut plan).await;
        }
        self.carry_out(plan).await;
    }

    /// Installing a collection again brings back the members that were uninstalled.
    fn start_following(&mut self, hub: &Client, collection: &SkillRef, into: &str) -> Followed {
        let followed = Followed {
            collection: collection.clone(),
            into: into.into(),
            hub: hub.address(),
            without: BTreeSet::new(),
        };
        let all = &mut self.lock.contents.collections;
        match all.iter_mut().find(|one| one.is_same(&followed)) {
            Some(earlier) => *earlier = followed.clone(),
            None => all.push(followed.clone()),
        }
        followed
    }

    /// Brings each folder to the version in the lock. No collection is read.
    pub async fn restore(&mut self, hubs: &Hubs, selection: Selection) {
        let hubs = &self.open_all(hubs).await;
        let mut keys = selection.keys;
        for followed in &selection.collections {
            keys.extend(self.lock.contents.members_of(followed));
        }
        let goal = Goal::Locked;
        let steps = self.steps(hubs, &keys, |entry| Work::Refresh { entry, goal });
        self.take(steps).await;
    }

    /// Brings each folder to its live version, and each collection to its present members.
    pub async fn update(&mut self, hubs: &Hubs, mut selection: Selection) {
        let hubs = &self.open_all(hubs).await;
        for followed in &mut selection.collections {
            // What it leaves out may have just changed.
            let mut all = self.lock.contents.collections.iter();
            if let Some(locked) = all.find(|one| one.is_same(followed)) {
                followed.without.clone_from(&locked.without);
            }
        }
        self.report.warnings.extend(selection.warnings);
        let mut keys = selection.keys;
        let mut by_collection = BTreeMap::<_, Vec<Followed>>::new();
        for followed in selection.collections {
            keys.extend(self.lock.contents.members_of(&followed));
            let name_and_hub = (followed.collection.to_string(), followed.hub.clone());
            by_collection
                .entry(name_and_hub)
                .or_default()
                .push(followed);
        }
        let mut plan = Plan::default();
        for key in keys {
            let history = history_of(hubs, &self.lock.contents.skills[&key]);
            plan.to_update.insert(key, history);
        }
        for folders in by_collection.into_values() {
            match read_collection(hubs, folders).await {
                Ok(following) => self.follow(&following, &mut plan).await,
                Err(failure) => self.report.failures.push(failure),
            }
        }
        self.carry_out(plan).await;
    }

    /// Deletes each folder, and each collection's members that have no other reason to stay.
    pub async fn uninstall(&mut self, hubs: &Hubs, selection: Selection) {
        // With `force`, no hub is asked anything.
        let hubs = if self.force {
            hubs
        } else {
            &self.open_all(hubs).await
        };
        self.report.warnings.extend(selection.warnings);
        let mut keys = selection.keys;
        let mut staying = BTreeSet::new();
        for followed in &selection.collections {
            for key in self.lock.contents.members_of(followed) {
                let entry = self.lock.contents.skills.get_mut(&key);
                if entry.is_some_and(|entry| entry.reasons.release(&followed.collection)) {
                    staying.insert(key);
                } else {
                    keys.insert(key);
                }
            }
        }
        for key in staying.difference(&keys) {
            let warning = format!("{key} stays, as it was also installed for another reason");
            self.report.warnings.push(warning);
        }
        let before = self.lock.contents.skills.clone();
        let steps = self.steps(hubs, &keys, Work::Uninstall);
        self.take(steps).await;

        // While an edited member is left, the command can be given again with `force`.
        for followed in &selection.collections {
            let contents = &mut self.lock.contents;
            if contents.members_of(followed).is_empty() {
                contents.collections.retain(|one| !one.is_same(followed));
            }
        }
        for key in &keys {
            if !self.lock.contents.skills.contains_key(key) {
                self.keep_out(key, &before[key], &selection.collections);
            }
        }
    }

    /// Keeps its collections from bringing an uninstalled skill back.
    fn keep_out(&mut self, key: &str, entry: &Entry, uninstalled: &[Followed]) {
        let name = entry.name();
        for followed in &mut self.lock.contents.collections {
            let collection = followed.collection.to_string();
            let holds_it = entry.reasons.collections.contains(&collection);
            if !holds_it || followed.into != skills_folder_of(key) {
                continue;
            }
            followed.without.insert(name.to_string());
            if !uninstalled.iter().any(|one| one.is_same(followed)) {
                self.report.warnings.push(format!(
                    "{name} is in {collection}, and stays out until you install either again"
                ));
            }
        }
    }

    fn steps(
        &self,
        hubs: &Hubs,
        keys: &BTreeSet<String>,
        work: impl Fn(Entry) -> Work,
    ) -> Vec<Step> {
        let mut steps = Vec::new();
        for key in keys {
            let entry = &self.lock.contents.skills[key];
            steps.push(Step {
                key: key.clone(),
                history: history_of(hubs, entry),
                work: work(entry.clone()),
            });
        }
        steps
    }
}

fn history_of(hubs: &Hubs, entry: &Entry) -> History {
    History::locked(hubs, &entry.hub, entry.name())
}

/// `folders` is not empty, and all follow one collection on one hub.
async fn read_collection(hubs: &Hubs, folders: Vec<Followed>) -> Result<Following> {
    let name = &folders[0].collection;
    let address = &folders[0].hub;
    let hub = hub_at(hubs, address)?;
    let detail = hub.collection(name).await.map_err(|error| {
        if error.kind != ErrorKind::NotFound {
            return error.into();
        }
        Failure::new(format!("{error}, so its skills stay")).hint(format!(
            "{}. If it was deleted, run `headwater uninstall {name} --collection`",
            advice_if_unknown(address)
        ))
    })?;
    Ok(Following {
        hub,
        detail,
        folders,
    })
}
