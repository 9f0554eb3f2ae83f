//! Whether passwords are in use, and hashing them, which is costly on purpose.

use std::time::Duration;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use headwater_core::{Busy, Secret, Share, blocking};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Connection, Store, sql};

use crate::caller::Caller;
use tokio::sync::{Semaphore, SemaphorePermit};

/// What Argon2 takes with its default parameters.
const HASH_BYTES: u64 = 19 << 20;
const PATIENCE: Duration = Duration::from_secs(10);

/// Sign-ins queue here first, so that a flood of them leaves the budget and the cores to others.
static TURNS: Semaphore = Semaphore::const_new(2);

/// Leave to compute one hash.
pub(crate) struct Turn {
    _permit: SemaphorePermit<'static>,
    _share: Share,
}

impl Turn {
    pub async fn take(store: &Store) -> Result<Self> {
        let permit = tokio::time::timeout(PATIENCE, TURNS.acquire()).await;
        Ok(Self {
            _permit: permit.ok().and_then(Result::ok).ok_or(Busy)?,
            _share: store.budget.request(HASH_BYTES).await?,
        })
    }

    /// Takes as long without a `hash`, so that the time does not tell which names exist.
    pub async fn verify(self, password: &Secret, hash: Option<String>) -> bool {
        self.spend_on(password, move |password| match hash {
            Some(hash) => Argon2::default()
                .verify_password(password, hash.as_str())
                .is_ok(),
            None => {
                let _ = Argon2::default().hash_password(password);
                false
            }
        })
        .await
    }

    /// The turn ends with the work, even if whoever asked for it has gone.
    async fn spend_on<T: Send + 'static>(
        self,
        password: &Secret,
        work: impl FnOnce(&[u8]) -> T + Send + 'static,
    ) -> T {
        let password = password.clone();
        blocking(move || {
            let _turn = self;
            work(password.expose().as_bytes())
        })
        .await
    }
}

/// Whether people may sign in with one, as `sign_in.passwords` has it.
pub async fn are_on(db: &mut Connection) -> Result<bool> {
    let query = "SELECT 1 FROM settings WHERE key = 'sign_in.passwords' AND LOWER(value) = 'off'";
    Ok(!db.any(sql!(query)).await?)
}

pub(crate) async fn require_on(db: &mut Connection) -> Result<()> {
    if are_on(db).await? {
        return Ok(());
    }
    Err(ErrorKind::Conflict
        .error("passwords are turned off on this hub")
        .hint("People use single sign-on. Once someone has, they can be added to a team by name"))
}

/// Whether the caller has one.
pub async fn is_set(store: &Store, caller: &Caller) -> Result<bool> {
    let query = "SELECT 1 FROM users WHERE id = $1 AND password <> ''";
    let query = sql!(query, caller.actor()?);
    Ok(store.db.read().await?.any(query).await?)
}

/// Hashes a new password.
pub(crate) async fn hash(store: &Store, password: &Secret) -> Result<String> {
    if !(10..=1000).contains(&password.expose().chars().count()) {
        return Err(ErrorKind::Invalid
            .error("a password has 10 to 1,000 characters")
            .hint("A few unrelated words make a good one"));
    }
    let work = |password: &[u8]| {
        let hash = Argon2::default().hash_password(password);
        hash.map(|hash| hash.to_string())
    };
    let hash = Turn::take(store).await?.spend_on(password, work).await;
    hash.map_err(|error| ErrorKind::Unavailable.error(error))
}
