//! Read-only git over HTTP, served by git itself.
//!
//! It speaks protocol 0, in which git gives out only what the branch reaches. In protocol 2 it
//! would give out a yanked version to anyone who knew its id.

use std::io::Read;
use std::process::{Command, Stdio};

use axum::Extension;
use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use flate2::read::GzDecoder;
use futures_util::{Stream, StreamExt, stream};
use headwater_hub::catalogue::installs::Fetched;
use headwater_protocol::api::marketplace_name;
use headwater_protocol::{ErrorKind, Result};
use serde::Deserialize;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;

use crate::http::{ANYONE, Call, Paid, Queue, Routes, in_path};

/// Before and after it is inflated.
const LARGEST_REQUEST: usize = 1 << 20;
const PIECE: usize = 64 << 10;

/// One caller gets half of the processes, so there is always room for another.
const FOR_EACH_CALLER: Queue = Queue::new("git", 8);
const FOR_ALL: Queue = Queue::new("git", 16);

#[derive(Deserialize)]
struct Address {
    repository: String,
    collection: Option<String>,
}

in_path!(Address);

impl Address {
    fn namespace(&self) -> &str {
        self.repository.trim_end_matches(".git")
    }

    fn collection(&self) -> Option<&str> {
        Some(self.collection.as_ref()?.trim_end_matches(".git"))
    }
}

pub(super) fn routes(routes: &mut Routes) {
    for base in [
        "/marketplace/{repository}",
        "/marketplace/{repository}/{collection}",
    ] {
        routes
            .get(format!("{base}/info/refs"), ANYONE)
            .about("Git: the branch of `NS.git` or `NS/COLLECTION.git`")
            .queue(FOR_EACH_CALLER)
            .reply(advertise);
        routes
            .post(format!("{base}/git-upload-pack"), ANYONE)
            .about("Git: a fetch")
            .queue(FOR_EACH_CALLER)
            .raw(fetch);
    }
}

async fn advertise(call: Call, address: Address) -> Result<Response> {
    if call.request.uri.query() != Some("service=git-upload-pack") {
        let message = "a marketplace is read-only, and needs git's smart protocol";
        return Err(ErrorKind::NotFound.error(message));
    }
    let mut git = upload_pack(&call, &address).await?;
    git.args(["--advertise-refs", "."]);
    let greeting = Bytes::from_static(b"001e# service=git-upload-pack\n0000");
    let output = run(&call, git, Bytes::new()).await?;
    let body = Body::from_stream(stream::iter([Ok(greeting)]).chain(output));
    let headers = [(CONTENT_TYPE, "application/x-git-upload-pack-advertisement")];
    Ok((headers, body).into_response())
}

async fn fetch(call: Call, body: Body) -> Result<Response> {
    // Bringing the marketplace up to date takes shares of its own, so it comes before the body's.
    let address: Address = call.params()?;
    let mut git = upload_pack(&call, &address).await?;
    git.arg(".");
    let request = match call.header("content-encoding") {
        Some("gzip") => inflated(&call, body).await?,
        _ => call.read(body, LARGEST_REQUEST).await?,
    };
    // One fetch takes several requests, and only the last is given the files.
    let is_last = request.ends_with(b"0009done\n");
    let name = marketplace_name(address.namespace(), address.collection());
    let fetched = is_last.then(|| Extension(Fetched::Marketplace(name.into())));
    let body = Body::from_stream(run(&call, git, request).await?);
    let headers = [(CONTENT_TYPE, "application/x-git-upload-pack-result")];
    Ok((headers, fetched, body).into_response())
}

async fn inflated(call: &Call, body: Body) -> Result<Bytes> {
    let received = call.receive(body, LARGEST_REQUEST).await?;
    let payment = call.pay_for_body(LARGEST_REQUEST as u64).await?;
    let inflate = |gzip: &mut dyn Read| {
        let mut plain = Vec::new();
        GzDecoder::new(gzip)
            .take(LARGEST_REQUEST as u64 + 1)
            .read_to_end(&mut plain)?;
        Ok(Paid {
            value: Bytes::from(plain),
            payment: Some(payment),
        })
    };
    let plain = received.read_with(inflate).await.map_err(|error| {
        ErrorKind::Invalid.error(format!("the request is not gzip: {}", error.message))
    })?;
    if plain.value.len() > LARGEST_REQUEST {
        return Err(ErrorKind::TooLarge.error("the request inflates to over 1 MiB"));
    }
    Ok(Bytes::from_owner(plain))
}

async fn upload_pack(call: &Call, address: &Address) -> Result<Command> {
    let marketplace = call
        .marketplaces
        .get(
            &call.store,
            &call.who,
            address.namespace(),
            address.collection(),
        )
        .await?;
    let mut git = marketplace.git();
    git.args(["upload-pack", "--stateless-rpc"]);
    Ok(git)
}

/// Starts git when there is room for it. It is killed when its output is dropped.
async fn run(
    call: &Call,
    git: Command,
    input: Bytes,
) -> Result<impl Stream<Item = std::io::Result<Bytes>> + use<>> {
    call.take_shared_turn(FOR_ALL).await?;
    let mut git = tokio::process::Command::from(git)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| ErrorKind::Unavailable.error(format!("cannot run `git`: {error}")))?;
    #[cfg(unix)]
    lower_priority(&git);
    let Some((mut stdin, stdout)) = git.stdin.take().zip(git.stdout.take()) else {
        return Err(ErrorKind::Unavailable.error("cannot talk to `git`"));
    };
    tokio::spawn(async move { stdin.write_all(&input).await });
    Ok(ReaderStream::with_capacity(stdout, PIECE).inspect(move |_| _ = &git))
}

/// Packing for many clones would otherwise take the cores from the hub's other requests.
#[cfg(unix)]
fn lower_priority(git: &tokio::process::Child) {
    use rustix::process::{Pid, setpriority_process};
    const NICENESS: i32 = 15;

    if let Some(id) = git.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        // If that is not allowed, it only runs at the usual priority.
        let _ = setpriority_process(Some(id), NICENESS);
    }
}
