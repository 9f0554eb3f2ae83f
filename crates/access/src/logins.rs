//! Letting a command line in.
//!
//! It asks for a code, someone who is signed in approves that code in any browser, and the command
//! line collects a token with a key that only it has. So no token passes through a browser.

use std::time::Duration;

use headwater_core::{Digest, Secret, Time, one_line, random_id};
use headwater_protocol::api::{Login, NewLogin, Scope, StartedLogin};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::{Store, platform, sql, text_column};
use serde::Deserialize;

use crate::actor::ActorId;
use crate::audit::Event;
use crate::caller::Caller;
use crate::last_use::LOGIN_LASTS;
use crate::tokens::{self, Kind, Terms};

const LASTS: Duration = Duration::from_secs(10 * 60);
/// Anyone may start one, so the oldest make room.
const MOST_WAITING: i64 = 100_000;
/// No vowels, so that a code spells nothing, and no digits to take for letters.
const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
const CODE_LENGTH: usize = 10;

/// A login, as it is shown to whoever is asked to approve it.
#[derive(Deserialize)]
pub struct Waiting {
    pub code: String,
    /// What the command line calls its machine. Nothing proves it.
    pub machine: String,
    pub scope: Scope,
    pub expires_at: Time,
}

/// What a person says to a login.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Approved,
    Denied,
}

text_column!(Verdict);

#[derive(Deserialize)]
struct Decided {
    machine: String,
    scope: Scope,
    state: Verdict,
    user_id: ActorId,
    user_name: String,
}

/// `hub` is where people reach the hub.
pub async fn start(store: &Store, hub: String, new: &NewLogin) -> Result<StartedLogin> {
    let key = Secret::generate();
    let code = new_code();
    let machine = format!("{:.64}", one_line(new.machine.trim()));
    let mut tx = store.db.begin().await?;
    let now = tx.now();
    let expires_at = now + LASTS;
    let insert = "
        INSERT INTO logins (hash, code, machine, scope, expires_at) VALUES ($1, $2, $3, $4, $5)
        RETURNING id";
    let hash = Digest::of(key.expose());
    let insert = sql!(insert, hash, code, machine, new.scope, expires_at);
    let id: i64 = tx.one(insert).await?;
    let clear = "DELETE FROM logins WHERE expires_at <= $1 OR id <= $2";
    tx.execute(sql!(clear, now, id - MOST_WAITING)).await?;
    tx.commit().await?;
    Ok(StartedLogin {
        hub,
        code,
        key,
        expires_at,
    })
}

pub async fn waiting(store: &Store, caller: &Caller, typed: &str) -> Result<Waiting> {
    caller.require_account()?;
    let query = "
        SELECT code, machine, scope, expires_at FROM logins
        WHERE code = $1 AND state = 'waiting' AND expires_at > $2";
    let query = sql!(query, written_out(typed), store.clock.now());
    let found = store.db.read().await?.optional(query).await?;
    found.ok_or_else(no_such_code)
}

/// Saying the same again changes nothing.
pub async fn decide(store: &Store, caller: &Caller, typed: &str, verdict: Verdict) -> Result<()> {
    caller.require_account()?;
    let mut tx = store.db.begin().await?;
    let update = "
        UPDATE logins SET state = $3, user_id = $4
        WHERE code = $1 AND expires_at > $2
          AND (state = 'waiting' OR (state = $3 AND user_id = $4))
        RETURNING id";
    let update = sql!(
        update,
        written_out(typed),
        tx.now(),
        verdict,
        caller.actor()?
    );
    if !tx.any(update).await? {
        return Err(no_such_code());
    }
    Ok(tx.commit().await?)
}

/// `None` while nobody has decided. The token is given once.
pub async fn collect(store: &Store, key: &Secret) -> Result<Option<Login>> {
    let hash = Digest::of(key.expose());
    let query = "SELECT state FROM logins WHERE hash = $1 AND expires_at > $2";
    let query = sql!(query, hash, store.clock.now());
    let state: Option<String> = store.db.read().await?.optional(query).await?;
    if state.ok_or_else(expired)? == "waiting" {
        return Ok(None);
    }

    let mut tx = platform::begin(&store.db).await?;
    // The row stays under a hash that no key has, so that an approval can be sent twice.
    let spend = "
        UPDATE logins SET hash = $2 WHERE hash = $1
        RETURNING machine, scope, state, user_id,
                  (SELECT name FROM actors WHERE actors.id = user_id) AS user_name";
    let decided: Option<Decided> = tx.optional(sql!(spend, hash, random_id())).await?;
    let decided = decided.ok_or_else(expired)?;
    if decided.state == Verdict::Denied {
        return Err(ErrorKind::Forbidden.error("the login was denied in the browser"));
    }
    let name = format!("Login on {}", decided.machine);
    let terms = Terms {
        kind: Kind::Login,
        holder: decided.user_id,
        name: &name,
        scope: decided.scope,
        namespace: None,
        path: None,
        lasts: LOGIN_LASTS,
    };
    let issued = tokens::issue(&mut tx, terms).await?;
    let subject = format!(
        "token {}, {name}, with the scope {}",
        issued.id, decided.scope
    );
    let event = Event::new("token.create", subject);
    event.record(&mut tx, decided.user_id).await?;
    let teams = "SELECT DISTINCT namespace FROM members WHERE user_id = $1 ORDER BY namespace";
    let teams = tx.all(sql!(teams, decided.user_id)).await?;
    tx.commit().await?;
    Ok(Some(Login {
        user: decided.user_name,
        token: issued.token,
        teams,
    }))
}

fn new_code() -> String {
    let random = Digest::of(random_id());
    let letter = |byte: &u8| char::from(LETTERS[usize::from(*byte) % LETTERS.len()]);
    let letters: String = random
        .as_bytes()
        .iter()
        .take(CODE_LENGTH)
        .map(letter)
        .collect();
    written_out(&letters)
}

/// A code in its one spelling, however it was typed: `BCDFG-HJKLM`.
fn written_out(typed: &str) -> String {
    let mut code = typed.to_ascii_uppercase();
    code.retain(|letter| letter.is_ascii_alphanumeric());
    code.insert(code.len() / 2, '-');
    code
}

fn no_such_code() -> Error {
    ErrorKind::NotFound
        .error("no login waits with this code")
        .hint("Check it against your terminal. A code works once, and for 10 minutes")
}

fn expired() -> Error {
    ErrorKind::NotFound
        .error("nobody approved the login within 10 minutes")
        .hint("Log in again for a new code")
}
