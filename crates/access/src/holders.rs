//! Who a session or a token stands for.

use std::collections::BTreeMap;

use headwater_core::{Digest, Time};
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Scope};
use headwater_store::{Store, Tx, sql};
use serde::Deserialize;

use crate::actor::{ActorId, ActorKind};
use crate::caller::{Caller, Identity};
use crate::last_use;

/// A token with its holder, once for each role that the holder has.
#[derive(Deserialize)]
struct Grant {
    id: i64,
    is_a_session: bool,
    last_used_at: Option<Time>,
    actor_id: ActorId,
    kind: ActorKind,
    name: String,
    admin: bool,
    scope: Scope,
    only_in: Option<String>,
    path: Option<String>,
    team: Option<String>,
    role: Option<Role>,
}

/// The holder of a session or a token. A link counts only for a `path` beneath its own.
pub async fn holder_of(store: &Store, secret: &str, path: Option<&str>) -> Result<Option<Caller>> {
    // Only the operator has no account. Anyone else's token needs one that is not disabled. The
    // provider's word runs out here, so that it does even if no job can ask the provider.
    let query = "
        SELECT t.id, t.kind = 'session' AS is_a_session, t.last_used_at,
               t.actor_id, a.kind, a.name, COALESCE(u.admin, FALSE) AS admin,
               t.scope, t.namespace AS only_in, t.path, m.namespace AS team, m.role
        FROM tokens t
        JOIN actors a ON a.id = t.actor_id
        LEFT JOIN users u ON u.id = t.actor_id
        LEFT JOIN members m ON m.user_id = t.actor_id
        WHERE t.hash = $1 AND t.expires_at > $2 AND (a.kind = 'operator' OR NOT u.disabled)
          AND COALESCE((SELECT vouched_until > $2 FROM identities WHERE user_id = t.actor_id), TRUE)";
    let query = sql!(query, Digest::of(secret), store.clock.now());
    let grants: Vec<Grant> = store.db.read().await?.all(query).await?;
    let Some(grant) = grants.first().filter(|grant| grant.reaches(path)) else {
        return Ok(None);
    };
    if !grant.is_a_session {
        last_use::note(store, grant.id, grant.last_used_at);
    }
    let identity = Identity {
        id: grant.actor_id,
        kind: grant.kind,
        name: grant.name.clone(),
    };
    let is_admin = grant.admin || grant.kind == ActorKind::Operator;
    let mut caller = Caller::signed_in(identity, is_admin, highest_roles(&grants), grant.scope);
    if let Some(namespace) = &grant.only_in {
        caller.confine_to(namespace);
    }
    Ok(Some(caller))
}

/// Ends every session and token of the user.
pub(crate) async fn end_all_of(tx: &mut Tx, user: ActorId) -> Result<()> {
    let delete = sql!("DELETE FROM tokens WHERE actor_id = $1", user);
    Ok(tx.execute(delete).await?)
}

fn highest_roles(grants: &[Grant]) -> BTreeMap<String, Role> {
    let mut roles = BTreeMap::new();
    for (team, role) in grants
        .iter()
        .filter_map(|one| one.team.clone().zip(one.role))
    {
        let highest = roles.entry(team).or_insert(role);
        *highest = role.max(*highest);
    }
    roles
}

impl Grant {
    fn reaches(&self, asked: Option<&str>) -> bool {
        match (&self.path, asked) {
            (None, None) => true,
            (Some(own), Some(asked)) => {
                let rest = asked.strip_prefix(own.as_str());
                rest.is_some_and(|rest| rest.starts_with('/'))
            }
            _ => false,
        }
    }
}
