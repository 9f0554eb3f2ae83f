//! Single sign-on for a company, git through a login, and renaming a large team.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use headwater_access::oidc::recheck;
use headwater_core::Secret;
use headwater_hub::operations::sign_in;
use headwater_protocol::api::{NewToken, RenameTeam, Scope, SetSetting, Team};
use headwater_server::{App, Config};
use headwater_store::sql;
use headwater_testkit::Provider;
use headwater_upstream::github::Github;
use tower::ServiceExt;

use crate::estate::Estate;
use crate::serving::Server;
use crate::timing::{compare, scratch, time};

pub async fn run(postgres: Option<&str>) {
    for people in [400, 4000] {
        println!("\n| For {people} people | Takes |\n|---|--:|");
        sign_on(people, postgres).await;
    }
    println!("\n| Work | Headwater | Baseline | Ratio |\n|---|--:|--:|--:|");
    git_through_a_login(postgres).await;
    println!("\n| Renaming a team | Takes |\n|---|--:|");
    for skills in [10_000, 100_000] {
        rename(skills, postgres).await;
    }
}

async fn timed<T>(work: &str, shares: u32, doing: impl Future<Output = T>) -> T {
    let start = Instant::now();
    let done = doing.await;
    println!("| {work} | {:.1?} |", start.elapsed() / shares);
    done
}

async fn create_team(estate: &Estate) {
    let team = Team {
        name: "team".into(),
        public: false,
    };
    estate.client.create_team(&team).await.unwrap();
}

async fn get(router: &Router, path: &str, header: (&str, &str)) -> HeaderMap {
    let request = Request::get(path)
        .header(header.0, header.1)
        .body(Body::empty());
    let (head, body) = router
        .clone()
        .oneshot(request.unwrap())
        .await
        .unwrap()
        .into_parts();
    assert!(head.status.as_u16() < 400, "{path}: {}", head.status);
    to_bytes(body, usize::MAX).await.unwrap();
    head.headers
}

async fn sign_on(people: u32, postgres: Option<&str>) {
    let estate = Estate::new(2, postgres).await;
    create_team(&estate).await;
    let provider = Provider::start();
    let set = async |key: &str, value: &str| {
        let request = SetSetting {
            value: value.into(),
            reason: None,
        };
        estate.client.set(key, &request).await.unwrap();
    };
    set("oidc.issuer", &provider.url()).await;
    set("oidc.client_id", Provider::CLIENT).await;
    set("oidc.groups", "staff=team").await;
    let secret = Secret::from(Provider::SECRET.to_owned());
    let config = Config {
        oidc_secret: Some(secret.clone()),
        ..Config::default()
    };
    let github = Github::at("https://github.example".parse().unwrap(), None);
    let router = App::new(estate.store.clone(), github, config).public_router();

    let everyone_signs_in = async {
        for number in 0..people {
            let subject = format!("person-{number}");
            provider.knows(&subject, &["staff"]);
            let sent = get(&router, "/sign-in/oidc", ("cookie", "")).await;
            let back = provider.sign_in(sent["location"].to_str().unwrap(), &subject);
            get(
                &router,
                &back,
                ("cookie", sent["set-cookie"].to_str().unwrap()),
            )
            .await;
        }
    };
    timed("One first sign-in", people, everyone_signs_in).await;
    timed(
        "A mapping that changes every role",
        1,
        set("oidc.groups", "staff=team:reviewer"),
    )
    .await;

    let mut tx = estate.store.db.begin().await.unwrap();
    let earlier = tx.now().before(Duration::from_secs(2 * 3600));
    let age = "UPDATE identities SET asked_at = $1, vouched_at = $1";
    tx.execute(sql!(age, earlier)).await.unwrap();
    tx.commit().await.unwrap();
    let ways = sign_in::ways(&estate.store, Some(&secret)).await.unwrap();
    let config = ways.provider.unwrap();
    timed(
        "A check of everyone",
        1,
        recheck::run(&estate.store, &config),
    )
    .await
    .unwrap();
    assert_eq!(provider.state().refreshes, people as usize);

    let bearer = format!("Bearer {}", token_of(&estate).await.expose());
    for page in ["/teams", "/teams/team"] {
        timed(
            &format!("`{page}`"),
            1,
            get(&router, page, ("authorization", &bearer)),
        )
        .await;
    }
}

async fn token_of(estate: &Estate) -> Secret {
    let new = NewToken {
        name: "bench".into(),
        scope: Scope::Full,
        ..NewToken::default()
    };
    estate.client.create_token(&new).await.unwrap().token
}

/// The baseline is git's own helper `store`, with the same token.
async fn git_through_a_login(postgres: Option<&str>) {
    let estate = Estate::new(2, postgres).await;
    create_team(&estate).await;
    let token = token_of(&estate).await;
    let (_server, url) = Server::hub(estate.command());
    let home = scratch();
    let logins = serde_json::json!({ "logins": [{ "hub": url, "user": "bench", "token": token }] });
    let folder = home.path().join(".config/headwater");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("logins.json"), logins.to_string()).unwrap();
    let stored = url.replace("://", &format!("://bench:{}@", token.expose()));
    std::fs::write(home.path().join(".git-credentials"), stored + "\n").unwrap();
    let with = |helper: &str| {
        let mut git = Command::new("git");
        git.env("HOME", home.path()).stderr(Stdio::null());
        git.args(["-c", &format!("credential.helper={helper}"), "ls-remote"]);
        time(git.arg(format!("{url}/marketplace/team.git")))
    };
    let ours = format!("!'{}' git-credential", env!("CARGO_BIN_EXE_headwater"));
    compare(
        "`git ls-remote` through a login",
        || with(&ours),
        || with("store"),
    );
}

async fn rename(skills: u32, postgres: Option<&str>) {
    let estate = Estate::new(skills / 10 + 1, postgres).await;
    estate.add_items(skills, 0).await;
    create_team(&estate).await;
    let mut tx = estate.store.db.begin().await.unwrap();
    for table in ["sources", "items", "skills"] {
        tx.execute(sql!(format!("UPDATE {table} SET namespace = 'team'")))
            .await
            .unwrap();
    }
    tx.commit().await.unwrap();
    estate.settle().await;
    let to = RenameTeam {
        name: "other".into(),
        reason: None,
    };
    let renaming = estate.client.rename_team("team", &to);
    timed(&format!("Of {skills} skills"), 1, renaming)
        .await
        .unwrap();
}
