//! Discovery rules: standing orders to look for repositories.
//!
//! A rule is a source of leads. So it has a task, and shares leases, pauses and quotas with others.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_access::teams::{self, PUBLIC_NAMESPACE};
use headwater_core::{Reference, Time};
use headwater_protocol::api::{self, NewRule, Role, RuleKind, SourceState};
use headwater_protocol::work::Location;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Store, Tx, platform, record, sql};
use headwater_upstream::github::{Github, Query, is_code_search};
use serde::Deserialize;

use super::locked::LockedSource;
use super::source::{self, Kind, NewSource, Source};
use crate::operations::settings::values::Settings;
use crate::schedule::lane::Work;
use crate::waiting::HOUR;

const RULES: &str = "
    SELECT s.id, s.name, s.namespace, s.state, t.due_at, t.reason,
           r.kind, r.succeeded_at, r.taken, r.deferred
    FROM rules r
    JOIN sources s ON s.id = r.source_id
    JOIN tasks t ON t.source_id = s.id";

record! {
    /// A rule, and how far its round has got. A round is one pass over all hits, in many leases.
    pub(crate) struct Rule in rules(source_id) {
        source_id: i64,
        kind: RuleKind,
        /// Whether someone named its namespace. Its leads inherit that.
        namespace_chosen: bool,
        /// Where the round goes on. Only workers read it.
        page: Option<String>,
        /// `None` between rounds.
        round_started_at: Option<Time>,
        /// Whether it asks for everything, and not only what was pushed since the last success.
        is_full_round: bool,
        /// New leads in this round.
        taken: u64,
        /// About how many hits are left for later.
        deferred: u64,
        succeeded_at: Option<Time>,
        fully_succeeded_at: Option<Time>,
    }
}

#[derive(Deserialize)]
struct RuleRow {
    id: i64,
    name: String,
    namespace: String,
    state: SourceState,
    due_at: Option<Time>,
    reason: Option<String>,
    kind: RuleKind,
    succeeded_at: Option<Time>,
    taken: u64,
    deferred: u64,
}

pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<api::Rule>> {
    caller.require_sign_in()?;
    let is_own = caller.has_in("s.namespace", Role::Member);
    let query = format!("{RULES} WHERE s.state <> 'removed' AND {is_own} ORDER BY s.id");
    let rows: Vec<RuleRow> = store.db.read().await?.all(sql!(query)).await?;
    Ok(rows.into_iter().map(api::Rule::from).collect())
}

/// Adding a rule again asks for a round now.
pub async fn add(
    store: &Store,
    github: &Github,
    caller: &Caller,
    new: &NewRule,
) -> Result<api::Rule> {
    let name = parse(github, new)?.text().to_string();
    let identity = format!("{}:{}", new.kind, name.to_lowercase());
    let mut tx = platform::begin(&store.db).await?;
    let namespace = new.namespace.as_deref().unwrap_or(PUBLIC_NAMESPACE);
    let team = teams::ensure(&mut tx, caller, namespace, Role::Owner).await;
    let team = team.map_err(|error| caller.suggest_a_team(error, Role::Owner))?;
    let namespace = team.name;

    let mut source = match source::with_identity(&mut tx, &identity, &namespace).await? {
        Some(id) => LockedSource::lock(&mut tx, id).await?,
        None => {
            let source = NewSource {
                namespace: namespace.clone(),
                kind: Kind::Rule,
                identity: Some(identity.clone()),
                name: name.clone(),
                git_ref: Reference::DefaultBranch,
            };
            create(&mut tx, source, new).await?
        }
    };
    source.name = name;
    source.follow();
    source.task.request(tx.now());
    source.save(&mut tx).await?;

    let event = Event::new("rule.add", identity).in_namespace(&*namespace);
    event.record(&mut tx, caller.actor()?).await?;
    let mut added = describe(&mut tx, source.id).await?;
    added.notes.extend(team.note);
    tx.commit().await?;
    Ok(added)
}

pub(crate) async fn describe(db: &mut Connection, id: i64) -> Result<api::Rule> {
    let row: RuleRow = db.one(sql!(format!("{RULES} WHERE s.id = $1"), id)).await?;
    Ok(row.into())
}

pub(super) fn parse(github: &Github, rule: &NewRule) -> Result<Query> {
    let query = match rule.kind {
        RuleKind::Repo => Query::repository(&rule.query, github),
        RuleKind::Owner => Query::owner(&rule.query, github),
        RuleKind::Search => Query::search(&rule.query),
    };
    query.map_err(|problem| ErrorKind::Invalid.error(problem))
}

async fn create(tx: &mut Tx, source: NewSource, new: &NewRule) -> Result<LockedSource> {
    let work = match new.kind {
        RuleKind::Repo => Work::RepoRule,
        RuleKind::Owner => Work::OwnerRule,
        RuleKind::Search if is_code_search(&source.name) => Work::CodeSearchRule,
        RuleKind::Search => Work::SearchRule,
    };
    let source = LockedSource::create(tx, source, work).await?;
    let rule = Rule {
        source_id: source.id,
        kind: new.kind,
        namespace_chosen: new.namespace.is_some(),
        page: None,
        round_started_at: None,
        is_full_round: true,
        taken: 0,
        deferred: 0,
        succeeded_at: None,
        fully_succeeded_at: None,
    };
    rule.save(tx).await?;
    Ok(source)
}

/// What a worker is to ask for. Begins a round if none is under way.
pub(crate) async fn location(
    tx: &mut Tx,
    source: &Source,
    settings: &Settings,
) -> Result<Location> {
    let mut rule = Rule::of(tx, source.id).await?;
    if rule.round_started_at.is_none() {
        rule.begin_round(tx.now(), settings);
        rule.save(tx).await?;
    }
    let last_success = rule.succeeded_at.filter(|_| !rule.is_full_round);
    Ok(Location::Rule {
        kind: rule.kind,
        query: source.name.clone(),
        // GitHub's index lags behind pushes.
        pushed_since: last_success.map(|last| last.before(HOUR)),
        place: rule.page,
    })
}

impl Rule {
    pub async fn of(db: &mut Connection, source: i64) -> Result<Self> {
        let query = sql!("SELECT * FROM rules WHERE source_id = $1", source);
        let rule = db.optional(query).await?;
        rule.ok_or_else(|| ErrorKind::Invalid.error("this source is not a discovery rule"))
    }

    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        Ok(tx.save(std::slice::from_ref(self)).await?)
    }

    fn begin_round(&mut self, now: Time, settings: &Settings) {
        let is_recent = |last| last + settings.full_search_period > now;
        // A success in the future was timed by a wrong clock, and says nothing of what is new.
        let is_credible = self.succeeded_at <= Some(now);
        self.is_full_round = !(is_credible && self.fully_succeeded_at.is_some_and(is_recent));
        self.round_started_at = Some(now);
        self.page = None;
        self.taken = 0;
        self.deferred = 0;
    }

    /// It counts as of its start, as what was pushed while it ran may have been passed already.
    pub fn end_round_in_success(&mut self) {
        self.succeeded_at = self.round_started_at.take().or(self.succeeded_at);
        if self.is_full_round {
            self.fully_succeeded_at = self.succeeded_at;
        }
    }
}

impl From<RuleRow> for api::Rule {
    fn from(row: RuleRow) -> Self {
        Self {
            id: row.id,
            kind: row.kind,
            query: row.name,
            namespace: row.namespace,
            state: row.state,
            due_at: row.due_at,
            succeeded_at: row.succeeded_at,
            taken: row.taken,
            deferred: row.deferred,
            reason: row.reason,
            notes: Vec::new(),
        }
    }
}
