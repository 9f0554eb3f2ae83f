//! One request, as a handler sees it.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::RawPathParams;
use axum::http::request;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_store::platform;

use super::app::{App, Shared};
use super::connection::{Connection, Held};
use super::params::{Params, from_form, from_pairs};
use super::turns::{Among, Queue};

/// How a request came in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Network,
    /// From this process's own command line or worker.
    InProcess,
}

/// A request's head, who sent it, and the hub that it came to.
#[derive(Clone)]
pub(crate) struct Call {
    pub app: App,
    pub who: Arc<Caller>,
    pub request: Arc<request::Parts>,
    pub door: Door,
    pub(super) is_worker: bool,
    segments: Option<Arc<RawPathParams>>,
}

impl Deref for Call {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.app
    }
}

impl Call {
    pub(super) fn new(
        app: App,
        door: Door,
        request: request::Parts,
        segments: Option<RawPathParams>,
    ) -> Self {
        Self {
            app,
            who: Arc::default(),
            request: request.into(),
            door,
            is_worker: false,
            segments: segments.map(Arc::new),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers.get(name)?.to_str().ok()
    }

    pub fn cookie(&self, name: &str) -> Option<&str> {
        self.header("cookie")?
            .split(';')
            .find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
    }

    /// A bearer token, or the password of Basic credentials, which is what git sends.
    pub fn token(&self) -> Option<String> {
        let (scheme, value) = self.header("authorization")?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("bearer") {
            return Some(value.trim().into());
        }
        let pair = String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
        let (user, password) = pair.split_once(':')?;
        Some(if password.is_empty() { user } else { password }.into())
    }

    /// What stands for `{name}` in the route's path.
    pub fn segment(&self, name: &str) -> Option<&str> {
        self.segments()
            .find_map(|(own, value)| (own == name).then_some(value))
    }

    fn segments(&self) -> impl Iterator<Item = (&str, &str)> {
        self.segments.iter().flat_map(|segments| segments.iter())
    }

    pub fn params<P: Params>(&self) -> Result<P> {
        let path = from_pairs(self.segments())?;
        let query = from_form(self.request.uri.query().unwrap_or_default().as_bytes())?;
        Ok(P::join(path, query))
    }

    /// Where the caller reaches the hub, with no final slash.
    pub fn base_url(&self) -> String {
        match &self.config.public_url {
            Some(url) => url.origin().ascii_serialization(),
            None => format!("http://{}", self.header("host").unwrap_or("127.0.0.1:7878")),
        }
    }

    /// The same, for a reply that others will use. A call from within the process names no host.
    pub async fn hub_url(&self) -> Result<String> {
        match self.door {
            Door::Network => Ok(self.base_url()),
            Door::InProcess => Ok(platform::url(&self.store.db).await?),
        }
    }

    /// Waits for one of this caller's turns, and keeps it until the reply has been written.
    pub async fn take_turn(&self, queue: Queue) -> Result<()> {
        let Some(connection) = self.connection() else {
            return Ok(());
        };
        let caller = match self.who.name() {
            Some(name) => Among::User(name.into()),
            None => Among::Address(connection.address),
        };
        self.hold_turn(connection, queue, caller).await
    }

    /// The same, for turns that all callers share.
    pub async fn take_shared_turn(&self, queue: Queue) -> Result<()> {
        match self.connection() {
            Some(connection) => self.hold_turn(connection, queue, Among::Everyone).await,
            None => Ok(()),
        }
    }

    async fn hold_turn(&self, connection: &Connection, queue: Queue, among: Among) -> Result<()> {
        let turn = connection.queue_for(self.turns.take(queue, among)).await?;
        connection.hold(Held::Turn(turn));
        Ok(())
    }

    /// A call from within the process has none, and so waits in no queue.
    pub(super) fn connection(&self) -> Option<&Arc<Connection>> {
        self.request.extensions.get()
    }
}
