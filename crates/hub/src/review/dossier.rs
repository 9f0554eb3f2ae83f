//! All that is known of an item. The queue, a decision and a rule each read it here, so what a
//! reviewer is shown is what is enforced.

use headwater_access::{ActorId, Caller};
use headwater_core::{Digest, excerpt};
use headwater_protocol::api::{Hold, PackageKind, ReviewItem, ReviewState, Ruling, Then};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::{Additions, Profile, place};
use headwater_store::Connection;
use itertools::Itertools;

use super::copies::{self, Copies};
use super::endorsements::{self, Endorsement};
use super::holds::Doubts;
use super::item::no_such_item;
use super::item_row::{ItemRow, rows_of};
use super::policy::judge::{self, Case};
use super::policy::rulebook::Rulebook;
use super::refusals::{self, Refusal};
use crate::catalogue::slugs::{self, Proposal};
use crate::contents::profile;
use crate::operations::settings::values::Settings;

/// How many to hold at once, for a caller that goes through a whole queue.
pub(super) const AT_ONCE: usize = 1000;

#[derive(Clone)]
pub(super) struct Dossier {
    pub row: ItemRow,
    /// What its base lacks is marked as new.
    pub profile: Profile,
    pub additions: Additions,
    pub copies: Copies,
    /// `None` unless it is open, and would be a new skill.
    pub proposal: Option<Proposal>,
    /// Those given against its present base.
    pub endorsements: Vec<Endorsement>,
    /// While it is open: those of content that it is or goes on from, and that nobody has accepted.
    pub refusals: Vec<Refusal>,
    pub case: Case,
    /// `None` once it is closed.
    pub ruling: Option<Ruling>,
}

/// Those that exist, by id.
pub(super) async fn load(db: &mut Connection, ids: &[i64]) -> Result<Vec<Dossier>> {
    let rows = rows_of(db, ids).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let own = rows.iter().map(|row| row.id).collect();
    let mut profiles = profile::of_items(db, own).await?;
    let bases =
        profile::of_items(db, rows.iter().filter_map(|row| row.live_item).collect()).await?;
    let copies = copies::of(db, rows.iter().map(ItemRow::as_original).collect()).await?;

    let open = rows.iter().filter(|row| row.state.is_open());
    let new = open.clone().filter(|row| row.slug.is_none());
    let mut proposals = slugs::propose(db, &new.map(|row| row.id).collect_vec()).await?;
    let open = open.map(|row| row.id).collect_vec();
    let mut endorsements = endorsements::of(db, &open).await?;
    let mut doubts = Doubts {
        refusals: refusals::bearing_on(db, &open).await?,
        scanner: Settings::load(db).await?.scanner.map(Digest::of),
    };
    let book = Rulebook::load(db, rows.iter().map(|row| &*row.namespace)).await?;

    let now = db.now();
    let dossier_of = |(row, copies): (ItemRow, Copies)| {
        let mut profile = profiles.remove(&row.id).unwrap_or_default();
        let base = row.live_item.and_then(|item| bases.get(&item));
        let additions = profile.compare(base);
        let proposal = proposals.remove(&row.id);
        let mut endorsements = endorsements.remove(&row.id).unwrap_or_default();
        endorsements.retain(|one| one.base == row.live_version);
        let case = Case {
            namespace: row.namespace.clone(),
            content: row.content_id,
            facts: row.facts(&profile, &additions, &copies),
            hold: doubts.about(&row, &profile, base, &copies, proposal.as_ref()),
            auto_approve: row.auto_approve,
            was_reopened: row.was_reopened,
            arrived_at: row.created_at,
            confirmed_at: if row.is_sent {
                Some(now)
            } else {
                row.confirmed_at
            },
        };
        let ruling = judge::rule_on(&book, &case).filter(|_| row.state.is_open());
        Dossier {
            refusals: doubts.refusals.remove(&row.id).unwrap_or_default(),
            row,
            profile,
            additions,
            copies,
            proposal,
            endorsements,
            case,
            ruling,
        }
    };
    Ok(rows.into_iter().zip(copies).map(dossier_of).collect())
}

/// By id, as the caller may see them. The caller may see each of the items themselves.
pub(super) async fn items(
    db: &mut Connection,
    caller: &Caller,
    ids: &[i64],
) -> Result<Vec<ReviewItem>> {
    let ids = ids.iter().copied().sorted().dedup().collect_vec();
    let mut items = Vec::new();
    for part in ids.chunks(AT_ONCE) {
        let dossiers = load(db, part).await?;
        items.extend(dossiers.into_iter().map(|one| one.into_item(caller)));
    }
    Ok(items)
}

impl Dossier {
    /// A yanked item, with the rule and the endorsements that bear on offering it against `live`.
    pub async fn of_return(db: &mut Connection, item: i64, live: &Option<String>) -> Result<Self> {
        let mut dossier = load(db, &[item])
            .await?
            .pop()
            .ok_or_else(|| no_such_item(item))?;
        let book = Rulebook::load(db, [&*dossier.row.namespace]).await?;
        dossier.case.facts.is_update = true;
        dossier.case.hold = Some(Hold::Refusal);
        dossier.case.was_reopened = true;
        dossier.ruling = judge::rule_on(&book, &dossier.case);
        let given = endorsements::of(db, &[item]).await?.into_values().flatten();
        dossier.endorsements = given.filter(|one| one.base == *live).collect();
        Ok(dossier)
    }

    /// Refuses what is blocked, what the platform rejects, and the word of a submitter or a service
    /// account where a rule asks for other people's.
    pub fn require_may_approve(&self, caller: &Caller) -> Result<()> {
        let actor = caller.actor()?;
        if let Some(reason) = &self.row.block_reason {
            return Err(ErrorKind::Conflict
                .error(format!("item {} is blocked: {reason}", self.row.id))
                .hint("Nothing was approved")
                .next_step(NextStep::ListBlocks));
        }
        self.require_unbound()?;
        match &self.ruling {
            Some(ruling) if self.consent_of(actor) == Consent::IsTheSubmitters => {
                let id = self.row.id;
                Err(ErrorKind::Forbidden
                    .error(format!(
                        "you submitted item {id} or its equal, and {ruling}; nothing was approved"
                    ))
                    .hint("Ask another reviewer"))
            }
            Some(ruling) if self.is_beyond(caller) => Err(ErrorKind::Forbidden
                .error(format!(
                    "{ruling}, and a service account is no person; nothing was approved"
                ))
                .hint("Ask a reviewer")),
            _ => Ok(()),
        }
    }

    /// Whether a rule asks for people, and the caller is a service account.
    pub fn is_beyond(&self, caller: &Caller) -> bool {
        caller.is_a_service() && self.approvals().is_some()
    }

    /// How many people a rule asks for, other than its submitter.
    fn approvals(&self) -> Option<usize> {
        match self.ruling.as_ref()?.then {
            Then::Review { approvals } => approvals,
            _ => None,
        }
    }

    /// Refuses to keep an item that the platform's policy rejects for every team.
    pub fn require_unbound(&self) -> Result<()> {
        let Some(Ruling {
            rule,
            then: Then::Reject { binding: true },
        }) = &self.ruling
        else {
            return Ok(());
        };
        let name = excerpt(&self.row.name);
        Err(ErrorKind::Forbidden
            .error(format!(
                "the platform's rule “{rule}” rejects `{name}`; nothing was changed"
            ))
            .hint("Only a super admin can change that rule")
            .next_step(NextStep::ShowPolicy))
    }

    /// What an approval by `actor` would come to.
    pub fn consent_of(&self, actor: ActorId) -> Consent {
        let Some(needed) = self.approvals() else {
            return Consent::Publishes;
        };
        let others = self
            .endorsements
            .iter()
            .filter(|one| one.actor != actor)
            .count();
        if self.row.submitted_by == Some(actor) || self.copies.equal_submitted_by(actor) {
            Consent::IsTheSubmitters
        } else if others + 1 >= needed {
            Consent::Publishes
        } else if others < self.endorsements.len() {
            Consent::WasGiven
        } else {
            Consent::Endorses
        }
    }

    pub fn describe(&self, caller: &Caller) -> ReviewItem {
        self.clone().into_item(caller)
    }

    pub fn into_item(self, caller: &Caller) -> ReviewItem {
        let consent = caller.actor().ok().map(|actor| self.consent_of(actor));
        let Self {
            row,
            profile,
            proposal,
            ..
        } = self;
        let is_open = row.state.is_open();
        let plain_name = proposal.as_ref().and_then(|one| one.plain_name.clone());
        let (slug, unread_source) = match proposal {
            Some(proposal) => (Some(proposal.slug), proposal.unread_source),
            None => (row.slug, None),
        };
        ReviewItem {
            id: row.id,
            kind: PackageKind::at(&row.path),
            state: row.state,
            namespace: row.namespace,
            source: row.source,
            source_id: row.source_id,
            path: place::shown(&row.path),
            reference: row.git_ref,
            commit: row.commit_id,
            tag: row.tag,
            name: row.name,
            slug,
            plain_name,
            unread_source,
            description: row.description,
            content_hash: row.hash,
            findings: profile.findings,
            capabilities: profile.capabilities,
            adds: row.live_item.map(|_| self.additions),
            copies: if is_open {
                self.copies.shown_to(caller)
            } else {
                Vec::new()
            },
            like_refused: is_open && (row.holds_refused || self.copies.has_refused(Some(caller))),
            like_blocked: is_open && self.copies.is_near_blocked(),
            block_reason: row.block_reason,
            purged: row.purged,
            requests: row.requests,
            ruling: self.ruling,
            endorsed_by: self.endorsements.into_iter().map(|one| one.name).collect(),
            needs_another: matches!(consent, Some(Consent::IsTheSubmitters | Consent::WasGiven)),
            licence: row.licence,
            terms: row.terms,
            licence_from: row.licence_from,
            base_changed: row.state == ReviewState::Pending
                && (row.base_changed || row.first_base != row.live_version),
            was_yanked: row.was_yanked && is_open,
            updates: row.live_version,
            submitted_by: row.submitter,
            candidates: row.candidates,
            created_at: row.created_at,
        }
    }
}

/// What one person's approval comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Consent {
    Publishes,
    /// It counts, and a rule asks for more.
    Endorses,
    /// It has been counted already.
    WasGiven,
    /// A rule asks for other people.
    IsTheSubmitters,
}
