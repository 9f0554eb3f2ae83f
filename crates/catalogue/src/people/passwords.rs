use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use headwater_core::{Secret, blocking};
use headwater_protocol::{ErrorKind, Result};
use tokio::sync::Semaphore;

/// Each hash takes 19 MiB.
static TURNS: Semaphore = Semaphore::const_new(2);

pub(super) async fn hash(password: &Secret) -> Result<String> {
    if !(10..=1000).contains(&password.expose().chars().count()) {
        return Err(ErrorKind::Invalid
            .error("a password has 10 to 1,000 characters")
            .hint("A few unrelated words make a good one"));
    }
    let (_turn, password) = (TURNS.acquire().await, password.clone());
    let hash = blocking(move || {
        Argon2::default()
            .hash_password(password.expose().as_bytes())
            .map(|hash| hash.to_string())
    });
    hash.await
        .map_err(|error| ErrorKind::Unavailable.error(error))
}

/// Takes as long without a `hash`, so that the time does not tell which names exist.
pub(super) async fn is_right(password: &Secret, hash: Option<String>) -> bool {
    let (_turn, password) = (TURNS.acquire().await, password.clone());
    blocking(move || match hash {
        Some(hash) => Argon2::default()
            .verify_password(password.expose().as_bytes(), hash.as_str())
            .is_ok(),
        None => {
            let _ = Argon2::default().hash_password(password.expose().as_bytes());
            false
        }
    })
    .await
}
