//! Compares a commit's packages with what is known, and decides which are worth a download.

use std::collections::{BTreeMap, HashSet};

use headwater_catalogue::queue::{self, Known};
use headwater_core::{Change, Digest, Versioned, reconcile};
use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, ReviewState};
use headwater_protocol::work::{Listing, Paths};
use headwater_skill::{IgnoreRules, Limits};
use headwater_store::sql;
use itertools::Itertools;

use super::{Held, Hold};
use crate::Hub;
use crate::package::{Package, State, standard};

/// A path with a `SKILL.md`.
struct Seen {
    path: String,
    /// `None` if it is skipped.
    fingerprint: Option<Digest>,
    /// Why it is skipped, or fails.
    reason: Option<String>,
}

/// What a listing does to the stored packages.
#[derive(Default)]
struct Effects {
    /// Their content or the limits are new.
    to_judge: Vec<(Package, Option<String>)>,
    /// Absent from a complete listing, now or since earlier. They may have moved.
    gone: Vec<Package>,
    /// Whether an incomplete listing lacks a skill, which any newcomer could then be.
    has_unseen: bool,
    /// Skipped, missing or failed; none of them may stay in the review queue.
    out: Vec<Package>,
    changed: Vec<Package>,
    forgotten: Vec<String>,
}

impl Hub {
    /// Records what the commit holds, and returns the paths to collect.
    pub async fn list(&self, run: i64, listing: Listing) -> Result<Paths> {
        let mut held = self.hold(run).await?;
        held.at(listing.commit)?;
        let commit = listing.commit;
        let mut paths = held.list(listing, true).await?;
        if held.is_paused().await? {
            (held.run.held_back, paths) = (Some(Hold::Pause), Vec::new());
        }
        if !paths.is_empty() {
            tokio::task::spawn_blocking(headwater_skill::prepare_scanner);
        }
        self.release(held).await?;
        Ok(Paths { commit, paths })
    }
}

/// Sorted by path, and under the hub's own ignore rules, whatever the worker made of them.
fn seen_in(listing: &Listing, ignore: &IgnoreRules) -> Vec<Seen> {
    let skipped = listing
        .skipped
        .iter()
        .map(|skipped| (&skipped.path, (None, Some(skipped.reason.clone()))));
    let listed = listing
        .packages
        .iter()
        .map(|listed| match ignore.reason_to_skip(&listed.path) {
            Some(reason) => (&listed.path, (None, Some(reason))),
            None => (
                &listed.path,
                (Some(listed.fingerprint), listed.problem.clone()),
            ),
        });
    let by_path: BTreeMap<_, _> = skipped.chain(listed).collect();
    by_path
        .into_iter()
        .map(|(path, (fingerprint, reason))| Seen {
            path: path.clone(),
            fingerprint,
            reason,
        })
        .collect()
}

impl Held {
    /// A listing that is not of the whole source says nothing of other paths.
    pub(super) async fn list(&mut self, listing: Listing, is_whole: bool) -> Result<Vec<String>> {
        let seen = seen_in(&listing, &self.run.rules.ignore);
        let present: HashSet<_> = seen.iter().map(|seen| seen.path.clone()).collect();
        let mut baseline = Package::all_of(&mut self.tx, self.source.id).await?;
        baseline.retain(|package| is_whole || present.contains(&package.path));
        let effects = self.compare(
            baseline,
            seen,
            listing.unread.is_empty() && listing.incomplete.is_empty(),
        );
        self.apply(effects).await?;
        self.source.listed_under = Some(self.run.rules_hash());
        (self.source.listed_commit, self.source.unread) = (Some(listing.commit), listing.unread);

        let wanted = sql!(
            "SELECT path FROM packages WHERE source_id = $1 AND state IN ('wanted', 'admitted')",
            self.source.id
        );
        Ok(self
            .tx
            .all(wanted)
            .await?
            .into_iter()
            .filter(|path| present.contains(path))
            .sorted()
            .collect())
    }

    fn compare(&self, baseline: Vec<Package>, seen: Vec<Seen>, is_complete: bool) -> Effects {
        let rules = &self.run.rules;
        let judged_today = Some(standard(&rules.limits));
        let was_asked_for = self.run.answers > Some(self.task.answered);
        // A package that is gone from a listed folder may have moved into one that was not listed.
        let coverage =
            |known: &Package| is_complete && rules.ignore.reason_to_skip(&known.path).is_none();
        let mut effects = Effects::default();
        for change in reconcile(baseline, seen, coverage) {
            let (mut package, seen, is_same) = match change {
                Change::Added(seen) => {
                    (Package::new(self.source.id, seen.path.clone()), seen, false)
                }
                Change::Changed(package, seen) => (
                    Package {
                        attempts: 0,
                        ..package
                    },
                    seen,
                    false,
                ),
                Change::Unchanged(package, seen) => (package, seen, true),
                Change::Deleted(package) | Change::Unresolved(package)
                    if package.state == State::Skipped && !package.ever_verified =>
                {
                    effects.forgotten.push(package.path);
                    continue;
                }
                Change::Deleted(package) => {
                    effects.gone.push(package);
                    continue;
                }
                Change::Unresolved(package) => {
                    effects.has_unseen |=
                        package.ever_verified && package.state != State::Skipped && !is_complete;
                    continue;
                }
            };
            package.fingerprint = seen.fingerprint;
            match package.state {
                State::Skipped if is_same && package.reason == seen.reason => {}
                _ if seen.fingerprint.is_none() => {
                    package.skip(seen.reason.unwrap_or_default());
                    effects.out.push(package);
                }
                State::Settled | State::Failed
                    if is_same && package.judged_under == judged_today => {}
                State::Admitted | State::Received if is_same && seen.reason.is_none() => {}
                State::Retry if is_same && seen.reason.is_none() => {
                    if was_asked_for || package.retry_at <= Some(self.now) {
                        package.want();
                        effects.changed.push(package);
                    }
                }
                _ => effects.to_judge.push((package, seen.reason)),
            }
        }
        effects
    }

    async fn apply(&mut self, effects: Effects) -> Result<()> {
        let Effects {
            to_judge,
            gone,
            has_unseen,
            mut out,
            mut changed,
            mut forgotten,
        } = effects;
        let id = self.source.id;
        let newcomers = to_judge
            .iter()
            .filter(|(package, _)| !package.ever_verified);
        let newcomers = newcomers
            .filter_map(|(package, _)| Some((&package.path[..], package.fingerprint?)))
            .collect_vec();
        let moves = self.match_moves(&gone, &newcomers).await?;
        let moved_away: HashSet<_> = moves.values().map(|old| &old.path).collect();
        for mut package in gone {
            if moved_away.contains(&package.path) {
                forgotten.push(package.path);
            } else if package.state != State::Missing {
                package.miss(self.task.requested);
                out.push(package);
            }
        }

        let paths = to_judge
            .iter()
            .map(|(package, _)| &package.path[..])
            .collect_vec();
        let known = queue::known(&mut self.tx, id, &paths).await?;
        let (mut superseded, mut withdrawn) = (Vec::new(), Vec::new());
        for (mut package, problem) in to_judge {
            let known = known.get(&package.path).map_or(&[][..], Vec::as_slice);
            let same = known
                .iter()
                .find(|known| Some(known.fingerprint) == package.fingerprint);
            self.judge(&mut package, problem, same);
            if let Some(old) = moves.get(&package.path) {
                package.take_over_from(old);
            } else if has_unseen && !package.ever_verified && package.state == State::Wanted {
                package.defer(
                    State::Held,
                    "it may be a skill that moved, which only a complete listing can show".into(),
                );
            }
            match package.state {
                State::Failed => withdrawn.push(package.path.clone()),
                _ if known.is_empty() || same.is_some_and(Known::is_open) => {}
                State::Wanted => superseded.push(package.path.clone()),
                _ => withdrawn.push(package.path.clone()),
            }
            changed.push(package);
        }
        withdrawn.extend(out.iter().map(|package| package.path.clone()));
        for (paths, state) in [
            (superseded, ReviewState::Superseded),
            (withdrawn, ReviewState::Withdrawn),
        ] {
            queue::close(
                &mut self.tx,
                id,
                &paths.iter().map(String::as_str).collect_vec(),
                state,
                self.now,
            )
            .await?;
        }
        changed.append(&mut out);
        self.tx.save(&changed).await?;
        Ok(self
            .tx
            .execute(
                sql!(
                    "DELETE FROM packages WHERE source_id = $1 AND path IN ({rows})",
                    id
                )
                .list(forgotten),
            )
            .await?)
    }

    /// Settles or fails a package without a download where that is possible.
    fn judge(&self, package: &mut Package, problem: Option<String>, same: Option<&Known>) {
        let limits: &Limits = &self.run.rules.limits;
        let over_a_limit = || {
            limits
                .check(
                    same?
                        .files
                        .iter()
                        .map(|file| (file.path.as_bytes(), file.size)),
                )
                .err()
        };
        match (
            problem.or_else(|| over_a_limit().map(|problem| problem.to_string())),
            same,
        ) {
            (Some(reason), _) => package.fail(reason, standard(limits)),
            (None, Some(same)) => package.settle(
                Outcome::Unchanged,
                same.remark(),
                standard(limits),
                self.task.requested,
            ),
            (None, None) => package.want(),
        }
    }
}

impl Versioned for Seen {
    type Key = String;
    type Version = Option<Digest>;

    fn key(&self) -> &String {
        &self.path
    }

    fn version(&self) -> &Option<Digest> {
        &self.fingerprint
    }
}
