//! A whole run in one transaction, for packages that were sent to the hub.

use std::collections::HashMap;

use headwater_access::ActorId;
use headwater_protocol::work::{Listing, Terms};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Limits;
use headwater_store::{Topic, Tracked, Tx};

use super::leased::LeasedRun;
use super::package::{self, Receipt, State};
use super::run::{self, NewRun};
use super::{by_hand, listing};
use crate::contents::licences;
use crate::schedule::sync::tickets::{self, Ticket};
use crate::sources::locked::LockedSource;
use crate::sources::source::Kind;
use crate::sources::unpack::StagedArchive;

/// What someone sent, in the form that a worker would have given it.
pub(crate) struct Delivery {
    /// The id by which the sender follows it.
    pub sync: String,
    pub sender: ActorId,
    pub listing: Listing,
    pub archives: Vec<StagedArchive>,
    pub licence: Option<String>,
    pub limits: Limits,
}

/// Hands the packages to the intake. Returns the staged archives that it has no use for.
pub(crate) async fn receive(
    tx: &mut Tx,
    source: LockedSource,
    delivery: Delivery,
) -> Result<Vec<String>> {
    let commit = delivery.listing.commit;
    let mut leased = start(tx, source, &delivery).await?;
    let mut ticket = Ticket {
        source_id: leased.source.id,
        number: leased.source.task.requested,
        by_name: false,
        paths: None,
    };
    let mut packages = if leased.source.kind == Kind::Uploads {
        let packages = by_hand::packages(&mut leased, &delivery.listing).await?;
        ticket.paths = Some(packages.iter().map(|one| one.path.clone()).collect());
        packages
    } else {
        let wanted = listing::record(&mut leased, delivery.listing).await?;
        let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
        package::at(leased.tx, leased.source.id, &wanted).await?
    };
    tickets::issue(leased.tx, &delivery.sync, &[ticket]).await?;

    let licence = licences::keep_one(leased.tx, delivery.licence.as_deref()).await?;
    let archives = delivery.archives.into_iter();
    let mut archives: HashMap<_, _> = archives.map(|one| (one.path.clone(), one)).collect();
    for package in packages.iter_mut().filter(|one| one.state == State::Wanted) {
        let Some(archive) = archives.remove(&package.path) else {
            continue;
        };
        package.upload_id = Some(archive.id);
        package.receive(Receipt {
            size: archive.size,
            digest: archive.digest,
            run: leased.run.id,
            commit,
            licence,
            sender: Some(delivery.sender),
            surroundings: archive.surroundings,
        });
        leased.run.uploaded += 1;
    }
    package::save(leased.tx, &packages).await?;
    leased.finish().await?;
    leased.save().await?;
    tx.wake(Topic::Uploads);
    Ok(archives.values().map(|one| one.id.to_string()).collect())
}

async fn start<'t>(
    tx: &'t mut Tx,
    mut source: LockedSource,
    delivery: &Delivery,
) -> Result<LeasedRun<'t>> {
    let new = NewRun {
        source_id: source.id,
        terms: Terms {
            limits: delivery.limits,
            ignore: source.ignored.clone(),
            only: source.selection.clone(),
            plugins: false,
        },
        answers: Some(source.task.request(tx.now())),
        pinned: Some(delivery.listing.commit),
    };
    let run = run::start(tx, None, &[new]).await?.pop();
    let run = run.ok_or_else(|| ErrorKind::Unavailable.error("no run was started"))?;
    Ok(LeasedRun {
        tx,
        source,
        run: Tracked::stored(run),
    })
}
