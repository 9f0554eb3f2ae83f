//! The decisions that the API tells are those that were made, and none ever changes.

use headwater_protocol::api::{Decision, ReviewDetail, Skill};
use itertools::Itertools;
use serde_json::json;

use super::Review;
use super::ledger::{Deed, Name};

impl Review {
    /// Of the items that were decided in this step, and of one item and one skill besides.
    pub(super) async fn check_recent_history(&mut self, deeds_before: usize) {
        let decided = self.ledger.deeds[deeds_before..].iter();
        let mut items = decided.map(|deed| deed.item).unique().collect_vec();
        items.extend(self.sampler.choice(self.ledger.items.keys()));
        for item in items {
            self.check_history_of_item(item).await;
        }
        if let Some(skill) = self.sampler.choice(self.ledger.skills.keys()).cloned() {
            self.check_history_of_skill(&skill).await;
        }
    }

    pub(super) async fn check_whole_history(&mut self) {
        for item in self.ledger.items.keys().copied().collect_vec() {
            self.check_history_of_item(item).await;
        }
        for skill in self.ledger.skills.keys().cloned().collect_vec() {
            self.check_history_of_skill(&skill).await;
        }
    }

    async fn check_history_of_item(&mut self, item: i64) {
        let program = &self.people.reviewers[0].program;
        let detail = program.get(&format!("/api/v1/reviews/{item}")).await.json();
        let mut detail: ReviewDetail = serde_json::from_value(detail).unwrap();
        assert_eq!(detail.manifest, self.ledger.items[&item].text.to_string());
        detail.decisions.retain(|decision| decision.item == item);
        self.compare(&detail.decisions, |deed| deed.item == item);
    }

    async fn check_history_of_skill(&mut self, skill: &Name) {
        let program = &self.people.reviewers[0].program;
        let path = format!("/api/v1{}/versions", skill.path());
        let told: Vec<Skill> = serde_json::from_value(program.get(&path).await.json()).unwrap();
        let versions = self.ledger.skills[skill].versions.clone();
        assert_eq!(told.len(), versions.len(), "a false history of {skill:?}");
        for (told, version) in told.iter().rev().zip(versions) {
            assert_eq!(told.yanked, version.is_yanked, "a false {version:?}");
            assert_eq!(told.blocked, version.is_blocked, "a false {version:?}");
            let mut decisions = told.decisions.clone();
            decisions.retain(|decision| decision.version.is_some());
            self.compare(&decisions, |deed| {
                deed.item == version.item && deed.version.as_ref() == Some(&version.name)
            });
        }
    }

    fn compare(&mut self, told: &[Decision], is_meant: impl Fn(&Deed) -> bool) {
        let done = self.ledger.deeds.iter().filter(|deed| is_meant(deed));
        assert_eq!(
            told.iter().map(Deed::as_told).collect_vec(),
            done.cloned().collect_vec(),
            "a false history"
        );
        for decision in told {
            let first = self.told.entry(decision.id).or_insert(json!(decision));
            assert_eq!(*first, json!(decision), "a decision was rewritten");
        }
    }
}
