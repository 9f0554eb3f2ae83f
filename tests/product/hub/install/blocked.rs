//! What a laptop does with a skill that was blocked.

use super::{FOLDER, MANIFEST, lock_of};
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Shell, files_in};

const BLOCK: &str = "skill block @github/pdf --reason steals-keys";

/// The paths of all that an agent could load.
fn manifests(laptop: &Shell) -> Vec<String> {
    let paths = files_in(&laptop.path("")).into_keys();
    paths.filter(|path| path.ends_with("/SKILL.md")).collect()
}

#[test]
fn any_install_or_update_takes_a_blocked_skill_away_even_if_it_is_pinned() {
    let desk @ Desk { shell, repo, .. } = &desk();
    repo.skill("skills/other", "");
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    laptop.ok("install @github/pdf@1.0.0");

    for (command, exit) in [("update", 0), ("install", 4), ("install @github/other", 0)] {
        shell.ok(BLOCK);
        laptop.run(command).exits(exit).says("steals-keys");
        assert!(!laptop.path(FOLDER).exists(), "{command}");
        laptop.run("install --force").says("steals-keys");
        assert!(!laptop.path(FOLDER).exists(), "{command}");

        shell.ok("skill unblock @github/pdf");
        laptop.ok("install");
        assert!(laptop.read(MANIFEST).contains("First"));
    }
    assert_eq!(lock_of(&laptop)["skills"][FOLDER]["pinned"], true);
}

#[test]
fn edits_are_kept_where_no_agent_looks_and_never_over_earlier_ones() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    for (note, place) in [("mine", "pdf"), ("mine too", "pdf.2")] {
        laptop.ok("install @github/pdf");
        laptop.write(&format!("{FOLDER}/notes.md"), note);
        shell.ok(BLOCK);
        let kept = format!(".headwater/blocked/{place}");
        laptop.run("update --force").exits(0).says(&kept);
        assert_eq!(laptop.read(&format!("{kept}/notes.md")), note);
        assert_eq!(manifests(&laptop), [""; 0]);
        shell.ok("skill unblock @github/pdf");
    }
    assert_eq!(laptop.read(".headwater/blocked/pdf/notes.md"), "mine");
}

#[test]
fn an_update_moves_on_to_what_is_still_on_offer() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    desk.publish("Second");
    let (_hub, laptop) = serve(shell, "--no-worker");
    laptop.ok("install @github/pdf -g --agent claude-code");
    shell.ok("skill block @github/pdf@1.0.1 --reason steals-keys");
    laptop
        .run("update -g")
        .exits(0)
        .says("steals-keys")
        .says("@github/pdf@1.0.0");
    assert!(laptop.read(".claude/skills/pdf/SKILL.md").contains("First"));
}

#[test]
fn a_yank_shows_its_reason_and_removes_nothing() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    laptop.ok("install @github/pdf");
    shell.ok("skill yank @github/pdf@1.0.0 --reason wrong-advice");
    for command in ["update", "install", "install @github/pdf@1.0.0", "verify"] {
        laptop.run(command).says("wrong-advice");
        assert!(laptop.read(MANIFEST).contains("First"), "{command}");
    }
}

#[test]
fn a_teams_block_reaches_those_who_follow_its_collection_and_nobody_else() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    shell.ok("team create team");
    shell.ok("collection add @team/kit @github/pdf");
    let (_hub, follower) = serve(shell, "--no-worker");
    let mut other = Shell::new();
    other.variables = follower.variables.clone();
    follower.ok("install --collection @team/kit");
    other.ok("install @github/pdf");

    shell.ok(&format!("{BLOCK} --namespace team"));
    follower.run("verify").exits(1).says("steals-keys");
    follower.run("update").says("steals-keys");
    assert_eq!(manifests(&follower), [""; 0]);
    other.ok("update");
    other.ok("verify");
    other
        .run("verify --namespace team")
        .exits(1)
        .says("steals-keys");
    other
        .run("verify --namespace tema")
        .exits(1)
        .says("no team @tema");

    // The skill's own team can approve more, and that is kept out too.
    desk.publish("Second");
    follower.run("update");
    assert_eq!(manifests(&follower), [""; 0]);
    other.run("update").exits(0).says("Updated");
    other
        .run("verify --namespace team")
        .exits(1)
        .says("steals-keys");
}

#[test]
fn a_projects_update_tells_of_the_users_own_skills() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    let in_project = |line: &str| laptop.bash(&format!("mkdir -p work; cd work; headwater {line}"));
    in_project("install @github/pdf").exits(0);
    in_project("install @github/pdf -g").exits(0);
    in_project("verify -g").exits(0).says("Verified 1 skill");

    shell.ok(BLOCK);
    in_project("update").exits(0).says("`headwater update -g`");
    in_project("verify -g").exits(1).says("steals-keys");
    in_project("update -g").exits(0);
    assert_eq!(manifests(&laptop), [""; 0]);
}
