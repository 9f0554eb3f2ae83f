//! People's accounts.

use headwater_core::Time;
use headwater_protocol::api::{User, UserChange, given_reason};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, platform, sql};
use serde::Deserialize;

use crate::actor::user_named;
use crate::audit::Event;
use crate::caller::Caller;
use crate::invitations;

const USERS: &str = "
    SELECT a.name, u.admin, u.disabled, u.created_at
    FROM users u
    JOIN actors a ON a.id = u.id";

#[derive(Deserialize)]
struct UserRow {
    name: String,
    admin: bool,
    disabled: bool,
    created_at: Time,
}

pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<User>> {
    caller.require_admin()?;
    let query = sql!(format!("{USERS} ORDER BY a.name"));
    let rows: Vec<UserRow> = store.db.read().await?.all(query).await?;
    Ok(rows.into_iter().map(User::from).collect())
}

/// A disabled user's sessions and tokens stop working at once.
pub async fn change(
    store: &Store,
    caller: &Caller,
    name: &str,
    change: &UserChange,
) -> Result<User> {
    caller.require_admin()?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let id = user_named(&mut tx, name).await?;
    let update = "
        UPDATE users SET admin = COALESCE($2, admin), disabled = COALESCE($3, disabled)
        WHERE id = $1";
    tx.execute(sql!(update, id, change.admin, change.disabled))
        .await?;
    let user: UserRow = tx.one(sql!(format!("{USERS} WHERE u.id = $1"), id)).await?;
    if caller.actor()? == id && (user.disabled || !user.admin) {
        return Err(ErrorKind::Conflict
            .error("this would lock you out")
            .hint("Ask another super admin to do it"));
    }
    invitations::withdraw_beyond_rights_of(&mut tx, id).await?;
    if user.admin {
        invitations::withdraw_first_links(&mut tx).await?;
    }

    let rank = if user.admin {
        "a super admin"
    } else {
        "a user"
    };
    let disabled = if user.disabled { ", disabled" } else { "" };
    Event::new("user.change", format!("{} is {rank}{disabled}", user.name))
        .because(given_reason(&change.reason)?)
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    Ok(user.into())
}

impl From<UserRow> for User {
    fn from(row: UserRow) -> Self {
        Self {
            name: row.name,
            admin: row.admin,
            disabled: row.disabled,
            created_at: row.created_at,
        }
    }
}
