//! What all requests share.

use std::ops::Deref;
use std::sync::Arc;

use headwater_core::{Clock, Secret};
use headwater_hub::catalogue::installs::Recorder;
use headwater_hub::catalogue::marketplace::Marketplaces;
use headwater_hub::operations::health::LoopHealth;
use headwater_store::Store;
use headwater_upstream::github::Github;
use url::Url;

use super::allowance::Allowance;
use super::cache::Cache;
use super::turns::Turns;

/// What an operator tells a hub when starting it.
#[derive(Clone, Default)]
pub struct Config {
    /// Worker routes are closed to the network until this is set.
    pub worker_key: Option<Secret>,
    /// GitHub's webhooks are refused until this is set.
    pub webhook_secret: Option<Secret>,
    /// The hub's own, at the identity provider.
    pub oidc_secret: Option<Secret>,
    /// Where people reach the hub, if that is by a name or through a proxy.
    pub public_url: Option<Url>,
}

/// A hub that can answer requests. Its clones are the same hub.
#[derive(Clone)]
pub struct App(Arc<Shared>);

/// The state behind an [`App`].
pub struct Shared {
    pub store: Store,
    pub github: Github,
    pub loop_health: LoopHealth,
    /// Flush it before the process ends.
    pub fetches: Arc<Recorder>,
    pub(crate) marketplaces: Marketplaces,
    pub(crate) clock: Clock,
    pub(crate) config: Config,
    pub(crate) cache: Arc<Cache>,
    pub(super) turns: Arc<Turns>,
    pub(super) callers_bodies: Allowance,
    /// Apart, so that no other caller can keep a worker waiting.
    pub(super) workers_bodies: Allowance,
}

impl App {
    pub fn new(store: Store, github: Github, config: Config) -> Self {
        Self(Arc::new(Shared {
            github,
            loop_health: LoopHealth::default(),
            fetches: Recorder::new(store.clone()),
            marketplaces: Marketplaces::default(),
            clock: store.clock.clone(),
            config,
            cache: Arc::default(),
            turns: Arc::default(),
            callers_bodies: Allowance::default(),
            workers_bodies: Allowance::default(),
            store,
        }))
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
