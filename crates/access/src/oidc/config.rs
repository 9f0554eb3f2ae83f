//! What the hub is told of its identity provider.

use std::time::Duration;

use headwater_core::Secret;
use url::{Host, Url};

use super::mapping::Mapping;

/// The `oidc.*` settings, and the secret from the environment.
#[derive(Clone)]
pub struct Config {
    /// Exactly as the provider writes it.
    pub issuer: String,
    pub client_id: String,
    /// A public client has none.
    pub client_secret: Option<Secret>,
    /// With none, the hub chooses among those that the provider offers.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub mapping: Mapping,
    /// How long the provider's word holds.
    pub trust: Duration,
}

/// Takes the address of its discovery document too. An error says what was expected.
pub fn parse_issuer(typed: &str) -> Result<Option<String>, String> {
    if typed.is_empty() {
        return Ok(None);
    }
    let issuer = typed.trim_end_matches("/.well-known/openid-configuration");
    match Url::parse(issuer) {
        Ok(url) if is_safe(&url) && url.query().is_none() && url.password().is_none() => {
            Ok(Some(issuer.into()))
        }
        _ => Err("an https URL such as `https://accounts.google.com`, or nothing".into()),
    }
}

/// Whether secrets may be sent there.
pub(super) fn is_safe(url: &Url) -> bool {
    let is_this_machine = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_this_machine)
}
