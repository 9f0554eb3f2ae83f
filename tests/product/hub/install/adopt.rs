//! `headwater adopt`.

use headwater_testkit::skill_md;
use itertools::Itertools;
use serde_json::{Value, json};

use super::lock_of;
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Shell, files_in};

/// `folder fate skill` of each.
fn fates(report: &Value) -> Vec<String> {
    let skills = report["skills"].as_array().unwrap().iter();
    let lines = skills.map(|one| format!("{} {} {}", one["folder"], one["fate"], one["skill"]));
    lines.map(|line| line.replace('"', "")).sorted().collect()
}

fn vendor(laptop: &Shell, name: &str, body: &str) {
    laptop.write(
        &format!(".claude/skills/{name}/SKILL.md"),
        skill_md(name, body),
    );
}

/// As the `skills` client writes it.
fn note_origins(laptop: &Shell, origins: &[(&str, &str)]) {
    let entry = |source| json!({ "source": source, "sourceType": "github", "computedHash": "0" });
    let skills = origins.iter().map(|(name, source)| (*name, entry(source)));
    let lock = json!({ "version": 1, "skills": Value::from_iter(skills) });
    laptop.write("skills-lock.json", lock.to_string());
}

#[test]
fn what_is_approved_is_locked_and_the_rest_is_asked_for_and_no_file_changes() {
    let desk @ Desk {
        shell,
        repo,
        github,
        ..
    } = &desk();
    for name in ["absent", "bad", "changed", "windows"] {
        repo.skill(&format!("skills/{name}"), name);
    }
    desk.publish("First");
    desk.publish("Second");
    shell.ok("skill block @github/bad --reason steals-keys");
    github.create("zed/new").skill("fresh", "").commit();
    let (_hub, mut laptop) = serve(shell, "--no-worker");

    // An older version, whose script has lost its execute bit.
    vendor(&laptop, "pdf", "First");
    laptop.write(".claude/skills/pdf/scripts/fill", "#!/bin/sh\n");
    laptop.write(".claude/skills/pdf/.clawhub/origin.json", "{}");
    let windows = skill_md("windows", "windows").replace('\n', "\r\n");
    laptop.write(".claude/skills/windows/SKILL.md", windows);
    for (name, body) in [
        ("bad", "bad"),
        ("changed", "by hand"),
        ("fresh", ""),
        ("stray", ""),
    ] {
        vendor(&laptop, name, body);
    }
    note_origins(
        &laptop,
        &[
            ("absent", "acme/tea"),
            ("changed", "acme/tea"),
            ("fresh", "zed/new"),
        ],
    );
    let before = files_in(&laptop.path(".claude"));

    assert_eq!(
        fates(&laptop.json("adopt")),
        [
            ".agents/skills/absent locked @github/absent@1.0.0",
            ".claude/skills/bad blocked null",
            ".claude/skills/changed differs @github/changed@1.0.0",
            ".claude/skills/fresh unapproved null",
            ".claude/skills/pdf adopted @github/pdf@1.0.0",
            ".claude/skills/stray unapproved null",
            ".claude/skills/windows adopted @github/windows@1.0.0",
        ]
    );
    assert_eq!(shell.json("request list"), json!([]));
    let lock = lock_of(&laptop);
    laptop.run("adopt").exits(0).says("adopt --request");
    for _ in 0..2 {
        laptop
            .run("adopt --request --reason needed")
            .exits(0)
            .says("zed/new");
    }
    assert_eq!(shell.json("request list").as_array().unwrap().len(), 1);
    assert_eq!(lock_of(&laptop), lock);
    assert_eq!(files_in(&laptop.path(".claude")), before);

    laptop
        .bash("cd .claude/skills; rm -r bad changed fresh")
        .exits(0);
    note_origins(&laptop, &[("absent", "acme/tea")]);
    laptop.ok("adopt --own .claude/skills/stray");
    laptop.ok("install");
    laptop.bash("git init -q; git add .").exits(0);
    laptop.ok("verify");
    laptop.ok("verify --offline");
    laptop
        .run("update")
        .exits(0)
        .says("Updated @github/pdf@1.0.1");
    laptop.variables.remove("HEADWATER_HUB");
    laptop.ok("adopt");
}

#[test]
fn a_broken_skills_lock_is_named_and_nothing_is_written() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let (_hub, laptop) = serve(shell, "--no-worker");
    laptop.write("skills-lock.json", "<<<<<<< HEAD\n{}");
    laptop.run("adopt").exits(1).says("skills-lock.json");
    assert!(!laptop.path("headwater.lock").exists());
}
