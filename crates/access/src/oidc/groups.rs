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

/// By team.
type Roles = BTreeMap<String, Role>;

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

/// How many people a change of roles has reached.
#[derive(Default)]
pub struct Effect {
    /// Those who have a new role, or a higher one.
    pub raised: usize,
    /// Those who have lost a role, or have a lower one.
    pub lowered: usize,
}

/// Makes a new mapping count for everyone at once, by the groups that they last had.
pub async fn remap(tx: &mut Tx, mapping: &Mapping) -> Result<Effect> {
    let mapping = by_current_names(tx, mapping).await?;
    for entry in &mapping.0 {
        teams::check_has_role(&entry.team, entry.role)?;
        require_team(tx, &entry.team).await?;
    }
    // Those whom the provider has disowned are not even among everyone.
    let holders = "SELECT user_id, group_names FROM identities WHERE vouched_until > 0";
    let mut effect = Effect::default();
    for holder in tx.all::<Holder>(sql!(holders)).await? {
        let roles = roles_for(&mapping, &holder.group_names);
        let before = set_roles(tx, holder.user_id, &roles).await?;
        effect.raised += usize::from(exceeds(&roles, &before));
        effect.lowered += usize::from(exceeds(&before, &roles));
    }
    Ok(effect)
}

async fn require_team(tx: &mut Tx, team: &str) -> Result<()> {
    let exists = sql!("SELECT 1 FROM namespaces WHERE name = $1", team);
    if tx.any(exists).await? {
        return Ok(());
    }
    let error = ErrorKind::Invalid
        .error(format!(
            "`oidc.groups` names @{team}, and there is no such team"
        ))
        .next_step(NextStep::CreateTeam { team: team.into() });
    Err(match teams::nearly_named(tx, team).await? {
        Some(meant) => error.hint(format!("Did you mean @{meant}? Nothing was changed")),
        None => error,
    })
}

fn exceeds(these: &Roles, those: &Roles) -> bool {
    these
        .iter()
        .any(|(team, role)| Some(role) > those.get(team))
}

/// The name by which the mapping gives a role in the team, if it gives one.
pub async fn name_for(
    db: &mut Connection,
    mapping: &Mapping,
    team: &str,
) -> Result<Option<String>> {
    let names = team_names::all_of(db, team).await?;
    let mut mapped = mapping.0.iter().map(|entry| &entry.team);
    Ok(mapped.find(|name| names.contains(name)).cloned())
}

pub(super) async fn apply(
    tx: &mut Tx,
    mapping: &Mapping,
    user: ActorId,
    groups: &[String],
) -> Result<()> {
    let mapping = by_current_names(tx, mapping).await?;
    set_roles(tx, user, &roles_for(&mapping, groups))
        .await
        .map(drop)
}

pub(super) async fn take_all(tx: &mut Tx, user: ActorId) -> Result<()> {
    set_roles(tx, user, &Roles::new()).await.map(drop)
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

fn roles_for(mapping: &Mapping, groups: &[String]) -> Roles {
    let mut roles = Roles::new();
    for entry in mapping.0.iter().filter(|entry| entry.applies_to(groups)) {
        let highest = roles.entry(entry.team.clone()).or_insert(entry.role);
        *highest = entry.role.max(*highest);
    }
    roles
}

/// Returns those that they had.
async fn set_roles(tx: &mut Tx, user: ActorId, roles: &Roles) -> Result<Roles> {
    let held = "SELECT namespace, role FROM members WHERE user_id = $1 AND by_group";
    let held = tx.all::<Held>(sql!(held, user)).await?.into_iter();
    let held: Roles = held.map(|one| (one.namespace, one.role)).collect();
    if held == *roles {
        return Ok(held);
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
    Ok(held)
}
