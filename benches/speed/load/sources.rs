//! Loads that come from what the hub mirrors.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::Outcome;
use super::hub::Hub;

/// How long a healthy source may take to reach review beside a bad one.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub fn long_name(hub: &Hub<'_>) -> Outcome {
    fails_alone(hub, "load/long-name")?;
    reaches_review(hub, "load/beside-long-name")?;
    Ok(String::new())
}

pub fn long_front_matter(hub: &Hub<'_>) -> Outcome {
    fails_alone(hub, "load/blank")?;
    Ok(String::new())
}

pub fn trickling_host(hub: &Hub<'_>) -> Outcome {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = format!("http://{}", socket.local_addr().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counter = connections.clone();
    thread::spawn(move || {
        for stream in socket.incoming().flatten() {
            counter.fetch_add(1, Ordering::Relaxed);
            thread::spawn(move || trickle(stream));
        }
    });
    hub.api(
        "POST /api/v1/settings/sources.hosts",
        &json!({ "value": host }),
    )?;
    let sources: Vec<_> = (0..70)
        .map(|number| format!("{host}/slow/{number}.git"))
        .collect();
    hub.start_sync(&sources)?;
    // Time for the worker to take as many of them as it will.
    thread::sleep(Duration::from_secs(3));
    let waited = reaches_review(hub, "load/beside-trickle");
    let held = connections.load(Ordering::Relaxed);
    match waited {
        _ if held == 0 => Err("the host that trickles was never called".into()),
        Ok(waited) => Ok(format!(
            "{held} calls trickled, and a healthy source waited {:.1} s",
            waited.as_secs_f64()
        )),
        Err(miss) => Err(format!("{held} calls trickled, and {miss}")),
    }
}

/// Begins git's longest line, and sends a byte of it each second until the hub goes.
fn trickle(mut stream: TcpStream) -> io::Result<()> {
    // A reply that came before its request would be an error.
    stream.peek(&mut [0])?;
    let kind = "application/x-git-upload-pack-advertisement";
    write!(
        stream,
        "HTTP/1.0 200 OK\r\ncontent-type: {kind}\r\n\r\nfff0"
    )?;
    loop {
        stream.write_all(b"#")?;
        thread::sleep(Duration::from_secs(1));
    }
}

fn fails_alone(hub: &Hub<'_>, source: &str) -> Result<(), String> {
    let outcomes = hub.outcomes(&hub.start_sync(&[source.into()])?)?;
    if outcomes != ["failed"] {
        return Err(format!("{source} ended as {outcomes:?}"));
    }
    Ok(())
}

fn reaches_review(hub: &Hub<'_>, source: &str) -> Result<Duration, String> {
    let start = Instant::now();
    hub.start_sync(&[source.into()])?;
    let line = format!("GET /api/v1/reviews?source={source}");
    while hub.api(&line, &Value::Null)? == json!([]) {
        if start.elapsed() > LONGEST_WAIT {
            return Err(format!("a healthy source waited over {LONGEST_WAIT:?}"));
        }
        thread::sleep(Duration::from_millis(200));
    }
    Ok(start.elapsed())
}
