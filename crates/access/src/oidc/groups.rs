//! The roles that people have through their groups.

use std::collections::{BTreeMap, BTreeSet};

use headwater_protocol::api::Role;
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Connection, Tx, row, sql};
use serde::Deserialize;

use super::mapping::Mapping;
use crate::actor::ActorId;
use crate::audit::Event;
use crate::{invitations, team_names, teams};

#[derive(Deserialize)]
struct Holder {
    user_id: ActorId,
    group_names: Vec<String>,
}

#[derive(Deserialize)]
struct Held {
    namespace: String,
    role: Role,
}

/// Makes a new mapping count for everyone at once, by the groups that they last had.
pub async fn remap(tx: &mut Tx, mapping: &Mapping) -> Result<()> {
    let mapping = by_current_names(tx, mapping).await?;
    for entry in &mapping.0 {
        teams::check_has_role(&entry.team, entry.role)?;
        let exists = sql!("SELECT 1 FROM namespaces WHERE name = $1", entry.team);
        if !tx.any(exists).await? {
            let team = entry.team.as_str().into();
            return Err(ErrorKind::Invalid
                .error(format!(
                    "`oidc.groups` names @{team}, and there is no such team"
                ))
                .next_step(NextStep::CreateTeam { team }));
        }
    }
    // Those whom the provider has disowned are not even among everyone.
    let holders = "SELECT user_id, group_names FROM identities WHERE vouched_until > 0";
    for holder in tx.all::<Holder>(sql!(holders)).await? {
        set_roles(tx, holder.user_id, roles_for(&mapping, &holder.group_names)).await?;
    }
    Ok(())
}

/// Whether the mapping gives a role in the team.
pub async fn lead_to(db: &mut Connection, mapping: &Mapping, team: &str) -> Result<bool> {
    let mapping = by_current_names(db, mapping).await?;
    Ok(mapping.0.iter().any(|entry| entry.team == team))
}

pub(super) async fn apply(
    tx: &mut Tx,
    mapping: &Mapping,
    user: ActorId,
    groups: &[String],
) -> Result<()> {
    let mapping = by_current_names(tx, mapping).await?;
    set_roles(tx, user, roles_for(&mapping, groups)).await
}

pub(super) async fn take_all(tx: &mut Tx, user: ActorId) -> Result<()> {
    set_roles(tx, user, BTreeMap::new()).await
}

async fn by_current_names(db: &mut Connection, mapping: &Mapping) -> Result<Mapping> {
    let mut mapping = mapping.clone();
    let renamed = team_names::left(db).await?;
    for entry in &mut mapping.0 {
        if let Some(current) = renamed.get(&entry.team) {
            entry.team.clone_from(current);
        }
    }
    Ok(mapping)
}

fn roles_for(mapping: &Mapping, groups: &[String]) -> BTreeMap<String, Role> {
    let mut roles = BTreeMap::new();
    for entry in mapping.0.iter().filter(|entry| entry.applies_to(groups)) {
        let highest = roles.entry(entry.team.clone()).or_insert(entry.role);
        *highest = entry.role.max(*highest);
    }
    roles
}

async fn set_roles(tx: &mut Tx, user: ActorId, roles: BTreeMap<String, Role>) -> Result<()> {
    let held = "SELECT namespace, role FROM members WHERE user_id = $1 AND by_group";
    let held = tx.all::<Held>(sql!(held, user)).await?.into_iter();
    let held: BTreeMap<_, _> = held.map(|one| (one.namespace, one.role)).collect();
    if held == roles {
        return Ok(());
    }
    tx.execute(sql!(
        "DELETE FROM members WHERE user_id = $1 AND by_group",
        user
    ))
    .await?;
    let insert = sql!("INSERT INTO members (user_id, namespace, role, by_group) VALUES {rows}");
    let rows = roles
        .iter()
        .map(|(team, role)| row![user, team, role, true]);
    tx.execute(insert.rows(rows)).await?;
    invitations::withdraw_beyond_rights_of(tx, user).await?;

    let name: String = tx
        .one(sql!("SELECT name FROM actors WHERE id = $1", user))
        .await?;
    let teams: BTreeSet<&String> = held.keys().chain(roles.keys()).collect();
    for team in teams {
        let subject = match roles.get(team) {
            same if same == held.get(team) => continue,
            Some(role) => format!("{name} is {role} through a group"),
            None => format!("{name} has no role through a group"),
        };
        let event = Event::new("team.role", subject).in_namespace(team.as_str());
        event.record(tx, ActorId::AUTOMATIC).await?;
    }
    Ok(())
}
