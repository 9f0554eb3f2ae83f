//! API tokens, and links: read-only tokens for one path, for clients that can send no header.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time};
use headwater_protocol::api::{
    IssuedToken, NewToken, Role, Scope, SkillRef, Token, TokenFilter, namespace_name,
};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::slug;
use headwater_store::{Store, Tx, platform, sql, text_column};
use serde::Deserialize;

use crate::actor::{ActorId, folded};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{last_use, services, team_names, teams};

const DEFAULT_DAYS: u32 = 90;
const MOST_DAYS: u32 = 730;
const LONGEST_NAME: usize = 200;

/// What sets a token apart from a session.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Kind {
    Api,
    /// A command line's. Each use gives it its whole life again.
    Login,
}

text_column!(Kind);

/// What a new token is to be.
pub(crate) struct Terms<'a> {
    pub kind: Kind,
    pub holder: ActorId,
    pub name: &'a str,
    pub scope: Scope,
    pub namespace: Option<&'a str>,
    pub path: Option<&'a str>,
    pub lasts: Duration,
}

#[derive(Deserialize)]
struct TokenRow {
    id: i64,
    name: String,
    holder: Option<String>,
    scope: Scope,
    namespace: Option<String>,
    path: Option<String>,
    expires_at: Time,
    last_used_at: Option<Time>,
}

/// The caller's own, and those of the service accounts of the teams that they own. A super admin
/// sees everyone's.
pub async fn list(store: &Store, caller: &Caller, filter: &TokenFilter) -> Result<Vec<Token>> {
    caller.require_account()?;
    let unwritten = last_use::unwritten(store);
    let query = format!(
        "SELECT tokens.id, tokens.name, NULLIF(a.name, 'operator') AS holder,
                scope, namespace, path, expires_at, last_used_at
         FROM tokens
         JOIN actors a ON a.id = actor_id
         WHERE {} AND expires_at > $2 AND ($3 IS NULL OR a.name = $3)
         ORDER BY tokens.id",
        within_rights_of(caller),
    );
    let user = filter.user.as_deref().map(folded);
    let query = sql!(query, caller.actor()?, store.clock.now(), user);
    let mut rows: Vec<TokenRow> = store.db.read().await?.all(query).await?;
    for row in &mut rows {
        row.last_used_at = unwritten.get(&row.id).copied().or(row.last_used_at);
    }
    Ok(rows.into_iter().map(Token::from).collect())
}

/// SQL that is true of the `tokens` that the caller, who is `$1`, may see and end.
fn within_rights_of(caller: &Caller) -> String {
    format!(
        "tokens.kind <> 'session' AND (actor_id = $1 OR {is_admin} OR actor_id IN (
             SELECT id FROM users WHERE {is_own}
         ))",
        is_admin = caller.is_admin(),
        is_own = caller.has_in("users.namespace", Role::Owner),
    )
}

pub async fn create(store: &Store, caller: &Caller, new: &NewToken) -> Result<IssuedToken> {
    caller.require_account()?;
    let name = new.name.trim();
    let days = new.days.unwrap_or(DEFAULT_DAYS);
    if !(1..=LONGEST_NAME).contains(&name.len()) || !(1..=MOST_DAYS).contains(&days) {
        let message = format!("a token needs a short name, and lasts 1 to {MOST_DAYS} days");
        return Err(ErrorKind::Invalid.error(message));
    }
    let path = new.path.as_deref().map(str::trim);
    let path = path.map(|path| format!("/{}", path.trim_matches('/')));
    let scope = if path.is_some() {
        Scope::Read
    } else {
        new.scope
    };
    let namespace = match &path {
        Some(path) => Some(namespace_in(path)?),
        None => new.namespace.as_deref().map(namespace_name),
    };
    if let Some(namespace) = namespace {
        teams::get(store, caller, namespace).await?;
    }
    let hub = platform::url(&store.db).await?;

    let mut tx = platform::begin(&store.db).await?;
    let service = match &new.user {
        Some(name) => Some(services::owned(&mut tx, caller, name).await?),
        None => None,
    };
    let terms = Terms {
        kind: Kind::Api,
        holder: service.as_ref().map_or(caller.actor()?, |one| one.id),
        name,
        scope,
        namespace,
        path: path.as_deref(),
        lasts: Duration::from_secs(u64::from(days) * 24 * 3600),
    };
    let mut issued = issue(&mut tx, terms).await?;
    let mut subject = format!("token {}, {name}, with the scope {scope}", issued.id);
    subject.extend(service.as_ref().map(|one| format!(", for {}", one.name)));
    Event::new("token.create", subject)
        .in_namespace(service.as_ref().map(|one| &*one.team).or(namespace))
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    issued.url = path.map(|path| format!("{hub}/t/{}{path}", issued.token.expose()).into());
    Ok(issued)
}

pub(crate) async fn issue(tx: &mut Tx, terms: Terms<'_>) -> Result<IssuedToken> {
    let token = Secret::generate();
    let expires_at = tx.now() + terms.lasts;
    let insert = "
        INSERT INTO tokens (hash, kind, actor_id, name, scope, namespace, path, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
        RETURNING id";
    let insert = sql!(
        insert,
        Digest::of(token.expose()),
        terms.kind,
        terms.holder,
        terms.name,
        terms.scope,
        terms.namespace,
        terms.path,
        expires_at,
    );
    Ok(IssuedToken {
        id: tx.one(insert).await?,
        token,
        url: None,
        expires_at,
    })
}

pub async fn revoke(store: &Store, caller: &Caller, id: i64) -> Result<()> {
    caller.require_account()?;
    let actor = caller.actor()?;
    let delete = ending(&format!("{} AND id = $2", within_rights_of(caller)));
    let mut tx = platform::begin(&store.db).await?;
    let Some(ended) = tx.optional::<Ended>(sql!(delete, actor, id)).await? else {
        let error = ErrorKind::NotFound.error(format!("you have no token {id}"));
        return Err(error.next_step(NextStep::ListTokens));
    };
    ended.record(tx, actor).await
}

/// Whoever has a token may end it, even while it does not work. Doing so again changes nothing.
pub async fn give_up(store: &Store, token: &Secret) -> Result<()> {
    let delete = ending("hash = $1 AND kind <> 'session'");
    let mut tx = store.db.begin().await?;
    let delete = sql!(delete, Digest::of(token.expose()));
    match tx.optional::<Ended>(delete).await? {
        Some(ended) => ended.record(tx, ended.actor_id).await,
        None => Ok(()),
    }
}

/// SQL that deletes the token that `which` is true of, and gives an [`Ended`].
fn ending(which: &str) -> String {
    format!(
        "DELETE FROM tokens WHERE {which}
         RETURNING id, name, actor_id,
                   (SELECT name FROM actors WHERE actors.id = actor_id) AS holder,
                   (SELECT namespace FROM users WHERE users.id = actor_id) AS team"
    )
}

#[derive(Deserialize)]
struct Ended {
    id: i64,
    name: String,
    actor_id: ActorId,
    holder: String,
    /// That of a service account.
    team: Option<String>,
}

impl Ended {
    async fn record(&self, mut tx: Tx, by: ActorId) -> Result<()> {
        let mut subject = format!("token {}, {}", self.id, self.name);
        if by != self.actor_id {
            subject += &format!(", of {}", self.holder);
        }
        let event = Event::new("token.revoke", subject).in_namespace(self.team.as_deref());
        event.record(&mut tx, by).await?;
        Ok(tx.commit().await?)
    }
}

/// Revokes the links to a skill and to its versions, by any name that its team has had.
pub async fn revoke_links(tx: &mut Tx, skill: &SkillRef) -> Result<()> {
    let delete = "DELETE FROM tokens WHERE substr(path || '/', 1, length($1)) = $1";
    for team in team_names::all_of(tx, &skill.namespace).await? {
        let path = format!("/skills/{team}/{}/", skill.slug);
        tx.execute(sql!(delete, path)).await?;
    }
    Ok(())
}

fn namespace_in(path: &str) -> Result<&str> {
    match path.split('/').collect::<Vec<_>>()[..] {
        ["", "skills", namespace, name]
        | ["", "skills", namespace, name, "versions", _]
        | ["", "collections", namespace, name]
            if slug::is_legal(name) =>
        {
            Ok(namespace)
        }
        _ => Err(ErrorKind::Invalid
            .error(format!(
                "`{path}` is not the path of a skill or a collection"
            ))
            .hint("Give /skills/NS/SLUG or /collections/NS/NAME")),
    }
}

impl From<TokenRow> for Token {
    fn from(row: TokenRow) -> Self {
        Self {
            id: row.id,
            name: row.name,
            user: row.holder,
            scope: row.scope,
            namespace: row.namespace,
            path: row.path,
            expires_at: row.expires_at,
            last_used_at: row.last_used_at,
        }
    }
}
