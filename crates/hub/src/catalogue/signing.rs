//! The hub's key, and the signatures that it makes with it.
//!
//! A signature is made when it is asked for, and comes out the same each time. So none is stored,
//! every version has one at once, and a new key covers them all.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_core::{Digest, Secret, Time};
use headwater_protocol::api::{RotateKey, SigningKey, SkillRef, given_reason};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::signature::{self, SecretKey};
use headwater_store::{Connection, Store, Tx, erase_deleted_rows, platform, sql};
use serde::Deserialize;

use super::{skills, versions};
use crate::jobs::queue::{self, Job};

#[derive(Deserialize)]
struct KeyRow {
    public_key: String,
    created_at: Time,
    retired_at: Option<Time>,
}

/// Of a version that is on offer. It has the name that it was asked for by, as a lock does.
pub async fn signature(store: &Store, caller: &Caller, wanted: &SkillRef) -> Result<String> {
    let skill = skills::get(store, caller, wanted).await?;
    let content = versions::content(store, &skill).await?;
    let name = SkillRef {
        version: Some(skill.version.clone()),
        ..wanted.clone()
    };
    let key = current(store).await?;
    Ok(signature::sign(&key, &name.to_string(), content.files()))
}

/// The key to sign with. The first process that needs one makes it, for all of them.
pub(super) async fn current(store: &Store) -> Result<SecretKey> {
    if let Some(key) = stored(&mut store.db.read().await?).await? {
        return Ok(key);
    }
    let mut tx = platform::begin(&store.db).await?;
    let key = match stored(&mut tx).await? {
        Some(key) => key,
        None => create(&mut tx).await?,
    };
    tx.commit().await?;
    Ok(key)
}

/// The public halves, the one in use first. Anyone may have them.
pub async fn keys(store: &Store) -> Result<Vec<SigningKey>> {
    current(store).await?;
    let query = "SELECT public_key, created_at, retired_at FROM signing_keys ORDER BY id DESC";
    let rows: Vec<KeyRow> = store.db.read().await?.all(sql!(query)).await?;
    let describe = |row: KeyRow| SigningKey {
        fingerprint: Digest::of(&row.public_key),
        pem: row.public_key,
        created_at: row.created_at,
        retired_at: row.retired_at,
    };
    Ok(rows.into_iter().map(describe).collect())
}

/// Signs with a new key from now on, and forgets the secret of the old one.
pub async fn rotate(
    store: &Store,
    caller: &Caller,
    request: &RotateKey,
) -> Result<Vec<SigningKey>> {
    caller.require_admin()?;
    let reason = given_reason(&request.reason)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let old = stored(&mut tx).await?.map(|key| key.public().fingerprint());
    if request.replaces.is_some() && request.replaces != old {
        let message = "that key has been replaced already; nothing was changed";
        return Err(ErrorKind::Conflict.error(message));
    }
    let retire = "UPDATE signing_keys SET secret = NULL, retired_at = $1 WHERE secret IS NOT NULL";
    let retire = sql!(retire, tx.now());
    tx.execute(retire).await?;
    let new = create(&mut tx).await?.public().fingerprint();
    queue::add(&mut tx, Job::Erase).await?;
    Event::new("key.rotate", format!("to {new}"))
        .because(reason)
        .record(&mut tx, caller.actor()?)
        .await?;
    tx.commit().await?;
    keys(store).await
}

/// The job that follows a rotation.
pub(crate) async fn erase(store: &Store) -> Result<()> {
    Ok(erase_deleted_rows(&store.db, "signing_keys").await?)
}

async fn stored(db: &mut Connection) -> Result<Option<SecretKey>> {
    let query = sql!("SELECT secret FROM signing_keys WHERE secret IS NOT NULL");
    let secret = db.optional::<String>(query).await?.map(Secret::from);
    let key = secret.as_ref().map(SecretKey::from_secret).transpose();
    key.map_err(|_| {
        let error = ErrorKind::Unavailable.error("the hub's signing key is damaged");
        error.next_step(NextStep::CheckStorage)
    })
}

async fn create(tx: &mut Tx) -> Result<SecretKey> {
    let key = SecretKey::generate();
    let insert = "INSERT INTO signing_keys (secret, public_key, created_at) VALUES ($1, $2, $3)";
    let secret = key.to_secret();
    let insert = sql!(insert, secret.expose(), key.public().to_string(), tx.now());
    tx.execute(insert).await?;
    Ok(key)
}
