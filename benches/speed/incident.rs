//! How soon a block takes effect on a large hub. Every skill is synced and approved for real.

use std::process::Command;
use std::time::Instant;

use crate::copies::generated;
use crate::estate::fresh_schema;
use crate::serving::Server;
use crate::timing::{headwater, median, scratch, time};

const ROUNDS: usize = 5;

pub async fn run(postgres: Option<&str>, skills: u32) {
    let data = scratch();
    let mut database = None;
    if let Some(server) = postgres {
        database = Some(("HEADWATER_DATABASE_URL", fresh_schema(server).await));
    }
    let hub = |line: &str| {
        let mut command = headwater();
        command.env("HEADWATER_DATA", data.path());
        command.envs(database.clone()).args(line.split_whitespace());
        command
    };

    // Each repository has a public team of its own.
    let repos = generated(skills as usize);
    for (number, repo) in repos.iter().enumerate() {
        time(&mut hub(&format!("team create t{number} --public")));
        time(hub(&format!("sync --namespace t{number}")).arg(repo.path()));
        time(&mut hub("review approve --all --reason bench"));
    }
    let (_server, url) = Server::hub(hub(""));
    let token = hub("token create bench --scope full").output().unwrap();
    let token = String::from_utf8(token.stdout).unwrap();
    let remote = |line: &str| {
        let mut command = hub(&format!("{line} --hub {url}"));
        command.env("HEADWATER_TOKEN", token.trim());
        command
    };

    println!("\n| At {skills} skills | No longer served | Command done |\n|---|--:|--:|");
    let last = repos.len() - 1;
    let source = format!("--source {}", repos[last].path().display());
    for (work, target, skill) in [
        ("Block of a skill", "@t0/s0-1", "t0/s0-1".to_owned()),
        (
            "Of the template of a tenth of them",
            "@t0/s0-0",
            "t0/s0-0".into(),
        ),
        (
            "Of a source of 2,500",
            &source,
            format!("t{last}/s{last}-7"),
        ),
    ] {
        let zip = format!("{url}/skills/{skill}/versions/1.0.0/skill.zip");
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            assert!(is_served(&zip));
            let mut block = remote(&format!("skill block {target} --reason bench"));
            rounds.push(race(&mut block, &zip));
            time(&mut remote(&format!("skill unblock {target}")));
        }
        let [gone, done] = [0, 1].map(|column| {
            rounds.sort_by(|a, b| a[column].total_cmp(&b[column]));
            rounds[ROUNDS / 2][column]
        });
        println!("| {work} | {gone:.3} s | {done:.3} s |");
    }

    let look =
        || time(Command::new("git").args(["ls-remote", &format!("{url}/marketplace/t0.git")]));
    look();
    let after_a_block = (10..10 + ROUNDS).map(|number| {
        time(&mut remote(&format!(
            "skill block @t0/s0-{number} --reason bench"
        )));
        look()
    });
    let seconds = median(after_a_block.collect()).seconds;
    println!("| Its marketplace of 2,500, after a block | | {seconds:.3} s |");
    let seconds = time(&mut remote("skill purge @t0/s0-2@1.0.0 --reason bench")).seconds;
    println!("| Purge of a version | | {seconds:.1} s |");
}

/// The seconds until `zip` is refused, and until the command has ended.
fn race(command: &mut Command, zip: &str) -> [f64; 2] {
    std::thread::scope(|scope| {
        let start = Instant::now();
        let asking = scope.spawn(move || {
            while is_served(zip) && start.elapsed().as_secs() < 60 {}
            start.elapsed().as_secs_f64()
        });
        let ended = command.output().unwrap();
        assert!(ended.status.success(), "{ended:?}");
        let done = start.elapsed().as_secs_f64();
        [asking.join().unwrap(), done]
    })
}

fn is_served(url: &str) -> bool {
    let fetched = Command::new("curl").args(["-sf", url]).output().unwrap();
    fetched.status.success()
}
