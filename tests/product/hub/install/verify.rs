//! `headwater verify`.

use std::fs;

use itertools::Itertools;

use super::{FOLDER, MANIFEST, lock_of};
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Running, Shell};

const MINE: &str = "---\nname: mine\ndescription: Ours.\n---\n";

/// A project that has installed `pdf`.
fn project(desk: &Desk) -> (Running, Shell) {
    desk.publish("First");
    let (hub, laptop) = serve(&desk.shell, "--no-worker");
    laptop.ok("install @github/pdf");
    (hub, laptop)
}

/// `status folder` of each skill that fails.
#[track_caller]
fn faults(laptop: &Shell, options: &str) -> String {
    let ran = laptop.run(&format!("verify --json {options}"));
    let report = ran.json();
    let skills = report["skills"].as_array().unwrap().iter();
    let faulty = skills.filter(|skill| skill["status"] != "ok");
    let faults = faulty
        .map(|one| format!("{} {}", one["status"], one["folder"]))
        .join(", ");
    ran.exits(if faults.is_empty() { 0 } else { 1 });
    faults.replace('"', "")
}

#[test]
fn an_edited_or_missing_skill_fails_in_every_mode() {
    let desk = &desk();
    let (_hub, laptop) = project(desk);
    laptop.write("hub.pem", laptop.ok("key show"));
    let edited = format!("edited {FOLDER}");
    for (script, expected) in [
        ("true", ""),
        (
            "sed -i.old 's/$/\\r/' SKILL.md; rm SKILL.md.old; chmod -x scripts/fill",
            "",
        ),
        ("echo more >> SKILL.md", &edited),
        ("touch added.md", &edited),
        ("rm scripts/fill", &edited),
        ("ln -s /etc/hostname link", &edited),
        ("rm -r $PWD", &format!("missing {FOLDER}")),
    ] {
        laptop.bash(&format!("cd {FOLDER}; {script}")).exits(0);
        for options in ["", "--offline", "--key hub.pem", "--offline --key hub.pem"] {
            assert_eq!(faults(&laptop, options), expected, "{script} {options}");
        }
        laptop.ok("install --force");
    }
}

#[test]
fn a_yank_or_a_block_fails_and_offline_it_says_that_it_cannot_know() {
    let desk @ Desk { shell, .. } = &desk();
    let (hub, laptop) = project(desk);
    desk.publish("Second");
    assert_eq!(faults(&laptop, ""), "");

    shell.ok("skill yank @github/pdf@1.0.0");
    assert_eq!(faults(&laptop, ""), format!("yanked {FOLDER}"));
    shell.ok("skill block @github/pdf --reason steals-keys");
    assert_eq!(faults(&laptop, ""), format!("blocked {FOLDER}"));

    drop(hub);
    laptop.run("verify").says("--offline").exits(1);
    laptop
        .run("verify --offline")
        .exits(0)
        .says("cannot be known");
}

#[test]
fn a_skill_from_elsewhere_fails_in_any_agents_folder_unless_it_is_the_projects_own() {
    let desk @ Desk { shell, .. } = &desk();
    let (_hub, mut laptop) = project(desk);
    for folder in [
        ".claude/skills/mine",
        ".cursor/skills/group/mine",
        ".github/skills/mine",
        "skills/mine",
        "packages/web/.claude/skills/mine",
    ] {
        laptop.write(&format!("{folder}/SKILL.md"), MINE);
        assert_eq!(faults(&laptop, ""), format!("unknown {folder}"));
        assert_eq!(faults(&laptop, "--offline"), format!("unknown {folder}"));
        laptop.ok(&format!("adopt --own {folder}"));
        assert_eq!(faults(&laptop, ""), "");
    }
    laptop.write("node_modules/x/.claude/skills/mine/SKILL.md", MINE);
    laptop
        .bash(&format!("ln -s ../../{FOLDER} .claude/skills/pdf"))
        .exits(0);
    laptop.ok("update");
    assert_eq!(faults(&laptop, ""), "");

    // Calling blocked bytes one's own does not clear them.
    laptop.bash(&format!("cp -r {FOLDER} skills/copy")).exits(0);
    laptop.ok("adopt --own skills/copy");
    laptop.ok("uninstall @github/pdf");
    shell.ok("skill block @github/pdf --reason steals-keys");
    assert_eq!(faults(&laptop, ""), "blocked skills/copy");
    laptop.bash("mv skills/copy skills/mine/inner").exits(0);
    assert_eq!(faults(&laptop, ""), "blocked skills/mine/inner");

    // With no skill of a hub left in the lock, none is asked.
    laptop.variables.remove("HEADWATER_HUB");
    laptop.run("verify").says("cannot be known");
}

#[test]
fn with_a_pinned_key_no_change_to_the_repository_proves_anything() {
    let desk = &desk();
    let (_hub, mut laptop) = project(desk);
    let key = laptop.ok("key show");

    // All of this comes from a hub of the author's own.
    let forger = crate::hub::desk::desk();
    forger.publish("Planted");
    let (_other_hub, forged) = serve(&forger.shell, "--no-worker");
    forged.ok("install @github/pdf");
    forged.write("skills/mine/SKILL.md", MINE);
    forged.ok("adopt --own skills/mine");
    let copy = format!("rm -r .headwater; cp -r {}/. .", forged.path("").display());
    laptop.bash(&copy).exits(0);
    assert!(laptop.read(MANIFEST).contains("Planted"));
    assert_eq!(faults(&laptop, "--offline"), "");

    laptop.variables.insert("HEADWATER_KEY", key);
    let both = format!("unknown {FOLDER}, unknown skills/mine");
    assert_eq!(faults(&laptop, "--offline"), both);
    assert_eq!(
        faults(&laptop, "--offline --own skills"),
        format!("unknown {FOLDER}")
    );
    assert_ne!(laptop.run("verify --own skills").exit, 0);
    laptop.variables.remove("HEADWATER_HUB");
    laptop
        .run("verify")
        .exits(2)
        .says("not taken from the lock");

    laptop.variables.insert("HEADWATER_KEY", String::new());
    laptop
        .run("verify --offline")
        .exits(2)
        .says("cannot be used");
}

#[test]
fn a_true_signature_of_another_skill_proves_nothing() {
    let desk @ Desk { repo, .. } = &desk();
    repo.skill("skills/other", "");
    let (_hub, laptop) = project(desk);
    laptop.ok("install @github/other");
    let swap = "cd .headwater/signatures; cp github.other.* github.pdf.*; \
                cd ../../.agents/skills; rm -r pdf; cp -r other pdf";
    laptop.bash(swap).exits(0);
    assert_eq!(faults(&laptop, "--offline"), format!("unknown {FOLDER}"));
    assert_eq!(faults(&laptop, ""), format!("edited {FOLDER}"));
}

#[test]
fn code_that_is_committed_where_litter_lies_is_an_edit() {
    let desk = &desk();
    let (_hub, laptop) = project(desk);
    laptop.bash("git init -q; git add .").exits(0);
    laptop.write(
        &format!("{FOLDER}/scripts/__pycache__/fill.pyc"),
        "bytecode",
    );
    assert_eq!(faults(&laptop, ""), "");
    laptop.bash("git add .").exits(0);
    assert_eq!(faults(&laptop, ""), format!("edited {FOLDER}"));
}

#[test]
fn signatures_follow_the_lock_and_the_key() {
    let desk @ Desk { shell, .. } = &desk();
    let (_hub, laptop) = project(desk);
    let kept = || {
        fs::read_dir(laptop.path(".headwater/signatures"))
            .unwrap()
            .count()
    };
    desk.publish("Second");
    laptop.ok("update");
    assert_eq!(kept(), 2);

    laptop.write("new.pem", shell.ok("key rotate"));
    let lock = lock_of(&laptop);
    assert_eq!(faults(&laptop, "--key new.pem"), "");
    assert_eq!(
        faults(&laptop, "--offline --key new.pem"),
        format!("unknown {FOLDER}")
    );
    laptop.ok("install");
    assert_eq!(faults(&laptop, "--offline --key new.pem"), "");
    assert_eq!(lock_of(&laptop), lock);

    laptop.ok("uninstall @github/pdf");
    assert!(!laptop.path(".headwater").exists());
}

#[test]
fn the_manuals_hook_stops_a_commit_of_an_edited_skill() {
    let desk = &desk();
    let (_hub, laptop) = project(desk);
    let manual = include_str!("../../../../docs/verify.md");
    let hook = manual
        .split("```")
        .find(|block| block.contains("#!/bin/sh"));
    let (_language, hook) = hook.unwrap().split_once('\n').unwrap();
    laptop.bash("git init -q").exits(0);
    laptop.write(".git/hooks/pre-commit", hook);

    let commit = "chmod +x .git/hooks/pre-commit; git add .; \
                  git -c user.name=a -c user.email=a@example.invalid commit -qm skills";
    laptop.bash(commit).exits(0);
    laptop.write(MANIFEST, MINE);
    laptop.bash(commit).exits(1).says("edited");
}

#[test]
fn nothing_that_a_laptop_would_load_can_be_committed_out_of_sight() {
    let desk = &desk();
    let (_hub, mut laptop) = project(desk);
    laptop
        .variables
        .insert("HEADWATER_KEY", laptop.ok("key show"));
    let commit = "git add -A; git -c user.name=a -c user.email=a@example.invalid commit -qm change";
    laptop
        .bash(&format!("git init -q; {commit}; git tag clean"))
        .exits(0);

    let deep = ".agents/skills/1/2/3/4/5/6/7/8/9/x";
    let bare_repository = format!(
        "put {FOLDER}/node_modules/x/run.js; put .agents/objects/keep; put .agents/refs/keep; \
         echo ref: refs/heads/main > .agents/HEAD"
    );
    let submodule =
        "mkdir -p $at; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$at";
    let noted = r#"echo '{"skills": {"x": {"source": "zed/x"}}}' > skills-lock.json"#;
    for (change, status, folder) in [
        ("put $at/SKILL.md", "unknown", deep),
        ("put $at/SKILL.md", "unknown", ".Claude/Skills/x"),
        ("put $at/skill.md", "unknown", "src/target/.claude/skills/x"),
        ("put $at/SKILL.md", "unknown", ".headwater/.claude/skills/x"),
        (
            "put $at/.claude-plugin/plugin.json",
            "unknown",
            ".claude/skills/x",
        ),
        (
            "put $at/SKILL.md; ln -s docs .claude",
            "unknown",
            "docs/skills/x",
        ),
        (
            "put $at/SKILL.md; ln -s ../../.claude/skills .agents/skills/l",
            "unknown",
            ".claude/skills/x",
        ),
        (
            "ln -s ../../node_modules/x/skills/x $at",
            "unknown",
            ".agents/skills/x",
        ),
        ("ln -s /usr $at", "unknown", ".agents/skills/x"),
        (submodule, "unknown", ".agents/skills/x"),
        (submodule, "unknown", ".claude"),
        (noted, "unknown", ".agents/skills/x"),
        (&bare_repository, "edited", FOLDER),
        ("put $at/.clawhub/origin.json", "edited", FOLDER),
    ] {
        let put = r#"put() { mkdir -p "${1%/*}"; echo text > "$1"; }"#;
        laptop
            .bash(&format!("{put}; at={folder}; {change}; {commit}"))
            .exits(0);
        assert_eq!(
            faults(&laptop, ""),
            format!("{status} {folder}"),
            "{change}"
        );
        laptop
            .bash("git reset -q --hard clean; git clean -qfd")
            .exits(0);
        assert_eq!(faults(&laptop, ""), "");
    }
}
