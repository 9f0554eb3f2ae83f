//! `/internal/v1`.

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use headwater_protocol::work::Checked;
use headwater_store::UploadId;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::Needs;
use crate::call::{Call, Id};
use crate::reply::Style;
use crate::route::{Answer, Plain, Routes};

/// The listing of a repository with 100,000 packages is under half of this.
const LARGEST_BODY: usize = 64 << 20;

#[derive(Deserialize)]
struct Upload {
    id: i64,
    upload: UploadId,
}

impl Routes {
    fn call<B: DeserializeOwned + Send, R: Serialize, F: Answer<R>>(
        &mut self,
        name: &str,
        about: &'static str,
        handler: impl Fn(Call, B) -> F + Plain,
    ) {
        let handler = move |call: Call, body| async move {
            handler(call.clone(), call.json(body, LARGEST_BODY).await?)
                .await
                .map(Json)
        };
        self.add(
            Method::POST,
            &format!("/internal/v1/{name}"),
            Needs::WorkerKey,
            Style::Json,
            about,
            handler,
        );
    }

    fn in_run<B: DeserializeOwned + Send + 'static, R: Serialize, F: Answer<R>>(
        &mut self,
        name: &str,
        about: &'static str,
        handler: impl Fn(Call, i64, B) -> F + Plain,
    ) {
        self.call(&format!("runs/{{id}}/{name}"), about, move |call, body| async move {
            handler(call.clone(), call.params::<Id>()?.id, body).await
        });
    }
}

pub(crate) fn routes(r: &mut Routes) {
    r.call(
        "heartbeat",
        "Be counted on, report quotas, and confirm stopped runs",
        async |c, it| c.hub.heartbeat(&it).await,
    );
    r.call("leave", "Give back all leases", async |c, it| {
        c.hub.leave(&it).await
    });
    r.call(
        "claim",
        "Lease one source or rule, or up to 100 head checks",
        async |c, it| c.hub.claim(&it).await,
    );
    r.call(
        "checked",
        "Identify and pin a batch of head checks",
        async |c, it: Vec<Checked>| c.hub.checked(&it).await,
    );
    r.in_run("renew", "Keep the lease", async |c, run, _: IgnoredAny| {
        c.hub.renew(run).await
    });
    r.in_run(
        "found",
        "Give a page of a rule's hits",
        async |c, run, page| c.hub.found(run, &page).await,
    );
    r.in_run(
        "identify",
        "Give the repository's id, name and visibility",
        async |c, run, seen| c.hub.identify(run, &seen).await,
    );
    r.in_run("pin", "Fix the commit", async |c, run, pin| {
        c.hub.pin(run, &pin).await
    });
    r.in_run(
        "list",
        "Give each package's fingerprint, and learn which are wanted",
        async |c, run, listing| c.hub.list(run, listing).await,
    );
    r.in_run(
        "admit",
        "Get leave to fetch some paths",
        async |c, run, paths| c.hub.admit(run, &paths).await,
    );
    r.add(
        Method::PUT,
        "/internal/v1/runs/{id}/uploads/{upload}",
        Needs::WorkerKey,
        Style::Json,
        "Send one zip",
        async |c, zip: Body| {
            let Upload { id, upload } = c.params()?;
            c.hub
                .upload(id, &upload, zip.into_data_stream())
                .await
                .map(Json)
        },
    );
    r.in_run(
        "report",
        "Give results. Success means durably recorded, not verified",
        async |c, run, report| c.hub.report(run, report).await,
    );
    r.in_run("complete", "End the run", async |c, run, _: IgnoredAny| {
        c.hub.complete(run).await
    });
    r.in_run("fail", "End the run with a fault", async |c, run, fault| {
        c.hub.fail(run, &fault).await
    });
}
