//! A whole run in one transaction, for packages that were sent to the hub.

use headwater_protocol::Result;
use headwater_protocol::api::SourceState;
use headwater_protocol::work::{Listing, Rules};
use headwater_skill::Limits;
use headwater_store::{Tx, sql};
use itertools::Itertools;

use super::Held;
use super::report::keep_licence;
use crate::Hub;
use crate::package::{Package, State};
use crate::source::Source;
use crate::task::Task;
use crate::unpack::StagedArchive;

pub(crate) struct Parcel {
    pub listing: Listing,
    pub staged: Vec<StagedArchive>,
    pub licence: Option<String>,
    pub limits: Limits,
    /// Whether what it lacks is missing.
    pub is_whole: bool,
}

impl Hub {
    pub(crate) async fn receive(
        &self,
        mut tx: Tx,
        source: Source,
        sync: &str,
        parcel: Parcel,
    ) -> Result<()> {
        if source.state == SourceState::Disabled {
            let error = headwater_protocol::ErrorKind::Conflict.error(format!(
                "{} is disabled in @{}",
                source.name, source.namespace
            ));
            return Err(error.hint(format!("Run `headwater source enable {}`", source.id)));
        }
        let Parcel {
            listing,
            mut staged,
            licence,
            limits,
            is_whole,
        } = parcel;
        let (now, mut task) = (self.store.clock.now(), Task::of(&mut tx, source.id).await?);
        let (ticket, commit, rules) = (
            task.request(now),
            listing.commit,
            Rules {
                limits,
                ignore: source.ignored.clone(),
            },
        );
        let start =
            "INSERT INTO runs (source_id, worker, claim_key, pool, room, rules, answers, pinned, started_at)
                     VALUES ($1, '', '', '', 0, $2, $3, $4, $5) RETURNING *";
        let run = tx
            .one(sql!(start, source.id, rules, ticket, commit, now))
            .await?;
        let follow = "INSERT INTO syncs (id, source_id, ticket, by_name, started_at, paths) VALUES ($1, $2, $3, FALSE, $4, $5)";
        let paths = (!is_whole).then(|| {
            listing
                .packages
                .iter()
                .map(|one| one.path.clone())
                .chain(listing.skipped.iter().map(|one| one.path.clone()))
                .collect_vec()
        });
        tx.execute(sql!(follow, sync, source.id, ticket, now, paths))
            .await?;

        // Judged afresh, so that the sender is told if it was rejected before.
        let again = sql!(
            "UPDATE packages SET judged_under = NULL WHERE source_id = $1 AND path IN ({rows})",
            source.id
        );
        tx.execute(again.list(paths.iter().flatten())).await?;
        let mut held = Held {
            tx,
            now,
            source,
            task,
            run,
        };
        let wanted = held.list(listing, is_whole).await?;
        let mut packages = Package::at(
            &mut held.tx,
            held.source.id,
            &wanted.iter().map(String::as_str).collect_vec(),
        )
        .await?;
        let licence = keep_licence(&mut held.tx, licence.as_deref()).await?;
        staged.sort_by(|a, b| a.path.cmp(&b.path));
        for package in &mut packages {
            if let Ok(place) = staged.binary_search_by(|one| one.path.cmp(&package.path)) {
                package.upload_id = Some(staged[place].id.clone());
                package.receive(
                    staged[place].size,
                    staged[place].digest,
                    (held.run.id, commit),
                    licence,
                );
            }
        }
        packages.retain(|package| package.state == State::Received);
        held.run.uploaded = packages.len() as u64;
        held.tx.save(&packages).await?;
        held.finish().await?;
        self.release(held).await?;
        self.received.notify_one();
        let used: std::collections::HashSet<_> = packages
            .into_iter()
            .filter_map(|package| package.upload_id)
            .collect();
        self.store
            .objects
            .discard(
                staged
                    .into_iter()
                    .map(|one| one.id)
                    .filter(|id| !used.contains(id))
                    .map(|id| id.to_string())
                    .collect(),
            )
            .await;
        Ok(())
    }
}
