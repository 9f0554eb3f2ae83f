//! Equal items are decided together, and a plugin with its skills, so that nothing is read twice.
//!
//! Equal ones are the open items of one team with the same bytes and the same terms. One that differs in
//! anything else that a reviewer would weigh stays in the queue.

use std::collections::HashSet;

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{LeftOut, ReviewItem, ReviewState};
use headwater_skill::{Finding, Severity};
use headwater_store::Connection;
use itertools::Itertools;

use super::dossier::{self, Dossier};
use crate::contents::parts;

/// The items that a rejection of `named` takes along.
pub(super) async fn to_reject(db: &mut Connection, named: &[Dossier]) -> Result<Vec<i64>> {
    let twins = twins_of(db, named, |_, _| true).await?;
    Ok(twins.iter().map(|twin| twin.row.id).collect())
}

/// The items that the caller's approval of `named` takes along.
pub(super) async fn to_approve(
    db: &mut Connection,
    caller: &Caller,
    named: &[Dossier],
) -> Result<Vec<Dossier>> {
    let mut twins = twins_of(db, named, |read, twin| {
        let has_that_base = twin
            .row
            .live_content
            .is_none_or(|base| Some(base) == read.row.live_content);
        let is_known = |finding: &Finding| {
            let mut known = read.profile.findings.iter();
            finding.severity == Severity::Warning
                || known.any(|one| one.rule == finding.rule && one.message == finding.message)
        };
        has_that_base
            && twin.profile.findings.iter().all(is_known)
            && twin.copies.has_refused(Some(caller)) <= read.copies.has_refused(Some(caller))
            && (twin.refusals.is_empty() || !read.refusals.is_empty())
    })
    .await?;
    twins.retain(|twin| may_go_unopened(&twin.describe(caller)) && !twin.is_beyond(caller));
    Ok(twins)
}

/// The pending skills that the caller's approval of these plugins takes along, if they ask for it.
pub(super) async fn inside(
    db: &mut Connection,
    caller: &Caller,
    plugins: &[i64],
) -> Result<Vec<Dossier>> {
    let mut pending = Vec::new();
    for &plugin in plugins {
        let skills = parts::skills_in(db, plugin).await?.into_iter();
        let skills = skills.filter(|one| one.state == Some(ReviewState::Pending));
        pending.extend(skills.filter_map(|one| one.item));
    }
    let mut skills = dossier::load(db, &pending).await?;
    skills.retain(|skill| {
        let item = skill.describe(caller);
        let is_in_doubt = item.like_refused || !skill.refusals.is_empty();
        may_go_unopened(&item) && !is_in_doubt && !skill.is_beyond(caller)
    });
    Ok(skills)
}

/// A high finding and what runs are in the bytes, which the reviewer has seen.
fn may_go_unopened(twin: &ReviewItem) -> bool {
    matches!(
        twin.left_out_of_all(),
        None | Some(LeftOut::Flagged | LeftOut::Runs)
    )
}

/// None of them is among `named`.
async fn twins_of(
    db: &mut Connection,
    named: &[Dossier],
    goes_with: impl Fn(&Dossier, &Dossier) -> bool,
) -> Result<Vec<Dossier>> {
    let own: HashSet<i64> = named.iter().map(|one| one.row.id).collect();
    let by_content = named
        .iter()
        .into_group_map_by(|one| (one.row.content_id, &one.row.namespace));
    let ids = by_content
        .values()
        .filter_map(|same| same.first())
        .flat_map(|one| one.copies.twins());
    let ids = ids.filter(|id| !own.contains(id)).collect_vec();
    let mut twins = dossier::load(db, &ids).await?;
    twins.retain(|twin| {
        let same = by_content.get(&(twin.row.content_id, &twin.row.namespace));
        let mut same = same.into_iter().flatten();
        same.any(|read| {
            read.row.kind() == twin.row.kind()
                && read.profile.licence == twin.profile.licence
                && goes_with(read, twin)
        })
    });
    Ok(twins)
}
