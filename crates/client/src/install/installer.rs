//! Takes a command's steps, several skills at once, and records each result in the lock.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use headwater_core::Result;
use headwater_protocol::api::BlockedVersion;
use url::Url;

use super::change::{Change, Changed, Work};
use super::history::{CALLS_AT_ONCE, History};
use super::lock::Lock;
use super::references::Expectations;
use super::report::{Installed, Outcome, Report};
use super::signatures::{self, Signer};

/// One command at work beneath one lock. A folder that fails does not stop the others.
pub struct Installer {
    pub(super) lock: Lock,
    /// Whether edited and foreign folders are replaced or deleted too.
    pub(super) force: bool,
    pub(super) report: Report,
    /// Each `@namespace/slug` that several skills have had.
    pub(super) shared_names: HashSet<String>,
    /// By folder: the versions of its skill that it may not hold.
    pub(super) blocked: HashMap<String, Vec<BlockedVersion>>,
    /// The hubs that have answered, by the addresses that the lock may have for them.
    pub(super) signers: HashMap<Option<Url>, Signer>,
    unchecked: Vec<Unchecked>,
}

/// A folder whose references are checked when the command ends.
struct Unchecked {
    key: String,
    /// Its place among what the report says was done.
    index: usize,
    expectations: Expectations,
}

/// What is to be done with one folder.
pub(super) struct Step {
    pub key: String,
    pub history: History,
    pub work: Work,
}

/// A step that was taken.
struct Taken {
    key: String,
    result: Result<Changed>,
    /// `None` if the folder was neither written nor asked for.
    expectations: Option<Expectations>,
}

impl Installer {
    pub fn new(lock: Lock) -> Self {
        Self {
            lock,
            force: false,
            report: Report::default(),
            shared_names: HashSet::new(),
            blocked: HashMap::new(),
            signers: HashMap::new(),
            unchecked: Vec::new(),
        }
    }

    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    pub fn with_force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Saves the lock and its signatures, and warns of the files that the skills name and do not
    /// find.
    pub async fn finish(mut self) -> Result<Report> {
        self.lock.save()?;
        if let Err(failure) = signatures::keep(&self.lock, &self.signers, self.force).await {
            let warning = format!("the signatures beside the lock are not up to date: {failure}");
            self.report.warnings.push(warning);
        }
        for Unchecked {
            key,
            index,
            expectations,
        } in self.unchecked
        {
            let installed = &mut self.report.done[index];
            installed
                .warnings
                .extend(expectations.warnings(&key, &installed.path));
        }
        Ok(self.report)
    }

    pub(super) async fn take(&mut self, steps: Vec<Step>) {
        let mut by_skill: Vec<Vec<Step>> = Vec::new();
        let mut places = HashMap::new();
        for step in steps {
            if let Err(failure) = self.lock.prepare(&step.key, self.force) {
                self.report.failures.push(failure);
                continue;
            }
            let place = *places.entry(step.history.subject()).or_insert_with(|| {
                by_skill.push(Vec::new());
                by_skill.len() - 1
            });
            by_skill[place].push(step);
        }
        let skills = by_skill.into_iter().map(|steps| self.take_in_turn(steps));
        let skills = stream::iter(Vec::from_iter(skills));
        let taken: Vec<Taken> = skills.buffered(CALLS_AT_ONCE).concat().await;
        for Taken {
            key,
            result,
            expectations,
        } in taken
        {
            self.unchecked
                .extend(expectations.map(|expectations| Unchecked {
                    key: key.clone(),
                    index: self.report.done.len(),
                    expectations,
                }));
            match result {
                Ok(changed) => self.record(key, changed),
                Err(failure) => self.report.failures.push(failure),
            }
        }
    }

    /// The folders of one skill share a history, so that it is downloaded once.
    async fn take_in_turn(&self, steps: Vec<Step>) -> Vec<Taken> {
        let mut shared = None;
        let mut taken = Vec::new();
        for Step { key, history, work } in steps {
            let history = shared.get_or_insert(history);
            let was_asked_for = matches!(work, Work::Put(_));
            let change = Change {
                lock: &self.lock,
                key: &key,
                is_shared: self.shared_names.contains(&history.name.to_string()),
                history,
                blocked: self.blocked.get(&key).map_or(&[], Vec::as_slice),
                force: self.force,
            };
            let result = change.make(work).await;
            let mut expectations = None;
            if let Ok(changed) = &result
                && (was_asked_for
                    || matches!(changed.outcome, Outcome::Installed | Outcome::Updated))
            {
                expectations = Some(Expectations::ask(history, &changed.entry.skill).await);
            }
            taken.push(Taken {
                key,
                result,
                expectations,
            });
        }
        taken
    }

    pub(super) fn record(&mut self, key: String, mut changed: Changed) {
        let skill = changed.entry.skill.clone();
        let path = self.lock.root.join(&key);
        let mut done = self.report.done.iter();
        if self.blocked.contains_key(&key)
            && let Some(told) = done.find(|one| one.path == path)
        {
            if changed.outcome == Outcome::Blocked {
                return;
            }
            changed.warnings.retain(|one| !told.warnings.contains(one));
        }
        self.report.done.push(Installed {
            namespace: skill.namespace,
            slug: skill.slug,
            version: skill.version.unwrap_or_default(),
            tag: changed.tag,
            path,
            outcome: changed.outcome,
            warnings: changed.warnings,
        });
        if changed.outcome == Outcome::Removed {
            self.lock.contents.skills.remove(&key);
        } else {
            self.lock.contents.skills.insert(key, changed.entry);
        }
    }
}
