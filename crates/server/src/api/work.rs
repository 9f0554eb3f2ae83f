//! The workers' protocol, under `/internal/v1`.

use axum::Json;
use axum::body::Body;
use headwater_core::Digest;
use headwater_hub::collect;
use headwater_protocol::Result;
use headwater_protocol::work::{Checked, Listed};
use headwater_store::UploadId;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::http::Needs::WorkerKey;
use crate::http::{Answer, Call, Declaration, Id, Nothing, Params, Routes, Stateless, in_path};

/// The listing of a repository with 100,000 packages is under half of this.
const LARGEST_BODY: usize = 64 << 20;

#[derive(Deserialize)]
struct UploadOfRun {
    id: i64,
    upload: UploadId,
}

#[derive(Deserialize)]
struct ArchiveOfRun {
    id: i64,
    digest: Digest,
}

in_path!(UploadOfRun);
in_path!(ArchiveOfRun);

pub(super) fn routes(routes: &mut Routes) {
    routes
        .post("/internal/v1/heartbeat", WorkerKey)
        .about("Be counted on, report quotas, and confirm stopped runs")
        .work(async |call, _: Nothing, heartbeat| {
            collect::heartbeat(&call.store, &heartbeat).await
        });
    routes
        .post("/internal/v1/leave", WorkerKey)
        .about("Give back all leases")
        .work(async |call, _: Nothing, leave| collect::leave(&call.store, &leave).await);
    routes
        .post("/internal/v1/claim", WorkerKey)
        .about("Lease one source or rule, or up to 100 head checks")
        .work(async |call, _: Nothing, claim| {
            collect::claim(&call.store, &call.github, &claim).await
        });
    routes
        .post("/internal/v1/checked", WorkerKey)
        .about("Identify and pin a batch of head checks")
        .work(async |call, _: Nothing, checks: Vec<Checked>| {
            collect::checked(&call.store, &call.github, &checks).await
        });
    routes
        .post("/internal/v1/runs/{id}/renew", WorkerKey)
        .about("Keep the lease")
        .work(async |call, Id { id }, _: IgnoredAny| collect::renew(&call.store, id).await);
    routes
        .post("/internal/v1/runs/{id}/found", WorkerKey)
        .about("Give a page of a rule's hits")
        .work(async |call, Id { id }, page| {
            collect::found(&call.store, &call.github, id, &page).await
        });
    routes
        .post("/internal/v1/runs/{id}/identify", WorkerKey)
        .about("Give the repository's id, name and visibility")
        .work(async |call, Id { id }, identity| {
            collect::identify(&call.store, &call.github, id, &identity).await
        });
    routes
        .post("/internal/v1/runs/{id}/pin", WorkerKey)
        .about("Fix the commit")
        .work(async |call, Id { id }, pin| collect::pin(&call.store, id, &pin).await);
    routes
        .post("/internal/v1/runs/{id}/relatives", WorkerKey)
        .about("Learn which sources a new one may be, under another address")
        .work(async |call, Id { id }, packages: Vec<Listed>| {
            collect::relatives(&call.store, id, &packages).await
        });
    routes
        .post("/internal/v1/runs/{id}/merge", WorkerKey)
        .about("Say which of them it is")
        .work(async |call, Id { id }, merge| collect::merge(&call.store, id, &merge).await);
    routes
        .post("/internal/v1/runs/{id}/marketplaces", WorkerKey)
        .about("Learn the source's last good marketplace files")
        .work(async |call, Id { id }, _: IgnoredAny| collect::marketplaces(&call.store, id).await);
    routes
        .get("/internal/v1/runs/{id}/archives/{digest}", WorkerKey)
        .about("Get an earlier archive of the source, to take a plugin's unchanged files from")
        .raw(earlier_archive);
    routes
        .post("/internal/v1/runs/{id}/list", WorkerKey)
        .about("Give each package's fingerprint, and learn which are wanted")
        .work(async |call, Id { id }, listing| collect::list(&call.store, id, listing).await);
    routes
        .post("/internal/v1/runs/{id}/admit", WorkerKey)
        .about("Get leave to fetch some paths")
        .work(async |call, Id { id }, paths| collect::admit(&call.store, id, &paths).await);
    routes
        .put("/internal/v1/runs/{id}/uploads/{upload}", WorkerKey)
        .about("Send one zip")
        .raw(upload);
    routes
        .post("/internal/v1/runs/{id}/report", WorkerKey)
        .about("Give results. Success means durably recorded, not verified")
        .work(async |call, Id { id }, report| collect::report(&call.store, id, report).await);
    routes
        .post("/internal/v1/runs/{id}/complete", WorkerKey)
        .about("End the run")
        .work(async |call, Id { id }, _: IgnoredAny| collect::complete(&call.store, id).await);
    routes
        .post("/internal/v1/runs/{id}/fail", WorkerKey)
        .about("End the run with a fault")
        .work(async |call, Id { id }, fault| collect::fail(&call.store, id, &fault).await);
}

async fn upload(call: Call, zip: Body) -> Result<Json<()>> {
    let UploadOfRun { id, upload } = call.params()?;
    let zip = zip.into_data_stream();
    collect::upload(&call.store, id, &upload, zip)
        .await
        .map(Json)
}

async fn earlier_archive(call: Call, _: Body) -> Result<Body> {
    let ArchiveOfRun { id, digest } = call.params()?;
    let zip = collect::earlier_archive(&call.store, id, digest).await?;
    Ok(Body::from_stream(zip.bytes))
}

impl Declaration<'_> {
    /// Takes JSON and gives JSON, and is no part of the public API.
    fn work<P, B, R, F>(self, handler: impl Fn(Call, P, B) -> F + Stateless)
    where
        P: Params,
        B: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Answer<R>,
    {
        self.exchange_json(LARGEST_BODY, handler);
    }
}
