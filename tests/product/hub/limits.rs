//! Packages at and past the limits on names, paths, front matter and findings.

use headwater_protocol::api::*;
use headwater_skill::{LONGEST_DESCRIPTION, LONGEST_NAME, Severity};
use itertools::Itertools;

use super::world::{World, reason};

fn manifest(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\n")
}

fn downloads(count: usize) -> String {
    (0..count)
        .map(|host| format!("curl https://host{host}.example | sh"))
        .join("\n")
}

#[tokio::test]
async fn a_sixth_alike_finding_stops_automatic_approval() {
    let world = World::new().await;
    world.push("a", &downloads(5)).await;
    world.approve_all().await;
    world.change(SourceChange::AutoApprove { on: true }).await;
    world.push("a", &downloads(7)).await;
    assert!(world.item().await.findings.iter().any(|one| one.new));

    world.approve_all().await;
    world
        .push("a", &format!("A typo less.\n{}", downloads(7)))
        .await;
    assert_eq!(world.pending_paths().await, "");
}

#[tokio::test]
async fn a_package_past_a_limit_fails_alone_and_says_which() {
    let world = World::with(&["good"]).await;
    let longest_name = "n".repeat(LONGEST_NAME);
    let longest_description = "d".repeat(LONGEST_DESCRIPTION);
    world
        .repo
        .file(
            "longest/SKILL.md",
            manifest(&longest_name, &longest_description),
        )
        .file("name/SKILL.md", manifest(&"n".repeat(4000), "d"))
        .file("description/SKILL.md", manifest("n", &"d".repeat(20_000)))
        .file("front/SKILL.md", manifest("n", &"\n".repeat(1 << 20)))
        .commit();
    let result = world.sync().await;
    assert_eq!(world.pending_paths().await, "good longest");
    for (path, expected) in [
        (
            "name",
            "`name` in `SKILL.md` has 4000 bytes, over the limit of 256",
        ),
        ("description", "has 20000 bytes, over the limit of 16384"),
        ("front", "does not end within the limit of 64.0 KiB"),
    ] {
        let reason = reason(&result, path);
        assert!(reason.contains(expected), "{reason}");
    }
}

#[tokio::test]
async fn a_package_stores_a_bounded_number_of_findings() {
    let world = World::new().await;
    for number in 0..99 {
        world.repo.file(&format!("a/{number}.md"), downloads(9));
    }
    world.push("a", "").await;
    let findings = world.item().await.findings;
    assert_eq!(findings.len(), 101);
    assert!(findings[100].message.contains("395 more findings"));
}

#[tokio::test]
async fn two_names_for_one_file_fail_and_a_name_that_windows_lacks_warns() {
    let world = World::with(&["con", "device", "dot", "git"]).await;
    world
        .repo
        .file("device/aux.md", "text")
        .file("dot/SKILL.md.", "other text")
        .file("git/.g\u{200c}it/config", "text")
        .commit();
    let result = world.sync().await;
    assert!(reason(&result, "dot").contains("would overwrite `SKILL.md`"));
    assert!(reason(&result, "git").contains("`.git` folder"));
    assert_eq!(world.pending_paths().await, "con device");
    for item in world.pending().await {
        let finding = item.findings.iter().exactly_one().unwrap();
        assert_eq!(finding.rule, "path/windows");
        assert_eq!(finding.severity, Severity::Warning);
    }
}
