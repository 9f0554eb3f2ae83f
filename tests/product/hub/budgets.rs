//! What one caller can take of a hub, over real sockets.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use futures_util::FutureExt;
use headwater_client::Client;
use headwater_core::Share;
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{NewToken, Scope, SkillFilter};
use headwater_server::Limits;
use hmac::{Hmac, KeyInit, Mac};
use itertools::Itertools;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::world::{DAY, TEA, World, noise};
use crate::program::assert_has;

const BRIEF: Duration = Duration::from_millis(300);
/// Shorter than any wait of the hub's own, so that those cannot make a test pass.
const DEADLINE: Duration = Duration::from_secs(9);
const HEALTH: &str = "GET /healthz";
const LARGE_ZIP: &str = "GET /skills/github/large/versions/1.0.0/skill.zip";
const FETCH: &str = "POST /marketplace/github.git/git-upload-pack";
/// More than the operating system buffers for one connection.
const LARGE: usize = 9 << 20;
/// With this route, a caller who is not signed in can make the hub wait for a body.
const VERDICTS: &str = "POST /clawhub/api/v1/skills/-/security-verdicts";

/// No time-out passes within a test, unless the test shortens it.
fn patient() -> Limits {
    Limits {
        idle: DAY,
        stall: DAY,
        crowded_stall: BRIEF,
        ..Limits::default()
    }
}

/// A hub that listens on the loopback interface until the test ends.
struct Served {
    address: SocketAddr,
}

impl Served {
    async fn start(world: &World, limits: Limits) -> Self {
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        let app = world.app.clone();
        tokio::spawn(async move { app.serve(socket, limits, std::future::pending()).await });
        Self { address }
    }

    fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    async fn connect(&self) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(64 << 10).unwrap();
        socket.connect(self.address).await.unwrap()
    }

    /// Sends a head that promises `length` bytes.
    async fn begin(&self, line: &str, headers: &[&str], length: usize) -> TcpStream {
        let headers = headers.iter().map(|line| format!("{line}\r\n")).join("");
        let head = format!(
            "{line} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
             content-length: {length}\r\n{headers}\r\n"
        );
        let mut stream = self.connect().await;
        stream.write_all(head.as_bytes()).await.unwrap();
        stream
    }

    async fn send(&self, line: &str, headers: &[&str], body: &[u8]) -> TcpStream {
        let mut stream = self.begin(line, headers, body.len()).await;
        stream.write_all(body).await.unwrap();
        stream
    }

    /// Sends a head, and no body. Returns once a handler is waiting for that.
    async fn stall(&self, line: &str, headers: &[&str], length: usize) -> TcpStream {
        let headers = [headers, &["expect: 100-continue"]].concat();
        let mut stream = self.begin(line, &headers, length).await;
        let mut go_ahead = *b"HTTP/1.1 100 Continue\r\n\r\n";
        soon(stream.read_exact(&mut go_ahead)).await.unwrap();
        assert!(go_ahead.starts_with(b"HTTP/1.1 100"));
        stream
    }

    async fn ask(&self, line: &str, headers: &[&str], body: &[u8]) -> String {
        let stream = self.send(line, headers, body).await;
        String::from_utf8_lossy(&rest_of(stream).await).into()
    }
}

async fn soon<T>(work: impl Future<Output = T>) -> T {
    let result = tokio::time::timeout(DEADLINE, work).await;
    result.expect("the hub kept the test waiting")
}

async fn until(is_so: impl Fn() -> bool) {
    soon(async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

/// All that comes before the hub closes or resets the connection.
async fn rest_of(mut stream: TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = soon(stream.read_to_end(&mut bytes)).await;
    bytes
}

/// Waits without reading, which would end the stall.
async fn is_reset(stream: &TcpStream) {
    until(|| stream.take_error().unwrap().is_some()).await;
}

/// Takes all of the budget that is free.
fn exhaust(world: &World) -> Vec<Share> {
    let take = || {
        let share = tokio::task::unconstrained(world.store.budget.request(256 << 10));
        share.now_or_never()?.ok()
    };
    std::iter::from_fn(take).collect()
}

async fn with_a_large_skill() -> World {
    let world = World::new().await;
    let repo = world.repo.skill("large", "");
    repo.file("large/noise.bin", noise(1, LARGE)).commit();
    world.sync().await;
    world.approve_all().await;
    world
}

/// The header of a token that may do anything.
async fn authorization(world: &World) -> String {
    let new = NewToken {
        name: "test".into(),
        scope: Scope::Full,
        ..NewToken::default()
    };
    let token = world.client.create_token(&new).await.unwrap().token;
    format!("authorization: Bearer {}", token.expose())
}

#[tokio::test]
async fn silence_half_a_head_and_an_idle_keep_alive_all_end() {
    let world = World::new().await;
    let limits = Limits {
        idle: BRIEF,
        ..patient()
    };
    let hub = Served::start(&world, limits).await;
    assert_eq!(rest_of(hub.connect().await).await, b"");

    let mut slow = hub.connect().await;
    slow.write_all(b"GET / HTTP/1.1\r\nx: ").await.unwrap();
    soon(async {
        while slow.write_all(b"x").await.is_ok() {
            tokio::time::sleep(BRIEF / 10).await;
        }
    })
    .await;

    let mut kept = hub.connect().await;
    let request = b"GET /healthz HTTP/1.1\r\n\r\n";
    kept.write_all(request).await.unwrap();
    assert!(rest_of(kept).await.ends_with(b"ok\n"));
}

#[tokio::test]
async fn a_body_that_stalls_or_trickles_and_a_reader_that_stops_are_cut() {
    let world = with_a_large_skill().await;
    let limits = Limits {
        stall: BRIEF,
        ..patient()
    };
    let hub = Served::start(&world, limits).await;
    assert_eq!(rest_of(hub.stall(VERDICTS, &[], 100).await).await, b"");

    let mut trickle = hub.stall(VERDICTS, &[], 60_000).await;
    soon(async {
        while trickle.write_all(b" ").await.is_ok() {
            tokio::time::sleep(BRIEF / 10).await;
        }
    })
    .await;

    is_reset(&hub.send(LARGE_ZIP, &[], b"").await).await;
    let whole = rest_of(hub.send(LARGE_ZIP, &[], b"").await).await;
    assert!(whole.len() > LARGE);
}

#[tokio::test]
async fn a_long_poll_outlasts_every_time_out_and_keeps_its_place() {
    let world = World::with(&["a"]).await;
    let limits = Limits {
        connections: 4,
        idle: BRIEF,
        stall: BRIEF,
        crowded_stall: BRIEF,
    };
    let hub = Served::start(&world, limits).await;
    let sync = world.request(&[TEA]).await;
    let seen = world.client.sync_progress(&sync, None).await.unwrap();
    let seen = serde_json::to_vec(&seen).unwrap();
    let line = format!("POST /api/v1/syncs/{sync}/progress");
    let token = authorization(&world).await;
    let mut poll = hub.stall(&line, &[&token], seen.len()).await;
    poll.write_all(&seen).await.unwrap();
    // When a later connection has timed out, the poll's time has passed too.
    rest_of(hub.connect().await).await;
    let mut crowd = Vec::new();
    for _ in 0..10 {
        crowd.push(hub.connect().await);
    }
    rest_of(crowd.pop().unwrap()).await;
    world.drain().await;
    assert!(rest_of(poll).await.starts_with(b"HTTP/1.1 200"));
}

#[tokio::test]
async fn a_newcomer_takes_the_place_of_the_longest_idle_connection() {
    let world = World::new().await;
    let limits = Limits {
        connections: 2,
        ..patient()
    };
    let hub = Served::start(&world, limits).await;
    let oldest = hub.connect().await;
    let mut younger = hub.connect().await;
    assert_has(hub.ask(HEALTH, &[], b"").await, "200 OK");
    assert_eq!(rest_of(oldest).await, b"");
    let request = b"GET /healthz HTTP/1.0\r\n\r\n";
    younger.write_all(request).await.unwrap();
    assert!(rest_of(younger).await.ends_with(b"ok\n"));
}

#[tokio::test]
async fn a_flood_fills_only_its_own_queue_and_cannot_keep_every_connection() {
    let world = World::new().await;
    let limits = Limits {
        connections: 40,
        crowded_stall: DAY,
        ..patient()
    };
    let hub = Served::start(&world, limits).await;
    let mut flood = Vec::new();
    for _ in 0..32 {
        flood.push(hub.stall(VERDICTS, &[], 100).await);
    }
    let questions = br#"{"items": []}"#;
    let mut queued = hub.send(VERDICTS, &[], questions).await;
    let token = authorization(&world).await;
    assert_has(hub.ask(VERDICTS, &[&token], questions).await, "200 OK");
    assert_has(hub.ask("GET /api/v1/skills", &[], b"").await, "200 OK");
    assert!(queued.read_u8().now_or_never().is_none());
    flood.pop();
    assert!(rest_of(queued).await.starts_with(b"HTTP/1.1 200"));

    for _ in 0..100 {
        flood.push(hub.begin(VERDICTS, &[], 100).await);
    }
    assert_has(hub.ask(HEALTH, &[], b"").await, "200 OK");
}

#[tokio::test]
async fn a_reader_that_stops_loses_its_share_when_the_budget_is_short() {
    let world = with_a_large_skill().await;
    let hub = Served::start(&world, patient()).await;
    let mut stalled = hub.send(LARGE_ZIP, &[], b"").await;
    soon(stalled.read_u8()).await.unwrap();
    let _rest = exhaust(&world);
    is_reset(&stalled).await;
    until(|| !exhaust(&world).is_empty()).await;
}

#[tokio::test]
async fn a_webhook_takes_memory_only_when_it_is_whole_and_signed() {
    const HOOK: &str = "POST /webhooks/github";
    let mut world = World::new().await;
    world.configure(|config| config.webhook_secret = Some("secret".to_owned().into()));
    let limits = Limits {
        crowded_stall: DAY,
        ..patient()
    };
    let hub = Served::start(&world, limits).await;
    let event = format!("{{}}{}", " ".repeat(1 << 20)).into_bytes();
    let signature = |secret: &[u8]| {
        let mac = Hmac::<sha2::Sha256>::new_from_slice(secret).unwrap();
        let hex = const_hex::encode(mac.chain_update(&event).finalize().into_bytes());
        format!("x-hub-signature-256: sha256={hex}")
    };
    let wrong = signature(b"guess");
    let free = exhaust(&world).len();
    let mut stalled = hub.stall(HOOK, &[&wrong], 25 << 20).await;
    stalled.write_all(&event).await.unwrap();
    let budget = exhaust(&world);
    assert_eq!(budget.len(), free);

    let mut signed = hub.send(HOOK, &[&signature(b"secret")], &event).await;
    for _ in 0..3 {
        assert_has(hub.ask(HOOK, &[&wrong], &event).await, "401 Unauthorized");
    }
    assert!(signed.read_u8().now_or_never().is_none());
    drop(budget);
    assert!(rest_of(signed).await.starts_with(b"HTTP/1.1 200"));
}

#[tokio::test]
async fn a_body_over_its_limit_is_refused_however_it_is_sent() {
    let world = World::new().await;
    let hub = Served::start(&world, patient()).await;
    let declared = rest_of(hub.begin(VERDICTS, &[], 1 << 20).await).await;
    assert!(declared.starts_with(b"HTTP/1.1 413"));

    let mut chunked = hub.connect().await;
    let spaces = " ".repeat(0x10001);
    let request =
        format!("{VERDICTS} HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\n10001\r\n{spaces}");
    chunked.write_all(request.as_bytes()).await.unwrap();
    assert!(rest_of(chunked).await.starts_with(b"HTTP/1.1 413"));

    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(&vec![0; 2 << 20]).unwrap();
    let gzip = gzip.finish().unwrap();
    let reply = hub.ask(FETCH, &["content-encoding: gzip"], &gzip).await;
    assert_has(reply, "413 Payload Too Large");
}

#[tokio::test]
async fn a_long_list_comes_in_pages_and_a_large_reply_needs_no_free_memory() {
    let world = World::new().await;
    for number in 0..450 {
        let description = "Tea ".repeat(400);
        let manifest = format!("---\nname: tea-{number}\ndescription: {description}\n---\n");
        world.repo.file(format!("tea-{number}/SKILL.md"), manifest);
    }
    world.repo.commit();
    world.sync().await;
    world.approve_all().await;
    let hub = Served::start(&world, patient()).await;
    let remote = Client::remote(hub.url().parse().unwrap(), None);
    let lists_agree = async |limit| {
        let filter = SkillFilter {
            limit,
            ..SkillFilter::default()
        };
        let sent = soon(remote.skills(&filter)).await.unwrap();
        let whole = world.client.skills(&filter).await.unwrap();
        assert_eq!(sent.len(), limit.unwrap_or(450) as usize);
        assert_eq!(serde_json::json!(sent), serde_json::json!(whole));
    };
    for limit in [None, Some(201), Some(400)] {
        lists_agree(limit).await;
    }
    let reply = hub.ask("GET /api/v1/skills", &[], b"").await;
    assert_has(reply, "transfer-encoding: chunked");

    let _budget = exhaust(&world);
    lists_agree(Some(200)).await;
}

/// The git processes that serve this hub's marketplaces.
#[cfg(target_os = "linux")]
fn git_processes(world: &World) -> usize {
    let cache = world.store.cache.canonicalize().unwrap();
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let folders = processes.filter_map(|process| process.path().join("cwd").read_link().ok());
    folders.filter(|folder| folder.starts_with(&cache)).count()
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn clones_that_stop_reading_hold_few_processes_and_let_an_honest_one_through() {
    let world = with_a_large_skill().await;
    let hub = Served::start(&world, patient()).await;
    let line = "GET /marketplace/github.git/info/refs?service=git-upload-pack";
    let refs = hub.ask(line, &[], b"").await;
    let before_head = refs.split(" HEAD").next().unwrap();
    let commit = &before_head[before_head.len() - 40..];
    let want = format!("0032want {commit}\n00000009done\n");
    let mut stalled = Vec::new();
    for _ in 0..100 {
        stalled.push(hub.send(FETCH, &[], want.as_bytes()).await);
    }

    let mut clone = tokio::process::Command::new("git");
    let url = format!("{}/marketplace/github.git", hub.url());
    clone
        .args(["clone", "--quiet", &url])
        .arg(world.path("clone"));
    let mut clone = clone.kill_on_drop(true).spawn().unwrap();
    let mut most = 0;
    while clone.try_wait().unwrap().is_none() {
        most = most.max(git_processes(&world));
        tokio::time::sleep(BRIEF / 10).await;
    }
    assert!(clone.wait().await.unwrap().success());
    // Each of eight fetches is two processes, and those that were just cut may still be ending.
    assert!((8..=32).contains(&most), "{most} processes");

    drop(stalled);
    until(|| git_processes(&world) == 0).await;
}

#[tokio::test]
async fn a_refusal_that_asks_for_patience_says_for_how_long() {
    let world = World::new().await;
    let guest = world.visitor();
    let guess = async || guest.send("POST /sign-in", &[], "name=a&password=b").await;
    for _ in 0..5 {
        guess().await;
    }
    let throttled = guess().await;
    assert_eq!(throttled.status, 429);

    std::fs::remove_dir_all(&world.store.cache).ok();
    std::fs::write(&world.store.cache, "not a folder").unwrap();
    let failed = guest.send(FETCH, &[], "0000").await;
    assert_eq!(failed.status, 503);
    for reply in [throttled, failed] {
        assert!(reply.header("retry-after").parse::<u32>().unwrap() > 0);
    }
}

/// A stand-in for a hub, which refuses its first calls and then answers `null`.
struct Refuser {
    client: Client,
    calls: Arc<AtomicU32>,
}

impl Refuser {
    async fn start(status: StatusCode, retry_after: &'static str, refusals: u32) -> Self {
        let calls = Arc::new(AtomicU32::new(0));
        let counter = calls.clone();
        let router = Router::new().fallback(async move |_: String| {
            if counter.fetch_add(1, Ordering::SeqCst) < refusals {
                return (status, [("retry-after", retry_after)]).into_response();
            }
            "null".into_response()
        });
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", socket.local_addr().unwrap());
        tokio::spawn(axum::serve(socket, router).into_future());
        Self {
            client: Client::remote(url.parse().unwrap(), None),
            calls,
        }
    }

    fn calls(&self) -> u32 {
        self.calls.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn the_client_comes_back_a_few_times_when_told_to_and_repeats_no_change_that_failed() {
    let busy = Refuser::start(StatusCode::TOO_MANY_REQUESTS, "1", 1).await;
    let start = std::time::Instant::now();
    busy.client.revoke_token(1).await.unwrap();
    assert!(start.elapsed() >= Duration::from_secs(1));

    let for_long = Refuser::start(StatusCode::TOO_MANY_REQUESTS, "3600", 1).await;
    let error = soon(for_long.client.revoke_token(1)).await.unwrap_err();
    assert_eq!(error.retry_after, Some(3600));

    let failing = Refuser::start(StatusCode::SERVICE_UNAVAILABLE, "0", u32::MAX).await;
    failing.client.revoke_token(1).await.unwrap_err();
    assert_eq!(failing.calls(), 1);
    failing.client.teams().await.unwrap_err();
    assert_eq!(failing.calls(), 1 + 4);
}

#[tokio::test]
async fn a_worker_waits_for_a_busy_hub_as_for_one_that_is_away() {
    let busy = Refuser::start(StatusCode::TOO_MANY_REQUESTS, "0", 6).await;
    let error = busy.client.renew(1).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Unavailable);
    busy.client.renew(1).await.unwrap();
}

#[tokio::test]
async fn the_hubs_own_calls_wait_for_no_share() {
    let world = World::new().await;
    let _budget = exhaust(&world);
    let large = serde_json::json!({ "ids": vec![1; 100_000], "reason": "large" });
    let large = serde_json::from_value(large).unwrap();
    let error = soon(world.client.reopen(&large)).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::NotFound);
}
