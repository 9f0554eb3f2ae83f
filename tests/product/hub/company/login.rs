//! `headwater login` and `logout`, on a machine of one's own.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::workplace::Workplace;
use crate::hub::clients::holds;
use crate::program::{Shell, assert_has};

const FILE: &str = ".config/headwater/logins.json";

fn tokens_at(workplace: &Workplace) -> usize {
    let tokens = workplace.desk.shell.json("token list --user dev");
    tokens.as_array().unwrap().len()
}

#[test]
fn a_login_opens_the_hub_to_the_program_and_to_git_and_a_logout_undoes_it() {
    let workplace = Workplace::new();
    let home = Shell::new();
    let before = format!(
        "[credential]\n\thelper = store\n[credential \"{}\"]\n\thelper = absent\n",
        workplace.url
    );
    home.write(".gitconfig", &before);
    assert!(!workplace.lets_git_in(&home));
    for page in ["/skills/team/pdf?x=1", "/"] {
        let line = format!("headwater login {}{page} --no-browser", workplace.url);
        assert_eq!(workplace.log_in_with(&home, &line), Some(0));
    }
    assert_eq!(tokens_at(&workplace), 1);
    assert_eq!(
        home.path(FILE).metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert!(workplace.lets_git_in(&home) && !home.path(".git-credentials").exists());

    home.ok("install @team/pdf");
    assert!(holds(&home, "skills/pdf/", "Edition one"));
    workplace.desk.publish("Edition two");
    home.ok("update");
    home.write("hub.pem", home.ok("key show"));
    home.ok("verify --key hub.pem");
    let load = json!({ "name": "load_skill", "arguments": { "skill": "@team/pdf" } });
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": load });
    home.pipe(&call.to_string(), "mcp")
        .exits(0)
        .says("Edition two");

    home.run("logout").exits(0).says("Logged out");
    home.run("logout").exits(0).says("logged in to no hub");
    assert_eq!(
        (tokens_at(&workplace), home.read(".gitconfig")),
        (0, before)
    );
    assert!(!workplace.lets_git_in(&home) && !home.path(FILE).exists());
    home.run("skill list").exits(1).says("headwater login URL");
    home.run("update")
        .exits(1)
        .says(&format!("headwater login {}", workplace.url));
}

#[test]
fn the_token_goes_to_no_other_host() {
    let workplace = Workplace::new();
    let home = workplace.laptop();
    let token = home.ok("token print");
    let host = workplace.url.strip_prefix("http://").unwrap();
    let ask = |question: &str| home.pipe(question, "git-credential get").exits(0).stdout;
    assert_has(ask(&format!("protocol=http\nhost={host}\n")), token.trim());
    for (protocol, other) in [
        ("https", host.into()),
        ("http", "127.0.0.1".into()),
        ("http", host.replace("127.0.0.1", "localhost")),
        ("http", format!("elsewhere.example@{host}")),
        ("http", format!("{host}/elsewhere.example")),
    ] {
        assert_eq!(
            ask(&format!("protocol={protocol}\nhost={other}\n")),
            "",
            "{other}"
        );
    }

    // The stand-in for GitHub is another host, which records what it is sent.
    let other = &workplace.desk.github;
    home.ok("install @team/pdf");
    home.write(
        "headwater.lock",
        home.read("headwater.lock")
            .replace(&workplace.url, &other.url()),
    );
    other.take_requests();
    home.run("update");
    home.run(&format!("skill list --hub {}", other.url()));
    home.run(&format!("token print --hub {}", other.url()))
        .exits(1);
    let heard = other.take_requests();
    assert!(
        heard.len() > 1
            && heard
                .iter()
                .all(|one| one.header("authorization").is_none())
    );
}

#[test]
fn the_latest_login_is_the_default_and_what_is_named_comes_first() {
    let (first, second) = (Workplace::new(), Workplace::new());
    let mut home = first.laptop();
    home.ok("install @team/pdf");
    assert_eq!(
        second.log_in_with(&home, &format!("headwater login {}", second.url)),
        Some(0)
    );
    first.desk.publish("From the first");
    home.ok("update");
    assert!(holds(&home, "skills/pdf/", "From the first"));
    assert_eq!(home.json("skill show @team/pdf")["version"], "1.0.0");
    assert!(first.lets_git_in(&home) && second.lets_git_in(&home));

    home.ok("team create own --data data");
    assert_has(home.ok("team list --data data"), "@own");
    home.variables.insert("HEADWATER_TOKEN", "hw_wrong".into());
    home.run("team list").exits(1).says("unknown");
    home.variables.clear();

    drop(second);
    home.run("logout")
        .exits(4)
        .says("the hub was not told")
        .says(&first.url);
    assert_eq!(home.json("skill show @team/pdf")["version"], "1.0.1");
}

#[test]
fn a_login_on_the_hubs_machine_leaves_its_upkeep_and_its_installs_alone() {
    let workplace = Workplace::new();
    let shell = &workplace.desk.shell;
    shell.ok("sync acme/tea --namespace other");
    shell.ok("review approve --all --reason read");
    shell.ok("install @other/pdf");
    assert_eq!(
        workplace.log_in_with(shell, &format!("headwater login {}", workplace.url)),
        Some(0)
    );
    shell.ok("check");
    shell.ok("update");
}

#[test]
fn a_login_that_cannot_work_says_why() {
    let workplace = Workplace::new();
    let home = Shell::new();
    home.run("login").exits(2).says("no hub is named");
    home.run("login ftp://skills.example")
        .exits(2)
        .says("https://skills.example");
    home.run(&format!("login {}", workplace.desk.github.url()))
        .exits(1)
        .says("Check the URL");

    let mut proxied = home.start("serve --listen 127.0.0.1:0 --data d --json --no-worker");
    let url = proxied.json()["url"].as_str().unwrap().to_owned();
    drop(proxied);
    let listen = url.strip_prefix("http://").unwrap();
    let named = url.replace("127.0.0.1", "localhost");
    let mut proxied = home.start(&format!(
        "serve --listen {listen} --data d --json --public-url {named}"
    ));
    proxied.json();
    home.run(&format!("login {url}"))
        .exits(2)
        .says(&format!("own address is {named}"));

    home.write(".gitconfig", "[broken");
    assert_eq!(
        workplace.log_in_with(&home, &format!("headwater login {}", workplace.url)),
        Some(4)
    );
    home.ok("skill show @team/pdf");
    home.write(FILE, r#"{"logins": "hw_secret"}"#);
    let refused = home.run("skill list").exits(1).says("Delete it");
    assert!(!refused.stderr.contains("hw_secret"));
}

#[test]
fn in_ci_git_gets_the_token_of_the_environment_for_its_hub_alone() {
    let workplace = Workplace::new();
    let shell = &workplace.desk.shell;
    shell.ok("user create ci --service --team team");
    let mut runner = Shell::new();
    runner.variables.extend([
        ("HEADWATER_HUB", workplace.url.clone()),
        (
            "HEADWATER_TOKEN",
            shell.ok("token create pipeline --user ci"),
        ),
    ]);
    let clone = r#"git config --global "credential.$HEADWATER_HUB.helper" '!headwater git-credential'
        git clone -q $HEADWATER_HUB/marketplace/team.git"#;
    runner.bash(clone).exits(0);
    assert_eq!(
        runner
            .pipe("protocol=https\nhost=github.com\n", "git-credential get")
            .stdout,
        ""
    );
}
