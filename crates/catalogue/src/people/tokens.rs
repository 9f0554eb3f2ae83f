//! API tokens, and links: read-only tokens for one path, for clients that can send no header.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time};
use headwater_protocol::api::{IssuedToken, NewToken, Role, Scope, Token};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::sql;
use serde::Deserialize;

use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

const MOST_DAYS: u32 = 730;

#[derive(Deserialize)]
struct Grant {
    user: Option<i64>,
    name: Option<String>,
    admin: Option<bool>,
    scope: Scope,
    only: Option<String>,
    path: Option<String>,
    expires_at: Time,
    namespace: Option<String>,
    role: Option<Role>,
}

impl Catalogue {
    /// The holder of a session or a token, and when that ends. A link counts only for a `path` beneath its own.
    pub async fn holder_of(
        &self,
        secret: &str,
        path: Option<&str>,
    ) -> Result<Option<(Caller, Time)>> {
        let query = sql!(
            r#"SELECT u.id AS "user", u.name, u.admin, t.scope, t.namespace AS "only", t.path, t.expires_at, m.namespace, m.role
               FROM tokens t LEFT JOIN users u ON u.id = t.user_id LEFT JOIN members m ON m.user_id = u.id
               WHERE t.hash = $1 AND t.expires_at > $2 AND NOT COALESCE(u.disabled, FALSE)"#,
            Digest::of(secret),
            self.store.clock.now(),
        );
        let grants: Vec<Grant> = self.store.db.read().await?.all(query).await?;
        let reaches = |grant: &&Grant| match (&grant.path, path) {
            (Some(own), Some(asked)) => asked
                .strip_prefix(own)
                .is_some_and(|rest| rest.starts_with('/')),
            (own, asked) => own.is_none() && asked.is_none(),
        };
        Ok(grants.first().filter(reaches).map(|grant| {
            let mut caller = Caller {
                name: grant.name.clone().or(Caller::operator().name),
                user: grant.user,
                is_admin: grant.admin.unwrap_or(true),
                roles: grants
                    .iter()
                    .filter_map(|one| one.namespace.clone().zip(one.role))
                    .collect(),
                scope: grant.scope,
                ..Caller::default()
            };
            grant
                .only
                .iter()
                .for_each(|namespace| caller.confine_to(namespace.clone()));
            (caller, grant.expires_at)
        }))
    }

    /// The caller's own; a super admin sees everyone's.
    pub async fn tokens(&self, caller: &Caller) -> Result<Vec<Token>> {
        caller.require_account()?;
        let query = sql!(
            r#"SELECT t.id, t.name, u.name AS "user", t.scope, t.namespace, t.path, t.expires_at
               FROM tokens t LEFT JOIN users u ON u.id = t.user_id
               WHERE t.kind = 'api' AND t.expires_at > $1 AND (t.user_id = $2 OR $3) ORDER BY t.id"#,
            self.store.clock.now(),
            caller.user,
            caller.is_admin,
        );
        Ok(self.store.db.read().await?.all(query).await?)
    }

    pub async fn create_token(&self, caller: &Caller, new: &NewToken) -> Result<IssuedToken> {
        caller.require_account()?;
        let (name, days) = (new.name.trim(), new.days.unwrap_or(90));
        if !(1..=200).contains(&name.len()) || !(1..=MOST_DAYS).contains(&days) {
            return Err(ErrorKind::Invalid.error(format!(
                "a token needs a short name, and lasts 1 to {MOST_DAYS} days"
            )));
        }
        let path = new
            .path
            .as_deref()
            .map(|path| format!("/{}", path.trim().trim_matches('/')));
        let (namespace, scope) = match &path {
            Some(path) => (Some(namespace_in(path)?), Scope::Read),
            None => (
                new.namespace
                    .as_deref()
                    .map(|name| name.trim().trim_start_matches('@')),
                new.scope,
            ),
        };
        if let Some(namespace) = namespace {
            self.team(caller, namespace).await?;
        }
        let (token, now) = (Secret::generate(), self.store.clock.now());
        let expires_at = now + Duration::from_secs(u64::from(days) * 24 * 3600);
        let url = self.url().await?;
        let mut tx = self.store.db.begin().await?;
        let insert =
            "INSERT INTO tokens (hash, kind, user_id, name, scope, namespace, path, expires_at)
                      VALUES ($1, 'api', $2, $3, $4, $5, $6, $7) RETURNING id";
        let id = tx
            .one(sql!(
                insert,
                Digest::of(token.expose()),
                caller.user,
                name,
                scope,
                namespace,
                path,
                expires_at
            ))
            .await?;
        let subject = format!("token {id}, {name}, with the scope {scope}");
        audit::record(
            &mut tx,
            caller,
            now,
            &[Event {
                action: "token.create",
                namespace,
                subject,
                reason: None,
            }],
        )
        .await?;
        tx.commit().await?;
        let url = path.map(|path| format!("{url}/t/{}{path}", token.expose()).into());
        Ok(IssuedToken {
            id,
            token,
            url,
            expires_at,
        })
    }

    pub async fn revoke_token(&self, caller: &Caller, id: i64) -> Result<()> {
        caller.require_account()?;
        let mut tx = self.begin_change().await?;
        let delete = "DELETE FROM tokens WHERE id = $1 AND kind = 'api' AND (user_id = $2 OR $3) RETURNING name";
        let name: Option<String> = tx
            .optional(sql!(delete, id, caller.user, caller.is_admin))
            .await?;
        let name = name.ok_or_else(|| {
            ErrorKind::NotFound
                .error(format!("you have no token {id}"))
                .hint("Run `headwater token list`")
        })?;
        let event = Event {
            action: "token.revoke",
            namespace: None,
            subject: format!("token {id}, {name}"),
            reason: None,
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        Ok(tx.commit().await?)
    }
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
