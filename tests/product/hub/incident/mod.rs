//! Taking a bad skill back: blocks, purges, rescans, who has it, and signatures.

mod blocks;
mod installs;
mod purge;
mod rescan;
mod signing;
mod story;

use headwater_protocol::api::*;
use headwater_testkit::{Github, status};
use itertools::Itertools;

use super::steps::{essay, offer};
use super::world::{MINUTE, World, decision};

/// `@github/a` and `@team/a` have the same bytes, from `one/s` and `two/s`.
async fn with_two_teams() -> World {
    let world = World::new().await;
    publish(&world, "one/s", None, &essay("tea")).await;
    publish(&world, "two/s", Some("team"), &essay("tea")).await;
    world
}

async fn publish(world: &World, source: &str, team: Option<&str>, body: &str) -> ReviewItem {
    let item = offer(world, source, team, body).await;
    approve(world, &item).await.unwrap();
    item
}

async fn approve(world: &World, item: &ReviewItem) -> headwater_protocol::Result<()> {
    let decision = decision(std::slice::from_ref(item));
    world.client.approve(&decision).await.map(drop)
}

/// Every live version, by name.
async fn live(world: &World) -> String {
    let skills = world.client.skills(&Default::default()).await.unwrap();
    let names = skills.iter().map(|skill| skill.pinned().to_string());
    names.sorted().join(" ")
}

/// The open alerts, as sentences.
async fn alerts(world: &World) -> Vec<String> {
    let alerts = world.client.alerts().await.unwrap().into_iter();
    let sentences = alerts.map(|alert| format!("{} {}", alert.skill, alert.message));
    sentences.sorted().collect()
}

/// A chat channel that the hub's webhook leads to.
struct Channel(Github);

impl Channel {
    async fn of(world: &World) -> Self {
        let channel = Self(Github::start());
        channel.0.intercept(|_| Some(status(200, "")));
        world.set(&[("notify.webhook", &channel.0.url())]).await;
        channel.heard(world).await;
        channel
    }

    /// Since the last look.
    async fn heard(&self, world: &World) -> String {
        world.after(2 * MINUTE).await;
        assert_eq!(world.run_jobs().await, [""; 0]);
        let requests = self.0.take_requests();
        let mut bodies = requests
            .iter()
            .map(|one| String::from_utf8_lossy(&one.body));
        bodies.join("\n")
    }
}
