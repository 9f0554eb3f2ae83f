//! The managed settings with which a company points everyone's agent at the hub.

mod advice;
mod files;
mod plan;

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Rollout, RolloutFilter};
use headwater_store::Store;

use self::plan::Plan;

/// `hub` is where people reach the hub.
pub async fn settings(
    store: &Store,
    caller: &Caller,
    hub: &str,
    filter: &RolloutFilter,
) -> Result<Rollout> {
    let plan = Plan::make(store, caller, hub, filter).await?;
    Ok(Rollout {
        agent: filter.agent,
        files: files::of(filter.agent, &plan),
        notes: advice::notes(filter.agent, &plan),
        limits: advice::limits(filter.agent),
    })
}
