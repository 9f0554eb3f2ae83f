//! Who has which role in a team.

use headwater_protocol::api::{Member, Membership, Role, given_reason};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, sql};
use serde::Deserialize;

use crate::actor::{ActorId, folded, user_named};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{holders, invitations, teams};

#[derive(Deserialize)]
struct MemberRow {
    name: String,
    role: Role,
    by_group: bool,
    disabled: bool,
    service_of: Option<String>,
}

pub async fn list(store: &Store, caller: &Caller, team: &str) -> Result<Vec<Member>> {
    teams::get(store, caller, team).await?;
    caller.require(team, Role::Member)?;
    let query = "
        SELECT a.name, m.role, m.by_group, u.disabled, u.namespace AS service_of
        FROM members m
        JOIN actors a ON a.id = m.user_id
        JOIN users u ON u.id = m.user_id
        WHERE m.namespace = $1
        ORDER BY a.name";
    let rows: Vec<MemberRow> = store.db.read().await?.all(sql!(query, team)).await?;
    let members = rows.chunk_by(|a, b| a.name == b.name).filter_map(|roles| {
        let highest = roles.iter().max_by_key(|row| row.role)?;
        let by_group = roles.iter().find(|row| row.by_group);
        let given = roles.iter().find(|row| !row.by_group);
        Some(Member {
            user: highest.name.clone(),
            role: highest.role,
            by_group: by_group.map(|row| row.role),
            also_given: by_group.and(given).map(|row| row.role),
            disabled: highest.disabled,
            service_of: highest.service_of.clone(),
        })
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

    let held = role_of(&mut tx, team, user, Origin::Given).await?;
    let by_group = role_of(&mut tx, team, user, Origin::Group).await?;
    if let Some(by_group) = by_group.filter(|_| by_group > change.role && by_group >= held) {
        // What was given can go, but it must not seem that the person has lost anything.
        if held.is_none() || change.role.is_some() {
            return Err(ErrorKind::Conflict
                .error(format!("{name} is {by_group} in @{team} through a group"))
                .hint(
                    "Change their groups at the identity provider, or have `oidc.groups` changed",
                ));
        }
    }
    if held == change.role {
        drop(tx);
        return list(store, caller, team).await;
    }
    if caller.actor()? == user && change.role > held && !caller.is_admin() {
        return Err(ErrorKind::Conflict
            .error("a role that you gave yourself would outlast your groups")
            .hint("Another owner or a super admin can give it"));
    }
    if let Some(held) = held.filter(|_| change.only_if_new) {
        return Err(ErrorKind::Conflict
            .error(format!("{name} is in @{team} already, as {held}"))
            .next_step(NextStep::ChangeTeam { team: team.into() }));
    }
    set_role(&mut tx, team, user, change.role).await?;
    if change.role.is_none() && belongs_to(&mut tx, user, team).await? {
        holders::end_all_of(&mut tx, user).await?;
    }

    let owners = "
        SELECT 1 FROM members m
        JOIN users u ON u.id = m.user_id
        WHERE m.namespace = $1 AND m.role = 'owner' AND u.namespace IS NULL
        LIMIT 1";
    if !caller.is_admin() && !tx.any(sql!(owners, team)).await? {
        return Err(ErrorKind::Conflict
            .error(format!("@{team} would have no owner"))
            .hint("Make someone else an owner first"));
    }
    invitations::withdraw_beyond_rights_of(&mut tx, user).await?;

    let subject = match change.role {
        Some(role) => format!("{name} is {role}"),
        None if by_group.is_some() => format!("{name} has only their groups' role"),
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

/// Where a role comes from.
#[derive(PartialEq, Eq)]
enum Origin {
    Given,
    Group,
}

async fn role_of(tx: &mut Tx, team: &str, user: ActorId, origin: Origin) -> Result<Option<Role>> {
    let query = "SELECT role FROM members WHERE namespace = $1 AND user_id = $2 AND by_group = $3";
    let query = sql!(query, team, user, origin == Origin::Group);
    Ok(tx.optional(query).await?)
}

/// Whether it is a service account of this team.
async fn belongs_to(tx: &mut Tx, user: ActorId, team: &str) -> Result<bool> {
    let query = "SELECT 1 FROM users WHERE id = $1 AND namespace = $2";
    Ok(tx.any(sql!(query, user, team)).await?)
}

/// The role that is given to them. One from their groups stays as it is.
pub(crate) async fn set_role(
    tx: &mut Tx,
    team: &str,
    user: ActorId,
    role: Option<Role>,
) -> Result<()> {
    let give = "
        INSERT INTO members (namespace, user_id, role) VALUES ($1, $2, $3)
        ON CONFLICT (user_id, namespace, by_group) DO UPDATE SET role = $3";
    let take = "DELETE FROM members WHERE namespace = $1 AND user_id = $2 AND NOT by_group";
    let query = match role {
        Some(role) => sql!(give, team, user, role),
        None => sql!(take, team, user),
    };
    Ok(tx.execute(query).await?)
}
