//! Format 1 kept only each item's last state. Its audit log has the rest, and is replayed here.

use std::collections::{HashMap, HashSet};

use headwater_core::Time;
use headwater_protocol::api::{Action, ReviewState, SkillRef};
use itertools::Itertools;
use serde::Deserialize;

use crate::connection::Tx;
use crate::error::Result;
use crate::{row, sql};

/// An entry of the audit log, or what an item's row says in place of one.
#[derive(Clone, Deserialize)]
struct Deed {
    actor_id: i64,
    at: Time,
    reason: Option<String>,
}

#[derive(Deserialize)]
struct AuditEntry {
    action: String,
    subject: String,
    #[serde(flatten)]
    deed: Deed,
}

/// An item that somebody decided, or that a conflict was settled for.
#[derive(Deserialize)]
struct OldItem {
    id: i64,
    state: ReviewState,
    /// The skill that it is a version of, or else the one at its path.
    skill_id: Option<i64>,
    #[serde(flatten)]
    last_deed: Deed,
}

#[derive(Deserialize)]
struct OldVersion {
    skill_id: i64,
    namespace: String,
    slug: String,
    number: i64,
    version: String,
    item_id: i64,
    published_at: Time,
    #[serde(default)]
    publish_decision: Option<i64>,
    #[serde(default)]
    yank_decision: Option<i64>,
}

struct Decision {
    item_id: i64,
    action: Action,
    deed: Deed,
    base: Option<String>,
    version: Option<String>,
    restores: Option<String>,
}

#[derive(Default)]
struct Replay {
    /// Each skill's versions, oldest first.
    versions: HashMap<i64, Vec<OldVersion>>,
    skills_by_name: HashMap<String, i64>,
    /// A decision's id is its place here, counted from 1.
    decisions: Vec<Decision>,
    rejected: HashSet<i64>,
}

pub(super) async fn rebuild(tx: &mut Tx) -> Result<()> {
    let items = old_items(tx).await?;
    let items_by_id: HashMap<i64, &OldItem> = items.iter().map(|item| (item.id, item)).collect();
    let mut replay = Replay::new(old_versions(tx).await?);
    for entry in audit_entries(tx).await? {
        replay.apply(entry, &items_by_id);
    }
    for item in &items {
        replay.fill_gaps(item);
    }
    replay.save(tx).await?;
    note_bases_of_open_items(tx).await
}

async fn old_items(tx: &mut Tx) -> Result<Vec<OldItem>> {
    let query = "
        SELECT i.id, i.state, i.reason,
               COALESCE(i.decided_at, i.created_at) AS at,
               COALESCE((SELECT id FROM actors WHERE name = i.decided_by), 0) AS actor_id,
               COALESCE(
                   (SELECT skill_id FROM old_versions WHERE item_id = i.id),
                   (SELECT id FROM old_skills WHERE source_id = i.source_id AND path = i.path)
               ) AS skill_id
        FROM old_review_items i
        ORDER BY i.id";
    tx.all(sql!(query)).await
}

async fn old_versions(tx: &mut Tx) -> Result<Vec<OldVersion>> {
    let query = "
        SELECT v.skill_id, k.namespace, k.slug, v.number, v.version, v.item_id,
               COALESCE(i.decided_at, i.created_at) AS published_at
        FROM old_versions v
        JOIN old_review_items i ON i.id = v.item_id
        JOIN old_skills k ON k.id = v.skill_id
        ORDER BY v.number";
    tx.all(sql!(query)).await
}

async fn audit_entries(tx: &mut Tx) -> Result<Vec<AuditEntry>> {
    let query = "
        SELECT action, subject, actor_id, at, reason FROM audit
        WHERE action LIKE 'review.%' OR action IN ('skill.yank', 'skill.rollback')
        ORDER BY id";
    tx.all(sql!(query)).await
}

/// The version that was live when each open item arrived, which its reviewers may have seen.
async fn note_bases_of_open_items(tx: &mut Tx) -> Result<()> {
    let update = "
        UPDATE items SET base = (
            SELECT v.version
            FROM skills k
            JOIN versions v ON v.skill_id = k.id
            JOIN decisions published ON published.id = v.publish_decision
            LEFT JOIN decisions yanked ON yanked.id = v.yank_decision
            WHERE k.source_id = items.source_id AND k.path = items.path
              AND published.at <= items.created_at
              AND (yanked.at IS NULL OR yanked.at >= items.created_at)
            ORDER BY v.number DESC
            LIMIT 1
        )
        WHERE state = 'pending'";
    tx.execute(sql!(update)).await?;

    // Another version may have been live in between, even if the first one is again.
    let mark = "
        UPDATE items SET base_changed = TRUE
        WHERE state = 'pending' AND 0 < (
            SELECT COUNT(*)
            FROM skills k
            JOIN versions v ON v.skill_id = k.id
            JOIN decisions d ON d.id = v.yank_decision
            WHERE k.source_id = items.source_id AND k.path = items.path
              AND d.at >= items.created_at AND COALESCE(d.base, '') <> COALESCE(items.base, '')
        )";
    tx.execute(sql!(mark)).await
}

/// The id in a subject such as `item 12, pdf`.
fn item_in(subject: &str) -> Option<i64> {
    let rest = subject.strip_prefix("item ")?;
    rest.split([',', ' ']).next()?.parse().ok()
}

impl Replay {
    fn new(versions: Vec<OldVersion>) -> Self {
        let name_of = |one: &OldVersion| format!("{}/{}", one.namespace, one.slug);
        let names = versions.iter().map(|one| (name_of(one), one.skill_id));
        Self {
            skills_by_name: names.collect(),
            versions: versions.into_iter().into_group_map_by(|one| one.skill_id),
            ..Self::default()
        }
    }

    /// An entry that names nothing known is left in the audit log alone.
    fn apply(&mut self, entry: AuditEntry, items: &HashMap<i64, &OldItem>) -> Option<()> {
        let item = || items.get(&item_in(&entry.subject)?).copied();
        match entry.action.as_str() {
            "review.approved" => self.approve(item()?, entry.deed)?,
            "review.rejected" => self.decide(item()?, Action::Reject, entry.deed),
            "review.reopened" => self.decide(item()?, Action::Reopen, entry.deed),
            "review.resolve" => self.decide(item()?, Action::Resolve, entry.deed),
            action => {
                let name: SkillRef = entry.subject.parse().ok()?;
                let key = format!("{}/{}", name.namespace, name.slug);
                let skill = *self.skills_by_name.get(&key)?;
                if action == "skill.yank" {
                    self.yank(skill, &name.version?, entry.deed)?;
                } else {
                    self.roll_back(skill, name.version?, entry.deed)?;
                }
            }
        }
        Some(())
    }

    /// Every version needs a decision, so one that the log lacks is taken from the item's row.
    fn fill_gaps(&mut self, item: &OldItem) -> Option<()> {
        let deed = item.last_deed.clone();
        match item.state {
            ReviewState::Approved => self.approve(item, deed)?,
            ReviewState::Yanked => {
                self.approve(item, deed.clone());
                let skill = item.skill_id?;
                let version = self.version(skill, |one| one.item_id == item.id)?;
                let version = version.version.clone();
                self.yank(skill, &version, deed)?;
            }
            ReviewState::Rejected if !self.rejected.contains(&item.id) => {
                self.decide(item, Action::Reject, deed);
            }
            _ => {}
        }
        Some(())
    }

    fn approve(&mut self, item: &OldItem, deed: Deed) -> Option<()> {
        let is_wanted = |one: &OldVersion| one.item_id == item.id && one.publish_decision.is_none();
        self.publish(item.skill_id?, is_wanted, deed, None)
    }

    /// Each rollback made a copy of the item, as the skill's next version.
    fn roll_back(&mut self, skill: i64, restores: String, deed: Deed) -> Option<()> {
        let is_next = |one: &OldVersion| one.publish_decision.is_none();
        self.publish(skill, is_next, deed, Some(restores))
    }

    fn publish(
        &mut self,
        skill: i64,
        is_wanted: impl Fn(&OldVersion) -> bool,
        deed: Deed,
        restores: Option<String>,
    ) -> Option<()> {
        let base = self.live_version(skill);
        let id = self.next_id();
        let version = self.version(skill, is_wanted)?;
        version.publish_decision = Some(id);
        let decision = Decision {
            item_id: version.item_id,
            action: match restores {
                Some(_) => Action::Rollback,
                None => Action::Approve,
            },
            // A rollback's audit entry is a moment older than the time that clients were given.
            deed: Deed {
                at: version.published_at,
                ..deed
            },
            base,
            version: Some(version.version.clone()),
            restores,
        };
        self.decisions.push(decision);
        Some(())
    }

    /// A second yank of a version changed nothing, and is no decision.
    fn yank(&mut self, skill: i64, version: &str, deed: Deed) -> Option<()> {
        let base = self.live_version(skill);
        let id = self.next_id();
        let is_wanted = |one: &OldVersion| one.version == version && one.yank_decision.is_none();
        let yanked = self.version(skill, is_wanted)?;
        yanked.yank_decision = Some(id);
        let decision = Decision {
            item_id: yanked.item_id,
            action: Action::Yank,
            deed,
            base,
            version: Some(version.into()),
            restores: None,
        };
        self.decisions.push(decision);
        Some(())
    }

    fn decide(&mut self, item: &OldItem, action: Action, deed: Deed) {
        if action == Action::Reject {
            self.rejected.insert(item.id);
        }
        self.decisions.push(Decision {
            item_id: item.id,
            action,
            deed,
            base: item.skill_id.and_then(|skill| self.live_version(skill)),
            version: None,
            restores: None,
        });
    }

    fn next_id(&self) -> i64 {
        self.decisions.len() as i64 + 1
    }

    fn version(
        &mut self,
        skill: i64,
        is_wanted: impl Fn(&OldVersion) -> bool,
    ) -> Option<&mut OldVersion> {
        let versions = self.versions.get_mut(&skill)?;
        versions.iter_mut().find(|one| is_wanted(one))
    }

    /// As of the point that the replay has reached.
    fn live_version(&self, skill: i64) -> Option<String> {
        let mut versions = self.versions.get(&skill)?.iter();
        let live =
            versions.rfind(|one| one.publish_decision.is_some() && one.yank_decision.is_none());
        live.map(|live| live.version.clone())
    }

    async fn save(self, tx: &mut Tx) -> Result<()> {
        let insert = "
            INSERT INTO decisions (
                id, item_id, action, actor_id, at, reason, base, version, restores
            )
            VALUES {rows}";
        let rows = self.decisions.into_iter().zip(1i64..).map(|(one, id)| {
            row![
                id,
                one.item_id,
                one.action,
                one.deed.actor_id,
                one.deed.at,
                one.deed.reason,
                one.base,
                one.version,
                one.restores,
            ]
        });
        tx.execute(sql!(insert).rows(rows).reusable()).await?;

        let insert = "
            INSERT INTO versions (
                skill_id, version, number, item_id, publish_decision, yank_decision
            )
            VALUES {rows}";
        let versions = self.versions.into_values().flatten();
        let rows = versions.sorted_by_key(|one| one.item_id).map(|one| {
            row![
                one.skill_id,
                one.version,
                one.number,
                one.item_id,
                one.publish_decision,
                one.yank_decision,
            ]
        });
        tx.execute(sql!(insert).rows(rows).reusable()).await
    }
}
