//! The keys that a hub signs versions with.

use headwater_core::{Digest, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The public half of a key.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SigningKey {
    /// The SHA-256 of `pem`, by which a signature names it.
    pub fingerprint: Digest,
    pub pem: String,
    pub created_at: Time,
    /// `None` for the one that the hub signs with now.
    pub retired_at: Option<Time>,
}

/// A request to sign with a new key from now on.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RotateKey {
    pub reason: Option<String>,
    /// The fingerprint of the key that was shown. The request is refused if that is retired.
    pub replaces: Option<Digest>,
}
