//! What has come of requests.

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{
    REQUESTS_AT_ONCE, Request, RequestFilter, RequestState, RequestedSkill, ReviewState, Role,
    SourceState, Verdict,
};
use headwater_skill::slug;
use headwater_store::{Connection, Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::row::{self, REQUESTS, RequestRow, Stage, requester_sees_sql};
use crate::catalogue::visible::may_see_unapproved_sql;

const MOST_OUTCOMES: usize = 100;

/// An item that a request covers.
#[derive(Deserialize)]
struct Covered {
    path: String,
    name: String,
    state: ReviewState,
    in_time: bool,
    /// These three are of the skill that it became, or that is at its path.
    slug: Option<String>,
    skill_namespace: Option<String>,
    is_live: bool,
    decider: Option<String>,
    reason: Option<String>,
    /// Who yanked or blocked the version that it became, and why.
    taken_back_by: Option<String>,
    taken_back_because: Option<String>,
}

#[derive(Deserialize)]
struct Place {
    namespace: String,
    is_public: bool,
    /// Whether the caller may hear of what it has before that is approved.
    shows_unapproved: bool,
    state: SourceState,
    trouble: Option<String>,
}

/// The caller's own, or those that the caller may agree to. The newest come first.
pub async fn list(store: &Store, caller: &Caller, filter: &RequestFilter) -> Result<Vec<Request>> {
    let actor = caller.actor()?;
    let before = filter.before.unwrap_or(i64::MAX);
    let page = |is_meant: &str| {
        format!("{REQUESTS} WHERE {is_meant} AND r.id < $1 ORDER BY r.id DESC LIMIT $2")
    };
    let query = if filter.proposed {
        sql!(page(&proposed_to_sql(caller)), before, REQUESTS_AT_ONCE)
    } else {
        sql!(page("r.actor_id = $3"), before, REQUESTS_AT_ONCE, actor)
    };
    let mut db = store.db.read().await?;
    let mut requests = Vec::new();
    for row in db.all(query).await? {
        requests.push(describe(&mut db, caller, row).await?);
    }
    Ok(requests)
}

/// How many wait for the caller's answer.
pub async fn count_proposed(store: &Store, caller: &Caller) -> Result<u64> {
    let query = format!(
        "SELECT COUNT(*) FROM requests r WHERE {}",
        proposed_to_sql(caller)
    );
    Ok(store.db.read().await?.one(sql!(query)).await?)
}

pub(super) async fn one(db: &mut Connection, caller: &Caller, id: i64) -> Result<Request> {
    let row = row::with_id(db, id).await?;
    describe(db, caller, row).await
}

/// Whether the source has been listed, and none of its packages is still on its way.
pub(super) async fn is_read(db: &mut Connection, source: i64) -> Result<bool> {
    let query = "
        SELECT 1 FROM sources s
        WHERE s.id = $1 AND s.listed_under IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM packages
            WHERE source_id = s.id AND state IN ('wanted', 'admitted', 'received', 'retry')
        )";
    Ok(db.any(sql!(query, source)).await?)
}

/// An owner hears of those who could install from one of the owner's teams.
fn proposed_to_sql(caller: &Caller) -> String {
    format!(
        "r.state = 'proposed' AND EXISTS (SELECT 1 FROM namespaces n WHERE {is_owned} AND {is_in_sight})",
        is_owned = caller.has_in("n.name", Role::Owner),
        is_in_sight = if caller.is_admin() {
            "TRUE".into()
        } else {
            requester_sees_sql("n.name")
        },
    )
}

async fn describe(db: &mut Connection, caller: &Caller, row: RequestRow) -> Result<Request> {
    let mut request = Request {
        id: row.id,
        at: row.at,
        skill: row.skill().map(Into::into),
        by: row.requester,
        reason: row.reason,
        repository: row.repository,
        address: row.address,
        state: match row.state {
            Stage::Proposed => RequestState::Proposed,
            Stage::Declined => RequestState::Declined,
            Stage::Withdrawn => RequestState::Withdrawn,
            Stage::Open => RequestState::Missing,
        },
        answer: row.answerer.map(|by| Verdict {
            by,
            reason: row.answer,
        }),
        note: None,
        outcomes: Vec::new(),
    };
    if row.state == Stage::Open {
        follow_up(db, caller, row.source_id, &mut request).await?;
    }
    Ok(request)
}

/// Says how far an open request has come. It counts as missing until something better is known.
async fn follow_up(
    db: &mut Connection,
    caller: &Caller,
    source: Option<i64>,
    request: &mut Request,
) -> Result<()> {
    let query = format!(
        "SELECT sources.namespace, sources.state, n.public AS is_public, t.reason AS trouble,
                {may_see} AS shows_unapproved
         FROM sources
         CROSS JOIN namespaces n
         CROSS JOIN tasks t
         WHERE sources.id = $1 AND n.name = sources.namespace AND t.source_id = sources.id",
        may_see = may_see_unapproved_sql(caller),
    );
    let place: Option<Place> = db.optional(sql!(query, source)).await?;
    // An owner who accepts a request agrees that the requester hears what comes of it.
    let was_accepted = request.answer.is_some();
    let place = place.filter(|one| one.shows_unapproved || (one.is_public && was_accepted));
    let Some((source, place)) = source.zip(place) else {
        request.note = Some("no team whose queue you may hear of follows it now".into());
        return Ok(());
    };
    let is_member = caller.has(&place.namespace, Role::Member);
    let covered = covered_by(db, request.id)
        .await?
        .into_iter()
        .unique_by(|one| one.path.clone());
    let mut outcomes = covered
        .filter_map(|one| one.into_outcome(is_member))
        .collect_vec();
    let has = |state| {
        outcomes
            .iter()
            .any(|one: &RequestedSkill| one.state == state)
    };
    let in_order = [
        RequestState::Pending,
        RequestState::Approved,
        RequestState::Rejected,
        RequestState::Yanked,
    ];
    if let Some(state) = in_order.into_iter().find(|state| has(*state)) {
        request.state = state;
    } else if place.state != SourceState::Enabled {
        request.note = Some(format!("its source is {}", place.state));
    } else if !is_read(db, source).await? {
        request.state = RequestState::Fetching;
        request.note = place.trouble;
    }
    outcomes.sort_by_key(|one| (one.state == RequestState::Pending, one.name.clone()));
    outcomes.truncate(MOST_OUTCOMES);
    request.outcomes = outcomes;
    Ok(())
}

/// The newest first.
async fn covered_by(db: &mut Connection, request: i64) -> Result<Vec<Covered>> {
    let query = "
        SELECT i.path, i.name, i.state, q.in_time, k.slug, k.namespace AS skill_namespace,
               k.live_item IS NOT NULL AS is_live, d.reason,
               (SELECT name FROM actors WHERE id = d.actor_id) AS decider,
               COALESCE(b.reason, v.yank_reason) AS taken_back_because,
               (SELECT name FROM actors WHERE id = COALESCE(
                   b.actor_id,
                   (SELECT actor_id FROM decisions WHERE id = v.yank_decision)
               )) AS taken_back_by
        FROM requested q
        CROSS JOIN items i
        LEFT JOIN versions v ON v.item_id = i.id
        LEFT JOIN blocks b ON b.id = v.block_id
        LEFT JOIN skills k ON k.id = COALESCE(
            (SELECT MIN(skill_id) FROM versions WHERE item_id = i.id),
            (SELECT id FROM skills WHERE source_id = i.source_id AND path = i.path)
        )
        LEFT JOIN decisions d ON d.id = (
            SELECT MIN(id) FROM decisions
            WHERE item_id = i.id AND action IN ('approve', 'reject', 'dismiss')
        )
        WHERE q.request_id = $1 AND i.id = q.item_id
        ORDER BY i.id DESC";
    Ok(db.all(sql!(query, request)).await?)
}

impl Covered {
    /// `None` if upstream took it away before it was decided.
    fn into_outcome(self, is_member: bool) -> Option<RequestedSkill> {
        let state = match self.state {
            _ if self.is_live => RequestState::Approved,
            ReviewState::Pending | ReviewState::Conflict => RequestState::Pending,
            ReviewState::Approved | ReviewState::Yanked | ReviewState::Blocked => {
                RequestState::Yanked
            }
            ReviewState::Rejected | ReviewState::Dismissed => RequestState::Rejected,
            ReviewState::Superseded | ReviewState::Withdrawn | ReviewState::Reopened => {
                return None;
            }
        };
        let is_its_verdict = matches!(
            (state, self.state),
            (RequestState::Approved, ReviewState::Approved) | (RequestState::Rejected, _)
        );
        let reason = self.reason.filter(|_| self.in_time || is_member);
        let skill = self.skill_namespace.zip(self.slug).filter(|_| self.is_live);
        let verdict = match state {
            RequestState::Yanked => self.taken_back_by.map(|by| Verdict {
                by,
                reason: self.taken_back_because,
            }),
            _ if is_its_verdict => self.decider.map(|by| Verdict { by, reason }),
            _ => None,
        };
        Some(RequestedSkill {
            name: slug::plain(&self.name),
            path: self.path,
            state,
            skill: skill.map(|(namespace, slug)| format!("@{namespace}/{slug}")),
            decided: verdict,
        })
    }
}
