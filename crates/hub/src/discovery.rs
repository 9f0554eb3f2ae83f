//! Rules that look for repositories. A rule is stored as a source, and so shares leases, pauses and quotas.

use std::collections::HashSet;

use headwater_catalogue::audit::{self, Event};
use headwater_catalogue::{Caller, PUBLIC_NAMESPACE, ensure_namespace};
use headwater_core::Time;
use headwater_protocol::api::{Hit, NewRule, Preview, Role, Rule, RuleKind};
use headwater_protocol::work::Location;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Tx, record, row, sql};
use headwater_upstream::Error;
use headwater_upstream::github::Query;

use crate::Hub;
use crate::backoff::{HOUR, MINUTE};
use crate::gate::{self, Gate};
use crate::settings::Settings;
use crate::source::{Kind, Source, github_locator};
use crate::task::Task;

pub(crate) const RULES: &str = "
    SELECT s.id, s.kind, s.name AS query, s.namespace, s.state, t.due_at, t.reason, r.succeeded_at, r.taken, r.deferred
    FROM rounds r JOIN sources s ON s.id = r.source_id JOIN tasks t ON t.source_id = s.id";

record! {
    /// One pass over all of a rule's hits. It may take many leases.
    pub(crate) struct Round in rounds(source_id) {
        source_id: i64,
        place: Option<String>,
        /// `None` between rounds.
        started_at: Option<Time>,
        /// Whether it asks for everything, not only what was pushed since the last success.
        is_full: bool,
        taken: u64,
        deferred: u64,
        succeeded_at: Option<Time>,
        fully_succeeded_at: Option<Time>,
    }
}

impl Round {
    pub async fn of(db: &mut Connection, rule: i64) -> Result<Option<Self>> {
        Ok(db
            .optional(sql!("SELECT * FROM rounds WHERE source_id = $1", rule))
            .await?)
    }

    /// As of its start: what was pushed while it ran may have been passed already.
    pub fn succeed(&mut self) {
        self.succeeded_at = self.started_at.take().or(self.succeeded_at);
        if self.is_full {
            self.fully_succeeded_at = self.succeeded_at;
        }
    }
}

/// What a worker is to ask for. Begins a round if none is under way.
pub(crate) async fn location(
    tx: &mut Tx,
    rule: &Source,
    settings: &Settings,
    now: Time,
) -> Result<Location> {
    let mut round = Round::of(tx, rule.id)
        .await?
        .ok_or_else(|| ErrorKind::Unavailable.error("a rule has no round"))?;
    if round.started_at.is_none() {
        round.is_full = round
            .fully_succeeded_at
            .is_none_or(|last| last + settings.full_search_period <= now);
        (round.started_at, round.place, round.taken, round.deferred) = (Some(now), None, 0, 0);
        tx.save(std::slice::from_ref(&round)).await?;
    }
    let kind = match rule.kind {
        Kind::Repo => RuleKind::Repo,
        Kind::Owner => RuleKind::Owner,
        _ => RuleKind::Search,
    };
    // GitHub's index lags behind pushes.
    let pushed_since = round
        .succeeded_at
        .filter(|_| !round.is_full)
        .map(|last| last.before(HOUR));
    Ok(Location::Rule {
        kind,
        query: rule.name.clone(),
        pushed_since,
        place: round.place,
    })
}

impl Hub {
    pub async fn rules(&self, caller: &Caller) -> Result<Vec<Rule>> {
        caller.require_sign_in()?;
        let text = format!(
            "{RULES} WHERE s.state <> 'removed' AND {} ORDER BY s.id",
            caller.has_in("s.namespace", Role::Member)
        );
        Ok(self.store.db.read().await?.all(sql!(text)).await?)
    }

    /// Adding a rule again asks for a round now.
    pub async fn add_rule(&self, caller: &Caller, rule: &NewRule) -> Result<Rule> {
        let (quest, now) = (self.quest(rule)?, self.store.clock.now());
        let mut tx = self.store.db.begin().await?;
        tx.lock_platform().await?;
        let namespace = ensure_namespace(
            &mut tx,
            caller,
            rule.namespace.as_deref().unwrap_or(PUBLIC_NAMESPACE),
            Role::Owner,
            now,
        )
        .await?;
        let identity = format!("{}:{}", rule.kind, quest.text().to_lowercase());
        let insert = "INSERT INTO sources (namespace, namespace_chosen, kind, identity, locator, name, url)
                      VALUES ($1, $2, $3, $4, $4, $5, '') ON CONFLICT (identity, namespace) DO UPDATE SET name = $5 RETURNING *";
        let values = sql!(
            insert,
            namespace,
            rule.namespace.is_some(),
            rule.kind.to_string(),
            identity,
            quest.text()
        );
        let mut source: Source = tx.one(values).await?;
        source.restore();
        let is_new = tx.optional::<i64>(sql!(
            "INSERT INTO rounds (source_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING source_id",
            source.id
        ));
        let mut task = if is_new.await?.is_some() {
            Task::new(&source, now)
        } else {
            Task::of(&mut tx, source.id).await?
        };
        task.request(now);
        task.save(&mut tx, &source, now).await?;
        audit::record(
            &mut tx,
            caller,
            now,
            &[Event {
                action: "rule.add",
                namespace: Some(&namespace),
                subject: identity,
                reason: None,
            }],
        )
        .await?;
        let added = tx
            .one(sql!(format!("{RULES} WHERE s.id = $1"), source.id))
            .await?;
        self.commit(tx).await.map(|()| added)
    }

    /// The one call that the hub makes to GitHub itself. It stores nothing.
    pub async fn preview(&self, caller: &Caller, rule: &NewRule) -> Result<Preview> {
        let namespace = rule
            .namespace
            .as_deref()
            .unwrap_or(PUBLIC_NAMESPACE)
            .trim_start_matches('@');
        caller.require(namespace, Role::Owner)?;
        let (quest, now) = (self.quest(rule)?, self.store.clock.now());
        let gate = Gate::load(&mut self.store.db.read().await?, now).await?;
        if let Some(hold) = gate.hold_on(&self.github.pool(), quest.bucket()) {
            let until = hold.until.map(|time| time.to_string()).unwrap_or_default();
            return Err(ErrorKind::Conflict
                .error(hold.reason)
                .hint(format!("Try again after {until}")));
        }
        let page = self.github.first_hits(&quest).await;
        if let Err(Error::RateLimited {
            message,
            wait,
            reset,
            ..
        }) = &page
        {
            let until = wait
                .map(|wait| now + wait)
                .or(*reset)
                .unwrap_or(now + MINUTE);
            let mut tx = self.store.db.begin().await?;
            gate::hold(
                &mut tx,
                &self.github.pool(),
                quest.bucket(),
                until,
                message,
                now,
            )
            .await?;
            tx.commit().await?;
            return Err(ErrorKind::Conflict
                .error(message)
                .hint(format!("Try again after {until}")));
        }
        let page = page.map_err(|error| ErrorKind::Conflict.error(error))?;
        let public = page.hits.iter().filter(|hit| !hit.private);
        let names = public
            .clone()
            .map(|hit| (hit.id, &hit.full_name[..]))
            .collect();
        let known = self
            .known_among(&mut self.store.db.read().await?, namespace, names)
            .await?;
        let hits = public.map(|hit| Hit {
            id: hit.id,
            name: hit.full_name.clone(),
            known: known.contains(&hit.id),
        });
        Ok(Preview {
            hits: hits.collect(),
            beyond: page.beyond,
        })
    }

    /// Those that the namespace has, in any state. A source that was never read is known only by its name.
    pub(crate) async fn known_among(
        &self,
        db: &mut Connection,
        namespace: &str,
        hits: Vec<(u64, &str)>,
    ) -> Result<HashSet<u64>> {
        let known = sql!(
            "WITH hits (id, identity, locator) AS (VALUES {rows}) SELECT id FROM hits
             WHERE EXISTS (SELECT 1 FROM sources s WHERE s.namespace = $1 AND s.identity = hits.identity)
                OR EXISTS (SELECT 1 FROM sources s WHERE s.namespace || '' = $1 AND s.locator = hits.locator AND s.identity || '' IS NULL)",
            namespace
        );
        let rows = hits.into_iter().map(|(id, name)| {
            row![
                id,
                self.identity(id),
                github_locator(&self.github.web_url(name))
            ]
        });
        let known = known.rows(rows);
        Ok(db.all(known).await?.into_iter().collect())
    }

    fn quest(&self, NewRule { kind, query, .. }: &NewRule) -> Result<Query> {
        let quest = match kind {
            RuleKind::Repo => Query::repository(query, &self.github),
            RuleKind::Owner => Query::owner(query, &self.github),
            RuleKind::Search => Query::search(query),
        };
        quest.map_err(|problem| ErrorKind::Invalid.error(problem))
    }
}
