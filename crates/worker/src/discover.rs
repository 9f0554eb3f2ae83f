//! A discovery rule's lease: pages of hits, until the round ends or the hub has had enough.

use headwater_protocol::api::RuleKind;
use headwater_protocol::work::{Found, Lease, Location, Next};
use headwater_upstream::github::Query;

use crate::check::identity;
use crate::stop::Stop;
use crate::worker::Worker;

pub(crate) async fn discover(worker: &Worker, lease: &Lease) -> Result<(), Stop> {
    let Location::Rule {
        kind,
        query,
        pushed_since,
        place,
    } = &lease.location
    else {
        return Err(Stop::needs_attention(
            "a repository is not a discovery rule",
        ));
    };
    let query = match kind {
        RuleKind::Repo => Query::Repository(query.clone()),
        RuleKind::Owner => Query::Owner(query.clone()),
        RuleKind::Search => Query::search(query).map_err(Stop::needs_attention)?,
    };
    // A place that another release wrote only costs a fresh start.
    let mut progress = place
        .as_ref()
        .and_then(|saved| serde_json::from_str(saved).ok());
    loop {
        let now = worker.clock.now();
        let page = worker
            .github
            .hits(&query, progress, *pushed_since, now)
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
        if worker.hub.found(lease.run, &found).await? == Next::Stop {
            return Ok(());
        }
        progress = page.next;
    }
}
