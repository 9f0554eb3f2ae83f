//! The ways in that the settings allow.

use headwater_access::oidc::Config;
use headwater_core::Secret;
use headwater_protocol::Result;
use headwater_store::Store;

use super::settings::values::Settings;

pub struct Ways {
    pub has_passwords: bool,
    pub provider: Option<Config>,
}

/// `client_secret` is from the environment, so that no backup or page holds it.
pub async fn ways(store: &Store, client_secret: Option<&Secret>) -> Result<Ways> {
    let settings = Settings::load(&mut store.db.read().await?).await?;
    Ok(Ways {
        has_passwords: settings.has_passwords,
        provider: settings.oidc.map(|config| Config {
            client_secret: client_secret.cloned(),
            ..config
        }),
    })
}
