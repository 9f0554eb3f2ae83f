//! Read-only git over HTTP, served by git itself.
//!
//! It speaks protocol 0, in which git gives out only what the branch reaches. In protocol 2 it would
//! give out a yanked version to anyone who knew its id.

use std::io::Read;
use std::process::Stdio;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use headwater_protocol::{ErrorKind, Result};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio_util::io::ReaderStream;

use crate::http::{ANYONE, Call, Routes};

const LARGEST_REQUEST: usize = 1 << 20;

pub(super) fn routes(routes: &mut Routes) {
    for base in [
        "/marketplace/{repository}",
        "/marketplace/{repository}/{collection}",
    ] {
        routes
            .get(format!("{base}/info/refs"), ANYONE)
            .about("Git: the branch of `NS.git` or `NS/COLLECTION.git`")
            .raw(advertise);
        routes
            .post(format!("{base}/git-upload-pack"), ANYONE)
            .about("Git: a fetch")
            .raw(fetch);
    }
}

async fn advertise(call: Call, _: Body) -> Result<Response> {
    if call.request.uri.query() != Some("service=git-upload-pack") {
        let message = "a marketplace is read-only, and needs git's smart protocol";
        return Err(ErrorKind::NotFound.error(message));
    }
    upload_pack(&call, None).await
}

async fn fetch(call: Call, body: Body) -> Result<Response> {
    let mut request = call.read(body, LARGEST_REQUEST).await?;
    if call.header("content-encoding") == Some("gzip") {
        let mut plain = Vec::new();
        flate2::read::GzDecoder::new(&request[..])
            .take(LARGEST_REQUEST as u64)
            .read_to_end(&mut plain)
            .map_err(|error| ErrorKind::Invalid.error(error))?;
        request = plain.into();
    }
    upload_pack(&call, Some(request)).await
}

async fn upload_pack(call: &Call, request: Option<Bytes>) -> Result<Response> {
    let name = |segment| {
        call.segment(segment)
            .map(|name| name.trim_end_matches(".git"))
    };
    let marketplace = call
        .catalogue
        .marketplace(
            &call.who,
            name("repository").unwrap_or_default(),
            name("collection"),
        )
        .await?;
    let mut git = Command::from(marketplace.git());
    git.args(["upload-pack", "--stateless-rpc"])
        .args(request.is_none().then_some("--advertise-refs"))
        .arg(".");
    git.stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true);
    let mut git = git
        .spawn()
        .map_err(|error| ErrorKind::Unavailable.error(format!("cannot run `git`: {error}")))?;
    let (mut stdin, stdout) = git
        .stdin
        .take()
        .zip(git.stdout.take())
        .ok_or_else(|| ErrorKind::Unavailable.error("cannot talk to `git`"))?;
    let (kind, greeting) = match request {
        None => (
            "application/x-git-upload-pack-advertisement",
            "001e# service=git-upload-pack\n0000",
        ),
        Some(_) => ("application/x-git-upload-pack-result", ""),
    };
    tokio::spawn(async move { stdin.write_all(&request.unwrap_or_default()).await });
    // The process lives for as long as its reply is being read.
    let output = ReaderStream::with_capacity(stdout, 64 << 10).inspect(move |_| _ = &git);
    Ok((
        [(CONTENT_TYPE, kind)],
        Body::from_stream(stream::iter([Ok(greeting.into())]).chain(output)),
    )
        .into_response())
}
