//! Real processes, killed at random while packages keep coming. `HEADWATER_TEST_KILLS` says how
//! often.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use fastrand::Rng;
use headwater_testkit::Repo;
use itertools::Itertools;

use super::desk::{Desk, desk, desk_on};
use crate::program::{Running, Shell};

struct Fleet<'a> {
    desk: &'a Desk,
    repos: Vec<Repo>,
    packages: usize,
    /// Each process, with its shell and its command.
    processes: Vec<(Running, &'a Shell, String)>,
    rng: Rng,
}

fn start(shell: &Shell, line: &str) -> Running {
    Running(
        shell
            .command(line)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

impl<'a> Fleet<'a> {
    fn new(desk: &'a Desk, processes: Vec<(&'a Shell, String)>) -> Self {
        let repos = (0..6)
            .map(|number| desk.github.create(&format!("acme/r{number}")))
            .collect_vec();
        for repo in &repos {
            repo.commit();
        }
        for line in [
            "config set lease.duration 2s",
            "config set backlog.namespace.high 20000",
            "source add acme/r0 acme/r1 acme/r2 acme/r3 acme/r4 acme/r5 --plugins",
        ] {
            desk.shell.ok(line);
        }
        let processes = processes
            .into_iter()
            .map(|(shell, line)| (start(shell, &line), shell, line))
            .collect();
        Self {
            desk,
            repos,
            packages: 0,
            processes,
            rng: Rng::with_seed(1),
        }
    }

    /// `set_outage` is told when the storage is to fail, and when to come back.
    fn endure(&mut self, set_outage: impl Fn(bool, usize)) {
        let kills: usize =
            env::var("HEADWATER_TEST_KILLS").map_or(24, |kills| kills.parse().unwrap());
        for kill in 0..kills {
            let number = self.rng.usize(..self.repos.len());
            // A plugin, which holds half of the new skills.
            self.packages += 1;
            let manifest = serde_json::json!({ "name": format!("p{kill}"), "license": "MIT" });
            self.repos[number].file(
                format!("p{kill}/.claude-plugin/plugin.json"),
                manifest.to_string(),
            );
            for folder in [format!("p{kill}/skills"), "skills".into()]
                .iter()
                .cycle()
                .take(8)
            {
                self.packages += 1;
                self.repos[number].skill(
                    &format!("{folder}/s{}", self.packages),
                    &self.packages.to_string(),
                );
            }
            self.repos[number].commit();
            match kill % 24 {
                8 | 16 => set_outage(true, kill),
                12 | 20 => set_outage(false, kill),
                _ => {}
            }
            let _asking = start(&self.desk.shell, &format!("source rescan {}", number + 1));
            // Not a wait for anything: it only chooses the moment.
            thread::sleep(Duration::from_millis(self.rng.u64(50..600)));
            let victim = self.rng.usize(..self.processes.len());
            let (running, shell, line) = &mut self.processes[victim];
            running.0.kill().and_then(|()| running.0.wait()).unwrap();
            *running = start(shell, line);
        }
        set_outage(false, kills);
        self.finish(kills);
    }

    fn finish(&mut self, kills: usize) {
        let shell = &self.desk.shell;
        let began = Instant::now();
        let items = || {
            shell
                .json("review list")
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item["name"].to_string())
                .collect_vec()
        };
        while items().len() < self.packages {
            assert!(
                began.elapsed() < Duration::from_secs(120),
                "{} of {}: {}",
                items().len(),
                self.packages,
                shell.ok("status")
            );
            // As a supervisor would. One that starts during an outage gives up.
            for (running, shell, line) in &mut self.processes {
                if running.0.try_wait().unwrap().is_some() {
                    *running = start(shell, line);
                }
            }
            // Asking spares the minutes of back-off.
            shell.ok("source add acme/r0 acme/r1 acme/r2 acme/r3 acme/r4 acme/r5");
            thread::sleep(Duration::from_secs(1));
        }
        assert_eq!(
            (items().len(), items().iter().unique().count()),
            (self.packages, self.packages)
        );
        // An item that was made twice and superseded would no longer be listed, but is still
        // counted here.
        assert_eq!(shell.json("check")["items"], self.packages);
        assert_eq!(
            shell
                .json("review approve --all --reason survived")
                .as_array()
                .unwrap()
                .len(),
            self.packages
        );
        shell.ok("check");

        eprintln!("{kills} kills, {} packages, each once", self.packages);
    }
}

/// Passes connections on to `target`, and cuts them while `is_down`.
fn proxy(target: String, is_down: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let pump = move |mut from: TcpStream, mut to: TcpStream, is_down: Arc<AtomicBool>| {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = io::Read::read(&mut from, &mut buffer)
            && !is_down.load(Ordering::SeqCst)
            && io::Write::write_all(&mut to, &buffer[..length]).is_ok()
        {}
        let _ = (
            from.shutdown(std::net::Shutdown::Both),
            to.shutdown(std::net::Shutdown::Both),
        );
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&target).unwrap();
            for (from, to) in [
                (client.try_clone().unwrap(), server.try_clone().unwrap()),
                (server, client),
            ] {
                let is_down = is_down.clone();
                thread::spawn(move || from.set_nodelay(true).map(|()| pump(from, to, is_down)));
            }
        }
    });
    format!("http://{address}")
}

#[test]
#[ignore = "needs PostgreSQL, S3, and a command in HEADWATER_TEST_RESTART_POSTGRES"]
fn two_hubs_and_four_workers_lose_nothing() {
    let mut desk = desk();
    let is_down = Arc::new(AtomicBool::new(false));
    assert!(desk.shell.variables.contains_key("HEADWATER_DATABASE_URL"));
    desk.use_bucket(super::bucket::prefix());
    let endpoint = proxy(
        env::var("AWS_ENDPOINT_URL").unwrap().replace("http://", ""),
        is_down.clone(),
    );
    desk.shell.variables.extend([
        ("AWS_ENDPOINT_URL", endpoint),
        ("HEADWATER_WORKER_KEY", "key".into()),
    ]);
    let mut machines = [(); 6].map(|()| Shell::new());
    for hub in &mut machines[..2] {
        hub.variables = desk.shell.variables.clone();
    }
    for worker in &mut machines[2..] {
        worker.variables.extend([
            ("GITHUB_SERVER_URL", desk.github.url()),
            ("HEADWATER_WORKER_KEY", "key".into()),
        ]);
    }
    let hubs = [free_address(), free_address()];
    let lines = hubs
        .iter()
        .map(|hub| format!("serve --no-worker --listen {hub}"))
        .chain(
            hubs.iter()
                .cycle()
                .map(|hub| format!("worker --hub http://{hub}")),
        );
    Fleet::new(&desk, machines.iter().zip(lines).collect()).endure(|is_failing, kill| {
        if is_failing && kill % 24 == 16 {
            assert!(
                Command::new("sh")
                    .arg("-c")
                    .arg(env::var("HEADWATER_TEST_RESTART_POSTGRES").unwrap())
                    .status()
                    .unwrap()
                    .success()
            );
        } else {
            is_down.store(is_failing, Ordering::SeqCst);
        }
    });
}

#[test]
#[ignore = "needs a file system of about 100 MiB, named by HEADWATER_TEST_DATA_DISK"]
fn the_embedded_hub_loses_nothing_to_kills_or_a_full_disk() {
    let mut desk = desk_on(None);
    let disk = tempfile::tempdir_in(env::var("HEADWATER_TEST_DATA_DISK").unwrap()).unwrap();
    desk.shell.variables.insert(
        "HEADWATER_DATA",
        disk.path().join("data").display().to_string(),
    );
    let filler = disk.path().join("filler");
    Fleet::new(
        &desk,
        vec![(&desk.shell, "serve --listen 127.0.0.1:0".into())],
    )
    .endure(|is_failing, _| match is_failing {
        true => assert_eq!(
            io::copy(&mut io::repeat(0), &mut fs::File::create(&filler).unwrap())
                .unwrap_err()
                .kind(),
            io::ErrorKind::StorageFull
        ),
        false => drop(fs::remove_file(&filler)),
    });
}
