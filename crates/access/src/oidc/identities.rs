//! Which account is whose, and until when the provider has vouched for them.

use std::time::Duration;

use headwater_core::{Secret, Time};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Tx, sql};
use serde::Deserialize;

use super::config::Config;
use super::groups;
use super::person::Person;
use crate::actor::{self, ActorId, ActorKind};
use crate::audit::Event;
use crate::caller::Caller;
use crate::{holders, invitations, passwords};

const OPERATORS_WORD_LASTS: Duration = Duration::from_secs(24 * 3600);

/// What the hub knows of someone from the provider.
#[derive(Deserialize)]
pub struct Linked {
    pub issuer: String,
    pub group_names: Vec<String>,
    /// Without a refresh token, only a sign-in renews the provider's word.
    pub is_rechecked: bool,
    pub vouched_until: Time,
}

/// The provider's word for someone.
pub(super) struct Vouched<'a> {
    pub user: ActorId,
    pub subject: &'a str,
    pub groups: Vec<String>,
    pub refresh_token: Option<Secret>,
}

#[derive(Deserialize)]
struct Account {
    id: ActorId,
    name: String,
    disabled: bool,
    /// Whether it has a password, or rights that no group gave.
    has_more: bool,
}

pub async fn of(store: &Store, caller: &Caller) -> Result<Option<Linked>> {
    let query = "
        SELECT issuer, group_names, refresh_token IS NOT NULL AS is_rechecked, vouched_until
        FROM identities
        WHERE user_id = $1";
    let query = sql!(query, caller.actor()?);
    Ok(store.db.read().await?.optional(query).await?)
}

/// Whether the person is a newcomer whose name is that of an account with a password and no link.
pub(super) async fn may_have_a_local_account(
    tx: &mut Tx,
    config: &Config,
    person: &Person,
) -> Result<bool> {
    let query = "
        SELECT 1 FROM actors a
        JOIN users u ON u.id = a.id
        WHERE a.name = $1 AND u.password <> '' AND NOT u.disabled
          AND NOT EXISTS (SELECT 1 FROM identities WHERE user_id = u.id)
          AND NOT EXISTS (SELECT 1 FROM identities WHERE issuer = $2 AND subject = $3)";
    let query = sql!(query, person.name, config.issuer, person.subject);
    Ok(tx.any(query).await?)
}

/// The person's account. A newcomer gets one with no rights, under a name that is free.
pub(super) async fn account_of(tx: &mut Tx, config: &Config, person: &Person) -> Result<ActorId> {
    if let Some(account) = known(tx, config, person).await? {
        return Ok(account.id);
    }
    for name in person.possible_names() {
        if let Some(user) = actor::create(tx, ActorKind::Person, &name).await? {
            let reason = format!("signed in as {} at {}", person.subject, config.issuer);
            let event = Event::new("user.join", name).because(Some(&reason));
            event.record(tx, user).await?;
            return Ok(user);
        }
    }
    Err(ErrorKind::Conflict.error("no name is free for your account"))
}

/// Refuses someone whose account is disabled.
async fn known(tx: &mut Tx, config: &Config, person: &Person) -> Result<Option<Account>> {
    let query = "
        SELECT u.id, a.name, u.disabled,
               u.password <> '' OR u.admin OR EXISTS (
                   SELECT 1 FROM members WHERE user_id = u.id AND NOT by_group
               ) AS has_more
        FROM identities i
        JOIN users u ON u.id = i.user_id
        JOIN actors a ON a.id = u.id
        WHERE i.issuer = $1 AND i.subject = $2";
    match tx
        .optional::<Account>(sql!(query, config.issuer, person.subject))
        .await?
    {
        Some(account) if account.disabled => Err(ErrorKind::Forbidden
            .error(format!("your account `{}` is disabled", account.name))
            .hint("A super admin can enable it")),
        found => Ok(found),
    }
}

/// Makes ready to join the person to `user`, who has shown that both are theirs.
pub(super) async fn link(
    tx: &mut Tx,
    config: &Config,
    person: &Person,
    user: ActorId,
) -> Result<ActorId> {
    let other = known(tx, config, person).await?;
    if other.as_ref().is_some_and(|other| other.id == user) {
        return Ok(user);
    }
    let is_linked = "SELECT 1 FROM identities WHERE user_id = $1 AND issuer = $2";
    if tx.any(sql!(is_linked, user, config.issuer)).await? {
        return Err(ErrorKind::Conflict
            .error("your account is linked to someone else at the identity provider")
            .hint("A super admin can send you a link that sets a new password, and unlinks it"));
    }
    let mut subject = format!("{} at {}", person.subject, config.issuer);
    if let Some(other) = other {
        give_up(tx, &other).await?;
        subject += &format!(", in place of {}, which is disabled", other.name);
    }
    tx.execute(sql!("DELETE FROM identities WHERE user_id = $1", user))
        .await?;
    Event::new("user.link", subject).record(tx, user).await?;
    Ok(user)
}

/// Many try single sign-on before they link, and so have a second account with nothing in it.
async fn give_up(tx: &mut Tx, account: &Account) -> Result<()> {
    if account.has_more {
        return Err(ErrorKind::Conflict
            .error(format!(
                "that identity has the account `{}` here already",
                account.name
            ))
            .hint("Use that one, or have the roles that were given to it moved to this one"));
    }
    unlink(tx, account.id).await?;
    holders::end_all_of(tx, account.id).await?;
    let disable = sql!("UPDATE users SET disabled = TRUE WHERE id = $1", account.id);
    Ok(tx.execute(disable).await?)
}

pub(super) async fn vouch(tx: &mut Tx, config: &Config, vouched: Vouched<'_>) -> Result<()> {
    let now = tx.now();
    let upsert = "
        INSERT INTO identities (
            user_id, issuer, subject, client_id, group_names, refresh_token,
            asked_at, vouched_at, vouched_until
        )
        VALUES ($1, $2, $3, $4, $5, $6, $7, $7, $8)
        ON CONFLICT (user_id) DO UPDATE SET
            client_id = $4, group_names = $5, refresh_token = $6,
            asked_at = $7, vouched_at = $7, vouched_until = $8";
    let upsert = sql!(
        upsert,
        vouched.user,
        config.issuer,
        vouched.subject,
        config.client_id,
        vouched.groups,
        vouched.refresh_token.as_ref().map(Secret::expose),
        now,
        now + config.trust,
    );
    tx.execute(upsert).await?;
    groups::apply(tx, &config.mapping, vouched.user, &vouched.groups).await
}

/// For someone whom the provider no longer knows. A new sign-in brings none of this back.
pub(super) async fn disown(tx: &mut Tx, user: ActorId) -> Result<()> {
    let update = "
        UPDATE identities SET group_names = '[]', refresh_token = NULL, vouched_until = 0
        WHERE user_id = $1
        RETURNING (SELECT name FROM actors WHERE id = user_id)";
    let name: String = tx.one(sql!(update, user)).await?;
    holders::end_all_of(tx, user).await?;
    invitations::withdraw_all_by(tx, user).await?;
    invitations::withdraw_resets_of(tx, user).await?;
    groups::take_all(tx, user).await?;
    Event::new(
        "user.sign-out",
        format!("{name} has lost every session and token"),
    )
    .because(Some("the identity provider no longer vouches for them"))
    .record(tx, ActorId::AUTOMATIC)
    .await
}

/// For someone who has used a link that sets a password, so that it lets them in even if the
/// provider cannot vouch for them. What had lapsed does not come back.
pub(crate) async fn do_without_provider(tx: &mut Tx, user: ActorId) -> Result<()> {
    if has_lapsed(tx, user).await? {
        holders::end_all_of(tx, user).await?;
    }
    if passwords::are_on(tx).await? {
        return unlink(tx, user).await;
    }
    // Unlinked, they would have no way in once this session ended.
    let update = "
        UPDATE identities SET vouched_until = $2 WHERE user_id = $1 AND vouched_until < $2";
    let update = sql!(update, user, tx.now() + OPERATORS_WORD_LASTS);
    Ok(tx.execute(update).await?)
}

pub(crate) async fn has_lapsed(tx: &mut Tx, user: ActorId) -> Result<bool> {
    let query = "SELECT 1 FROM identities WHERE user_id = $1 AND vouched_until <= $2";
    let query = sql!(query, user, tx.now());
    Ok(tx.any(query).await?)
}

/// Makes the account a local one, if it is not.
async fn unlink(tx: &mut Tx, user: ActorId) -> Result<()> {
    let delete = "DELETE FROM identities WHERE user_id = $1 RETURNING subject || ' at ' || issuer";
    let Some(identity) = tx.optional::<String>(sql!(delete, user)).await? else {
        return Ok(());
    };
    groups::take_all(tx, user).await?;
    Event::new("user.unlink", identity).record(tx, user).await
}

/// Makes a shorter time of trust count for those who were vouched for under a longer one.
pub async fn trust_for_at_most(tx: &mut Tx, trust: Duration) -> Result<()> {
    let update = "
        UPDATE identities SET vouched_until = vouched_at + $1 WHERE vouched_until > vouched_at + $1";
    Ok(tx.execute(sql!(update, trust.as_secs() * 1000)).await?)
}
