use std::collections::HashMap;

use headwater_catalogue::queue;
use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::work::{Collected, Report};
use headwater_store::{Tx, UploadId};
use itertools::Itertools;

use crate::Hub;
use crate::package::{Package, State, standard};

pub(super) async fn keep_licence(tx: &mut Tx, text: Option<&str>) -> Result<Option<Digest>> {
    Ok(queue::keep_licences(tx, Vec::from_iter(text))
        .await?
        .into_values()
        .next())
}

impl Hub {
    /// Success is the receipt: the results are durably recorded. Nothing has been verified yet.
    pub async fn report(&self, run: i64, report: Report) -> Result<()> {
        let uploads = report
            .packages
            .iter()
            .filter_map(|reported| match &reported.result {
                Collected::Uploaded { upload_id, .. } => UploadId::try_from(upload_id.clone()).ok(),
                _ => None,
            });
        // The objects first, then the rows that name them.
        self.store.objects.make_durable(uploads.collect()).await?;

        let mut held = self.hold(run).await?;
        held.at(report.commit)?;
        let results: HashMap<_, _> = report
            .packages
            .iter()
            .map(|one| (&one.path[..], &one.result))
            .collect();
        let mut packages = Package::at(
            &mut held.tx,
            held.source.id,
            &results.keys().copied().collect_vec(),
        )
        .await?;
        // The others were reported before.
        packages.retain(|package| matches!(package.state, State::Wanted | State::Admitted));
        let licence = keep_licence(&mut held.tx, report.licence.as_deref()).await?;
        for package in &mut packages {
            match results.get(&package.path[..]).copied().cloned() {
                Some(Collected::Uploaded {
                    upload_id,
                    size,
                    digest,
                }) if package
                    .upload_id
                    .as_ref()
                    .is_some_and(|issued| issued.to_string() == upload_id) =>
                {
                    package.receive(size, digest, (held.run.id, report.commit), licence);
                    held.run.uploaded += 1;
                }
                Some(Collected::Refused { reason }) => {
                    package.fail(reason, standard(&held.run.rules.limits))
                }
                Some(Collected::Blocked { reason, needs }) => {
                    package.defer(State::Blocked, reason);
                    held.task.needs_room =
                        Some(held.task.needs_room.map_or(needs, |least| least.min(needs)));
                }
                Some(Collected::Unavailable { reason }) => package.retry(reason, held.now),
                _ => package.retry(
                    "the worker reported an upload that the hub did not ask for".into(),
                    held.now,
                ),
            }
        }
        held.tx.save(&packages).await?;
        self.release(held).await?;
        self.received.notify_one();
        Ok(())
    }
}
