//! `verify`, beside `sha256sum` of the same files.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::extract::Request;
use axum::middleware::map_request;
use headwater_core::Clock;
use headwater_server::App;
use headwater_store::Store;
use headwater_testkit::corpus;
use headwater_upstream::github::Github;
use tokio::net::TcpListener;

use crate::timing::{compare, folders_in, headwater, scratch, time};

/// How far away the hub seems, and how often it was called.
#[derive(Default)]
struct Line {
    delay_ms: AtomicU64,
    calls: AtomicU64,
}

pub fn run(repositories: Option<&Path>) {
    println!("\n| Work | Headwater | Baseline | Ratio |\n|---|--:|--:|--:|");
    if let Some(folder) = repositories {
        return folders_in(folder).iter().for_each(|repo| of(repo, 200));
    }
    for skills in [200, 2000] {
        of(&corpus::skills(8, skills, 0).path(), skills);
    }
}

/// A project with the first skills of a repository.
fn of(repository: &Path, most: usize) {
    let (data, project) = (scratch(), scratch());
    let command = |line: &str| {
        let mut command = headwater();
        command.env("HEADWATER_DATA", data.path());
        command.current_dir(&project).stderr(Stdio::null());
        command.args(line.split_whitespace());
        command
    };
    let printed = |line: &str| command(line).output().unwrap().stdout;
    time(command("sync --namespace github").arg(repository));
    time(&mut command(
        "review approve --all --include-flagged --reason bench",
    ));
    let listed: Vec<headwater_protocol::api::Skill> =
        serde_json::from_slice(&printed("skill list --json")).unwrap();
    let names = Vec::from_iter(listed.iter().take(most).map(|one| one.name().to_string()));
    std::fs::write(project.path().join("hub.pem"), printed("key show")).unwrap();

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let line = Arc::new(Line::default());
    let url = runtime.block_on(serve(data.path(), line.clone()));
    time(command(&format!("install --hub {url}")).args(&names));
    let shell = |script: &str| {
        time(
            Command::new("sh")
                .args(["-c", script])
                .current_dir(&project),
        )
    };
    shell("find .agents -type f -exec sha256sum {} + > sums");

    for (note, options, delay_ms) in [
        ("", "", 0),
        (", 50 ms a request", "", 50),
        (", with a pinned key", "--key hub.pem", 0),
        (", offline", "--offline", 0),
    ] {
        line.delay_ms.store(delay_ms, Ordering::Relaxed);
        let verify = || {
            line.calls.store(0, Ordering::Relaxed);
            let run = time(&mut command(&format!("verify --hub {url} {options}")));
            assert!(line.calls.load(Ordering::Relaxed) <= 1);
            run
        };
        let work = format!("`verify` of {} skills{note}", names.len());
        compare(&work, verify, || {
            shell("exec sha256sum --check --quiet sums")
        });
    }
}

/// Returns its URL.
async fn serve(data: &Path, line: Arc<Line>) -> String {
    let store = Store::open(data, &Default::default(), Clock::system()).await;
    let github = Github::at("https://github.example".parse().unwrap(), None);
    let app = App::new(store.unwrap(), github, Default::default());
    let travel = map_request(move |request: Request| {
        line.calls.fetch_add(1, Ordering::Relaxed);
        let delay = Duration::from_millis(line.delay_ms.load(Ordering::Relaxed));
        async move {
            tokio::time::sleep(delay).await;
            request
        }
    });
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app.public_router().layer(travel)).into_future());
    url
}
