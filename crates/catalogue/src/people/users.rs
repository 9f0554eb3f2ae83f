use headwater_protocol::api::{User, UserChange};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use super::user_named;
use crate::audit::{self, Event};
use crate::{Caller, Catalogue};

impl Catalogue {
    pub async fn users(&self, caller: &Caller) -> Result<Vec<User>> {
        caller.require_admin()?;
        Ok(self
            .store
            .db
            .read()
            .await?
            .all(sql!(
                "SELECT name, admin, disabled, created_at FROM users ORDER BY name"
            ))
            .await?)
    }

    /// A disabled user's sessions and tokens stop working at once.
    pub async fn change_user(
        &self,
        caller: &Caller,
        name: &str,
        change: &UserChange,
    ) -> Result<User> {
        caller.require_admin()?;
        let mut tx = self.begin_change().await?;
        let id = user_named(&mut tx, name).await?;
        let update =
            "UPDATE users SET admin = COALESCE($2, admin), disabled = COALESCE($3, disabled) WHERE id = $1
                      RETURNING name, admin, disabled, created_at";
        let user: User = tx
            .one(sql!(update, id, change.admin, change.disabled))
            .await?;
        if caller.user == Some(id) && (user.disabled || !user.admin) {
            return Err(ErrorKind::Conflict
                .error("this would lock you out")
                .hint("Ask another super admin to do it"));
        }
        tx.execute(sql!(
            "DELETE FROM invitations WHERE inviter = $1",
            user.name
        ))
        .await?;
        let subject = format!(
            "{} is {}{}",
            user.name,
            if user.admin {
                "a super admin"
            } else {
                "a user"
            },
            if user.disabled { ", disabled" } else { "" }
        );
        let event = Event {
            action: "user.change",
            namespace: None,
            subject,
            reason: change.reason.as_deref(),
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        tx.commit().await?;
        Ok(user)
    }
}
