//! Inputs modelled on other tools' bug reports.

use itertools::Itertools;

use super::world::{World, gist};
use crate::program::{case, files_in};

async fn synced(folder: &str) -> World {
    let world = World::new().await;
    world.repo.copy_of(&case(folder)).commit();
    world.sync().await;
    world
}

/// Approves all, and checks that each skill installs as the folder that it came from.
async fn assert_installs_equal(world: &World, folder: &str) {
    world.approve_all().await;
    for skill in world.client.skills(&Default::default()).await.unwrap() {
        let wanted = format!("@github/{}", skill.slug).parse().unwrap();
        let installed = world.install(&wanted, false).await.unwrap();
        assert_eq!(
            files_in(&installed.path),
            files_in(&case(folder).join(&skill.path))
        );
    }
}

#[tokio::test]
async fn an_unquoted_colon_is_read_whole_with_a_warning() {
    let items = synced("01-unquoted-colon/repo").await.pending().await;
    assert_eq!(
        items
            .iter()
            .map(|item| (&item.name[..], item.findings.is_empty()))
            .collect_vec(),
        [("at", false), ("colon", false), ("plain", true)]
    );
    for item in items {
        let file = std::fs::read_to_string(
            case("01-unquoted-colon/repo")
                .join(item.path)
                .join("SKILL.md"),
        )
        .unwrap();
        assert!(file.contains(&format!("description: {}\n", item.description)));
    }
}

#[tokio::test]
async fn a_bom_and_crlf_reach_no_field_and_stay_in_the_file() {
    let world = synced("02-bom-crlf/repo").await;
    let items = world.pending().await;
    assert_eq!(
        items.iter().map(|item| &item.name).join(" "),
        "bom both crlf"
    );
    assert!(items.iter().all(|item| !item.description.contains('\r')));
    assert_installs_equal(&world, "02-bom-crlf/repo").await;
    assert_eq!(
        gist(&world.sync().await),
        "complete: bom unchanged, both unchanged, crlf unchanged"
    );
    assert_eq!(world.pending_paths().await, "");
}

#[tokio::test]
async fn a_root_package_has_its_files_and_hides_no_other() {
    let world = synced("03-root-skill/v1").await;
    let root = world
        .client
        .review_item(world.pending().await[0].id)
        .await
        .unwrap();
    assert_eq!(
        root.files.iter().map(|file| &file.path).join(" "),
        "SKILL.md references/times.md"
    );
    assert_eq!(world.pending_paths().await, ". herbal");
    world.approve_all().await;
    world.repo.copy_of(&case("03-root-skill/v2")).commit();
    assert_eq!(
        gist(&world.sync().await),
        "complete: . changed, herbal unchanged"
    );
    assert!(world.approve_all().await.ends_with("@1.0.1"));
}

#[tokio::test]
async fn equal_names_get_the_same_slugs_in_any_order_of_arrival() {
    let mut slugs = Vec::new();
    let github = headwater_testkit::Github::start();
    for name in ["repo-a", "repo-b"] {
        github
            .create(&format!("acme/{name}"))
            .copy_of(&case("07-same-name").join(name))
            .commit();
    }
    for order in [["repo-a", "repo-b"], ["repo-b", "repo-a"]] {
        let world = World::new().await;
        for name in order {
            world
                .sync_of(&format!("{}/acme/{name}", github.url()))
                .await;
        }
        world.approve_all().await;
        slugs.push(
            world
                .client
                .skills(&Default::default())
                .await
                .unwrap()
                .into_iter()
                .map(|s| (s.slug, s.source, s.path))
                .collect_vec(),
        );
    }
    assert_eq!((slugs[0].len(), &slugs[0][0].0[..]), (3, "tea"));
    assert_eq!(slugs[0], slugs[1]);
}

#[tokio::test]
async fn any_name_and_any_extension_is_published() {
    let world = synced("08-cjk-name-and-extensions/repo").await;
    assert_installs_equal(&world, "08-cjk-name-and-extensions/repo").await;
    let skills = world.client.skills(&Default::default()).await.unwrap();
    assert_eq!(
        skills
            .iter()
            .map(|skill| files_in(&world.path("out").join(&skill.slug)).len())
            .sorted()
            .collect_vec(),
        [1, 5]
    );
}
