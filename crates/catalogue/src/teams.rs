//! Namespaces.

use headwater_core::Time;
use headwater_protocol::api::{Role, Team};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::{Tx, sql};

use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

/// The platform's own. Public GitHub repositories go there by default.
pub const PUBLIC_NAMESPACE: &str = "github";
/// Where all other sources go by default.
pub const PRIVATE_NAMESPACE: &str = "local";

/// The namespace that someone typed. If there is none of that name, an admin gets a members-only one.
pub async fn ensure_namespace(
    tx: &mut Tx,
    caller: &Caller,
    typed: &str,
    role: Role,
    now: Time,
) -> Result<String> {
    let name = typed.trim().trim_start_matches('@');
    if !slug::is_legal(name) {
        let error = ErrorKind::Invalid.error(format!("`{name}` cannot name a namespace"));
        return Err(error
            .hint("Use lower-case letters, digits and single hyphens, such as `platform-team`"));
    }
    caller.require(name, role)?;
    let create = "INSERT INTO namespaces (name, public) VALUES ($1, FALSE) ON CONFLICT DO NOTHING RETURNING name";
    if tx.optional::<String>(sql!(create, name)).await?.is_some() {
        audit::record(
            tx,
            caller,
            now,
            &[Event {
                action: "team.create",
                namespace: Some(name),
                subject: name.into(),
                reason: None,
            }],
        )
        .await?;
    }
    Ok(name.into())
}

impl Catalogue {
    /// The public ones, and the caller's own.
    pub async fn teams(&self, caller: &Caller) -> Result<Vec<Team>> {
        let text = format!(
            "SELECT name, public FROM namespaces WHERE public OR {} ORDER BY name",
            caller.has_in("name", Role::Member)
        );
        Ok(self.store.db.read().await?.all(sql!(text)).await?)
    }

    /// One that the caller may not see gives the same error as one that does not exist.
    pub async fn team(&self, caller: &Caller, name: &str) -> Result<Team> {
        let found: Option<Team> = self
            .store
            .db
            .read()
            .await?
            .optional(sql!(
                "SELECT name, public FROM namespaces WHERE name = $1",
                name
            ))
            .await?;
        found
            .filter(|team| team.public || caller.has(name, Role::Member))
            .ok_or_else(|| match caller.name {
                None => ErrorKind::Unauthorized
                    .error("this needs a credential")
                    .hint("Sign in, or give a token"),
                Some(_) => ErrorKind::NotFound
                    .error(format!("there is no team @{name}"))
                    .hint("Run `headwater team list`"),
            })
    }

    pub async fn create_team(&self, caller: &Caller, team: &Team) -> Result<Team> {
        caller.require_admin()?;
        let name = team.name.trim().trim_start_matches('@');
        match self.team(caller, name).await {
            Ok(known) if known.public != team.public => {
                let error = ErrorKind::Conflict.error(format!(
                    "@{name} exists already, and is {}",
                    known.audience()
                ));
                Err(error.hint("Change that on its page, or with `headwater team set`"))
            }
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => self.save_team(caller, team).await,
        }
    }

    pub async fn set_visibility(&self, caller: &Caller, name: &str, public: bool) -> Result<Team> {
        self.save_team(
            caller,
            &Team {
                public,
                ..self.team(caller, name).await?
            },
        )
        .await
    }
    async fn save_team(&self, caller: &Caller, team: &Team) -> Result<Team> {
        let (now, mut tx) = (self.store.clock.now(), self.begin_change().await?);
        let name = ensure_namespace(&mut tx, caller, &team.name, Role::Owner, now).await?;
        let change =
            "UPDATE namespaces SET public = $2 WHERE name = $1 AND public <> $2 RETURNING name";
        if tx
            .optional::<String>(sql!(change, name, team.public))
            .await?
            .is_some()
        {
            if name == PRIVATE_NAMESPACE {
                let error = ErrorKind::Conflict
                    .error("@local takes private sources by default, so it stays members-only");
                return Err(error.hint("Create a public team, and give it as --namespace"));
            }
            if team.public {
                // What is public by way of a team's owner must not be what only the platform's token can read.
                let private = sql!(
                    "SELECT 1 FROM sources WHERE namespace = $1 AND may_be_private LIMIT 1",
                    name
                );
                tx.optional::<i64>(private)
                    .await?
                    .map_or(Ok(()), |_| caller.require_admin())?;
            }
            let subject = if team.public {
                "public"
            } else {
                "members-only"
            }
            .into();
            audit::record(
                &mut tx,
                caller,
                now,
                &[Event {
                    action: "team.visibility",
                    namespace: Some(&name),
                    subject,
                    reason: None,
                }],
            )
            .await?;
        }
        tx.commit().await?;
        Ok(Team {
            name,
            public: team.public,
        })
    }
}
