//! The list of accounts, and what a super admin can do to one.

use headwater_core::Time;
use headwater_protocol::api::{User, UserChange, given_reason};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Store, platform, sql};
use serde::Deserialize;

use crate::actor::{ActorId, user_named};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{holders, invitations};

const USERS: &str = "
    SELECT a.name, u.admin, u.disabled, u.created_at, u.namespace AS service_of,
           i.vouched_until, COALESCE(i.group_names, '[]') AS group_names
    FROM users u
    JOIN actors a ON a.id = u.id
    LEFT JOIN identities i ON i.user_id = u.id";

#[derive(Deserialize)]
struct UserRow {
    name: String,
    admin: bool,
    disabled: bool,
    created_at: Time,
    service_of: Option<String>,
    vouched_until: Option<Time>,
    group_names: Vec<String>,
}

pub async fn list(store: &Store, caller: &Caller) -> Result<Vec<User>> {
    caller.require_admin()?;
    let query = sql!(format!("{USERS} ORDER BY a.name"));
    let rows: Vec<UserRow> = store.db.read().await?.all(query).await?;
    Ok(rows.into_iter().map(User::from).collect())
}

pub(crate) async fn with_id(db: &mut Connection, id: ActorId) -> Result<User> {
    let row: UserRow = db.one(sql!(format!("{USERS} WHERE u.id = $1"), id)).await?;
    Ok(row.into())
}

/// A disabled user's sessions, tokens and links end for good, as one of them may be why.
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
    let user = with_id(&mut tx, id).await?;
    if user.admin && user.service_of.is_some() {
        return Err(ErrorKind::Invalid
            .error("a service account cannot be a super admin")
            .hint("Its team's owners hold its tokens. Give it roles in the teams that it needs"));
    }
    if caller.actor()? == id && (user.disabled || !user.admin) {
        return Err(ErrorKind::Conflict
            .error("this would lock you out")
            .hint("Ask another super admin to do it"));
    }
    invitations::withdraw_beyond_rights_of(&mut tx, id).await?;
    if user.disabled {
        holders::end_all_of(&mut tx, id).await?;
        invitations::withdraw_resets_of(&mut tx, id).await?;
    }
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
    Ok(user)
}

impl From<UserRow> for User {
    fn from(row: UserRow) -> Self {
        Self {
            name: row.name,
            admin: row.admin,
            disabled: row.disabled,
            created_at: row.created_at,
            service_of: row.service_of,
            vouched_until: row.vouched_until,
            groups: row.group_names,
        }
    }
}
