//! Signing in with a password.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};

use super::{folded, passwords};
use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

pub const SESSION_LASTS: Duration = Duration::from_secs(14 * 24 * 3600);
const FREE_TRIES: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const FORGIVEN_AFTER: Duration = Duration::from_secs(24 * 3600);

impl Catalogue {
    /// Returns the session's key.
    pub async fn sign_in(&self, name: &str, password: &Secret) -> Result<Secret> {
        let user = self.check_password(name, password).await?;
        let mut tx = self.store.db.begin().await?;
        let key = start(&mut tx, user, self.store.clock.now()).await?;
        tx.commit().await?;
        Ok(key)
    }

    pub async fn sign_out(&self, key: &str) -> Result<()> {
        let mut tx = self.begin_change().await?;
        tx.execute(sql!(
            "DELETE FROM tokens WHERE hash = $1 AND kind = 'session'",
            Digest::of(key)
        ))
        .await?;
        Ok(tx.commit().await?)
    }

    /// Ends the user's sessions, and returns the key of a new one.
    pub async fn change_password(
        &self,
        caller: &Caller,
        old: &Secret,
        new: &Secret,
    ) -> Result<Secret> {
        caller.require_account()?;
        let name = caller.name.clone().unwrap_or_default();
        let wrong = |error: headwater_protocol::Error| {
            if error.kind == ErrorKind::Invalid {
                error.kind.error("the current password is wrong")
            } else {
                error
            }
        };
        let (user, hash) = (
            self.check_password(&name, old).await.map_err(wrong)?,
            passwords::hash(new).await?,
        );
        let (now, mut tx) = (self.store.clock.now(), self.begin_change().await?);
        set_password(&mut tx, user, &hash).await?;
        audit::record(
            &mut tx,
            caller,
            now,
            &[Event {
                action: "user.password",
                namespace: None,
                subject: name,
                reason: None,
            }],
        )
        .await?;
        let key = start(&mut tx, user, now).await?;
        tx.commit().await?;
        Ok(key)
    }

    /// A try is counted before it is judged, so that many at once gain nothing.
    async fn check_password(&self, name: &str, password: &Secret) -> Result<i64> {
        let (now, mut tx) = (self.store.clock.now(), self.store.db.begin().await?);
        // People type their password into the name field.
        let tried = Digest::of(folded(name));
        tx.execute(sql!(
            "DELETE FROM sign_in_tries WHERE last_at < $1",
            now.before(FORGIVEN_AFTER)
        ))
        .await?;
        let count = "INSERT INTO sign_in_tries (name, tries, last_at) VALUES ($1, 0, $2)
                     ON CONFLICT (name) DO UPDATE SET name = $1 RETURNING tries, last_at";
        let (tries, last_at): (u32, Time) = tx.one(sql!(count, tried, now)).await?;
        let wait = tries.checked_sub(FREE_TRIES).map(|over| {
            FIRST_WAIT
                .saturating_mul(2u32.saturating_pow(over))
                .min(LONGEST_WAIT)
        });
        if let Some(until) = wait.map(|wait| last_at + wait).filter(|until| *until > now) {
            let error =
                ErrorKind::Throttled.error("there were too many wrong passwords for this name");
            return Err(error.hint(format!(
                "Try again in {} seconds",
                until.since(now).as_secs() + 1
            )));
        }
        tx.execute(sql!(
            "UPDATE sign_in_tries SET tries = tries + 1, last_at = $2 WHERE name = $1",
            tried,
            now
        ))
        .await?;
        let found: Option<(i64, String)> = tx
            .optional(sql!(
                "SELECT id, password FROM users WHERE name = $1 AND NOT disabled",
                folded(name)
            ))
            .await?;
        tx.commit().await?;

        let (user, hash) = found.unzip();
        let is_right = passwords::is_right(password, hash).await;
        let user = user.filter(|_| is_right).ok_or_else(|| {
            ErrorKind::Invalid
                .error("the name or the password is wrong")
                .hint("A super admin can send you a link that sets a new password")
        })?;
        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("DELETE FROM sign_in_tries WHERE name = $1", tried))
            .await?;
        tx.commit().await?;
        Ok(user)
    }
}

pub(super) async fn set_password(tx: &mut Tx, user: i64, hash: &str) -> Result<()> {
    tx.execute(sql!(
        "UPDATE users SET password = $2 WHERE id = $1",
        user,
        hash
    ))
    .await?;
    Ok(tx
        .execute(sql!(
            "DELETE FROM tokens WHERE user_id = $1 AND kind = 'session'",
            user
        ))
        .await?)
}

pub(super) async fn start(tx: &mut Tx, user: i64, now: Time) -> Result<Secret> {
    let key = Secret::generate();
    tx.execute(sql!("DELETE FROM tokens WHERE expires_at <= $1", now))
        .await?;
    let insert = "INSERT INTO tokens (hash, kind, user_id, name, scope, expires_at) VALUES ($1, 'session', $2, '', 'full', $3)";
    tx.execute(sql!(
        insert,
        Digest::of(key.expose()),
        user,
        now + SESSION_LASTS
    ))
    .await?;
    Ok(key)
}
