//! Versions, and publishing by hand.

use std::process::Command;

use headwater_client::zip_folder;
use headwater_protocol::api::*;
use headwater_testkit::skill_md;
use itertools::Itertools;

use super::world::{World, gist};
use crate::program::{Shell, assert_has};

async fn publish(
    world: &World,
    folder: Option<&str>,
    zip: Vec<u8>,
) -> headwater_protocol::Result<String> {
    let started = world
        .client
        .publish(
            &UploadTo {
                namespace: Some("github".into()),
                folder: folder.map(Into::into),
                only: None,
            },
            zip,
        )
        .await?;
    world.run_loops().await;
    Ok(gist(
        &world.client.sync_report(&started.id).await.unwrap().sources[0],
    ))
}

#[tokio::test]
async fn a_yanked_version_is_not_offered_or_reviewed_again_and_a_rollback_is_a_new_one() {
    let world = World::new().await;
    for body in ["Apples", "Pears"] {
        world.push("a", body).await;
        world.approve_all().await;
    }
    let at = |version: &str| format!("@github/a{version}").parse().unwrap();
    let live = async || world.client.skill(&at("")).await.map(|detail| detail.skill);
    let finds = async |word: &str| {
        world
            .client
            .skills(&SkillFilter {
                q: Some(word.into()),
                ..SkillFilter::default()
            })
            .await
            .unwrap()
            .len()
    };
    world
        .client
        .yank(&at("@1.0.1"), Some("wrong fruit".into()))
        .await
        .unwrap();
    let first = live().await.unwrap();
    assert_eq!(
        (
            &first.version[..],
            finds("apples").await,
            finds("pears").await
        ),
        ("1.0.0", 1, 0)
    );
    assert_eq!(
        world
            .visitor()
            .get("/skills/github/a/versions/1.0.1/skill.zip")
            .await
            .status,
        404
    );
    world.change(SourceChange::Rescan { adopt: false }).await;
    assert_has(world.sync().await.packages, "yanked");

    world
        .client
        .roll_back(&at("@1.0.0"), &Default::default())
        .await
        .unwrap();
    assert_eq!(
        live()
            .await
            .map(|skill| (skill.version, skill.archive_digest))
            .unwrap(),
        ("1.0.2".into(), first.archive_digest)
    );
    assert!(
        world
            .client
            .roll_back(&at("@1.0.0"), &Default::default())
            .await
            .is_err()
    );
    for version in ["@1.0.0", "@1.0.2"] {
        world.client.yank(&at(version), None).await.unwrap();
    }
    assert!(live().await.is_err());
    world.push("a", "Plums").await;
    assert_eq!(world.approve_all().await, "a@1.0.3");
}

#[tokio::test]
async fn a_zip_as_people_make_it_is_the_same_skill_as_its_folder() {
    let world = World::new().await;
    let shell = Shell::new();
    shell.write("Tea v2/SKILL.md", skill_md("tea", "Steep."));
    shell.write("Tea v2/notes/绿茶.md", "Green.");
    shell.write("Tea v2/.DS_Store", "");
    shell.write("Tea v2/._SKILL.md", "");
    shell.write("Tea v2/Icon\r", "");
    shell.write("__MACOSX/Tea v2/._SKILL.md", "");
    assert_eq!(
        publish(&world, None, zip_folder(&shell.path("Tea v2")).unwrap())
            .await
            .unwrap(),
        "complete: tea new"
    );
    for level in ["-0", "-9"] {
        let script = format!(
            "git init -q && git add . && \
             git archive --format zip {level} --prefix wrapper/ $(git write-tree)"
        );
        let zip = Command::new("sh")
            .args(["-c", &script])
            .current_dir(shell.path(""))
            .output()
            .unwrap()
            .stdout;
        assert_eq!(
            publish(&world, None, zip.clone()).await.unwrap(),
            "complete: tea unchanged"
        );
        assert_has(
            publish(&world, None, zip[..zip.len() / 2].into()).await,
            "cut short",
        );
    }
    shell.write("Tea v2/.gitignore", ".env\n");
    shell.write("Tea v2/.env", "KEY=1");
    publish(&world, None, zip_folder(&shell.path("Tea v2")).unwrap())
        .await
        .unwrap();
    let files = world
        .client
        .review_item(world.item().await.id)
        .await
        .unwrap()
        .files;
    assert_eq!(
        files.iter().map(|file| &file.path).join(" "),
        ".gitignore SKILL.md notes/绿茶.md"
    );
    std::os::unix::fs::symlink(".env", shell.path("Tea v2/link")).unwrap();
    assert_eq!(
        publish(&world, None, zip_folder(&shell.path("Tea v2")).unwrap())
            .await
            .unwrap(),
        "partial: tea failed"
    );
    assert!(world.staged().is_empty());
}

#[tokio::test]
async fn a_plain_folder_is_a_source_with_moves_and_missing_paths() {
    let world = World::new().await;
    let shell = Shell::new();
    for name in ["a", "b"] {
        shell.write(&format!("{name}/SKILL.md"), skill_md(name, ""));
    }
    let send = async || {
        publish(
            &world,
            Some("/folder"),
            zip_folder(&shell.path("")).unwrap(),
        )
        .await
        .unwrap()
    };
    assert_eq!(send().await, "complete: a new, b new");
    world.approve_all().await;
    std::fs::rename(shell.path("a"), shell.path("c")).unwrap();
    std::fs::remove_dir_all(shell.path("b")).unwrap();
    assert_eq!(
        (send().await, world.upstream().await),
        (
            "complete: b missing, c moved".into(),
            "a present, b missing".into()
        )
    );
}

#[tokio::test]
async fn a_synced_skill_named_like_one_published_by_hand_is_bound_or_kept_apart() {
    let world = World::with(&["a", "b"]).await;
    let shell = Shell::new();
    for name in ["a", "b"] {
        shell.write(&format!("{name}/SKILL.md"), skill_md(name, "By hand"));
    }
    publish(&world, None, zip_folder(&shell.path("")).unwrap())
        .await
        .unwrap();
    world.approve_all().await;
    world.sync().await;
    for (item, same_as) in world.pending().await.iter().zip([Some("a".into()), None]) {
        world
            .client
            .resolve(
                item.id,
                &Resolution {
                    same_as,
                    reason: None,
                },
            )
            .await
            .unwrap();
    }
    assert!(world.approve_all().await.starts_with("a@1.0.1 b-"));
}
