//! Finds a folder for each skill that is to be installed.

use std::collections::HashMap;

use headwater_protocol::api::{Skill, SkillRef};

use super::change::{Put, Work};
use super::format::{Entry, Reasons, name_of, skills_folder_of};
use super::history::History;
use super::inspect::{Found, inspect};
use super::installer::{Installer, Step};
use super::naming::{other_names, own_name};
use crate::Client;

/// A version that is wanted in one skills folder.
pub(super) struct Arrival {
    pub hub: Client,
    /// With a version if it is to be pinned.
    pub name: SkillRef,
    pub version: Skill,
    /// Empty, or ending with `/`.
    pub into: String,
    pub reasons: Reasons,
    /// Whether `force` lets it take the folder named after its slug from another skill.
    pub may_displace: bool,
}

/// Which skill has which folder, in the lock or by this command.
#[derive(Default)]
struct Holders {
    /// By folder in lower case, as some systems ignore case.
    by_folder: HashMap<String, Holder>,
    folder_of: HashMap<Resident, String>,
}

struct Holder {
    key: String,
    skill: SkillRef,
    has_just_arrived: bool,
}

/// A skill in a skills folder.
#[derive(PartialEq, Eq, Hash)]
struct Resident {
    into: String,
    skill: String,
}

/// Where an arrival goes.
struct Home {
    key: String,
    /// What the lock says of it, if the skill is there already.
    previous: Option<Entry>,
    /// Why it is not under its own name.
    warning: Option<String>,
}

impl Installer {
    pub(super) async fn add(&mut self, arrivals: Vec<Arrival>) {
        let mut arrivals = merged(arrivals);
        // Of two that have one name, the one that has it on the hub too gets it here.
        arrivals.sort_by_cached_key(|one| own_name(&one.version) != one.version.slug);
        let mut holders = Holders::default();
        for (key, entry) in &self.lock.contents.skills {
            holders.insert(Holder {
                key: key.clone(),
                skill: entry.name(),
                has_just_arrived: false,
            });
        }
        let mut steps = Vec::new();
        for arrival in arrivals {
            let mut history = History::offered(&arrival.hub, arrival.skill(), &arrival.version);
            let home = self.find_home(&arrival, &mut history, &holders).await;
            holders.insert(Holder {
                key: home.key.clone(),
                skill: arrival.skill(),
                has_just_arrived: true,
            });
            steps.push(Step {
                key: home.key.clone(),
                history,
                work: Work::Put(Box::new(arrival.into_put(home))),
            });
        }
        self.take(steps).await;
    }

    async fn find_home(&self, arrival: &Arrival, history: &mut History, holders: &Holders) -> Home {
        let stay_in = |key: &String| Home {
            key: key.clone(),
            previous: self.lock.contents.skills.get(key).cloned(),
            warning: None,
        };
        if let Some(key) = holders.folder_of.get(&arrival.resident()) {
            return stay_in(key);
        }
        let name = own_name(&arrival.version);
        let own = format!("{}{name}", arrival.into);
        let is_its_slug = name == arrival.name.slug;
        let may_displace = self.force && arrival.may_displace && is_its_slug;
        let obstacle = match holders.of(&own) {
            Some(holder) if holder.has_just_arrived => Some(holder.skill.to_string()),
            Some(holder) if arrival.is_also_called(&holder.skill).await => {
                return stay_in(&holder.key);
            }
            Some(holder) if may_displace && holder.key == own => None,
            Some(holder) => Some(holder.skill.to_string()),
            // The caller named this folder, and is told if it holds something else.
            None if is_its_slug && arrival.reasons.named => None,
            // Authors or curators chose it, so not even `force` may replace what it holds.
            None => match inspect(history, &self.lock.root.join(&own), None).await {
                Ok(inspection) if !matches!(inspection.found, Found::Other { .. }) => None,
                _ => Some("something else".into()),
            },
        };
        let Some(obstacle) = obstacle else {
            return Home {
                key: own,
                previous: None,
                warning: None,
            };
        };
        let mut keys = other_names(&arrival.version).map(|name| format!("{}{name}", arrival.into));
        let key = keys.find(|key| *key != own && holders.of(key).is_none());
        let key = key.unwrap_or_default();
        let warning = format!(
            "{own} holds {obstacle}, so {} is in `{}`, where skills that call it `{name}` \
             will not find it",
            arrival.skill(),
            name_of(&key),
        );
        Home {
            key,
            previous: None,
            warning: Some(warning),
        }
    }
}

impl Arrival {
    /// Its name, without a version.
    fn skill(&self) -> SkillRef {
        SkillRef {
            version: None,
            ..self.name.clone()
        }
    }

    fn resident(&self) -> Resident {
        Resident {
            into: self.into.clone(),
            skill: self.skill().to_string(),
        }
    }

    /// A skill keeps its id when it or its team is renamed.
    async fn is_also_called(&self, other: &SkillRef) -> bool {
        let versions = self.hub.versions(other).await.unwrap_or_default();
        versions.iter().any(|one| one.id == self.version.id)
    }

    fn into_put(self, home: Home) -> Put {
        let mut reasons = self.reasons;
        if let Some(previous) = &home.previous {
            reasons.add(&previous.reasons);
        }
        Put {
            version: self.version,
            pinned: self.name.version.is_some(),
            reasons,
            previous: home.previous,
            warnings: Vec::from_iter(home.warning),
        }
    }
}

impl Holders {
    fn insert(&mut self, holder: Holder) {
        if let Some(displaced) = self.by_folder.get(&holder.key.to_lowercase()) {
            self.folder_of.remove(&displaced.resident());
        }
        self.folder_of.insert(holder.resident(), holder.key.clone());
        self.by_folder.insert(holder.key.to_lowercase(), holder);
    }

    fn of(&self, key: &str) -> Option<&Holder> {
        self.by_folder.get(&key.to_lowercase())
    }
}

impl Holder {
    fn resident(&self) -> Resident {
        Resident {
            into: skills_folder_of(&self.key).into(),
            skill: self.skill.to_string(),
        }
    }
}

/// One for each skill and skills folder, with all its reasons. A version that was named wins.
fn merged(arrivals: Vec<Arrival>) -> Vec<Arrival> {
    let mut distinct: Vec<Arrival> = Vec::new();
    let mut places = HashMap::new();
    for mut arrival in arrivals {
        let place = *places.entry(arrival.resident()).or_insert(distinct.len());
        match distinct.get_mut(place) {
            None => distinct.push(arrival),
            Some(earlier) if arrival.name.version.is_some() => {
                arrival.reasons.add(&earlier.reasons);
                *earlier = arrival;
            }
            Some(earlier) => earlier.reasons.add(&arrival.reasons),
        }
    }
    distinct
}
