//! One-time links. Without single sign-on they are the only way to an account, and they are the
//! way to a forgotten password.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time};
use headwater_protocol::api::{Invitation, NewInvitation, OpenInvitation, Role, namespace_name};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, Tx, platform, sql};
use serde::Deserialize;

use crate::actor::{ActorId, user_named};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{passwords, teams};

const LASTS: Duration = Duration::from_secs(7 * 24 * 3600);

const INVITATIONS: &str = "
    SELECT id, admin, namespace, role, expires_at,
           (SELECT name FROM actors WHERE id = reset_user_id) AS reset,
           (SELECT name FROM actors WHERE id = inviter_id) AS inviter
    FROM invitations";

#[derive(Deserialize)]
struct InvitationRow {
    id: i64,
    admin: bool,
    namespace: Option<String>,
    role: Option<Role>,
    reset: Option<String>,
    inviter: Option<String>,
    expires_at: Time,
}

/// What a new link is to give.
#[derive(Default)]
struct Terms<'a> {
    admin: bool,
    team: Option<&'a str>,
    role: Option<Role>,
    /// The user whose password it sets.
    reset: Option<ActorId>,
    /// `None` for the link of a first start.
    inviter: Option<ActorId>,
}

/// A link that is stored, and whose key is known only until it has been shown.
struct Issued {
    key: Secret,
    open: OpenInvitation,
}

pub async fn create(store: &Store, caller: &Caller, new: &NewInvitation) -> Result<Invitation> {
    let team = new.team.as_deref().map(namespace_name);
    let role = team.map(|_| new.role.unwrap_or(Role::Member));
    if let Some(team) = team {
        require_to_grant(store, caller, team, role).await?;
    }
    if new.admin || new.reset.is_some() || team.is_none() {
        caller.require_admin()?;
    }
    let mut tx = store.db.begin().await?;
    // The operator's links always work, as they are the way back in.
    if caller.actor()? != ActorId::OPERATOR {
        passwords::require_on(&mut tx).await?;
    }
    if !is_open_to(&mut tx, caller).await? {
        return Err(ErrorKind::Forbidden
            .error("you use single sign-on, and an invited account would outlast yours")
            .hint("Once someone has signed in, add them by name. A super admin can invite an outsider"));
    }
    let reset = match &new.reset {
        Some(name) => Some(person_named(&mut tx, name).await?),
        None => None,
    };
    let terms = Terms {
        admin: new.admin,
        team,
        role,
        reset,
        inviter: Some(caller.actor()?),
    };
    let issued = issue(&mut tx, terms).await?;
    let event = Event::new("user.invite", issued.open.purpose()).in_namespace(team);
    event.record(&mut tx, caller.actor()?).await?;
    tx.commit().await?;
    issued.link(store).await
}

/// Whether the caller can make links, for the teams that they own.
pub async fn can_be_made_by(store: &Store, caller: &Caller) -> Result<bool> {
    let mut db = store.db.read().await?;
    Ok(passwords::are_on(&mut db).await? && is_open_to(&mut db, caller).await?)
}

/// Or someone on the way out could invite themselves to an account that no provider ends.
async fn is_open_to(db: &mut Connection, caller: &Caller) -> Result<bool> {
    let is_linked = "SELECT 1 FROM identities WHERE user_id = $1";
    Ok(caller.is_admin() || !db.any(sql!(is_linked, caller.actor()?)).await?)
}

async fn person_named(db: &mut Connection, name: &str) -> Result<ActorId> {
    let id = user_named(db, name).await?;
    let is_a_service = "SELECT 1 FROM users WHERE id = $1 AND namespace IS NOT NULL";
    if db.any(sql!(is_a_service, id)).await? {
        let message = format!("`{name}` is a service account, which has tokens and no password");
        return Err(ErrorKind::Invalid.error(message));
    }
    Ok(id)
}

/// A link that makes the first super admin, for as long as there is none.
pub async fn first_link(store: &Store) -> Result<Option<Invitation>> {
    let mut tx = store.db.begin().await?;
    if tx
        .any(sql!("SELECT 1 FROM users WHERE admin LIMIT 1"))
        .await?
    {
        return Ok(None);
    }
    let terms = Terms {
        admin: true,
        ..Terms::default()
    };
    let issued = issue(&mut tx, terms).await?;
    tx.commit().await?;
    issued.link(store).await.map(Some)
}

/// The links that still work and that the caller could have made, oldest first.
pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<OpenInvitation>> {
    caller.require_anywhere(Role::Owner)?;
    let mut db = store.db.read().await?;
    let query = format!(
        "{INVITATIONS} WHERE expires_at > $1 AND {} ORDER BY id",
        within_rights_of(caller)
    );
    let rows: Vec<InvitationRow> = db.all(sql!(query, store.clock.now())).await?;
    Ok(rows.into_iter().map(OpenInvitation::from).collect())
}

pub async fn withdraw(store: &Store, caller: &Caller, id: i64) -> Result<()> {
    caller.require_anywhere(Role::Owner)?;
    // Joining takes the same lock, so a link is used or withdrawn, and never both.
    let mut tx = platform::begin(&store.db).await?;
    let query = format!(
        "{INVITATIONS} WHERE id = $1 AND {}",
        within_rights_of(caller)
    );
    let Some(row) = tx.optional::<InvitationRow>(sql!(query, id)).await? else {
        return Err(ErrorKind::NotFound
            .error(format!(
                "there is no invitation {id}; it may have been used"
            ))
            .next_step(NextStep::ListInvitations));
    };
    delete(&mut tx, id).await?;
    let open = OpenInvitation::from(row);
    Event::new("user.invite.withdraw", open.purpose())
        .in_namespace(open.team.as_deref())
        .record(&mut tx, caller.actor()?)
        .await?;
    Ok(tx.commit().await?)
}

/// What the link with this key gives.
pub async fn get(store: &Store, key: &str) -> Result<OpenInvitation> {
    with_key(&mut store.db.read().await?, key).await
}

pub(crate) async fn with_key(db: &mut Connection, key: &str) -> Result<OpenInvitation> {
    let query = format!(
        "{INVITATIONS} WHERE hash = $1 AND expires_at > $2 AND NOT EXISTS (
             SELECT 1 FROM identities WHERE user_id = inviter_id AND vouched_until <= $2
         )"
    );
    let query = sql!(query, Digest::of(key), db.now());
    let row: InvitationRow = db.optional(query).await?.ok_or_else(spent)?;
    if row.inviter.as_ref().is_some_and(|name| name != "operator") {
        passwords::require_on(db).await?;
    }
    Ok(row.into())
}

pub(crate) async fn delete(tx: &mut Tx, id: i64) -> Result<()> {
    let delete = sql!("DELETE FROM invitations WHERE id = $1", id);
    Ok(tx.execute(delete).await?)
}

/// Withdraws the links that a user made and could not make now. Or someone on the way out could
/// come back through a link made beforehand.
pub(crate) async fn withdraw_beyond_rights_of(tx: &mut Tx, user: ActorId) -> Result<()> {
    let delete = "
        DELETE FROM invitations
        WHERE inviter_id = $1 AND NOT EXISTS (
            SELECT 1 FROM users u
            WHERE u.id = $1 AND NOT u.disabled AND (u.admin OR (
                NOT invitations.admin AND invitations.reset_user_id IS NULL AND EXISTS (
                    SELECT 1 FROM members m
                    WHERE m.user_id = $1
                      AND m.namespace = invitations.namespace
                      AND m.role = 'owner'
                )
            ))
        )";
    Ok(tx.execute(sql!(delete, user)).await?)
}

/// Once there is a super admin, the links that a start printed must make no other.
pub(crate) async fn withdraw_first_links(tx: &mut Tx) -> Result<()> {
    let delete = sql!("DELETE FROM invitations WHERE inviter_id IS NULL");
    Ok(tx.execute(delete).await?)
}

pub(crate) async fn withdraw_all_by(tx: &mut Tx, user: ActorId) -> Result<()> {
    let delete = sql!("DELETE FROM invitations WHERE inviter_id = $1", user);
    Ok(tx.execute(delete).await?)
}

pub(crate) async fn withdraw_resets_of(tx: &mut Tx, user: ActorId) -> Result<()> {
    let delete = sql!("DELETE FROM invitations WHERE reset_user_id = $1", user);
    Ok(tx.execute(delete).await?)
}

/// Insists that the caller may give `role` in the team, by a link or directly.
pub(crate) async fn require_to_grant(
    store: &Store,
    caller: &Caller,
    team: &str,
    role: Option<Role>,
) -> Result<()> {
    teams::get(store, caller, team).await?;
    caller.require(team, Role::Owner)?;
    caller.require_a_person()?;
    role.map_or(Ok(()), |role| teams::check_has_role(team, role))
}

/// SQL that is true of the invitations that the caller could have made.
fn within_rights_of(caller: &Caller) -> String {
    if caller.is_admin() {
        return "TRUE".into();
    }
    let is_own = caller.has_in("namespace", Role::Owner);
    format!("NOT admin AND reset_user_id IS NULL AND {is_own}")
}

async fn issue(tx: &mut Tx, terms: Terms<'_>) -> Result<Issued> {
    let key = Secret::generate();
    let insert = "
        INSERT INTO invitations (
            hash, admin, namespace, role, reset_user_id, inviter_id, expires_at
        )
        VALUES ($1, $2, $3, $4, $5, $6, $7)";
    let insert = sql!(
        insert,
        Digest::of(key.expose()),
        terms.admin,
        terms.team,
        terms.role,
        terms.reset,
        terms.inviter,
        tx.now() + LASTS,
    );
    tx.execute(insert).await?;
    let open = with_key(tx, key.expose()).await?;
    Ok(Issued { key, open })
}

impl Issued {
    async fn link(self, store: &Store) -> Result<Invitation> {
        let hub = platform::url(&store.db).await?;
        Ok(Invitation {
            id: self.open.id,
            url: format!("{hub}/join/{}", self.key.expose()).into(),
            expires_at: self.open.expires_at,
        })
    }
}

fn spent() -> Error {
    ErrorKind::NotFound
        .error("this link has been used or withdrawn, or has expired")
        .hint("Ask whoever sent it for another")
}

impl From<InvitationRow> for OpenInvitation {
    fn from(row: InvitationRow) -> Self {
        Self {
            id: row.id,
            admin: row.admin,
            team: row.namespace,
            role: row.role,
            reset: row.reset,
            inviter: row.inviter,
            expires_at: row.expires_at,
        }
    }
}
