//! Format 1 kept no decisions, so they are rebuilt from its audit log.

use headwater_protocol::api::{Decision, ReviewDetail, Skill};
use itertools::Itertools;

use super::fixture::Fixture;

fn told(decision: &Decision) -> String {
    let mut words = format!(
        "item {}: {} by {}",
        decision.item, decision.action, decision.by
    );
    let details = [
        ("of", &decision.version),
        ("restoring", &decision.restores),
        ("against", &decision.base),
        ("as", &decision.reason),
    ];
    for (word, detail) in details {
        if let Some(detail) = detail {
            words += &format!(", {word} {detail}");
        }
    }
    words
}

fn story_of_skill(hub: &Fixture, name: &str) -> Vec<String> {
    let versions = hub.shell.json(&format!("skill versions {name}"));
    let versions: Vec<Skill> = serde_json::from_value(versions).unwrap();
    let decisions = versions.iter().flat_map(|version| &version.decisions);
    decisions.sorted_by_key(|one| one.id).map(told).collect()
}

fn item(hub: &Fixture, id: i64) -> ReviewDetail {
    serde_json::from_value(hub.shell.json(&format!("review show {id}"))).unwrap()
}

fn story_of_item(hub: &Fixture, id: i64) -> Vec<String> {
    item(hub, id).decisions.iter().map(told).collect()
}

#[tokio::test]
async fn versions_tell_of_each_approval_yank_and_rollback() {
    for hub in Fixture::each_of_format_1().await {
        // Version 1.0.2 was yanked twice, and the second time changed nothing.
        let tea = [
            "item 10: approve by cy, of 1.0.0, as read it",
            "item 16: approve by ana, of 1.0.1, against 1.0.0",
            "item 19: approve by operator, of 1.0.2, against 1.0.1",
            "item 19: yank by cy, of 1.0.2, against 1.0.2, as bitter",
            "item 22: rollback by ana, of 1.0.3, restoring 1.0.0, against 1.0.1, \
             as the first was best",
            "item 22: yank by operator, of 1.0.3, against 1.0.3, as too plain",
            "item 23: rollback by cy, of 1.0.4, restoring 1.0.2, against 1.0.1, as bitter is fine",
        ];
        assert_eq!(story_of_skill(&hub, "@cafe/tea"), tea);
        let coffee = [
            "item 5: approve by operator, of 1.0.0",
            "item 14: approve by ana, of 1.0.1, against 1.0.0",
            "item 5: yank by cy, of 1.0.0, against 1.0.1, as stale",
            "item 14: yank by operator, of 1.0.1, against 1.0.1",
        ];
        assert_eq!(story_of_skill(&hub, "@cafe/coffee"), coffee);
        let mate = [
            "item 7: approve by operator, of 1.0.0",
            "item 21: approve by cy, of 1.0.1, against 1.0.0",
            "item 24: rollback by cy, of 1.0.2, restoring 1.0.0, against 1.0.1",
            "item 7: yank by ana, of 1.0.0, against 1.0.2, as one twin",
        ];
        assert_eq!(story_of_skill(&hub, "@cafe/mate"), mate);
        let deploy = [
            "item 25: approve by di, of 1.0.0",
            "item 26: approve by automatic, of 1.0.1, against 1.0.0, \
             as it adds no finding and no executable",
        ];
        assert_eq!(story_of_skill(&hub, "@platform/deploy"), deploy);
    }
}

#[tokio::test]
async fn items_tell_of_each_decision_about_them() {
    for hub in Fixture::each_of_format_1().await {
        let juice = [
            "item 6: reject by cy, as too sweet",
            "item 6: reopen by ana, as tastes differ",
            "item 12: approve by ana, of 1.0.0",
        ];
        assert_eq!(story_of_item(&hub, 12), juice);
        assert_eq!(
            story_of_item(&hub, 9),
            ["item 9: reject by cy, as too fizzy"]
        );
        let resolved = [
            "item 21: resolve by cy, against 1.0.0, as it moved",
            "item 21: approve by cy, of 1.0.1, against 1.0.0",
        ];
        assert_eq!(story_of_item(&hub, 21), resolved);
        for undecided in [8, 18, 20] {
            assert_eq!(story_of_item(&hub, undecided), [""; 0]);
        }

        let yanked = item(&hub, 19);
        assert_eq!(yanked.decided_by.unwrap(), "cy");
        assert_eq!(yanked.reason.unwrap(), "bitter");
        let audit = hub.printed()["commands"]["audit"].take();
        let mut entries = audit.as_array().unwrap().iter();
        let entry = entries.find(|entry| entry["reason"] == "bitter").unwrap();
        assert_eq!(serde_json::json!(yanked.decided_at), entry["at"]);
    }
}
