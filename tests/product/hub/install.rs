//! `headwater install`, `update` and `uninstall`.

use std::fs;

use super::desk::{Desk, desk, serve};
use crate::program::{Shell, files_in};

#[test]
fn a_lock_restores_updates_and_removes_without_losing_an_edit() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    shell.ok("install @github/pdf --agent claude-code --agent codex");
    shell.ok("install @github/pdf@1.0.0 --agent openclaw");
    shell.write(".agents/skills/pdf/notes.md", "mine");
    desk.publish("Second");
    let has =
        |folder: &str, text: &str| shell.read(&format!("{folder}/pdf/SKILL.md")).contains(text);

    fs::remove_dir_all(shell.path(".claude")).unwrap();
    shell
        .run("install")
        .exits(0)
        .says("Installed @github/pdf@1.0.0 in .claude/skills/pdf")
        .says("has local edits");
    shell
        .run("update")
        .exits(4)
        .says(".agents/skills/pdf has been edited");
    assert!(
        has(".claude/skills", "Second") && has(".agents/skills", "First") && has("skills", "First")
    );
    shell.run("uninstall @github/pdf").exits(4);
    assert_eq!(shell.read(".agents/skills/pdf/notes.md"), "mine");
    shell.ok("update --force");
    shell.ok("uninstall @github/pdf");
    assert!(
        [".claude", ".agents", "skills"]
            .iter()
            .all(|folder| files_in(&shell.path(folder)).is_empty())
    );
}

#[test]
fn a_yank_and_a_missing_upstream_are_told_and_the_lock_remembers_its_hub() {
    let desk @ Desk { shell, repo, .. } = &desk();
    desk.publish("First");
    desk.publish("Second");
    let ((_hub, remote), laptop) = (serve(shell, ""), Shell::new());
    laptop.ok(&format!(
        "install @github/pdf -g --agent cursor --hub {}",
        remote.variables["HEADWATER_HUB"]
    ));
    shell.ok("skill yank @github/pdf@1.0.1");
    repo.remove("skills").commit();
    shell.ok("sync");
    laptop
        .run("install -g")
        .exits(0)
        .says("@github/pdf@1.0.1 was yanked")
        .says("missing upstream");
    laptop
        .run("update -g")
        .exits(0)
        .says("Updated @github/pdf@1.0.0");
    assert!(laptop.read(".cursor/skills/pdf/SKILL.md").contains("First"));
}

#[test]
fn a_lock_file_cannot_lead_outside_its_project_or_to_other_bytes() {
    let (desk @ Desk { shell, .. }, outside) = (&desk(), Shell::new());
    desk.publish("First");
    shell.ok("install @github/pdf --dir a");
    let lock = shell.read("headwater.lock");
    std::os::unix::fs::symlink(outside.path(""), shell.path("link")).unwrap();
    for (from, to, complaint) in [
        ("\"a/pdf", "\"../pdf", "within the project"),
        ("\"a/pdf", "\"/pdf", "within the project"),
        ("\"a/pdf", "\".git/hooks", "within the project"),
        ("\"a/pdf", "\"link/pdf", "through a link"),
        ("\"format\": 1", "\"format\": 2", "upgrade"),
        ("1.0.0", "1.0.7", "not the one in the lock"),
    ] {
        shell.write("headwater.lock", lock.replace(from, to));
        shell.run("install").exits(1).says(complaint);
        assert_eq!(shell.read("headwater.lock"), lock.replace(from, to));
    }
    assert!(files_in(&outside.path("")).is_empty());
    shell.write(
        "headwater.lock",
        format!("\u{feff}{}", lock.replace('\n', "\r\n")),
    );
    shell.run("install").exits(0).says("Unchanged");
}
