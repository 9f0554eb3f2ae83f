//! Each command starts by asking its hubs what has become of the skills in the lock.

use futures_util::future::try_join;
use headwater_core::Result;
use headwater_protocol::api::Inquiry;
use headwater_skill::content_hash;
use rayon::prelude::*;
use url::Url;

use super::history::Hubs;
use super::installer::Installer;
use super::listing::Listing;
use super::signatures::Signer;
use crate::Client;

impl Installer {
    /// Returns the hubs. One that did not answer is not used again.
    pub(super) async fn open_all(&mut self, hubs: &Hubs) -> Hubs {
        let mut hubs = hubs.clone();
        for (address, hub) in &mut hubs {
            if let Ok(client) = hub
                && let Err(failure) = self.open(client, address).await
            {
                *hub = Err(failure);
            }
        }
        hubs
    }

    /// Deals with every skill that the lock has from the hub at `address`, whichever the command
    /// is about.
    pub(super) async fn open(&mut self, hub: &Client, address: &Option<Url>) -> Result<()> {
        let all = self.lock.contents.skills.iter();
        let entries = Vec::from_iter(all.filter(|(_, entry)| entry.hub == *address));
        let held = entries.par_iter().map(|(key, entry)| {
            // A folder that cannot be read fails at its own step.
            let files = Listing::glance(&self.lock.root.join(key)).ok().flatten();
            entry.as_held(files.as_deref().map(content_hash))
        });
        let inquiry = Inquiry {
            versions: held.collect(),
            ..Inquiry::default()
        };
        let keys = Vec::from_iter(entries.into_iter().map(|(key, _)| key.clone()));
        let (shared, standings) = try_join(hub.shared_slugs(), hub.standings(&inquiry)).await?;

        let signer = Signer::new(hub, &standings, &inquiry);
        self.signers.insert(hub.address(), signer.clone());
        self.signers.insert(address.clone(), signer);
        for ((key, held), standing) in keys
            .into_iter()
            .zip(inquiry.versions)
            .zip(standings.versions)
        {
            self.retire_if_blocked(key, held.found, standing, &standings.blocked);
        }
        self.follow_takeovers(hub, address, &shared).await
    }
}
