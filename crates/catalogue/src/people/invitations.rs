//! One-time links. They are the only way to an account.

use std::time::Duration;

use headwater_core::{Digest, Secret};
use headwater_protocol::api::{Invitation, NewInvitation, Role};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Tx, sql};
use serde::Deserialize;

use super::{folded, members, passwords, sessions, user_named};
use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

const LASTS: Duration = Duration::from_secs(7 * 24 * 3600);

/// What an invitation gives.
#[derive(Deserialize)]
pub struct Offer {
    pub admin: bool,
    pub namespace: Option<String>,
    pub role: Option<Role>,
    /// The user whose password it sets.
    pub reset: Option<String>,
    /// `None` for the link of a first start.
    pub inviter: Option<String>,
}

impl Catalogue {
    pub async fn invite(&self, caller: &Caller, new: &NewInvitation) -> Result<Invitation> {
        let team = new
            .team
            .as_deref()
            .map(|name| name.trim().trim_start_matches('@'));
        let role = team.map(|_| new.role.unwrap_or(Role::Member));
        if let Some((team, role)) = team.zip(role) {
            self.require_to_grant(caller, team, Some(role)).await?;
        }
        if new.admin || new.reset.is_some() || team.is_none() {
            caller.require_admin()?;
        }
        let mut tx = self.store.db.begin().await?;
        let subject = match (&new.reset, role) {
            (Some(name), _) => user_named(&mut tx, name)
                .await
                .map(|_| format!("a new password for {}", folded(name)))?,
            _ if new.admin => "a super admin".into(),
            (_, role) => role.map_or("a user".into(), |role| format!("a new {role}")),
        };
        audit::record(
            &mut tx,
            caller,
            self.store.clock.now(),
            &[Event {
                action: "user.invite",
                namespace: team,
                subject,
                reason: None,
            }],
        )
        .await?;
        let (namespace, reset, inviter) = (
            team.map(Into::into),
            new.reset.as_deref().map(folded),
            caller.name.clone(),
        );
        self.issue(
            tx,
            Offer {
                admin: new.admin,
                namespace,
                role,
                reset,
                inviter,
            },
        )
        .await
    }

    /// A link that makes the first super admin, for as long as there is none.
    pub async fn first_invitation(&self) -> Result<Option<Invitation>> {
        let mut tx = self.store.db.begin().await?;
        if tx
            .optional::<i64>(sql!("SELECT id FROM users WHERE admin LIMIT 1"))
            .await?
            .is_some()
        {
            return Ok(None);
        }
        self.issue(
            tx,
            Offer {
                admin: true,
                namespace: None,
                role: None,
                reset: None,
                inviter: None,
            },
        )
        .await
        .map(Some)
    }

    async fn issue(
        &self,
        mut tx: Tx,
        Offer {
            admin,
            namespace,
            role,
            reset,
            inviter,
        }: Offer,
    ) -> Result<Invitation> {
        let (key, expires_at) = (Secret::generate(), self.store.clock.now() + LASTS);
        let insert = "INSERT INTO invitations (hash, admin, namespace, role, reset, inviter, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7)";
        tx.execute(sql!(
            insert,
            Digest::of(key.expose()),
            admin,
            namespace,
            role,
            reset,
            inviter,
            expires_at
        ))
        .await?;
        tx.commit().await?;
        Ok(Invitation {
            url: format!("{}/join/{}", self.url().await?, key.expose()).into(),
            expires_at,
        })
    }

    pub async fn offer(&self, key: &str) -> Result<Offer> {
        let query = sql!(
            "SELECT * FROM invitations WHERE hash = $1 AND expires_at > $2",
            Digest::of(key),
            self.store.clock.now()
        );
        self.store
            .db
            .read()
            .await?
            .optional(query)
            .await?
            .ok_or_else(spent)
    }

    /// Makes the account, or sets its password, and returns a session's key.
    pub async fn join(&self, key: &str, name: &str, password: &Secret) -> Result<Secret> {
        let offer = self.offer(key).await?;
        let name = offer.reset.clone().map_or_else(|| new_name(name), Ok)?;
        let hash = passwords::hash(password).await?;
        let (now, mut tx) = (self.store.clock.now(), self.begin_change().await?);
        let used = sql!(
            "DELETE FROM invitations WHERE hash = $1 RETURNING hash",
            Digest::of(key)
        );
        tx.optional::<String>(used).await?.ok_or_else(spent)?;
        if offer.reset.is_none() {
            let insert = "INSERT INTO users (name, password, admin, created_at) VALUES ($1, '', $2, $3) ON CONFLICT DO NOTHING RETURNING id";
            let taken = || {
                ErrorKind::Conflict
                    .error(format!("the name `{name}` is taken"))
                    .hint("Choose another. If it is yours, ask to be added to the team by name")
            };
            tx.optional::<i64>(sql!(insert, name, offer.admin, now))
                .await?
                .ok_or_else(taken)?;
        }
        let user = user_named(&mut tx, &name).await?;
        sessions::set_password(&mut tx, user, &hash).await?;
        tx.execute(sql!(
            "DELETE FROM invitations WHERE (inviter IS NULL AND $1) OR reset = $2",
            offer.admin,
            name
        ))
        .await?;
        if let Some(namespace) = &offer.namespace {
            members::set(&mut tx, namespace, user, offer.role).await?;
        }
        let standing = offer.role.map_or(
            if offer.admin {
                ", as a super admin".into()
            } else {
                String::new()
            },
            |role| format!(", as {role}"),
        );
        let reason = offer.inviter.map(|inviter| format!("invited by {inviter}"));
        let action = if offer.reset.is_some() {
            "user.password"
        } else {
            "user.join"
        };
        let event = Event {
            action,
            namespace: offer.namespace.as_deref(),
            subject: format!("{name}{standing}"),
            reason: reason.as_deref(),
        };
        audit::record(
            &mut tx,
            &Caller {
                name: Some(name),
                ..Caller::default()
            },
            now,
            &[event],
        )
        .await?;
        let key = sessions::start(&mut tx, user, now).await?;
        tx.commit().await?;
        Ok(key)
    }
}

fn new_name(typed: &str) -> Result<String> {
    let name = folded(typed);
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-@+".contains(c));
    // The audit log has other uses for these.
    if is_plain && name.len() <= 100 && !["operator", "automatic", "anonymous"].contains(&&name[..])
    {
        return Ok(name);
    }
    Err(ErrorKind::Invalid
        .error(format!("`{typed}` cannot be a user's name"))
        .hint("Use ASCII letters, digits and `._-`, or an email address"))
}

fn spent() -> Error {
    ErrorKind::NotFound
        .error("this link has been used, or has expired")
        .hint("Ask for another. On the hub's machine, `headwater user invite --admin` makes one")
}
