//! Teams. Each has a namespace of the same name, which its skills and sources are in.

use headwater_protocol::api::{Role, Team, namespace_name, new_team_note};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_store::{Store, Tx, platform, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::audit::Event;
use crate::caller::Caller;
use crate::team_names;

/// The platform's own. Public GitHub repositories go there by default.
pub const PUBLIC_NAMESPACE: &str = "github";
/// Where all other sources go by default.
pub const PRIVATE_NAMESPACE: &str = "local";

#[derive(Deserialize)]
struct TeamRow {
    name: String,
    public: bool,
}

/// The public ones, and the caller's own.
pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<Team>> {
    let query = format!(
        "SELECT name, public FROM namespaces WHERE (public OR {is_own}) AND NOT deleted ORDER BY name",
        is_own = caller.has_in("name", Role::Member),
    );
    let rows: Vec<TeamRow> = store.db.read().await?.all(sql!(query)).await?;
    Ok(rows.into_iter().map(Team::from).collect())
}

/// The team that has or had this name, for what clients remember.
///
/// One that the caller may not see gives the same error as one that does not exist.
pub async fn follow(store: &Store, caller: &Caller, name: &str) -> Result<Team> {
    let query = format!(
        "SELECT name, public FROM namespaces WHERE name = {} AND NOT deleted",
        team_names::current_sql("$1"),
    );
    let found: Option<TeamRow> = store.db.read().await?.optional(sql!(query, name)).await?;
    if let Some(team) = found.filter(|team| team.public || caller.has(&team.name, Role::Member)) {
        return Ok(team.into());
    }
    caller.require_sign_in()?;
    let error = ErrorKind::NotFound.error(format!("there is no team @{name}"));
    Err(error.next_step(NextStep::ListTeams))
}

/// The name of the team that was typed, as it is now. One that leads to no team in the caller's
/// sight comes back as it is.
pub async fn meant(store: &Store, caller: &Caller, typed: &str) -> Result<String> {
    let name = namespace_name(typed);
    match follow(store, caller, name).await {
        Ok(team) => Ok(team.name),
        Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
        Err(_) => Ok(name.into()),
    }
}

/// Like [`follow`], but only by the name that it has now.
pub async fn get(store: &Store, caller: &Caller, name: &str) -> Result<Team> {
    let team = follow(store, caller, name).await?;
    if team.name != name {
        return Err(team_names::was_renamed(name, &team.name));
    }
    Ok(team)
}

/// Creating a team again changes nothing.
pub async fn create(store: &Store, caller: &Caller, team: &Team) -> Result<Team> {
    caller.require_admin()?;
    let name = namespace_name(&team.name);
    match get(store, caller, name).await {
        Ok(known) if known.public == team.public => Ok(known),
        Ok(known) => {
            let message = format!("@{name} exists already, and is {}", known.audience());
            let step = NextStep::ChangeTeam { team: name.into() };
            Err(ErrorKind::Conflict.error(message).next_step(step))
        }
        Err(error) if error.kind == ErrorKind::NotFound => {
            let mut tx = platform::begin_visible_change(&store.db).await?;
            insert(&mut tx, caller, name).await?;
            let team = Team {
                name: name.into(),
                public: team.public,
            };
            save(tx, caller, team).await
        }
        Err(error) => Err(error),
    }
}

pub async fn set_visibility(
    store: &Store,
    caller: &Caller,
    name: &str,
    public: bool,
) -> Result<Team> {
    let team = get(store, caller, name).await?;
    caller.require(name, Role::Owner)?;
    let tx = platform::begin_visible_change(&store.db).await?;
    save(tx, caller, Team { public, ..team }).await
}

/// The team that someone typed as the place for something.
pub struct Destination {
    pub name: String,
    /// Says that the team is new. It must reach whoever typed the name.
    pub note: Option<String>,
}

/// If there is no team of that name, a super admin gets a new one, which is members-only. A name
/// that is nearly another team's is taken for a slip, and refused.
pub async fn ensure(tx: &mut Tx, caller: &Caller, typed: &str, role: Role) -> Result<Destination> {
    team_names::check(namespace_name(typed))?;
    let name = team_names::current(tx, namespace_name(typed)).await?;
    // To an outsider, a name that a team has left is like any other.
    if !caller.has(&name, Role::Member) {
        caller.require(namespace_name(typed), role)?;
    }
    caller.require(&name, role)?;
    if tx
        .any(sql!("SELECT 1 FROM namespaces WHERE name = $1", name))
        .await?
    {
        return Ok(Destination { name, note: None });
    }
    if let Some(meant) = nearly_named(tx, &name).await? {
        return Err(ErrorKind::NotFound
            .error(format!("there is no team @{name}"))
            .hint(format!("Did you mean @{meant}? Nothing was changed"))
            .next_step(NextStep::CreateTeam { team: name.into() }));
    }
    insert(tx, caller, &name).await?;
    let note = new_team_note(&name);
    Ok(Destination {
        name,
        note: Some(note),
    })
}

/// The team that `typed` is probably a slip for.
pub(crate) async fn nearly_named(tx: &mut Tx, typed: &str) -> Result<Option<String>> {
    let known = sql!("SELECT name FROM namespaces WHERE NOT deleted ORDER BY name");
    let known: Vec<String> = tx.all(known).await?;
    Ok(known.into_iter().find(|known| is_a_slip(typed, known)))
}

/// Names that differ in their numbers, or in a letter that stands alone, are a series.
fn is_a_slip(typed: &str, known: &str) -> bool {
    let stem = |name: &str| {
        let words = name.split(|letter: char| !letter.is_ascii_alphabetic());
        words.filter(|word| word.len() > 1).join("-")
    };
    let most_edits = match known.len() {
        ..3 => 0,
        3..7 => 1,
        _ => 2,
    };
    stem(typed) != stem(known) && strsim::osa_distance(typed, known) <= most_edits
}

async fn insert(tx: &mut Tx, caller: &Caller, name: &str) -> Result<()> {
    team_names::check(name)?;
    let current = team_names::current(tx, name).await?;
    if current != name {
        return Err(team_names::was_renamed(name, &current));
    }
    let create = "
        INSERT INTO namespaces (name, public) VALUES ($1, FALSE)
        ON CONFLICT DO NOTHING
        RETURNING name";
    if tx.any(sql!(create, name)).await? {
        let event = Event::new("team.create", name).in_namespace(name);
        event.record(tx, caller.actor()?).await?;
    }
    Ok(())
}

/// Refuses a role that nobody can have in the team.
pub(crate) fn check_has_role(team: &str, role: Role) -> Result<()> {
    if team == PUBLIC_NAMESPACE && role == Role::Owner {
        return Err(ErrorKind::Invalid
            .error("only super admins run @github")
            .hint("Make them a reviewer there, or a super admin"));
    }
    Ok(())
}

async fn save(mut tx: Tx, caller: &Caller, team: Team) -> Result<Team> {
    let change = "
        UPDATE namespaces SET public = $2 WHERE name = $1 AND public <> $2 RETURNING name";
    if tx.any(sql!(change, team.name, team.public)).await? {
        check_visibility(&mut tx, caller, &team).await?;
        let event = Event::new("team.visibility", team.audience()).in_namespace(&*team.name);
        event.record(&mut tx, caller.actor()?).await?;
    }
    tx.commit().await?;
    Ok(team)
}

async fn check_visibility(tx: &mut Tx, caller: &Caller, team: &Team) -> Result<()> {
    if team.name == PRIVATE_NAMESPACE {
        return Err(ErrorKind::Conflict
            .error("@local takes private sources by default, so it stays members-only")
            .hint("Create a public team, and add sources to its namespace"));
    }
    // A team's owner must not make public what only the platform's token or SSH key can read.
    let may_be_private = "
        SELECT 1 FROM sources s
        JOIN repositories r ON r.source_id = s.id
        WHERE s.namespace = $1 AND r.added_by_operator
          AND (s.kind = 'github' OR (s.kind = 'git' AND r.url NOT LIKE 'http%://%'))
        LIMIT 1";
    if team.public && tx.any(sql!(may_be_private, team.name)).await? {
        caller.require_admin()?;
    }
    Ok(())
}

impl From<TeamRow> for Team {
    fn from(row: TeamRow) -> Self {
        Self {
            name: row.name,
            public: row.public,
        }
    }
}
