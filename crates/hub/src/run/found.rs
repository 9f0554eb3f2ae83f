//! A page of a discovery rule's hits. They become leads, so far as the budgets allow.

use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{Found, Identity, Next};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{row, sql};
use itertools::Itertools;

use super::Held;
use crate::discovery::Round;
use crate::settings::Settings;
use crate::source::{Source, github_locator};
use crate::task::Task;
use crate::{Hub, backoff};

impl Hub {
    pub async fn found(&self, run: i64, page: &Found) -> Result<Next> {
        let mut held = self.hold_with_platform(run).await?;
        let mut round = Round::of(&mut held.tx, held.source.id)
            .await?
            .ok_or_else(|| ErrorKind::Invalid.error("only a rule finds hits"))?;
        let settings = Settings::load(&mut held.tx).await?;
        let public = page
            .hits
            .iter()
            .filter(|hit| !hit.private)
            .unique_by(|hit| hit.id)
            .collect_vec();
        // Whatever its state: a hit never enables a source that was disabled or removed.
        let names = public.iter().map(|hit| (hit.id, &hit.name[..])).collect();
        let known = self
            .known_among(&mut held.tx, &held.source.namespace, names)
            .await?;
        let mut new = public
            .into_iter()
            .filter(|hit| !known.contains(&hit.id))
            .collect_vec();

        let pending = sql!(
            "SELECT COUNT(*) FROM sources WHERE lead = 'pending' AND namespace = $1",
            held.source.namespace
        );
        let places = settings
            .pending_leads
            .saturating_sub(held.tx.one(pending).await?);
        let budget = settings.leads_per_lease.saturating_sub(held.run.taken);
        let left = new
            .split_off(new.len().min(places.min(budget) as usize))
            .len() as u64;
        self.add_leads(&mut held, &new).await?;
        held.run.taken += new.len() as u64;
        (round.taken, round.deferred) = (round.taken + new.len() as u64, left + page.beyond);

        // A page with hits left over is read again.
        if left == 0 {
            round.place = page.next.clone();
        }
        if left > 0 {
            let limit = if places < budget {
                "the limit on pending leads"
            } else {
                "its budget for one lease"
            };
            held.task.attempts = if held.run.taken > 0 {
                1
            } else {
                held.task.attempts.saturating_add(1)
            };
            let reason = format!(
                "it reached {limit}: {} taken, about {} deferred",
                round.taken, round.deferred
            );
            held.defer(reason).await?;
        } else if page.next.is_none() && page.has_gaps {
            round.started_at = None;
            held.answer(
                None,
                Some("GitHub withheld some hits; the next round asks for them again".into()),
            )
            .await?;
        } else if page.next.is_none() {
            round.succeed();
            held.task.attempts = 0;
            held.answer(None, None).await?;
            if let Some(last) = round.fully_succeeded_at.filter(|_| !round.is_full) {
                held.task.check_at = held.task.check_at.min(last + settings.full_search_period);
            }
        } else if held.is_paused().await? {
            held.pause();
        }
        let next = if held.run.status == RunStatus::Running {
            Next::Continue
        } else {
            Next::Stop
        };
        held.tx.save(&[round]).await?;
        self.release(held).await.map(|()| next)
    }

    async fn add_leads(
        &self,
        Held {
            tx,
            source: rule,
            now,
            ..
        }: &mut Held,
        hits: &[&Identity],
    ) -> Result<()> {
        let insert = "INSERT INTO sources (namespace, namespace_chosen, kind, found_by, lead, identity, node_id, locator, name, url)
                      VALUES {rows} RETURNING *";
        let insert = sql!(insert).rows(hits.iter().map(|hit| {
            let url = self.github.web_url(&hit.name);
            let what = row![
                rule.namespace,
                rule.namespace_chosen,
                "github",
                rule.kind,
                "pending"
            ];
            [
                what,
                row![
                    self.identity(hit.id),
                    hit.node_id,
                    github_locator(&url),
                    hit.name,
                    url.as_str()
                ],
            ]
            .concat()
        }));
        let leads: Vec<Source> = tx.all(insert).await?;
        tx.save(&leads.iter().map(|lead| Task::new(lead, *now)).collect_vec())
            .await?;
        // Whoever waits for the rule waits for its leads too.
        let follow = "INSERT INTO syncs (id, source_id, ticket, by_name, started_at)
                      SELECT y.id, s.id, 0, FALSE, y.started_at FROM syncs y, sources s
                      WHERE y.source_id = $1 AND y.started_at > $2 AND s.id IN ({rows})";
        let follow =
            sql!(follow, rule.id, now.before(backoff::DAY)).list(leads.iter().map(|lead| lead.id));
        Ok(tx.execute(follow).await?)
    }
}

impl Held {
    async fn defer(&mut self, reason: String) -> Result<()> {
        self.answer(
            Some(backoff::after(self.task.attempts.min(5))),
            Some(reason),
        )
        .await?;
        self.run.status = RunStatus::Deferred;
        Ok(())
    }
}
