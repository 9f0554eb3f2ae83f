//! Loads that come through the hub's socket.

use std::net::TcpStream;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use super::Outcome;
use super::hub::{Hub, read_reply};
use crate::timing::scratch;

/// Sixteen fetches of two processes each, and a few that are ending.
const MOST_GIT_PROCESSES: usize = 40;

/// Runs `work` on `count` threads, and gives the first miss.
fn at_once<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T, String> + Sync,
) -> Result<Vec<T>, String> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = (0..count)
            .map(|number| scope.spawn(move || work(number)))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join().unwrap());
        results.collect()
    })
}

fn many(
    count: usize,
    open: impl Fn(usize) -> std::io::Result<TcpStream>,
) -> Result<Vec<TcpStream>, String> {
    let streams: std::io::Result<_> = (0..count).map(open).collect();
    streams.map_err(|error| format!("cannot connect: {error}"))
}

pub fn large_pages(hub: &Hub<'_>) -> Outcome {
    at_once(32, |_| hub.insist("GET /skills/github/large", &[], b""))?;
    Ok(String::new())
}

pub fn long_diff(hub: &Hub<'_>) -> Outcome {
    for version in ["1.0.0", "1.0.1"] {
        for prefix in ["", "/api/v1"] {
            let path = format!("{prefix}/skills/github/lines/versions/{version}/diff");
            hub.insist(&format!("GET {path}?file=empty.txt"), &[], b"")?;
        }
    }
    Ok(String::new())
}

pub fn abandoned_sign_ins(hub: &Hub<'_>) -> Outcome {
    let sign_in = |number| {
        let form = format!("name=guest{number}&password=not+the+right+one");
        hub.send(
            "POST /sign-in",
            &["sec-fetch-site: same-origin"],
            form.as_bytes(),
        )
    };
    let attempts = many(300, sign_in)?;
    thread::sleep(Duration::from_secs(1));
    for attempt in attempts {
        attempt.set_nonblocking(true).unwrap();
        match read_reply(attempt) {
            Ok(reply) => hub.count(reply.status),
            Err(_) => hub.count("abandoned"),
        }
    }
    // Its answer also shows that the hashes before it have ended.
    let reply = sign_in(300).and_then(read_reply);
    let status = reply.map_err(|error| error.to_string())?.status;
    hub.count(status);
    match status {
        400 => Ok(String::new()),
        _ => Err(format!("the next sign-in got {status}")),
    }
}

pub fn uploads(hub: &Hub<'_>) -> Outcome {
    let zips = &hub.fixture.uploads;
    at_once(zips.len(), |number| {
        let started = hub.insist("PUT /api/v1/uploads", &[&hub.authorization], &zips[number])?;
        let outcomes = hub.outcomes(&serde_json::from_slice(&started).unwrap())?;
        if outcomes != ["new", "new"] {
            return Err(format!("an upload ended as {outcomes:?}"));
        }
        Ok(())
    })?;
    Ok(String::new())
}

pub fn idle_connections(hub: &Hub<'_>) -> Outcome {
    let _idle = many(1030, |_| hub.connect())?;
    thread::sleep(Duration::from_secs(5));
    hub.insist("GET /", &[], b"")?;
    Ok(String::new())
}

pub fn stalled_clones(hub: &Hub<'_>) -> Outcome {
    const MARKETPLACE: &str = "/marketplace/github.git";
    let line = format!("GET {MARKETPLACE}/info/refs?service=git-upload-pack");
    let refs = String::from_utf8(hub.insist(&line, &[], b"")?).unwrap();
    let before_head = refs.split(" HEAD").next().unwrap();
    let commit = &before_head[before_head.len() - 40..];
    let want = format!("0032want {commit}\n00000009done\n");
    let line = format!("POST {MARKETPLACE}/git-upload-pack");
    let _stalled = many(100, |_| hub.send(&line, &[], want.as_bytes()))?;

    let folder = scratch();
    let start = Instant::now();
    let mut clone = Command::new("git")
        .args([
            "clone",
            "--quiet",
            "--bare",
            &format!("{}{MARKETPLACE}", hub.url),
        ])
        .arg(folder.path())
        .spawn()
        .unwrap();
    let mut most = 0;
    while clone.try_wait().unwrap().is_none() {
        most = most.max(git_processes(hub));
        thread::sleep(Duration::from_millis(100));
    }
    if !clone.wait().unwrap().success() {
        return Err("an honest clone failed".into());
    }
    let seconds = start.elapsed().as_secs_f64();
    let seen = format!("{most} git processes, and an honest clone took {seconds:.1} s");
    if most > MOST_GIT_PROCESSES {
        return Err(seen);
    }
    Ok(seen)
}

/// Those that work in the hub's data directory.
fn git_processes(hub: &Hub<'_>) -> usize {
    let data = hub.data.path().canonicalize().unwrap();
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let folders = processes.filter_map(|process| process.path().join("cwd").read_link().ok());
    folders.filter(|folder| folder.starts_with(&data)).count()
}
