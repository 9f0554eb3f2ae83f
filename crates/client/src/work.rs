//! The calls under `/internal/v1`.
//!
//! Each is safe to replay, so each is repeated if the hub does not answer.

use std::time::Duration;

use axum::http::Method;
use bytes::Bytes;
use headwater_core::Digest;
use headwater_protocol::work::*;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::plugin::MarketplaceFile;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Client;
use crate::transport::wait_asked_for;

const PAUSES_MS: [u64; 4] = [50, 250, 1000, 3000];

impl Client {
    pub async fn heartbeat(&self, heartbeat: &Heartbeat) -> Result<()> {
        let answer = self.post("/internal/v1/heartbeat", heartbeat).await;
        answer.map_err(busy_as_away)
    }

    pub async fn leave(&self, leave: &Leave) -> Result<()> {
        let answer = self.post("/internal/v1/leave", leave).await;
        answer.map_err(busy_as_away)
    }

    pub async fn claim(&self, claim: &Claim) -> Result<Vec<Lease>> {
        persist(|| self.post("/internal/v1/claim", claim)).await
    }

    pub async fn checked(&self, checks: &[Checked]) -> Result<Vec<i64>> {
        persist(|| self.post("/internal/v1/checked", &checks)).await
    }

    pub async fn found(&self, run: i64, page: &Found) -> Result<Next> {
        self.in_run(run, "found", page).await
    }

    pub async fn renew(&self, run: i64) -> Result<()> {
        self.in_run(run, "renew", &()).await
    }

    pub async fn identify(&self, run: i64, identity: &Identity) -> Result<Next> {
        self.in_run(run, "identify", identity).await
    }

    pub async fn pin(&self, run: i64, pin: &Pin) -> Result<Next> {
        self.in_run(run, "pin", pin).await
    }

    pub async fn relatives(&self, run: i64, packages: &[Listed]) -> Result<Vec<Relative>> {
        self.in_run(run, "relatives", &packages).await
    }

    pub async fn merge(&self, run: i64, merge: &Merge) -> Result<Next> {
        self.in_run(run, "merge", merge).await
    }

    pub async fn marketplaces(&self, run: i64) -> Result<Vec<MarketplaceFile>> {
        self.in_run(run, "marketplaces", &()).await
    }

    /// It is not repeated, as the worker can do without it.
    pub async fn earlier_archive(&self, run: i64, digest: Digest) -> Result<Bytes> {
        let path = format!("/internal/v1/runs/{run}/archives/{digest}");
        self.send(Method::GET, &path, Bytes::new()).await
    }

    pub async fn list(&self, run: i64, listing: &Listing) -> Result<Paths> {
        self.in_run(run, "list", listing).await
    }

    pub async fn admit(&self, run: i64, paths: &Paths) -> Result<Vec<Admission>> {
        self.in_run(run, "admit", paths).await
    }

    pub async fn upload(
        &self,
        run: i64,
        Admission { upload_id, url, .. }: &Admission,
        zip: Bytes,
    ) -> Result<()> {
        if let Some(url) = url {
            let failed = |error| {
                ErrorKind::Unavailable
                    .error(format!("the object store did not take an upload: {error}"))
            };
            return persist(|| async {
                headwater_upstream::http::put(url.expose(), zip.clone())
                    .await
                    .map_err(failed)
            })
            .await;
        }
        let path = format!("/internal/v1/runs/{run}/uploads/{upload_id}");
        persist(|| self.send(Method::PUT, &path, zip.clone()))
            .await
            .map(drop)
    }

    pub async fn report(&self, run: i64, report: &Report) -> Result<()> {
        self.in_run(run, "report", report).await
    }

    pub async fn complete(&self, run: i64) -> Result<()> {
        self.in_run(run, "complete", &()).await
    }

    pub async fn fail(&self, run: i64, fault: &Fault) -> Result<()> {
        self.in_run(run, "fail", fault).await
    }

    async fn in_run<T: DeserializeOwned>(
        &self,
        run: i64,
        call: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        let path = format!("/internal/v1/runs/{run}/{call}");
        persist(|| self.post(&path, body)).await
    }
}

async fn persist<T, F: Future<Output = Result<T>>>(call: impl Fn() -> F) -> Result<T> {
    for pause in PAUSES_MS {
        let error = match call().await {
            Err(error) if error.kind == ErrorKind::Unavailable => error,
            answer => return answer.map_err(busy_as_away),
        };
        let pause = Duration::from_millis(pause);
        tokio::time::sleep(wait_asked_for(&error).unwrap_or(pause)).await;
    }
    call().await.map_err(busy_as_away)
}

/// A worker outlasts a hub that stays busy as it does one that is away.
fn busy_as_away(mut error: Error) -> Error {
    if error.kind == ErrorKind::Throttled {
        error.kind = ErrorKind::Unavailable;
    }
    error
}
