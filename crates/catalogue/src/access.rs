//! Tokens. Only their hashes are stored.

use std::time::Duration;

use headwater_core::{Digest, Secret};
use headwater_protocol::Result;
use headwater_store::{sql, text_column};
use serde::Deserialize;

use crate::Catalogue;

/// What a token lets its holder do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Access {
    /// Sees everything and changes nothing.
    Reader,
    Operator,
}

text_column!(Access);

impl Catalogue {
    /// Makes `token` valid, for good or for a `lifetime`.
    pub async fn grant(&self, token: &Secret, role: Access, lifetime: Option<Duration>) -> Result<()> {
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        tx.execute(sql!("DELETE FROM tokens WHERE expires_at <= $1", now)).await?;
        tx.execute(sql!(
            "INSERT INTO tokens (hash, role, expires_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            Digest::of(token.expose()),
            role,
            lifetime.map(|lifetime| now + lifetime),
        ))
        .await?;
        Ok(tx.commit().await?)
    }

    /// Makes `token` the operator's, in place of any earlier one.
    pub async fn appoint_operator(&self, token: &Secret) -> Result<()> {
        self.grant(token, Access::Operator, None).await?;
        let mut tx = self.store.db.begin().await?;
        let hash = Digest::of(token.expose());
        tx.execute(sql!("DELETE FROM tokens WHERE role = $1 AND hash <> $2", Access::Operator, hash)).await?;
        Ok(tx.commit().await?)
    }

    /// `None` if the token is unknown or has expired.
    pub async fn access_of(&self, token: &str) -> Result<Option<Access>> {
        let query = sql!(
            "SELECT role FROM tokens WHERE hash = $1 AND (expires_at IS NULL OR expires_at > $2)",
            Digest::of(token),
            self.store.clock.now(),
        );
        Ok(self.store.db.read().await?.optional(query).await?)
    }
}
