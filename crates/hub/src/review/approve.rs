//! Approval publishes an item as its skill's next version.

use std::collections::{BTreeMap, HashMap};

use headwater_access::{ActorId, Caller};
use headwater_core::excerpt;
use headwater_protocol::api::{Action, Approved, Doubt, NewDecision, PackageKind, ReviewState};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, Tx, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::decisions::{self, Decider, Entry};
use super::dossier::{self, Consent, Dossier};
use super::subject::{self, Subject};
use super::{endorsements, equal};
use crate::catalogue::publish::{self, NewSkill, NewVersion, Of, version_name};
use crate::catalogue::slugs::Proposal;

#[derive(Deserialize)]
struct ApprovedRow {
    item_id: i64,
    path: String,
    namespace: String,
    slug: String,
    version: String,
}

/// What an approval comes to for each of its items, gathered before anything is changed.
#[derive(Default)]
struct Plan {
    consents: BTreeMap<i64, Consent>,
    /// Those that cannot be approved without a reason.
    doubts: Vec<(i64, Doubt)>,
    proposals: HashMap<i64, Proposal>,
}

/// Approves all of the items or none, and those that are equal to them. Approving one again changes
/// nothing. Where a rule asks for more people, the item stays pending and is not returned.
pub async fn approve(
    store: &Store,
    caller: &Caller,
    request: &NewDecision,
) -> Result<Vec<Approved>> {
    let by = Decider::new(caller, &request.reason)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let mut named = subject::lock_for(&mut tx, caller, &request.ids).await?;
    let plugins = named
        .iter()
        .filter(|one| request.with_skills && PackageKind::at(&one.path).is_plugin());
    let plugins = plugins.map(|one| one.id).collect_vec();
    named.retain(|subject| subject.state != ReviewState::Approved);
    for subject in &named {
        if subject.state != ReviewState::Pending {
            return Err(subject.is_not(ReviewState::Pending));
        }
        check_base(subject, request)?;
    }
    let named = named.iter().map(|one| one.id).collect_vec();
    let mut plan = Plan::make(&mut tx, caller, request, &named).await?;
    // They are of the plugins' own sources, which are locked.
    for skill in equal::inside(&mut tx, caller, &plugins).await? {
        plan.add(&skill, caller.actor()?);
        let doubt = skill.describe(caller).doubt();
        plan.doubts.extend(doubt.map(|doubt| (skill.row.id, doubt)));
    }
    if by.reason.is_none() {
        check_no_reason_is_needed(&plan.doubts)?;
    }

    let endorsed = subject::lock(&mut tx, &plan.items(Consent::Endorses)).await?;
    endorsements::record(&mut tx, by, &endorsed).await?;
    let mut published = plan.items(Consent::Publishes);
    let subjects = subject::lock(&mut tx, &published).await?;
    publish_all(&mut tx, by, &subjects, &plan.proposals).await?;
    published.extend(&request.ids);
    let approved = describe(&mut tx, &published).await?;
    tx.commit().await?;
    Ok(approved)
}

impl Plan {
    /// `named` are pending, and locked.
    async fn make(
        tx: &mut Tx,
        caller: &Caller,
        request: &NewDecision,
        named: &[i64],
    ) -> Result<Self> {
        let actor = caller.actor()?;
        let mut plan = Self::default();
        for part in named.chunks(dossier::AT_ONCE) {
            let dossiers = dossier::load(tx, part).await?;
            if !request.alone {
                let twins = equal::to_approve(tx, caller, &dossiers).await?;
                let ids = twins.iter().map(|twin| twin.row.id).collect_vec();
                // Until its source is locked, a sync can still replace one.
                let mut locked = subject::lock(tx, &ids).await?;
                locked.retain(|twin| twin.state == ReviewState::Pending);
                for twin in twins
                    .iter()
                    .filter(|twin| locked.iter().any(|one| one.id == twin.row.id))
                {
                    plan.add(twin, actor);
                }
            }
            for dossier in dossiers {
                check_copy(&dossier, caller, request)?;
                dossier.require_may_approve(caller)?;
                if let Some(proposal) = &dossier.proposal {
                    check_slug(dossier.row.id, proposal, request)?;
                }
                plan.add(&dossier, actor);
                let item = dossier.into_item(caller);
                plan.doubts
                    .extend(item.doubt().map(|doubt| (item.id, doubt)));
            }
        }
        Ok(plan)
    }

    fn add(&mut self, dossier: &Dossier, actor: ActorId) {
        let id = dossier.row.id;
        self.consents.insert(id, dossier.consent_of(actor));
        self.proposals
            .extend(dossier.proposal.clone().map(|proposal| (id, proposal)));
    }

    fn items(&self, consent: Consent) -> Vec<i64> {
        let meant = self.consents.iter().filter(|(_, own)| **own == consent);
        meant.map(|(id, _)| *id).collect()
    }
}

/// Records the approval of pending items against the live versions, and publishes them.
///
/// `proposals` has the slug of each that is a new skill.
pub(super) async fn publish_all(
    tx: &mut Tx,
    by: Decider<'_>,
    subjects: &[Subject],
    proposals: &HashMap<i64, Proposal>,
) -> Result<()> {
    let entries = subjects.iter().map(|subject| Entry {
        version: Some(version_name(subject.versions)),
        ..Entry::new(subject.id, Action::Approve, subject.live_version.clone())
    });
    let decisions = decisions::append(tx, by, &entries.collect_vec()).await?;
    subject::conclude(tx, by, subjects, ReviewState::Approved).await?;

    let mut versions = Vec::new();
    for (subject, decision) in subjects.iter().zip(decisions) {
        let of = match (subject.skill_id, proposals.get(&subject.id)) {
            (Some(skill), _) => Of::Existing(skill),
            (None, Some(proposal)) => Of::New(NewSkill {
                namespace: &subject.namespace,
                source_id: subject.source_id,
                path: &subject.path,
                slug: &proposal.slug,
                plain_name: proposal.plain_name.as_deref(),
            }),
            (None, None) => return Err(ErrorKind::Unavailable.error("a new skill got no slug")),
        };
        versions.push(NewVersion {
            of,
            number: subject.versions,
            item: subject.id,
            decision,
        });
    }
    publish::add_versions(tx, &versions).await
}

/// A reviewer read a diff. Against another base, the same item can hold lines that it never showed.
fn check_base(subject: &Subject, request: &NewDecision) -> Result<()> {
    let shown = subject.shown_against(request);
    let message = if shown != subject.live_version {
        format!(
            "item {} was shown against {}, but {} is live now; nothing was approved",
            subject.id,
            shown.as_deref().unwrap_or("no version"),
            subject.live_version.as_deref().unwrap_or("no version"),
        )
    } else if subject.base_changed && !request.bases.contains_key(&subject.id) {
        format!(
            "item {} has had several bases, and the request does not say which was shown; \
             nothing was approved",
            subject.id,
        )
    } else {
        return Ok(());
    };
    let step = NextStep::ReadAgain { item: subject.id };
    Err(ErrorKind::Conflict.error(message).next_step(step))
}

/// A slug is given for good, so it is the one that the reviewer saw, and none is given unknowingly
/// while a better claim may be on its way.
fn check_slug(item: i64, proposal: &Proposal, request: &NewDecision) -> Result<()> {
    let slug = &proposal.slug;
    let problem = match (request.slugs.get(&item), &proposal.unread_source) {
        (Some(shown), _) if shown != slug => {
            format!(
                "item {item} would be published as `{slug}`, and not as `{}`",
                excerpt(shown)
            )
        }
        (None, Some(source)) => format!(
            "item {item} would take the name `{slug}`, which may belong to {source}, \
             an earlier source that has not been read yet"
        ),
        _ => return Ok(()),
    };
    Err(ErrorKind::Conflict
        .error(format!("{problem}; nothing was approved"))
        .next_step(NextStep::CheckSlug { item }))
}

/// A reviewer who read only how an item differs from a copy relies on that copy's approval.
fn check_copy(dossier: &Dossier, caller: &Caller, request: &NewDecision) -> Result<()> {
    let item = dossier.row.id;
    match request.copies.get(&item) {
        Some(&copy) if !dossier.copies.has_approved(copy, caller) => Err(ErrorKind::Conflict
            .error(format!(
                "item {item} was shown against item {copy}, which is no approved copy of it now; \
                 nothing was approved"
            ))
            .next_step(NextStep::ReadAgain { item })),
        _ => Ok(()),
    }
}

fn check_no_reason_is_needed(doubts: &[(i64, Doubt)]) -> Result<()> {
    let Some((item, doubt)) = doubts.first() else {
        return Ok(());
    };
    let first = format!("item {item} has {doubt}");
    let others = match doubts.len() {
        1 => String::new(),
        all => format!(" ({all} of these items need one)"),
    };
    Err(ErrorKind::Invalid
        .error(format!("{first}, so approving it needs a reason{others}"))
        .hint("Nothing was approved")
        .next_step(NextStep::GiveReason))
}

/// The version that each item's approval made, by skill.
async fn describe(db: &mut Connection, items: &[i64]) -> Result<Vec<Approved>> {
    // A rollback can make a later version of the same item.
    let query = "
        SELECT v.item_id, k.path, k.namespace, k.slug, v.version
        FROM versions v
        JOIN skills k ON k.id = v.skill_id
        WHERE v.item_id IN ({rows})
        ORDER BY v.number";
    let rows: Vec<ApprovedRow> = db.all(sql!(query).list(items.iter().unique())).await?;
    let approved = rows
        .into_iter()
        .unique_by(|row| row.item_id)
        .map(|row| Approved {
            id: row.item_id,
            kind: PackageKind::at(&row.path),
            namespace: row.namespace,
            slug: row.slug,
            version: row.version,
        });
    let by_name =
        |a: &Approved, b: &Approved| a.namespace.cmp(&b.namespace).then(a.slug.cmp(&b.slug));
    Ok(approved.sorted_by(by_name).collect())
}
