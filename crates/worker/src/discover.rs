//! A discovery rule's lease: pages of hits, until the round ends or the hub has had enough.

use headwater_core::Time;
use headwater_protocol::api::RuleKind;
use headwater_protocol::work::{Found, Next};
use headwater_upstream::github::Quest;

use crate::Worker;
use crate::check::identity;
use crate::stop::Stop;

pub(crate) async fn discover(
    worker: &Worker,
    run: i64,
    (kind, query): (RuleKind, &str),
    pushed_since: Option<Time>,
    place: Option<&str>,
) -> Result<(), Stop> {
    let quest = match kind {
        RuleKind::Repo => Quest::Repository(query.into()),
        RuleKind::Owner => Quest::Owner(query.into()),
        RuleKind::Search => Quest::search(query).map_err(Stop::needs_attention)?,
    };
    // A place that another release wrote only costs a fresh start.
    let mut place = place.and_then(|saved| serde_json::from_str(saved).ok());
    loop {
        let page = worker
            .github
            .hits(&quest, place, pushed_since, worker.clock.now())
            .await?;
        let next = page
            .next
            .as_ref()
            .and_then(|next| serde_json::to_string(next).ok());
        let found = Found {
            hits: page.hits.into_iter().map(identity).collect(),
            next,
            beyond: page.beyond,
            has_gaps: page.has_gaps,
        };
        if worker.hub.found(run, &found).await? == Next::Stop {
            return Ok(());
        }
        place = page.next;
    }
}
