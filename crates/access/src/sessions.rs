//! Sessions, and signing in with a password.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Tx, platform, sql};
use serde::Deserialize;

use crate::actor::{ActorId, folded};
use crate::audit::Event;
use crate::caller::Caller;
use crate::invitations;
use crate::oidc::identities;
use crate::passwords::{self, Turn};

pub const SESSION_LASTS: Duration = Duration::from_secs(14 * 24 * 3600);
const FREE_TRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const FORGIVEN_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The wrong passwords in a row for one name.
#[derive(Deserialize)]
struct Tries {
    tries: u32,
    last_at: Time,
}

#[derive(Deserialize)]
struct Account {
    id: ActorId,
    password: String,
}

/// Returns the session's key.
pub async fn sign_in(store: &Store, name: &str, password: &Secret) -> Result<Secret> {
    let Some(user) = check_password(store, name, password).await? else {
        return Err(ErrorKind::Invalid
            .error("the name or the password is wrong")
            .hint("A super admin can send you a link that sets a new password"));
    };
    let mut tx = store.db.begin().await?;
    if identities::has_lapsed(&mut tx, user).await? {
        return Err(ErrorKind::Conflict
            .error("this account is linked to an identity provider, which has not vouched for it lately")
            .hint("Use single sign-on. Or a super admin can send a link that sets a new password, and unlinks it"));
    }
    let key = start(&mut tx, user).await?;
    tx.commit().await?;
    Ok(key)
}

pub async fn sign_out(store: &Store, key: &str) -> Result<()> {
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let delete = "DELETE FROM tokens WHERE hash = $1 AND kind = 'session'";
    tx.execute(sql!(delete, Digest::of(key))).await?;
    Ok(tx.commit().await?)
}

/// Ends the user's sessions, and returns the key of a new one.
pub async fn change_password(
    store: &Store,
    caller: &Caller,
    old: &Secret,
    new: &Secret,
) -> Result<Secret> {
    caller.require_account()?;
    let name = caller.name().unwrap_or_default();
    let Some(user) = check_password(store, name, old).await? else {
        return Err(ErrorKind::Invalid.error("the current password is wrong"));
    };
    let hash = passwords::hash(store, new).await?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    set_password(&mut tx, user, &hash).await?;
    let event = Event::new("user.password", name);
    event.record(&mut tx, user).await?;
    let key = start(&mut tx, user).await?;
    tx.commit().await?;
    Ok(key)
}

/// Ends every other way in that the old password stood beside: sessions, and links that reset it.
pub(crate) async fn set_password(tx: &mut Tx, user: ActorId, hash: &str) -> Result<()> {
    let update = "UPDATE users SET password = $2 WHERE id = $1";
    tx.execute(sql!(update, user, hash)).await?;
    let end_sessions = "DELETE FROM tokens WHERE actor_id = $1 AND kind = 'session'";
    tx.execute(sql!(end_sessions, user)).await?;
    invitations::withdraw_resets_of(tx, user).await
}

pub(crate) async fn start(tx: &mut Tx, user: ActorId) -> Result<Secret> {
    let now = tx.now();
    tx.execute(sql!("DELETE FROM tokens WHERE expires_at <= $1", now))
        .await?;
    let key = Secret::generate();
    let insert = "
        INSERT INTO tokens (hash, kind, actor_id, name, scope, expires_at)
        VALUES ($1, 'session', $2, '', 'full', $3)";
    let insert = sql!(insert, Digest::of(key.expose()), user, now + SESSION_LASTS);
    tx.execute(insert).await?;
    Ok(key)
}

/// The user, if the password is right.
async fn check_password(store: &Store, name: &str, password: &Secret) -> Result<Option<ActorId>> {
    passwords::require_on(&mut store.db.read().await?).await?;
    // Before any write, so that a flood of sign-ins does not queue in front of other writers.
    let turn = Turn::take(store).await?;
    // People type their password into the name field.
    let tried = Digest::of(folded(name));

    // A try is counted before it is judged, so that many at once gain nothing.
    let mut tx = store.db.begin().await?;
    count_try(&mut tx, tried).await?;
    let query = "
        SELECT u.id, u.password
        FROM actors a
        JOIN users u ON u.id = a.id
        WHERE a.name = $1 AND NOT u.disabled AND u.password <> ''";
    let account: Option<Account> = tx.optional(sql!(query, folded(name))).await?;
    tx.commit().await?;

    let user = account.as_ref().map(|account| account.id);
    let hash = account.map(|account| account.password);
    if !turn.verify(password, hash).await {
        return Ok(None);
    }
    let mut tx = store.db.begin().await?;
    tx.execute(sql!("DELETE FROM sign_in_tries WHERE name = $1", tried))
        .await?;
    tx.commit().await?;
    Ok(user)
}

/// Refuses a try that comes too soon after too many wrong ones.
async fn count_try(tx: &mut Tx, name: Digest) -> Result<()> {
    let now = tx.now();
    // A try in the future was counted by a wrong clock.
    let forgive = "DELETE FROM sign_in_tries WHERE last_at < $1 OR last_at > $2";
    let forgive = sql!(forgive, now.before(FORGIVEN_AFTER), now + LONGEST_WAIT);
    tx.execute(forgive).await?;

    let read = "
        INSERT INTO sign_in_tries (name, tries, last_at) VALUES ($1, 0, $2)
        ON CONFLICT (name) DO UPDATE SET name = $1
        RETURNING tries, last_at";
    let Tries { tries, last_at } = tx.one(sql!(read, name, now)).await?;
    if let Some(excess) = tries.checked_sub(FREE_TRIES) {
        let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(excess));
        let allowed_at = last_at + wait.min(LONGEST_WAIT);
        if allowed_at > now {
            return Err(ErrorKind::Throttled
                .error("there were too many wrong passwords for this name")
                .retry_after(allowed_at.since(now)));
        }
    }
    let count = "UPDATE sign_in_tries SET tries = tries + 1, last_at = $2 WHERE name = $1";
    Ok(tx.execute(sql!(count, name, now)).await?)
}
