//! Search: its order, what it keeps to itself, its index, and its model.

mod index;
mod model;
mod privacy;
mod ranking;

use headwater_client::Client;
use headwater_protocol::api::*;
use itertools::Itertools;

use super::world::World;

/// A skill's name, its description and its body.
pub type Text<'a> = (&'a str, &'a str, &'a str);

/// Follows a new repository with these skills, and leaves them to await review.
async fn submit(world: &World, source: &str, team: Option<&str>, skills: &[Text<'_>]) {
    let repo = world.follow(source, team, &[]).await;
    for (name, description, body) in skills {
        let manifest = format!("---\nname: {name}\ndescription: {description}\n---\n{body}");
        repo.file(format!("{name}/SKILL.md"), manifest);
    }
    repo.commit();
    world.drain().await;
}

pub async fn publish(world: &World, source: &str, team: Option<&str>, skills: &[Text<'_>]) {
    submit(world, source, team, skills).await;
    world.approve_all().await;
}

fn asking(query: &str) -> SearchFilter {
    SearchFilter {
        q: query.into(),
        ..SearchFilter::default()
    }
}

fn slugs_of(found: &Found) -> String {
    found.hits.iter().map(|hit| &hit.skill.slug).join(" ")
}

async fn slugs(hub: &Client, query: &str) -> String {
    slugs_of(&hub.search(&asking(query)).await.unwrap())
}
