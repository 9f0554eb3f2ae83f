//! Taking a version back, and offering an earlier one again.

use headwater_access::audit::{self, Event};
use headwater_access::{Caller, teams};
use headwater_protocol::api::{Action, ReviewState, Role, Rollback, Skill, SkillRef, given_reason};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, sql};
use itertools::Itertools;

use super::decisions::{self, Decider, Entry};
use super::dossier::{Consent, Dossier};
use super::item::{self, OPEN};
use super::policy::trigger;
use super::{endorsements, subject};
use crate::catalogue::publish::{self, LockedSkill, NewVersion, Of, Version, version_name};
use crate::catalogue::{skills, versions};

/// Stops offering a version, and every other version of that skill with the same bytes. The newest
/// that is left goes live. Yanking again only keeps a new reason. Returns the skill's versions.
pub async fn yank(
    store: &Store,
    caller: &Caller,
    wanted: &SkillRef,
    reason: &Option<String>,
) -> Result<Vec<Skill>> {
    let by = authorise(store, caller, wanted, reason).await?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let skill = LockedSkill::lock(&mut tx, wanted).await?;
    let named = find(&skill, caller, wanted)?;
    let has_the_bytes = |one: &&Version| one.content_id == named.content_id && !one.is_yanked;
    let mut yanked = skill.versions.iter().filter(has_the_bytes).collect_vec();
    if yanked.is_empty() {
        let items = [named.item_id];
        let repeated = decisions::say_nothing_new(&mut tx, by, Action::Yank, &items).await?;
        yanked.extend(repeated.is_empty().then_some(named));
    }

    let entries = yanked.iter().map(|version| Entry {
        version: Some(version.name.clone()),
        ..Entry::new(version.item_id, Action::Yank, skill.live_version.clone())
    });
    let decisions = decisions::append(&mut tx, by, &entries.collect_vec()).await?;
    for (version, decision) in yanked.iter().zip(decisions) {
        publish::mark_yanked(&mut tx, skill.id, &version.name, decision, by.reason).await?;
    }
    let newly_yanked = yanked.iter().filter(|version| !version.is_yanked);
    let items = newly_yanked.map(|version| version.item_id).collect_vec();
    item::set_state(&mut tx, &items, ReviewState::Yanked).await?;
    subject::tell_copies(&mut tx, &[named.content_id]).await?;
    publish::offer_newest(&mut tx, &[skill.id]).await?;

    let names = yanked.iter().map(|version| &*version.name).collect_vec();
    let name = wanted.with_slug(&skill.slug);
    record(&mut tx, by, "skill.yank", &name, &names).await?;
    finish(tx, &skill).await?;
    versions::list(store, caller, wanted).await
}

/// Offers a version's content again. Clients take a lower number for no update, so it gets the next
/// one. Returns the skill's versions.
pub async fn roll_back(
    store: &Store,
    caller: &Caller,
    wanted: &SkillRef,
    request: &Rollback,
) -> Result<Vec<Skill>> {
    let by = authorise(store, caller, wanted, &request.reason).await?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let skill = LockedSkill::lock(&mut tx, wanted).await?;
    let earlier = find(&skill, caller, wanted)?;
    check_rollback(&skill, earlier, wanted, request)?;
    if earlier.is_yanked && !has_consent(&mut tx, caller, by, &skill, earlier).await? {
        tx.commit().await?;
        return Err(ErrorKind::Conflict
            .error(format!(
                "{wanted} is still yanked: your approval is recorded, \
                 and a rule asks for another person's"
            ))
            .hint("Ask another reviewer to roll back to it too"));
    }

    let number = skill.versions.len() as u64;
    let entry = Entry {
        version: Some(version_name(number)),
        restores: Some(earlier.name.clone()),
        ..Entry::new(
            earlier.item_id,
            Action::Rollback,
            skill.live_version.clone(),
        )
    };
    let decisions = decisions::append(&mut tx, by, &[entry]).await?;
    let versions = decisions.into_iter().map(|decision| NewVersion {
        of: Of::Existing(skill.id),
        number,
        item: earlier.item_id,
        decision,
    });
    publish::add_versions(&mut tx, &versions.collect_vec()).await?;
    item::set_state(&mut tx, &[earlier.item_id], ReviewState::Approved).await?;
    subject::tell_copies(&mut tx, &[earlier.content_id]).await?;
    publish::analyse_outdated(&mut tx, &[skill.id]).await?;

    let name = wanted.with_slug(&skill.slug);
    record(&mut tx, by, "skill.rollback", &name, &[&earlier.name]).await?;
    finish(tx, &skill).await?;
    versions::list(store, caller, wanted).await
}

/// Yanked bytes come back only with as many people as a rule asks for. Counts this one.
async fn has_consent(
    tx: &mut Tx,
    caller: &Caller,
    by: Decider<'_>,
    skill: &LockedSkill,
    yanked: &Version,
) -> Result<bool> {
    let live = &skill.live_version;
    let dossier = Dossier::of_return(tx, yanked.item_id, live).await?;
    dossier.require_may_approve(caller)?;
    let consent = dossier.consent_of(by.actor);
    if consent == Consent::Endorses {
        endorsements::record_for_return(tx, by, yanked.item_id, live).await?;
    }
    Ok(consent == Consent::Publishes)
}

/// To someone who may not see the skill, it does not exist.
pub(super) async fn authorise<'a>(
    store: &Store,
    caller: &Caller,
    wanted: &SkillRef,
    reason: &'a Option<String>,
) -> Result<Decider<'a>> {
    skills::every_version(store, caller, wanted).await?;
    teams::get(store, caller, &wanted.namespace).await?;
    caller.require(&wanted.namespace, Role::Reviewer)?;
    Decider::new(caller, reason)
}

fn find<'a>(skill: &'a LockedSkill, caller: &Caller, wanted: &SkillRef) -> Result<&'a Version> {
    let mut versions = skill.versions.iter();
    let found = versions.find(|one| Some(&one.name) == wanted.version.as_ref());
    found.ok_or_else(|| skills::not_published(caller, wanted))
}

fn check_rollback(
    skill: &LockedSkill,
    earlier: &Version,
    wanted: &SkillRef,
    request: &Rollback,
) -> Result<()> {
    if let Some(reason) = &earlier.block_reason {
        return Err(ErrorKind::Conflict
            .error(format!("{wanted} is blocked: {reason}"))
            .hint("Nothing was changed")
            .next_step(NextStep::ListBlocks));
    }
    let newest = skill.versions.last();
    if newest.is_some_and(|one| !one.is_yanked && one.content_id == earlier.content_id) {
        let message = format!("the newest version has the content of {wanted} already");
        return Err(ErrorKind::Conflict.error(message));
    }
    if earlier.is_yanked && request.unless_yanked {
        return Err(ErrorKind::Conflict
            .error(format!(
                "{wanted} has been yanked since it was shown; nothing was changed"
            ))
            .next_step(skills::list_versions_of(wanted)));
    }
    if earlier.is_yanked && given_reason(&request.reason)?.is_none() {
        return Err(ErrorKind::Invalid
            .error(format!(
                "{wanted} was yanked, so offering it again needs a reason"
            ))
            .next_step(NextStep::GiveReason));
    }
    Ok(())
}

async fn record(
    tx: &mut Tx,
    by: Decider<'_>,
    action: &str,
    skill: &SkillRef,
    versions: &[&str],
) -> Result<()> {
    let events = versions.iter().map(|version| {
        Event::new(
            action,
            format!("@{}/{}@{version}", skill.namespace, skill.slug),
        )
        .in_namespace(&*skill.namespace)
        .because(by.reason)
    });
    audit::record_all(tx, by.actor, &events.collect_vec()).await
}

/// An open item whose bytes are now live or yanked leaves the queue, as it needs no review.
async fn finish(mut tx: Tx, skill: &LockedSkill) -> Result<()> {
    let is_moot = format!(
        "SELECT 1
         FROM skills k
         JOIN items waiting ON waiting.source_id = k.source_id AND waiting.path = k.path
         JOIN versions v ON v.skill_id = k.id
         JOIN items published ON published.id = v.item_id
         WHERE k.id = $1 AND waiting.state IN {OPEN} AND waiting.content_id = published.content_id
           AND (v.version = k.live_version OR v.yank_decision IS NOT NULL)"
    );
    if tx.any(sql!(is_moot, skill.id)).await? {
        item::close(
            &mut tx,
            skill.source_id,
            &[&skill.path],
            ReviewState::Withdrawn,
        )
        .await?;
    }
    item::note_new_base(&mut tx, &[skill.id]).await?;
    trigger::for_paths(&mut tx, skill.source_id, &[&skill.path]).await?;
    tx.commit().await?;
    Ok(())
}
