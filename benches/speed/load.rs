//! Loads by which one caller or one package could stop a hub, each alone and then all together.
//!
//! Each round has a `headwater serve` of its own, restored from one backup. Needs Linux.

mod callers;
mod fixture;
mod hub;
mod sources;

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fixture::Fixture;
use hub::Hub;

const MOST_MIB: f64 = 256.0;
const SLOWEST_HEALTH: Duration = Duration::from_millis(100);
const BETWEEN_PROBES: Duration = Duration::from_millis(20);

/// Something that is done to a hub. It gives what it saw, or else the target that was missed.
struct Load {
    name: &'static str,
    run: fn(&Hub<'_>) -> Outcome,
}

type Outcome = Result<String, String>;

const LONG_NAME: Load = Load {
    name: "A name of 4,000 characters",
    run: sources::long_name,
};

const ON_EITHER_DATABASE: [Load; 8] = [
    Load {
        name: "32 pages of a 90 MB skill",
        run: callers::large_pages,
    },
    Load {
        name: "The diff of 4,000,000 empty lines",
        run: callers::long_diff,
    },
    Load {
        name: "Front matter of 10 MiB",
        run: sources::long_front_matter,
    },
    Load {
        name: "300 abandoned sign-ins",
        run: callers::abandoned_sign_ins,
    },
    Load {
        name: "Four 200 MB uploads",
        run: callers::uploads,
    },
    Load {
        name: "1,030 idle connections",
        run: callers::idle_connections,
    },
    Load {
        name: "100 clones that stop reading",
        run: callers::stalled_clones,
    },
    Load {
        name: "70 sources on a host that trickles",
        run: sources::trickling_host,
    },
];

/// Returns whether every target was met.
///
/// The large skill and the uploads are `shrink` times smaller than their loads' names say.
pub fn run(postgres: Option<&str>, shrink: usize) -> bool {
    rlimit::increase_nofile_limit(8192).unwrap();
    let fixture = Fixture::new(postgres, shrink);
    let mut loads = Vec::from(ON_EITHER_DATABASE);
    loads.extend(postgres.map(|_| LONG_NAME));

    println!("\n| Load | Peak memory | Slowest `/healthz` | Replies | Seen |");
    println!("|---|--:|--:|---|---|");
    let mut misses = Vec::new();
    for load in &loads {
        misses.extend(round(&fixture, load.name, std::slice::from_ref(load)));
    }
    misses.extend(round(&fixture, "All together", &loads));
    for miss in &misses {
        eprintln!("Missed: {miss}");
    }
    misses.is_empty()
}

/// Prints a row, and returns the targets that were missed.
fn round(fixture: &Fixture, name: &str, loads: &[Load]) -> Vec<String> {
    let hub = &Hub::start(fixture);
    let is_over = AtomicBool::new(false);
    let mut outcomes = Vec::new();
    let slowest = thread::scope(|scope| {
        let probe = scope.spawn(|| slowest_health(hub, &is_over));
        let running: Vec<_> = loads
            .iter()
            .map(|load| scope.spawn(move || (load.run)(hub)))
            .collect();
        for load in running {
            let broken = Err("a load could not be run".to_owned());
            outcomes.push(load.join().unwrap_or(broken));
        }
        is_over.store(true, Ordering::Relaxed);
        probe.join().unwrap()
    });
    let peak = hub.peak_mib();
    let seen: Vec<&str> = outcomes
        .iter()
        .map(|(Ok(text) | Err(text))| &text[..])
        .filter(|text| !text.is_empty())
        .collect();
    let health = slowest.map_or("no answer".into(), |time| {
        format!("{} ms", time.as_millis())
    });
    let replies = hub.replies();
    println!(
        "| {name} | {peak:.0} MiB | {health} | {replies} | {} |",
        seen.join("; ")
    );

    let mut misses: Vec<String> = outcomes.into_iter().filter_map(Result::err).collect();
    if peak >= MOST_MIB {
        misses.push(format!("the hub took {peak:.0} MiB"));
    }
    if slowest.is_none_or(|time| time > SLOWEST_HEALTH) {
        misses.push(format!("/healthz gave {health}"));
    }
    misses
        .iter()
        .map(|miss| format!("{name}: {miss}"))
        .collect()
}

/// Asks on a new connection each time, as a load balancer does. `None` if any probe fails.
fn slowest_health(hub: &Hub<'_>, is_over: &AtomicBool) -> Option<Duration> {
    let mut slowest = Duration::ZERO;
    loop {
        let start = Instant::now();
        if !hub.is_healthy() {
            return None;
        }
        slowest = slowest.max(start.elapsed());
        if is_over.load(Ordering::Relaxed) {
            return Some(slowest);
        }
        thread::sleep(BETWEEN_PROBES);
    }
}
