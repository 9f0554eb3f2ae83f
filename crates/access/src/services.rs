//! Service accounts. Each belongs to a team, has tokens and no password, and depends on no person.

use headwater_protocol::api::{NewService, Role, User, namespace_name};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::actor::{self, ActorId, ActorKind, folded, new_name};
use crate::audit::Event;
use crate::caller::Caller;
use crate::teams::PRIVATE_NAMESPACE;
use crate::{invitations, members, users};

#[derive(Deserialize)]
pub(crate) struct Service {
    pub id: ActorId,
    pub name: String,
    pub team: String,
}

pub async fn create(store: &Store, caller: &Caller, new: &NewService) -> Result<User> {
    caller.require_account()?;
    let team = match &new.team {
        Some(typed) => namespace_name(typed),
        None => default_team(caller)?,
    };
    let role = new.role.unwrap_or(Role::Member);
    invitations::require_to_grant(store, caller, team, Some(role)).await?;
    let name = new_name(&new.name)?;

    let mut tx = platform::begin(&store.db).await?;
    let Some(id) = actor::create(&mut tx, ActorKind::Service, &name).await? else {
        return Err(ErrorKind::Conflict
            .error(format!("the name `{name}` is taken"))
            .hint(format!(
                "Names are shared by the whole hub. Try `{team}-{name}`"
            )));
    };
    let update = "UPDATE users SET namespace = $2 WHERE id = $1";
    tx.execute(sql!(update, id, team)).await?;
    members::set_role(&mut tx, team, id, Some(role)).await?;
    Event::new(
        "user.create",
        format!("{name}, a service account, as {role}"),
    )
    .in_namespace(team)
    .record(&mut tx, caller.actor()?)
    .await?;
    let user = users::with_id(&mut tx, id).await?;
    tx.commit().await?;
    Ok(user)
}

fn default_team(caller: &Caller) -> Result<&str> {
    if caller.is_admin() {
        return Ok(PRIVATE_NAMESPACE);
    }
    caller.require_anywhere(Role::Owner)?;
    caller
        .teams_as(Role::Owner)
        .exactly_one()
        .map_err(|mut teams| {
            let team = teams.next().unwrap_or_default().into();
            ErrorKind::Invalid
                .error("a service account belongs to one team, and you own several")
                .next_step(NextStep::ChooseTeam { team })
        })
}

/// Whether the caller can make tokens for a service account of this name.
pub async fn is_owned(store: &Store, caller: &Caller, name: &str) -> Result<bool> {
    match owned(&mut store.db.read().await?, caller, name).await {
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        found => Ok(found.is_ok()),
    }
}

/// The service account of this name, if it is of a team that the caller owns.
pub(crate) async fn owned(db: &mut Connection, caller: &Caller, name: &str) -> Result<Service> {
    let query = "
        SELECT u.id, a.name, u.namespace AS team
        FROM actors a
        JOIN users u ON u.id = a.id
        WHERE a.name = $1 AND u.namespace IS NOT NULL AND NOT u.disabled";
    let found: Option<Service> = db.optional(sql!(query, folded(name))).await?;
    let absent = || {
        ErrorKind::NotFound
            .error(format!(
                "your teams have no service account `{name}` that is enabled"
            ))
            .hint("People make their own tokens")
    };
    let service = found.ok_or_else(absent)?;
    caller.require_on(&service.team, Role::Owner, absent)?;
    Ok(service)
}
