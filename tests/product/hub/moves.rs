use headwater_protocol::api::{Resolution, ReviewItem, ReviewState};
use itertools::Itertools;

use super::world::{MINUTE, World, decision, gist};
use crate::program::case;

async fn with_tea_published() -> World {
    let world = World::new().await;
    world.repo.copy_of(&case("06-moved-skill/v1")).commit();
    world.sync().await;
    world.approve_all().await;
    world.fetched();
    world
}

async fn skills(world: &World) -> String {
    world
        .client
        .skills(&Default::default())
        .await
        .unwrap()
        .iter()
        .map(|s| format!("{:.4}@{} {} {}", s.slug, s.version, s.path, s.upstream))
        .join(", ")
}

async fn resolve(
    world: &World,
    item: &ReviewItem,
    same_as: Option<&str>,
) -> headwater_protocol::Result<ReviewState> {
    Ok(world
        .client
        .resolve(
            item.id,
            &Resolution {
                same_as: same_as.map(Into::into),
                reason: None,
            },
        )
        .await?
        .state)
}

#[tokio::test]
async fn a_moved_skill_is_the_same_skill_with_no_download_and_no_new_version() {
    let world = with_tea_published().await;
    world
        .repo
        .copy_of(&case("06-moved-skill/v2"))
        .entry("120000", "tea", "skills/tea")
        .commit();
    assert_eq!(gist(&world.sync().await), "complete: skills/tea moved");
    assert_eq!(
        (skills(&world).await, world.fetched()),
        ("tea@1.0.0 skills/tea present".into(), vec![])
    );
    world.push("skills/tea", "Second").await;
    assert_eq!(world.approve_all().await, "tea@1.0.1");
}

#[tokio::test]
async fn a_folder_moves_at_once_with_its_pending_reviews_even_commits_later() {
    let world = World::with(&["old/a", "old/b", "old/c"]).await;
    world.sync().await;
    world.approve_all().await;
    world.repo.remove("old/c").skill("old/b", "Second").commit();
    world.sync().await;
    let pending = world.item().await;
    world
        .repo
        .remove("old")
        .skill("new/a", "First of old/a")
        .skill("new/b", "Second")
        .skill("new/c", "First of old/c")
        .commit();
    assert_eq!(
        gist(&world.sync().await),
        "complete: new/a moved, new/b moved, new/c moved"
    );
    assert_eq!(
        (world.item().await.id, world.approve_all().await),
        (pending.id, "b@1.0.1".into())
    );
}

#[tokio::test]
async fn two_identical_destinations_are_a_conflict_and_nothing_is_removed() {
    let world = with_tea_published().await;
    world
        .repo
        .copy_of(&case("06-moved-skill/v2-ambiguous"))
        .commit();
    assert_eq!(
        gist(&world.sync().await),
        "complete: a/tea new, b/tea new, tea missing"
    );
    let items = world.pending().await;
    let refusal = world.client.approve(&decision(&items)).await.unwrap_err();
    let resolve_first = headwater_protocol::NextStep::ResolveItem { item: items[0].id };
    assert_eq!(refusal.next_step, Some(resolve_first));
    assert_eq!(
        (skills(&world).await, world.status().await.backlog[0].count),
        ("tea@1.0.0 tea missing".into(), 2)
    );

    assert_eq!(
        resolve(&world, &items[1], Some("tea")).await.unwrap(),
        ReviewState::Withdrawn
    );
    assert!(resolve(&world, &items[0], Some("tea")).await.is_err());
    assert_eq!(
        resolve(&world, &items[0], None).await.unwrap(),
        ReviewState::Pending
    );
    world.approve_all().await;
    assert_eq!(
        skills(&world).await,
        "tea@1.0.0 b/tea present, tea-@1.0.0 a/tea present"
    );
}

#[tokio::test]
async fn a_newcomer_with_a_missing_skills_name_stays_a_conflict_until_it_is_resolved() {
    let world = with_tea_published().await;
    world.repo.remove("tea");
    for body in ["Other", "Other again"] {
        world.push("new/tea", body).await;
        assert_eq!(world.item().await.state, ReviewState::Conflict);
    }
    resolve(&world, &world.item().await, Some("@github/tea"))
        .await
        .unwrap();
    assert_eq!(world.approve_all().await, "tea@1.0.1");
    assert_eq!(gist(&world.sync().await), "complete: new/tea unchanged");
}

#[tokio::test]
async fn an_incomplete_listing_proves_no_move_and_holds_newcomers_while_a_skill_is_unseen() {
    let world = World::with(&["a"]).await;
    world.sync().await;
    world.approve_all().await;
    world.repo.file("vendor/x", "").skill("b", "").commit();
    let repair = world.repo.damage("vendor");
    assert_eq!(gist(&world.sync().await), "partial: a unchanged, b new");
    repair();
    world
        .repo
        .remove("a")
        .skill("moved/a", "First of a")
        .skill("c", "")
        .commit();
    let repair = world.repo.damage("vendor");
    assert_eq!(
        gist(&world.sync().await),
        "partial: a unchanged, b unchanged, c deferred, moved/a deferred"
    );
    repair();
    world.after(10 * MINUTE).await;
    assert_eq!(
        (skills(&world).await, world.pending_paths().await),
        ("a@1.0.0 moved/a present".into(), "b c".into())
    );
}
