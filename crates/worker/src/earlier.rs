//! The files of a plugin that its host need not be asked for.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use headwater_core::blocking;
use headwater_skill::archive::AtHand;
use itertools::Itertools;

use crate::batch::Admitted;
use crate::send::Sender;
use crate::stop::Stop;

const ARCHIVES_AT_ONCE: usize = 4;

/// The entries that define plugins of the group.
pub(crate) fn entries_of(sender: &Sender, group: &[Admitted]) -> Result<AtHand, Stop> {
    let mut at_hand = AtHand::default();
    for entry in group.iter().filter_map(|one| one.package.entry.as_ref()) {
        let added = at_hand.add(sender.commit.format(), entry);
        added.map_err(Stop::needs_attention)?;
    }
    Ok(at_hand)
}

/// Those, and the files that the hub has from earlier commits. What it cannot give is fetched.
pub(crate) async fn files_of(sender: &Sender, group: &[Admitted]) -> Result<AtHand, Stop> {
    let mut at_hand = entries_of(sender, group)?;
    let archives = group.iter().flat_map(|one| &one.admission.earlier);
    let archives = archives.copied().unique().collect_vec();
    if archives.is_empty() {
        return Ok(at_hand);
    }
    let files = group.iter().flat_map(|one| &one.package.files);
    let wanted: Arc<HashSet<_>> = Arc::new(files.map(|file| file.id).collect());
    let (format, limits) = (sender.commit.format(), sender.limits);
    let asked = archives
        .into_iter()
        .map(|one| sender.worker.hub.earlier_archive(sender.run, one));
    let mut zips = stream::iter(asked.collect_vec()).buffered(ARCHIVES_AT_ONCE);
    while let Some(zip) = zips.next().await {
        let Ok(zip) = zip else {
            continue;
        };
        let wanted = wanted.clone();
        at_hand = blocking(move || {
            if let Err(error) = at_hand.add_from(&zip, format, &wanted, &limits) {
                tracing::warn!("an earlier archive is of no use: {error}");
            }
            at_hand
        })
        .await;
    }
    Ok(at_hand)
}
