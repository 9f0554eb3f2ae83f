//! What a rule would find. This is the one call that the hub makes to GitHub itself.

use headwater_access::Caller;
use headwater_access::teams::PUBLIC_NAMESPACE;
use headwater_core::Time;
use headwater_protocol::api::{Hit, NewRule, Preview, Role, namespace_name};
use headwater_protocol::work::Identity;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::Store;
use headwater_upstream::Error as UpstreamError;
use headwater_upstream::github::Github;

use super::{leads, rules};
use crate::schedule::gate::Gate;
use crate::schedule::quotas;
use crate::waiting::MINUTE;

/// The rule's first page of hits. Nothing is stored but a rate limit.
pub async fn preview(
    store: &Store,
    github: &Github,
    caller: &Caller,
    rule: &NewRule,
) -> Result<Preview> {
    let namespace = rule.namespace.as_deref().unwrap_or(PUBLIC_NAMESPACE);
    let namespace = namespace_name(namespace);
    caller.require(namespace, Role::Owner)?;
    let query = rules::parse(github, rule)?;
    let now = store.clock.now();
    let gate = Gate::load(&mut store.db.read().await?).await?;
    if let Some(hold) = gate.hold_on(&github.pool(), query.bucket()) {
        return Err(held(&hold.reason, hold.until.unwrap_or(now)));
    }

    let page = match github.first_hits(&query).await {
        Ok(page) => page,
        Err(UpstreamError::RateLimited {
            message,
            wait,
            reset,
            ..
        }) => {
            let until = wait
                .map(|wait| now + wait)
                .or(reset)
                .unwrap_or(now + MINUTE);
            let mut tx = store.db.begin().await?;
            quotas::hold(&mut tx, &github.pool(), query.bucket(), until, &message).await?;
            tx.commit().await?;
            return Err(held(&message, until));
        }
        Err(error) => return Err(ErrorKind::Conflict.error(error)),
    };

    let public = page.hits.into_iter().filter(|hit| !hit.private);
    let hits: Vec<Identity> = public
        .map(|hit| Identity {
            id: hit.id,
            node_id: None,
            name: hit.full_name,
            private: false,
        })
        .collect();
    let mut db = store.db.read().await?;
    let known = leads::known_among(&mut db, github, namespace, &hits).await?;
    let hits = hits.into_iter().map(|hit| Hit {
        known: known.contains(&hit.id),
        id: hit.id,
        name: hit.name,
    });
    Ok(Preview {
        hits: hits.collect(),
        beyond: page.beyond,
    })
}

fn held(reason: &str, until: Time) -> Error {
    ErrorKind::Conflict
        .error(reason)
        .hint(format!("Try again after {until}"))
}
