//! Renaming and deleting a team, which reaches into every folder.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_access::oidc::groups;
use headwater_access::team_names::{self, Move};
use headwater_access::teams::{self, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_protocol::api::{Reason, RenameTeam, Team, given_reason, namespace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Tx, platform, sql};
use serde::Deserialize;

use super::settings::values::Settings;
use crate::review::item::OPEN;
use crate::{catalogue, review, schedule, sources};

/// What keeps a team from being deleted.
#[derive(Deserialize)]
struct Holdings {
    skills: u64,
    sources: u64,
    items: u64,
    collections: u64,
    blocks: u64,
}

/// The old name goes on leading to the team. Renaming it again to the same changes nothing.
pub async fn rename(store: &Store, caller: &Caller, name: &str, to: &RenameTeam) -> Result<Team> {
    caller.require_admin()?;
    let reason = given_reason(&to.reason)?;
    let new = namespace_name(&to.name);
    let team = teams::follow(store, caller, name).await?;
    if team.name == new {
        return Ok(team);
    }
    let mut tx = begin(store, name).await?;
    let moving = Move::rename(&mut tx, name, new).await?;
    move_everything(&mut tx, &moving).await?;
    Event::new("team.rename", format!("@{name} to @{new}"))
        .in_namespace(new)
        .because(reason)
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    teams::get(store, caller, new).await
}

/// Its members lose their roles, and its service accounts are disabled. Its history stays, for
/// super admins alone.
pub async fn delete(store: &Store, caller: &Caller, name: &str, why: &Reason) -> Result<()> {
    caller.require_admin()?;
    let reason = given_reason(&why.reason)?;
    teams::get(store, caller, name).await?;
    let mut tx = begin(store, name).await?;
    require_empty(&mut tx, name).await?;
    let mapping = Settings::load(&mut tx).await?.oidc_groups;
    if let Some(mapped) = groups::name_for(&mut tx, &mapping, name).await? {
        return Err(ErrorKind::Conflict
            .error(format!("`oidc.groups` gives roles in @{name}"))
            .hint(format!("Take `{mapped}` out of that setting first")));
    }
    sources::team::forget(&mut tx, name).await?;
    let moving = Move::bury(&mut tx, name).await?;
    move_everything(&mut tx, &moving).await?;
    Event::new("team.delete", name)
        .in_namespace(&*moving.to)
        .because(reason)
        .record(&mut tx, caller.actor()?)
        .await?;
    Ok(tx.commit().await?)
}

/// Insists, under the lock, that the team has this name and may lose it.
async fn begin(store: &Store, name: &str) -> Result<Tx> {
    if [PUBLIC_NAMESPACE, PRIVATE_NAMESPACE].contains(&name) {
        return Err(ErrorKind::Conflict
            .error(format!(
                "@{name} takes sources by default, so it stays as it is"
            ))
            .hint("Create another team, and add sources to that"));
    }
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let current = team_names::current(&mut tx, name).await?;
    if current != name {
        return Err(team_names::was_renamed(name, &current));
    }
    if !tx
        .any(sql!("SELECT 1 FROM namespaces WHERE name = $1", name))
        .await?
    {
        return Err(ErrorKind::NotFound.error(format!("@{name} has just been deleted")));
    }
    Ok(tx)
}

async fn move_everything(tx: &mut Tx, moving: &Move) -> Result<()> {
    sources::team::follow(tx, moving).await?;
    schedule::team::follow(tx, moving).await?;
    review::team::follow(tx, moving).await?;
    catalogue::team::follow(tx, moving).await?;
    moving.finish(tx).await
}

async fn require_empty(tx: &mut Tx, name: &str) -> Result<()> {
    // The one source of all uploads cannot be removed, so it counts only by what it holds.
    let query = format!(
        "SELECT
             (SELECT COUNT(*) FROM skills WHERE namespace = $1) AS skills,
             (SELECT COUNT(*) FROM sources
              WHERE namespace = $1 AND state <> 'removed' AND kind <> 'uploads') AS sources,
             (SELECT COUNT(*) FROM items WHERE namespace = $1 AND state IN {OPEN})
               + (SELECT COUNT(*) FROM packages p JOIN sources s ON s.id = p.source_id
                  WHERE p.state = 'received' AND s.namespace = $1) AS items,
             (SELECT COUNT(*) FROM collections WHERE namespace = $1) AS collections,
             (SELECT COUNT(DISTINCT block_id) FROM blocked WHERE namespace = $1) AS blocks"
    );
    let held: Holdings = tx.one(sql!(query, name)).await?;
    let counts = [
        (held.skills, "skill"),
        (held.sources, "source"),
        (held.items, "open item"),
        (held.collections, "collection"),
        (held.blocks, "block"),
    ];
    let phrase = |(count, noun): (u64, &str)| match count {
        0 => None,
        1 => Some(format!("1 {noun}")),
        _ => Some(format!("{count} {noun}s")),
    };
    let phrases = Vec::from_iter(counts.into_iter().filter_map(phrase));
    if phrases.is_empty() {
        return Ok(());
    }
    let hint = match held.skills {
        0 => {
            "Remove its sources and rules, reject its items, delete its collections and lift its blocks"
        }
        _ => "What has been published stays on record, so this team can only be renamed",
    };
    let message = format!("@{name} is not empty: it has {}", phrases.join(", "));
    Err(ErrorKind::Conflict.error(message).hint(hint))
}
