//! A hub with single sign-on, and the team `platform`.

use std::ops::Deref;
use std::time::Duration;

use headwater_hub::jobs::runner;
use headwater_protocol::Result;
use headwater_protocol::api::{NewInvitation, SetSetting, Setting, UserChange};
use headwater_testkit::Provider;
use itertools::Itertools;

use crate::hub::http::{Reply, Visitor};
use crate::hub::steps::create_team;
use crate::hub::world::World;

pub const HOUR: Duration = Duration::from_secs(3600);

pub struct Office {
    pub world: World,
    pub provider: Provider,
}

impl Deref for Office {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Office {
    /// The group `engineers` are members, and `leads` owners.
    pub async fn new() -> Self {
        let mut world = World::new().await;
        world.configure(|config| config.oidc_secret = Some(Provider::SECRET.to_owned().into()));
        let provider = Provider::start();
        create_team(&world, "platform").await;
        let settings = [
            ("oidc.issuer", &*provider.url()),
            ("oidc.client_id", Provider::CLIENT),
            ("oidc.groups", "engineers=platform, leads=platform:owner"),
        ];
        world.set(&settings).await;
        Self { world, provider }
    }

    pub async fn try_to_set(&self, key: &str, value: &str) -> Result<Setting> {
        let request = SetSetting {
            value: value.into(),
            reason: None,
        };
        self.client.set(key, &request).await
    }

    /// A browser that has been to the provider, and the address that it is sent back to.
    pub async fn go_as(&self, subject: &str) -> (Visitor, String) {
        let sent = self.visitor().get("/sign-in/oidc?next=/teams").await;
        assert_eq!(sent.status, 303, "{}", sent.words());
        let back = self.provider.sign_in(sent.header("location"), subject);
        (self.visitor().after(&sent), back)
    }

    pub async fn try_to_sign_in(&self, subject: &str) -> Reply {
        let (browser, back) = self.go_as(subject).await;
        browser.get(&back).await
    }

    pub async fn sign_in(&self, subject: &str) -> Visitor {
        let reply = self.try_to_sign_in(subject).await;
        assert_eq!(reply.header("location"), "/teams", "{}", reply.words());
        self.visitor().after(&reply)
    }

    pub async fn hire(&self, subject: &str, groups: &[&str]) -> Visitor {
        self.provider.knows(subject, groups);
        self.sign_in(subject).await
    }

    pub async fn promote(&self, name: &str) {
        let change = UserChange {
            admin: Some(true),
            ..UserChange::default()
        };
        self.client.change_user(name, &change).await.unwrap();
    }

    /// The path of the operator's link that sets this user's password.
    pub async fn reset_link(&self, name: &str) -> String {
        let reset = NewInvitation {
            reset: Some(name.into()),
            ..NewInvitation::default()
        };
        let url = self.client.invite(&reset).await.unwrap().url;
        url.expose().split_once("7878").unwrap().1.into()
    }

    /// `name role` for each member of `platform`.
    pub async fn roles(&self) -> String {
        let members = self.client.members("platform").await.unwrap();
        members
            .iter()
            .map(|one| format!("{} {}", one.user, one.role))
            .join(", ")
    }

    pub async fn names(&self) -> String {
        let users = self.client.users().await.unwrap();
        users.iter().map(|user| &user.name).join(" ")
    }

    /// Lets time pass, and then does what `serve` would.
    pub async fn wait(&self, span: Duration) -> Result<()> {
        self.wait_with_secret(span, Provider::SECRET).await
    }

    pub async fn wait_with_secret(&self, span: Duration, secret: &str) -> Result<()> {
        self.clock.advance(span);
        assert_eq!(self.run_jobs().await, [""; 0]);
        runner::recheck_due(&self.store, Some(&secret.to_owned().into())).await
    }
}

pub async fn is_in(visitor: &Visitor) -> bool {
    visitor.get("/api/v1/tokens").await.status == 200
}
