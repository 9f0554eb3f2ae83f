//! Asking the provider, with each person's refresh token, whether it still knows them.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_store::{Connection, Query, Store, Tx, platform, sql};
use serde::Deserialize;

use super::config::Config;
use super::identities::{self, Vouched};
use super::provider::Provider;
use crate::actor::ActorId;

/// How often someone is asked about while the provider's word holds. So an outage of nearly that
/// whole time shuts nobody out.
const CHECKS_PER_TRUST: u32 = 24;
/// Longer than a check can take. Two hubs must not use one refresh token, as it may work only once.
const TURN: Duration = Duration::from_secs(2 * 60);
const AT_ONCE: usize = 4;

/// SQL that is true of the `identities` that are due. [`with_due`] gives its values.
const IS_DUE: &str = "
    issuer = $1 AND client_id = $2 AND refresh_token IS NOT NULL
    AND vouched_at NOT BETWEEN $3 AND $5 AND asked_at NOT BETWEEN $4 AND $5";

#[derive(Deserialize)]
struct Due {
    subject: String,
    group_names: Vec<String>,
    refresh_token: Secret,
}

/// A time in the future was written by a wrong clock, and does not count.
fn with_due(db: &Connection, config: &Config, text: String, user: Option<ActorId>) -> Query {
    let now = db.now();
    sql!(
        text,
        config.issuer,
        config.client_id,
        now.before(config.trust / CHECKS_PER_TRUST),
        now.before(TURN),
        now + TURN,
        user,
    )
}

pub async fn due(db: &mut Connection, config: &Config) -> Result<Vec<ActorId>> {
    let query =
        format!("SELECT user_id FROM identities WHERE {IS_DUE} AND $6 IS NULL ORDER BY vouched_at");
    let query = with_due(db, config, query, None);
    Ok(db.all(query).await?)
}

/// Asks about everyone who is due. One failure does not stop the rest, and is returned.
pub async fn run(store: &Store, config: &Config) -> Result<()> {
    let users = due(&mut store.db.read().await?, config).await?;
    if users.is_empty() {
        return Ok(());
    }
    let provider = Provider::discover(store, config).await?;
    let checks = stream::iter(users).map(|user| check(store, config, &provider, user));
    let outcomes: Vec<Result<()>> = checks.buffer_unordered(AT_ONCE).collect().await;
    outcomes.into_iter().collect()
}

async fn check(
    store: &Store,
    config: &Config,
    provider: &Provider<'_>,
    user: ActorId,
) -> Result<()> {
    let Some(due) = take_turn(store, config, user).await? else {
        return Ok(());
    };
    let Some(grant) = provider.refresh(&due.refresh_token).await? else {
        let mut tx = platform::begin(&store.db).await?;
        if replace_token(&mut tx, user, &due.refresh_token, None).await? {
            identities::disown(&mut tx, user).await?;
        }
        return Ok(tx.commit().await?);
    };
    let groups = provider.groups_in(&grant, &due.subject).await;

    // The old token may be spent, so the new one is kept even if the rest of the reply is wrong.
    let token = grant.refresh_token().unwrap_or(due.refresh_token.clone());
    let mut tx = platform::begin(&store.db).await?;
    if replace_token(&mut tx, user, &due.refresh_token, Some(&token)).await?
        && let Ok(groups) = &groups
    {
        let vouched = Vouched {
            user,
            subject: &due.subject,
            groups: groups.clone().unwrap_or(due.group_names),
            refresh_token: Some(token),
        };
        identities::vouch(&mut tx, config, vouched).await?;
    }
    tx.commit().await?;
    groups.map(drop)
}

/// `None` if another hub has been quicker.
async fn take_turn(store: &Store, config: &Config, user: ActorId) -> Result<Option<Due>> {
    let mut tx = store.db.begin().await?;
    let update = format!(
        "UPDATE identities SET asked_at = {now} WHERE {IS_DUE} AND user_id = $6
         RETURNING subject, group_names, refresh_token",
        now = tx.now().millis(),
    );
    let update = with_due(&tx, config, update, Some(user));
    let due = tx.optional(update).await?;
    tx.commit().await?;
    Ok(due)
}

/// Returns false if a sign-in has replaced it meanwhile. That is then the later word.
async fn replace_token(
    tx: &mut Tx,
    user: ActorId,
    old: &Secret,
    new: Option<&Secret>,
) -> Result<bool> {
    let update = "
        UPDATE identities SET refresh_token = $3 WHERE user_id = $1 AND refresh_token = $2
        RETURNING user_id";
    let update = sql!(update, user, old.expose(), new.map(Secret::expose));
    Ok(tx.any(update).await?)
}
