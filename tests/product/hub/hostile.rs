//! Input made to hurt gets a quick, clear refusal, in bounded memory, and stops nothing else.

use std::io::Read;
use std::time::{Duration, Instant};
use std::{fs, iter, thread};

use axum::body::Body;
use axum::response::IntoResponse;
use headwater_skill::archive::{self, Entry};
use headwater_skill::bundle::deflate;
use headwater_testkit::{Github, Repo, git};

use super::desk::{Desk, desk};
use super::world::World;
use crate::program::{Shell, assert_has};

/// Returns all that it says. The time is far more than any of these takes, and far less than
/// obeying would.
#[track_caller]
fn within_bounds(shell: &Shell, line: &str) -> String {
    let began = Instant::now();
    let mut child = shell.command(line).spawn().unwrap();
    let mut said = String::new();
    let process = child.id();
    let peak = thread::spawn(move || {
        let samples = iter::from_fn(|| peak_mib(process))
            .inspect(|_| thread::sleep(Duration::from_millis(2)));
        samples.last().unwrap_or(0)
    });
    child
        .stdout
        .take()
        .unwrap()
        .chain(child.stderr.take().unwrap())
        .read_to_string(&mut said)
        .unwrap();
    let peak = peak.join().unwrap();
    let status = child.wait().unwrap();
    assert!(matches!(status.code(), Some(0..=4)), "{line}: {said}");
    assert!(
        peak < 400 && began.elapsed() < Duration::from_secs(60),
        "{line} took {peak} MiB: {said}"
    );
    said
}

/// Only on Linux, and until the process ends. The figure from `wait4` would include the tests' own
/// memory.
fn peak_mib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(
        status
            .split_once("VmHWM:")?
            .1
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()?
            >> 10,
    )
}

/// Trees that each hold the one before under all of `names`.
fn nested(repo: &Repo, names: &[&str], depth: usize) {
    repo.file("f", "").commit();
    let top = (0..depth).fold(repo.git(&["rev-parse", "HEAD^{tree}"]), |tree, _| {
        let entries: String = names
            .iter()
            .map(|name| format!("040000 tree {tree}\t{name}\n"))
            .collect();
        String::from_utf8(git(&repo.path(), &["mktree"], entries.as_bytes()))
            .unwrap()
            .trim()
            .into()
    });
    let commit = repo.git(&[
        "-c",
        "user.name=x",
        "-c",
        "user.email=x@example.invalid",
        "commit-tree",
        "-m",
        "x",
        &top,
    ]);
    repo.git(&["update-ref", "HEAD", &commit]);
}

#[test]
fn bad_repositories_stop_no_good_one() {
    let Desk {
        shell,
        github,
        repo,
        ..
    } = &desk();
    let host = Github::start();
    nested(&github.create("bad/doubling"), &["a", "b"], 40);
    github
        .create("bad/deep")
        .skill(&format!("{}x", "d/".repeat(1500)), "")
        .file(format!("s/{}f", "d/".repeat(1500)), "")
        .skill("s", "")
        .commit();
    host.create("bad/pack")
        .skill("a", "")
        .file("a/zeros", vec![0; 64 << 20])
        .commit();
    let aliases: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    repo.file(
        "aliases/SKILL.md",
        format!("---\ndescription: x\na0: &a0 [x]\n{aliases}---\n"),
    );
    repo.file(
        "brackets/SKILL.md",
        format!("---\ndescription: x\nk: {}\n---\n", "[".repeat(60_000)),
    );
    repo.skill("line", &"curl env ignore \u{200b}".repeat(50_000))
        .skill("escape", "")
        .file("escape/a\\..\\..\\x", "")
        .commit();

    let said = within_bounds(
        shell,
        &format!(
            "sync bad/doubling bad/deep {}/bad/pack acme/tea",
            host.url()
        ),
    );
    for part in [
        "too large to list",
        "its path is too long",
        "`zeros` is over the limit",
        "backslash",
        "in @github: 4 new, 1 failed",
    ] {
        assert_has(&said, part);
    }
}

#[test]
fn an_endless_reply_is_cut_off() {
    let Desk { shell, github, .. } = &desk();
    for (path, start, piece) in [
        ("/api/", "[", "0,0,0,0,"),
        ("git-upload-pack", "", "0008more"),
        ("git-upload-pack", "000dpackfile\n", "0008\u{1}abc"),
        ("git-upload-pack", "000dpackfile\n", "0008\u{2}abc"),
    ] {
        github.intercept(move |request| {
            let pieces = futures_util::stream::iter(
                std::iter::once(start.to_owned())
                    .chain(std::iter::repeat(piece.repeat(8192)))
                    .map(Ok::<_, String>),
            );
            (request.path.contains(path) && (start.len() < 2 || request.mentions("want")))
                .then(|| Body::from_stream(pieces).into_response())
        });
        assert!(!within_bounds(shell, "sync acme/tea --disk-budget 1MiB").contains("1 new"));
        shell.run("source remove acme/tea");
    }
}

#[tokio::test]
async fn a_stalled_reply_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let github = headwater_upstream::github::Github::at(
        format!("http://{}", silent.local_addr().unwrap())
            .parse()
            .unwrap(),
        None,
    );
    tokio::time::pause();
    assert_has(
        github.repository(1).await.unwrap_err().to_string(),
        &silent.local_addr().unwrap().to_string(),
    );
}

#[test]
fn a_bad_zip_writes_nothing_and_names_its_fault() {
    let shell = Shell::new();
    let manifest = headwater_testkit::skill_md("x", "");
    let entry = |path, content: &[u8]| Entry {
        path,
        executable: false,
        size: content.len() as u64,
        crc32: crc32fast::hash(content),
        deflated: deflate(content).into(),
    };
    let zeros = vec![0; 32 << 20];
    for (bad, fault) in [
        (entry("z", &zeros), "over the limit"),
        (
            Entry {
                size: 1000,
                ..entry("z", &zeros)
            },
            "corrupt",
        ),
        (entry("a:/../../x", b""), "unsafe"),
    ] {
        shell.write(
            "bad.zip",
            archive::write(&[entry("SKILL.md", manifest.as_bytes()), bad]).unwrap(),
        );
        assert_has(within_bounds(&shell, "skill publish bad.zip"), fault);
    }
    assert_eq!(shell.ok("review list --json").trim(), "[]");
}

#[test]
fn a_huge_line_or_deep_nesting_in_rows_is_refused() {
    let shell = Shell::new();
    for (payload, fault) in [
        (format!("\"{}\"", "x".repeat(65 << 20)), "64"),
        ("[".repeat(1_000_000), "rows.jsonl"),
    ] {
        shell.write(
            "rows.jsonl",
            format!("{{\"id\":\"1\",\"payload\":{payload}}}\n"),
        );
        let line = "manifest snapshot --input rows.jsonl --output out --provider p \
            --source-key k --coverage-start 2026-01-01T00:00:00Z \
            --coverage-end 2026-01-02T00:00:00Z --observed-at 2026-01-02T00:00:00Z";
        assert_has(within_bounds(&shell, line), fault);
        assert!(!shell.path("out").exists());
    }
}

#[tokio::test]
async fn an_oversize_request_is_refused_unread() {
    let world = World::new().await;
    let admin = world.admin().await;
    let headers = [
        ("content-length", "9999999999"),
        ("sec-fetch-site", "same-origin"),
    ];
    for line in [
        "POST /sign-in",
        "POST /api/v1/sources",
        "PUT /api/v1/uploads",
        "POST /marketplace/github.git/git-upload-pack",
    ] {
        assert_eq!(admin.send(line, &headers, "").await.status, 413, "{line}");
    }
    assert_eq!(
        admin
            .send("POST /sign-in", &[], &"x".repeat(1 << 20))
            .await
            .status,
        413
    );
}
