//! Each sabotage has the effect that a missing check in the hub would have, and so shows that the
//! oracle would notice one.

use headwater_store::{Query, sql};

use super::Review;
use super::items::ItemPage;
use super::ledger::Name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sabotage {
    /// A cache keeps the reply to `index.json?version=…` for the plain address.
    PoisonedCache,
    /// Automatic approval does not know of yanks and rollbacks.
    ForgetfulPolicy,
    /// An approval counts as made against whichever version is live.
    UncheckedBase,
    /// A yank leaves other versions with the same bytes on offer.
    SparedTwin,
    /// A block leaves the same bytes on offer in other skills.
    SparedCopy,
}

impl Review {
    /// The address whose reply is given for `address`, after a request with a stray version.
    pub(super) fn through_poisoned_cache(&self, address: &str, stray_version: &str) -> String {
        let is_live_index = address.starts_with("/skills/") && !address.contains("/versions/");
        if self.sabotage == Some(Sabotage::PoisonedCache) && is_live_index {
            let pinned = format!("/versions/{stray_version}/.well-known/");
            return address.replace("/.well-known/", &pinned);
        }
        address.into()
    }

    pub(super) async fn hide_refusals(&self) {
        let hide = "
            UPDATE decisions SET action = 'resolve' WHERE action IN ('yank', 'rollback')";
        self.tamper(Sabotage::ForgetfulPolicy, sql!(hide)).await;
    }

    pub(super) async fn restore_refusals(&self) {
        let restore = "
            UPDATE decisions
            SET action = CASE WHEN restores IS NULL THEN 'yank' ELSE 'rollback' END
            WHERE action = 'resolve' AND version IS NOT NULL";
        self.tamper(Sabotage::ForgetfulPolicy, sql!(restore)).await;
    }

    pub(super) fn with_base_unchecked(&self, page: &ItemPage) -> ItemPage {
        let mut page = page.clone();
        if self.sabotage == Some(Sabotage::UncheckedBase) {
            page.base = self.ledger.items[&page.item].listed.updates.clone();
        }
        page
    }

    pub(super) async fn spare_twin(&self, skill: &Name, version: &str) {
        let spare = "
            UPDATE versions SET yank_decision = NULL
            WHERE version = $3
              AND skill_id IN (
                  SELECT id FROM skills WHERE namespace = $1 AND slug = $2
                  UNION ALL
                  SELECT skill_id FROM former_slugs WHERE namespace = $1 AND slug = $2
              )";
        let spare = sql!(spare, skill.namespace, skill.slug, version);
        self.tamper(Sabotage::SparedTwin, spare).await;
    }

    pub(super) async fn spare_copies_of(&self, item: i64) {
        let spare = sql!(
            "UPDATE versions SET block_id = NULL WHERE item_id <> $1",
            item
        );
        self.tamper(Sabotage::SparedCopy, spare).await;
    }

    async fn tamper(&self, sabotage: Sabotage, change: Query) {
        if self.sabotage == Some(sabotage) {
            self.sim.tamper(change).await;
        }
    }
}
