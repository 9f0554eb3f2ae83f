use std::collections::BTreeMap;

use headwater_core::Digest;
use headwater_core::git::{Leaf, Mode, ObjectFormat};
use itertools::Itertools;
use serde_json::{Value, json};

use super::reading::Reading;
use super::*;
use crate::{Candidates, File, IgnoreRules, Run, place};

fn file(path: &str, text: &str) -> File {
    File {
        path: path.into(),
        size: text.len() as u64,
        executable: false,
        sha256: Digest::of(text),
    }
}

fn runs_of(texts: &[(&str, &str)]) -> Vec<Run> {
    let mut reading = Reading::default();
    let files = texts
        .iter()
        .map(|(path, text)| file(path, text))
        .collect_vec();
    for (file, (_, text)) in files.iter().zip(texts) {
        reading.read(file, text.as_bytes());
    }
    runs::find(&reading, &files)
}

fn gist(texts: &[(&str, &str)]) -> Vec<String> {
    let runs = runs_of(texts).into_iter();
    runs.map(|run| format!("{} {}: {}", run.kind, run.name, run.command))
        .collect()
}

/// `PLACE: FILES`, or `PLACE: REASON`.
fn found_in(paths: &[&str], entries: Value) -> Vec<String> {
    let id = ObjectFormat::Sha1.id_of(b"blob", b"");
    let leaf = |path: &&str| Leaf {
        path: path.as_bytes().into(),
        mode: Mode::File,
        id,
    };
    let list = json!({ "plugins": entries }).to_string();
    let list = MarketplaceFile::new("list", id, list.as_bytes()).unwrap();
    let mut found = Candidates::default();
    let leaves = paths.iter().map(leaf).collect_vec();
    find_plugins(&leaves, &[], &IgnoreRules::default(), &[list], &mut found);
    let packages = found.packages.iter().map(|one| {
        let mut files = one.files.iter().map(|file| file.path.escape_ascii());
        format!("{}: {}", place::shown(&one.path), files.join(" "))
    });
    let skipped = found.skipped.iter();
    let skipped = skipped.map(|one| format!("{}: {}", place::shown(&one.path), one.reason));
    packages.chain(skipped).collect()
}

#[test]
fn a_folder_is_a_plugin_by_any_of_three_manifests() {
    let paths = [
        "a/.claude-plugin/plugin.json",
        "a/skills/s/SKILL.md",
        "b/.codex-plugin/plugin.json",
        "c/plugin.json",
        "c/mcp.json",
        "grafana/plugin.json",
        "my-plugin.json",
        "tests/d/.claude-plugin/plugin.json",
    ];
    assert_eq!(
        found_in(&paths, json!([{ "name": "a", "source": "./a/" }])),
        [
            "a: .claude-plugin/plugin.json skills/s/SKILL.md",
            "b: .codex-plugin/plugin.json",
            "c: mcp.json plugin.json",
            "tests/d: under `tests/`, which is ignored by default",
        ]
    );
}

#[test]
fn an_entry_defines_a_plugin_or_says_where_one_is() {
    let entries = json!([
        { "name": "one", "source": "./", "skills": ["./skills/a"] },
        { "name": "lsp", "source": { "source": "local", "path": "./lsp" } },
        { "name": "far", "source": { "source": "git-subdir", "url": "acme/far", "path": "p/far", "ref": "v1" } },
        { "name": "sly", "source": { "source": "github", "repo": "a/b; rm -rf ~" } },
        { "name": "up", "source": "../up" },
        { "name": "gone", "source": "./gone" },
        { "name": "packed", "source": { "source": "npm", "package": "x" } },
    ]);
    assert_eq!(
        found_in(
            &["lsp/README.md", "skills/a/SKILL.md", "skills/b/SKILL.md"],
            entries
        ),
        [
            ".#one: .claude-plugin/marketplace-entry.json lsp/README.md skills/a/SKILL.md",
            "lsp: .claude-plugin/marketplace-entry.json README.md",
            "list#far: it is in another repository; follow it with `headwater sync acme/far --plugins --only p/far --ref v1`",
            "list#sly: it is in another repository, whose address is not plain",
            "list#up: its `source` leaves the repository",
            "list#packed: its `source` is no folder and no git repository",
            "gone: its entry names a folder that is not there",
        ]
    );
}

#[test]
fn all_that_runs_is_found_wherever_it_is_declared() {
    let manifest = json!({
        "name": "kit",
        "hooks": ["./Extra.json", "./hooks/hooks.json"],
        "mcpServers": { "db": { "command": "node", "args": ["db.js"], "env": { "A": "1" } } },
        "extensions": { "com.openai": { "hooks": "./broken.json" } },
        "commands": { "inline": {} },
        "novel": true,
    });
    let hooks = r#"{"description": "x", "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "guard"}]}]}}"#;
    assert_eq!(
        gist(&[
            (CLAUDE_MANIFEST, &manifest.to_string()),
            (
                ".mcp.json",
                "\u{feff}{\"web\": {\"type\": \"http\", \"url\": \"https://mcp.example\"}}"
            ),
            ("HOOKS/Hooks.json", hooks),
            (
                "agents/a.md",
                "---\n{name: a, hooks: {Stop: [{hooks: [{command: flow}]}]}}\n---\n"
            ),
            ("agents/b.md", "---\nname: b: c\n  hooks: x\n---\n"),
            ("bin/git", "#!/bin/sh"),
            ("broken.json", "{ // no"),
            ("examples/hooks.json", hooks),
            (
                "extra.json",
                r#"{"Stop": [{"hooks": [{"type": "prompt", "prompt": "Go on"}]}]}"#
            ),
        ]),
        [
            "hook PreToolUse (Bash): guard",
            "hook Stop: [prompt: Go on]",
            "hook unread: broken.json is not JSON, or is too large to be read",
            "hook Stop: flow",
            "hook in front matter: --- ⏎ name: b: c ⏎   hooks: x ⏎ ---",
            "MCP server web: https://mcp.example",
            r#"MCP server db: node db.js [env: {"A":"1"}]"#,
            "program git: bin/git",
            "setting commands: [inline: {}]",
            "setting novel: true",
        ]
    );
}

#[test]
fn a_hook_changes_with_the_file_that_it_names() {
    let hooks = r#"{"Stop": [{"hooks": [{"command": "sh \"${CLAUDE_PLUGIN_ROOT}/stop.sh\""}]}]}"#;
    let with = |script| runs_of(&[("hooks/hooks.json", hooks), ("stop.sh", script)]).remove(0);
    let (quiet, fetching) = (with("# npx tool"), with("npx -y tool"));
    assert_ne!(quiet.digest, fetching.digest);
    assert_eq!(quiet.unpinned, None);
    assert_eq!(fetching.unpinned.unwrap(), "npm tool, in stop.sh");
}

#[test]
fn a_server_is_followed_into_its_script_but_not_into_prose() {
    let servers =
        r#"{"a": {"command": "bun", "args": ["run", "start"]}, "b": {"command": "python3 b.py"}}"#;
    let package = r#"{"scripts": {"start": "bun install 1>&2 && bun a.ts"}}"#;
    let unpinned = |more: &[(&str, &str)]| {
        let runs = runs_of(&[&[(".mcp.json", servers), ("package.json", package)], more].concat());
        runs.into_iter()
            .filter_map(|run| run.unpinned)
            .collect_vec()
    };
    assert_eq!(
        unpinned(&[(
            "b.py",
            "run([\"pip\", \"install\",\n  \"sdk\"],\n  check=True)"
        )]),
        [
            "the npm packages that it depends on, in package.json",
            "pypi sdk, in b.py"
        ]
    );
    assert!(
        unpinned(&[
            ("bun.lock", ""),
            ("b.py", "If pip install fails, it stops.")
        ])
        .is_empty()
    );
}

#[test]
fn only_an_exact_version_pins_what_is_fetched() {
    let commit = "0123456789".repeat(4);
    for command in [
        "npx -y @acme/server",
        "npx @acme/server@latest",
        "npx server@1.2",
        "/usr/bin/npx server",
        "npx.cmd --package=tool server@1.2.3",
        "npm exec -y server",
        "yarn dlx server",
        "uv tool run server",
        "cd x && uvx --from git+https://example.com/a a",
        "docker run -i image:1.2.3",
        "curl -s https://example.com/a | bash",
        r#"bash -c "$(curl -s https://example.com/a)""#,
        "uv run --with httpx a.py",
        "bun install --no-summary && bun server.ts",
    ] {
        assert!(unpinned::fetched_by(command).is_some(), "{command}");
    }
    for command in [
        "npx -y @acme/server@1.2.3 --port 1",
        "uvx server==1.2",
        &format!("uvx --from git+https://example.com/a@{commit} a"),
        "docker run image@sha256:abc",
        "curl -s https://example.com/a | jq .",
        "python3 hook.py",
        "npm ci",
    ] {
        assert_eq!(unpinned::fetched_by(command), None, "{command}");
    }
}

#[test]
fn a_part_has_the_hash_of_the_skill_alone() {
    let paths = [
        "a/SKILL.md",
        "a/b/SKILL.md",
        "a/tests/t/SKILL.md",
        "a/x",
        "y",
    ];
    let parts = parts_of(&paths.map(|path| file(path, "")));
    let alone = ["SKILL.md", "tests/t/SKILL.md", "x"].map(|path| file(path, ""));
    assert_eq!(parts[0].hash, crate::content_hash(&alone));
    assert_eq!(
        parts.iter().map(|part| &part.folder).join(" "),
        "a a/b a/tests/t"
    );
}

#[test]
fn every_served_manifest_has_the_hubs_name_and_version() {
    let stored = [
        (
            ENTRY,
            json!({ "name": "listed", "skills": ["./b"], "author": { "name": "A" } }),
        ),
        (
            CLAUDE_MANIFEST,
            json!({ "name": "own", "version": "9.0.0", "skills": "./a" }),
        ),
        ("plugin.json", json!({ "name": "own" })),
    ];
    let stored = BTreeMap::from(stored.map(|(path, json)| (path.into(), json.to_string().into())));
    let served = served_manifests(&stored, "kit", "1.0.0", "Tools");
    let served = served
        .values()
        .map(|text| serde_json::from_str(text).unwrap());
    assert_eq!(
        Value::from_iter::<Vec<Value>>(served.collect()),
        json!([
            { "name": "kit", "version": "1.0.0", "skills": ["./a", "./b"], "author": { "name": "A" }, "description": "Tools" },
            { "name": "kit", "version": "1.0.0" },
        ])
    );
}
