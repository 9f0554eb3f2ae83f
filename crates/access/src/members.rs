//! Who has which role in a team.

use headwater_protocol::api::{Member, Membership, Role, given_reason};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, sql};
use serde::Deserialize;

use crate::actor::{ActorId, folded, user_named};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{invitations, teams};

#[derive(Deserialize)]
struct MemberRow {
    name: String,
    role: Role,
}

pub async fn list(store: &Store, caller: &Caller, team: &str) -> Result<Vec<Member>> {
    teams::get(store, caller, team).await?;
    caller.require(team, Role::Member)?;
    let query = "
        SELECT a.name, m.role
        FROM members m
        JOIN actors a ON a.id = m.user_id
        WHERE m.namespace = $1
        ORDER BY a.name";
    let rows: Vec<MemberRow> = store.db.read().await?.all(sql!(query, team)).await?;
    let members = rows.into_iter().map(|row| Member {
        user: row.name,
        role: row.role,
    });
    Ok(members.collect())
}

/// Gives a user a role in the team, or takes it away. Returns the team's members.
pub async fn change(
    store: &Store,
    caller: &Caller,
    team: &str,
    change: &Membership,
) -> Result<Vec<Member>> {
    invitations::require_to_grant(store, caller, team, change.role).await?;
    let name = folded(&change.user);
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let user = user_named(&mut tx, &name).await?;

    let held = "SELECT role FROM members WHERE namespace = $1 AND user_id = $2";
    let held: Option<Role> = tx.optional(sql!(held, team, user)).await?;
    if held == change.role {
        drop(tx);
        return list(store, caller, team).await;
    }
    if let Some(held) = held.filter(|_| change.only_if_new) {
        return Err(ErrorKind::Conflict
            .error(format!("{name} is in @{team} already, as {held}"))
            .next_step(NextStep::ChangeTeam { team: team.into() }));
    }
    set_role(&mut tx, team, user, change.role).await?;

    let owners = "SELECT 1 FROM members WHERE namespace = $1 AND role = 'owner' LIMIT 1";
    if !caller.is_admin() && !tx.any(sql!(owners, team)).await? {
        return Err(ErrorKind::Conflict
            .error(format!("@{team} would have no owner"))
            .hint("Make someone else an owner first"));
    }
    invitations::withdraw_beyond_rights_of(&mut tx, user).await?;

    let subject = match change.role {
        Some(role) => format!("{name} is {role}"),
        None => format!("{name} leaves"),
    };
    Event::new("team.role", subject)
        .in_namespace(team)
        .because(given_reason(&change.reason)?)
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    list(store, caller, team).await
}

pub(crate) async fn set_role(
    tx: &mut Tx,
    team: &str,
    user: ActorId,
    role: Option<Role>,
) -> Result<()> {
    let give = "
        INSERT INTO members (namespace, user_id, role) VALUES ($1, $2, $3)
        ON CONFLICT (user_id, namespace) DO UPDATE SET role = $3";
    let take = "DELETE FROM members WHERE namespace = $1 AND user_id = $2";
    let query = match role {
        Some(role) => sql!(give, team, user, role),
        None => sql!(take, team, user),
    };
    Ok(tx.execute(query).await?)
}
