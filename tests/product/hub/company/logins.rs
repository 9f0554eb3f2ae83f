//! The hub's side of `headwater login`.

use headwater_protocol::api::{NewToken, Role};
use serde_json::{Value, json};

use crate::hub::http::{Reply, Visitor};
use crate::hub::steps::{create_team, notice, page, submit};
use crate::hub::world::{DAY, MINUTE, World};
use crate::program::assert_has;

struct Attempt {
    guest: Visitor,
    started: Value,
}

impl Attempt {
    async fn start(world: &World, scope: &str) -> Self {
        let guest = world.visitor();
        let new = json!({ "machine": "<b>laptop", "scope": scope });
        let started = guest.post("logins", &new).await.json();
        Self { guest, started }
    }

    fn code(&self) -> &str {
        self.started["code"].as_str().unwrap()
    }

    async fn decide(&self, user: &Visitor, verdict: &str) -> Reply {
        submit(
            user,
            "/login",
            &format!("code={}&verdict={verdict}", self.code()),
        )
        .await
    }

    async fn collect(&self) -> Reply {
        self.guest
            .post("logins/token", &json!({ "key": self.started["key"] }))
            .await
    }
}

#[tokio::test]
async fn a_login_is_approved_by_its_code_and_collected_once_by_its_key() {
    let world = World::new().await;
    create_team(&world, "team").await;
    let dev = world.user("dev", Some(("team", Role::Owner))).await;
    let other = world.user("other", None).await;
    let login = Attempt::start(&world, "read").await;
    assert_eq!(login.collect().await.json(), Value::Null);

    let typed = login.code().to_lowercase().replace('-', "%20");
    let question = page(&dev, &format!("/login?code={typed}")).await;
    assert!(question.contains("&lt;b&gt;laptop") && question.contains(login.code()));
    assert_eq!(login.collect().await.json(), Value::Null);
    assert_has(dev.get("/login?code=é").await.words(), "no login waits");
    let narrow = dev.with_token(NewToken::default()).await;
    assert_eq!(login.decide(&narrow, "approved").await.status, 403);

    assert_has(notice(&login.decide(&dev, "approved").await), "is approved");
    assert_eq!(login.decide(&other, "approved").await.status, 404);
    let with_the_code = json!({ "key": login.code() });
    assert_eq!(
        login
            .guest
            .post("logins/token", &with_the_code)
            .await
            .status,
        404
    );
    let given = login.collect().await.json();
    assert_eq!(
        (&given["user"], &given["teams"]),
        (&json!("dev"), &json!(["team"]))
    );
    assert_has(notice(&login.decide(&dev, "approved").await), "is approved");
    assert_eq!(login.collect().await.status, 404);

    let token = Visitor::with_bearer(&world.app, given["token"].as_str().unwrap());
    let members = async || token.get("/api/v1/teams/team/members").await.status;
    assert_eq!(members().await, 200);
    assert_eq!(
        token
            .post("teams/team", &json!({ "public": true }))
            .await
            .status,
        403
    );
    for _ in 0..2 {
        login
            .guest
            .post("logout", &json!({ "token": given["token"] }))
            .await
            .json();
    }
    assert_eq!(members().await, 401);
}

#[tokio::test]
async fn a_login_that_is_denied_or_late_gives_nothing() {
    let world = World::new().await;
    let dev = world.user("dev", None).await;
    let denied = Attempt::start(&world, "full").await;
    assert_has(notice(&denied.decide(&dev, "denied").await), "is denied");
    assert_eq!(denied.decide(&dev, "approved").await.status, 404);
    assert_has(denied.collect().await.text(), "denied in the browser");

    let late = Attempt::start(&world, "full").await;
    world.clock.advance(10 * MINUTE);
    assert_eq!(late.decide(&dev, "approved").await.status, 404);
    assert_has(late.collect().await.text(), "within 10 minutes");
    assert!(
        world
            .client
            .tokens(&Default::default())
            .await
            .unwrap()
            .is_empty()
    );
}

#[tokio::test]
async fn a_logins_token_ends_after_90_days_without_use() {
    let world = World::new().await;
    let login = Attempt::start(&world, "full").await;
    login
        .decide(&world.user("dev", None).await, "approved")
        .await;
    let given = login.collect().await.json();
    let token = Visitor::with_bearer(&world.app, given["token"].as_str().unwrap());
    for _ in 0..2 {
        world.clock.advance(89 * DAY);
        token.get("/api/v1/teams").await.json();
        let is_renewed = async || {
            let tokens = world.client.tokens(&Default::default()).await.unwrap();
            tokens[0].expires_at == world.clock.now() + 90 * DAY
        };
        crate::hub::steps::eventually("the renewal", is_renewed).await;
    }
    world.clock.advance(90 * DAY);
    assert_eq!(token.get("/api/v1/teams").await.status, 401);
}
