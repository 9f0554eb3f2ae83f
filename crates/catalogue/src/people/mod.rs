//! Accounts, and the secrets that stand for them. Only hashes of those are stored.

mod invitations;
mod members;
mod passwords;
mod sessions;
mod tokens;
mod users;

use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, sql};
pub use invitations::Offer;
pub use sessions::SESSION_LASTS;

/// Names are typed in any case, and phones add a space.
fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

async fn user_named(db: &mut Connection, name: &str) -> Result<i64> {
    let found = db
        .optional(sql!("SELECT id FROM users WHERE name = $1", folded(name)))
        .await?;
    found.ok_or_else(|| {
        ErrorKind::NotFound
            .error(format!("there is no user `{name}`"))
            .hint("Check the name, or send an invitation")
    })
}
