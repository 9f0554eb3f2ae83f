//! A browser's way to the identity provider, and back.

use std::time::Duration;

use headwater_core::{Digest, Secret, one_line};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, platform, sql};
use serde::Deserialize;
use url::Url;

use super::config::Config;
use super::identities::{self, Vouched};
use super::provider::{Provider, wrong};
use crate::actor::ActorId;
use crate::caller::Caller;
use crate::sessions;

pub const ATTEMPT_LASTS: Duration = Duration::from_secs(15 * 60);
/// Anyone may start one, so the oldest make room.
const MOST_OPEN: i64 = 100_000;

/// The browser that makes an attempt.
pub struct Browser<'a> {
    /// What its cookie holds. A reply that is opened in any other browser signs nobody in.
    pub key: &'a str,
    /// The hub's address for the provider's reply.
    pub callback: &'a str,
}

/// Why someone goes to the provider.
pub enum Purpose<'a> {
    SignIn {
        next: &'a str,
    },
    /// To join who they are there to the account that they are signed in to.
    Link(&'a Caller),
}

/// The query that the provider sends a browser back with.
#[derive(Deserialize)]
pub struct Reply {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// A sign-in that has succeeded.
pub struct Arrival {
    pub session: Secret,
    pub next: String,
    pub is_a_link: bool,
    pub has_too_many_groups: bool,
    /// Whether a new account was made beside a local one of the same name.
    pub has_a_namesake: bool,
}

#[derive(Deserialize)]
struct Attempt {
    nonce: Secret,
    verifier: Secret,
    next: String,
    link_user_id: Option<ActorId>,
}

/// Returns where to send the browser.
pub async fn begin(
    store: &Store,
    config: &Config,
    browser: &Browser<'_>,
    purpose: Purpose<'_>,
) -> Result<Url> {
    let (next, link_user) = match purpose {
        Purpose::SignIn { next } => (next, None),
        Purpose::Link(caller) => {
            caller.require_account()?;
            ("/account", Some(caller.actor()?))
        }
    };
    let provider = Provider::discover(store, config).await?;
    let departure = provider.departure(browser.callback)?;
    let mut tx = store.db.begin().await?;
    let now = tx.now();
    let insert = "
        INSERT INTO sign_in_attempts (state, browser, nonce, verifier, next, link_user_id, expires_at)
        VALUES ($1, $2, $3, $4, $5, $6, $7)
        RETURNING id";
    let insert = sql!(
        insert,
        Digest::of(departure.state.expose()),
        Digest::of(browser.key),
        departure.nonce.expose(),
        departure.verifier.expose(),
        next,
        link_user,
        now + ATTEMPT_LASTS,
    );
    let id: i64 = tx.one(insert).await?;
    let clear = "DELETE FROM sign_in_attempts WHERE expires_at <= $1 OR id <= $2";
    tx.execute(sql!(clear, now, id - MOST_OPEN)).await?;
    tx.commit().await?;
    Ok(departure.url)
}

/// `caller` is whoever the browser is signed in as already.
pub async fn finish(
    store: &Store,
    config: &Config,
    caller: &Caller,
    browser: &Browser<'_>,
    reply: &Reply,
) -> Result<Arrival> {
    let attempt = spend(store, browser, reply).await?;
    if attempt.link_user_id.is_some() && attempt.link_user_id != caller.actor().ok() {
        return Err(ErrorKind::Conflict
            .error("you are no longer signed in to the account that was to be linked")
            .hint("Sign in to it, and link it again"));
    }
    let code = reply.code_from(config)?;
    let provider = Provider::discover(store, config).await?;
    let grant = provider
        .redeem(code, &attempt.verifier, browser.callback)
        .await?;
    let person = provider.person_in(&grant, &attempt.nonce).await?;

    let mut tx = platform::begin(&store.db).await?;
    let has_a_namesake = identities::may_have_a_local_account(&mut tx, config, &person).await?;
    let user = match attempt.link_user_id {
        Some(user) => identities::link(&mut tx, config, &person, user).await?,
        None => identities::account_of(&mut tx, config, &person).await?,
    };
    let vouched = Vouched {
        user,
        subject: &person.subject,
        groups: person.groups.unwrap_or_default(),
        refresh_token: grant.refresh_token(),
    };
    identities::vouch(&mut tx, config, vouched).await?;
    let session = sessions::start(&mut tx, user).await?;
    tx.commit().await?;
    Ok(Arrival {
        session,
        next: attempt.next,
        is_a_link: attempt.link_user_id.is_some(),
        has_too_many_groups: person.has_too_many_groups,
        has_a_namesake,
    })
}

/// An attempt is used up by its first reply, right or wrong.
async fn spend(store: &Store, browser: &Browser<'_>, reply: &Reply) -> Result<Attempt> {
    let state = Digest::of(reply.state.as_deref().unwrap_or_default());
    let mut tx = store.db.begin().await?;
    let delete = "
        DELETE FROM sign_in_attempts WHERE state = $1 AND browser = $2 AND expires_at > $3
        RETURNING nonce, verifier, next, link_user_id";
    let delete = sql!(delete, state, Digest::of(browser.key), tx.now());
    let attempt = tx.optional(delete).await?;
    tx.commit().await?;
    attempt.ok_or_else(|| {
        ErrorKind::Invalid
            .error("this sign-in did not begin in this browser, or has been used, or has expired")
            .hint("Sign in again")
    })
}

impl Reply {
    fn code_from(&self, config: &Config) -> Result<&str> {
        if self
            .iss
            .as_ref()
            .is_some_and(|issuer| *issuer != config.issuer)
        {
            return Err(wrong("it names another issuer"));
        }
        if let Some(error) = &self.error {
            let said = one_line(self.error_description.as_ref().unwrap_or(error));
            return Err(ErrorKind::Forbidden
                .error(format!(
                    "the identity provider did not sign you in: {said:.400}"
                ))
                .hint("Try again, or ask whoever runs it to let you use this hub"));
        }
        self.code.as_deref().ok_or_else(|| wrong("it has no code"))
    }
}
