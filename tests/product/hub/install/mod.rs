//! `headwater install`, `update`, `uninstall`, `verify` and `adopt`.

mod adopt;
mod blocked;
mod collections;
mod edits;
mod folders;
mod origin;
mod renames;
mod requests;
mod verify;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use itertools::Itertools;
use serde_json::Value;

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
    let (_hub, remote) = serve(shell, "");
    let laptop = Shell::new();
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
    let desk @ Desk { shell, .. } = &desk();
    let outside = Shell::new();
    desk.publish("First");
    shell.ok("install @github/pdf --dir a");
    let lock = shell.read("headwater.lock");
    std::os::unix::fs::symlink(outside.path(""), shell.path("link")).unwrap();
    for (from, to, complaint) in [
        ("\"a/pdf", "\"../pdf", "within the project"),
        ("\"a/pdf", "\"/pdf", "within the project"),
        ("\"a/pdf", "\".git/hooks", "within the project"),
        ("\"a/pdf", "\".git./pdf", "within the project"),
        ("\"a/pdf", "\"link/pdf", "through a link"),
        ("\"format\": 1", "\"format\": 3", "upgrade"),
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

const FOLDER: &str = ".agents/skills/pdf";
const MANIFEST: &str = ".agents/skills/pdf/SKILL.md";

fn lock_of(shell: &Shell) -> Value {
    serde_json::from_str(&shell.read("headwater.lock")).unwrap()
}

/// The names in `.agents/skills`, in order.
fn folders_in(shell: &Shell) -> String {
    let entries = fs::read_dir(shell.path(".agents/skills")).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.sorted().join(" ")
}

#[test]
fn a_digest_in_the_lock_cannot_vouch_for_an_edited_folder() {
    let desk @ Desk { shell, repo, .. } = &desk();
    desk.publish("First");
    // The digest of the edited folder comes from installing the same edit from another hub.
    let other = super::desk::desk();
    other.publish("Planted");
    other.shell.ok("install @github/pdf");
    let plant = || {
        shell.write(MANIFEST, other.shell.read(MANIFEST));
        let mut lock = lock_of(shell);
        lock["skills"][FOLDER]["folder"] = lock_of(&other.shell)["skills"][FOLDER]["folder"].take();
        shell.write("headwater.lock", lock.to_string());
    };
    shell.ok("install @github/pdf");

    for command in ["install", "update", "install @github/pdf"] {
        plant();
        shell.run(command).says("edit");
        assert!(shell.read(MANIFEST).contains("Planted"), "{command}");
        shell
            .run(&format!("{command} --force"))
            .exits(0)
            .says("Updated");
        assert!(shell.read(MANIFEST).contains("First"), "{command}");
    }

    plant();
    repo.file("skills/pdf/more.md", "");
    desk.publish("Second");
    for command in ["update", "uninstall @github/pdf"] {
        shell.run(command).exits(1).says("has been edited");
        assert!(shell.read(MANIFEST).contains("Planted"), "{command}");
    }
    shell.ok("skill yank @github/pdf@1.0.0");
    shell.run("install --force").exits(1).says("was yanked");
    shell.ok("uninstall @github/pdf --force");
    assert!(!shell.path(FOLDER).exists());
}

#[test]
fn a_folder_that_equals_any_published_version_is_not_edited() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    shell.ok("install @github/pdf");
    let first_lock = shell.read("headwater.lock");
    desk.publish("Second");
    shell.ok("update");
    let second = shell.read(MANIFEST);
    desk.publish("Third");
    shell.ok("skill yank @github/pdf@1.0.1");

    // An update that is cut short has changed the folder, and not yet the lock.
    let interrupt = || {
        shell.write("headwater.lock", &first_lock);
        shell.write(MANIFEST, &second);
    };
    for (command, expected) in [
        ("update", "Third"),
        ("install", "First"),
        ("install @github/pdf", "Third"),
    ] {
        interrupt();
        shell.run(command).exits(0).says("Updated");
        assert!(shell.read(MANIFEST).contains(expected), "{command}");
    }
    interrupt();
    shell.ok("uninstall @github/pdf");
    assert!(!shell.path(FOLDER).exists());
}

#[test]
fn litter_and_execute_bits_are_no_edits_and_force_restores_them() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    shell.ok("install @github/pdf");
    let pristine = files_in(&shell.path(FOLDER));
    shell.write(
        &format!("{FOLDER}/scripts/__pycache__/fill.pyc"),
        "bytecode",
    );
    let script = shell.path(&format!("{FOLDER}/scripts/fill"));
    fs::set_permissions(script, fs::Permissions::from_mode(0o644)).unwrap();

    assert_eq!(shell.run("install").exits(0).stderr, "");
    assert_ne!(files_in(&shell.path(FOLDER)), pristine);
    shell.ok("install --force");
    assert_eq!(files_in(&shell.path(FOLDER)), pristine);
}

#[test]
fn uninstalling_without_the_hub_needs_force() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (hub, remote) = serve(shell, "");
    let laptop = Shell::new();
    let url = &remote.variables["HEADWATER_HUB"];
    laptop.ok(&format!("install @github/pdf --hub {url}"));
    drop(hub);
    laptop
        .run("uninstall @github/pdf")
        .exits(1)
        .says("add --force");
    laptop.ok("uninstall @github/pdf --force");
    assert!(!laptop.path(FOLDER).exists());
}

#[test]
fn a_killed_install_leaves_nothing_where_agents_look_and_the_next_clears_up() {
    let desk @ Desk { shell, repo, .. } = &desk();
    repo.file("skills/pdf/zeros", vec![0; 8 << 20]);
    desk.publish("First");
    let (_hub, remote) = serve(shell, "");
    let unfinished = || {
        let mut paths = files_in(&remote.path("")).into_keys();
        paths.find(|path| path.contains(".headwater-") && path.ends_with("SKILL.md"))
    };

    // The system kills it halfway through the large file, which comes after `SKILL.md`.
    let killed = remote.bash("ulimit -c 0 -f 1024; headwater install @github/pdf || echo killed");
    killed.says("killed");
    assert!(files_in(&remote.path(".agents")).is_empty());
    assert!(unfinished().is_some());

    remote.write(".agents/skills/.headwater-Ab3dEf/new/SKILL.md", "half-made");
    remote.write(".agents/skills/.headwater-mynote/todo.txt", "mine");
    remote.ok("install @github/pdf");
    assert_eq!(unfinished(), None);
    assert_eq!(
        remote.read(".agents/skills/.headwater-mynote/todo.txt"),
        "mine"
    );
}
