//! Records what a commit holds, and decides which packages are worth a download.

use std::collections::{HashMap, HashSet};

use headwater_protocol::Result;
use headwater_protocol::api::{Outcome, ReviewState};
use headwater_protocol::work::{Listing, Paths};
use headwater_skill::slug;
use headwater_store::{Store, Topic, sql};

use super::compare::{Circumstances, Effects, Unjudged, compare, seen_in};
use super::leased::LeasedRun;
use super::package::{self, Package, State};
use super::run::Refusal;
use super::selected::{self, Outside};
use super::{earlier, moves, tags};
use crate::review::item;
use crate::review::known::{self, Known};

/// The paths whose open items leave the queue, as upstream no longer holds their content.
#[derive(Default)]
struct Outdated {
    /// Other content is on its way.
    superseded: Vec<String>,
    withdrawn: Vec<String>,
}

/// Returns the paths to collect.
pub async fn list(store: &Store, run: i64, listing: Listing) -> Result<Paths> {
    let commit = listing.commit;
    let mut tx = store.db.begin().await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    leased.require_pinned(commit)?;
    let mut paths = record(&mut leased, listing).await?;
    if leased.is_paused().await? {
        leased.run.refused_for = Some(Refusal::Pause);
        paths.clear();
    }
    if !paths.is_empty() {
        tokio::task::spawn_blocking(headwater_skill::prepare_scanner);
    }
    leased.save().await?;
    tx.wake(Topic::Progress);
    tx.commit().await?;
    Ok(Paths { commit, paths })
}

/// For a listing of the whole source. Returns the paths that are wanted, sorted.
pub(super) async fn record(leased: &mut LeasedRun<'_>, listing: Listing) -> Result<Vec<String>> {
    let source_id = leased.source.id;
    let ignore = &leased.run.terms.ignore;
    let mut seen = seen_in(&listing, |path| ignore.reason_to_skip(path));
    let known = package::all_of(leased.tx, source_id).await?;
    if leased.run.terms.plugins {
        earlier::keep_marketplaces(leased.tx, source_id, &listing.marketplaces).await?;
    } else {
        selected::leave_out_plugins(&mut seen, &known);
    }
    leased.source.unfollowed = listing.unfollowed;
    let is_complete = listing.unread.is_empty() && listing.incomplete.is_empty();
    let only = &leased.run.terms.only;
    if is_complete {
        selected::note_matches(&mut leased.source, &seen, only);
    }
    let outside = selected::narrow(&mut seen, &known, only);
    let present: HashSet<String> = seen.iter().map(|seen| seen.path.clone()).collect();
    let circumstances = Circumstances {
        source_id,
        terms: &leased.run.terms,
        is_complete,
        was_asked_for: leased.run.answers > Some(leased.source.task.answered),
        now: leased.tx.now(),
    };
    let effects = compare(known, seen, &circumstances);
    apply(leased, effects, &outside).await?;
    leased.source.listed_commit = Some(listing.commit);
    leased.source.listed_under = Some(leased.run.terms_hash());
    leased.source.unread = listing.unread;

    if !leased.source.git_ref.is_default()
        && let Some(tag) = tags::at(leased.tx, source_id, listing.commit).await?
    {
        item::name_tag(leased.tx, source_id, &tag.name).await?;
    }

    let wanted = "
        SELECT path FROM packages WHERE source_id = $1 AND state IN ('wanted', 'admitted')";
    let mut wanted: Vec<String> = leased.tx.all(sql!(wanted, source_id)).await?;
    wanted.retain(|path| present.contains(path));
    wanted.sort();
    Ok(wanted)
}

async fn apply(leased: &mut LeasedRun<'_>, effects: Effects, outside: &Outside) -> Result<()> {
    let source_id = leased.source.id;
    let mut forgotten = effects.forgotten;
    let mut changed = effects.retried;
    let mut outdated = Outdated::default();

    let moves = moves::carry_over(leased.tx, source_id, &effects.gone, &effects.unjudged).await?;
    let moved_away: HashSet<&String> = moves.values().map(|old| &old.path).collect();
    let mut out_of_review = effects.skipped;
    let selector = leased.run.terms.only.selector();
    for mut package in effects.gone {
        if moved_away.contains(&package.path) {
            forgotten.push(package.path);
        } else if package.state != State::Missing && selector.selects(&package.path) {
            package.mark_missing(leased.source.task.requested);
            if let (Some(reason), Some(place)) =
                (&mut package.reason, outside.namesake_of(&package.path))
            {
                *reason += &format!(". It may be at `{place}` now, which is not followed");
            }
            out_of_review.push(package);
        }
    }
    for package in out_of_review {
        outdated.withdrawn.push(package.path.clone());
        changed.push(package);
    }

    let paths: Vec<&str> = effects
        .unjudged
        .iter()
        .map(|one| &*one.package.path)
        .collect();
    let known = known::at(leased.tx, source_id, &paths).await?;
    for unjudged in effects.unjudged {
        let known = known.at(&unjudged.package.path);
        let mut package = judge(leased, unjudged, known);
        relate_to_moves(&mut package, &moves, effects.has_unseen);
        outdated.add(&package, known);
        changed.push(package);
    }

    leased.run.count_failures(&changed);
    let Outdated {
        superseded,
        withdrawn,
    } = outdated;
    item::close(
        leased.tx,
        source_id,
        &borrowed(&superseded),
        ReviewState::Superseded,
    )
    .await?;
    item::close(
        leased.tx,
        source_id,
        &borrowed(&withdrawn),
        ReviewState::Withdrawn,
    )
    .await?;
    package::save(leased.tx, &changed).await?;
    package::delete(leased.tx, source_id, &borrowed(&forgotten)).await
}

/// Settles or fails a package without a download, where that is possible.
fn judge(leased: &LeasedRun<'_>, unjudged: Unjudged, known: &[Known]) -> Package {
    let Unjudged {
        mut package,
        problem,
    } = unjudged;
    if package.claim.is_none() {
        package.claim = Some(slug::of_folder(&leased.source.name, &package.path));
    }
    let limits = &leased.run.terms.limits;
    let same = known
        .iter()
        .find(|one| Some(one.fingerprint) == package.fingerprint);
    let over_a_limit = || {
        let sizes = same?
            .files
            .iter()
            .map(|file| (file.path.as_bytes(), file.size));
        Some(limits.at(&package.path).check(sizes).err()?.to_string())
    };
    if let Some(problem) = problem.or_else(over_a_limit) {
        package.fail(problem, limits);
    } else if let Some(same) = same {
        let ticket = leased.source.task.requested;
        package.settle(Outcome::Unchanged, same.remark(), limits, ticket);
    } else {
        package.want();
    }
    package
}

fn relate_to_moves(package: &mut Package, moves: &HashMap<String, Package>, has_unseen: bool) {
    if let Some(old) = moves.get(&package.path) {
        package.take_over_from(old);
    } else if has_unseen && !package.ever_verified && package.state == State::Wanted {
        let reason = "it may be a skill that moved, which only a complete listing can show";
        package.defer(State::Held, reason.into());
    }
}

impl Outdated {
    fn add(&mut self, package: &Package, known: &[Known]) {
        let Some(open) = known.iter().find(|one| one.is_open()) else {
            return;
        };
        match package.state {
            State::Settled if package.fingerprint == Some(open.fingerprint) => {}
            State::Wanted => self.superseded.push(package.path.clone()),
            _ => self.withdrawn.push(package.path.clone()),
        }
    }
}

fn borrowed(paths: &[String]) -> Vec<&str> {
    paths.iter().map(String::as_str).collect()
}
