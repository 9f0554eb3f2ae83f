//! Yanking and rolling back, from a list of versions that may be stale.

use serde_json::json;

use super::Review;
use super::ledger::{Name, Version};
use super::people::{Seat, hidden_field, submit, was_done};

/// A skill's versions, as a reviewer was shown them.
pub struct VersionsPage {
    seat: Seat,
    skill: Name,
    versions: Vec<Version>,
    /// For a browser.
    html: String,
}

impl Review {
    pub(super) async fn open_versions(&mut self) {
        let Some(skill) = self.skill_of_interest().await else {
            return;
        };
        let seat = Seat::random(&mut self.sim.rng);
        let path = format!("{}/versions", skill.path());
        let browser = &self.people.reviewers[seat.reviewer].browser;
        self.versions_pages.push(VersionsPage {
            seat,
            html: browser.get(&path).await.text(),
            versions: self.ledger.skills[&skill].versions.clone(),
            skill,
        });
    }

    /// Often one of which somebody is reading an update, as that is where reviewers cross.
    async fn skill_of_interest(&mut self) -> Option<Name> {
        let is_waiting = |id| self.queue.iter().any(|item| item.id == id);
        let pages = self.item_pages.iter();
        let read = pages
            .rev()
            .find(|page| page.base.is_some() && is_waiting(page.item));
        let read = read.map(|page| page.item);
        if let Some(item) = read.filter(|_| !self.one_in(6))
            && let Some(skill) = self.skill_updated_by(item).await
        {
            return Some(skill);
        }
        self.sim.rng.choice(self.ledger.skills.keys()).cloned()
    }

    pub(super) async fn act_on_an_open_versions_page(&mut self) {
        self.sim.rng.shuffle(&mut self.versions_pages);
        self.act_on_the_newest_versions_page().await;
    }

    pub(super) async fn act_on_the_newest_versions_page(&mut self) {
        let Some(page) = self.versions_pages.pop() else {
            return;
        };
        let any = self.sim.rng.choice(&page.versions).unwrap();
        let live = page.versions.iter().rfind(|version| version.is_offered());
        match self.sim.rng.u8(..8) {
            0..3 => self.yank(&page, live.unwrap_or(any)).await,
            3 => self.yank(&page, any).await,
            _ => self.roll_back(&page, any).await,
        }
        if self.one_in(3) {
            self.versions_pages.push(page);
        }
    }

    async fn yank(&mut self, page: &VersionsPage, version: &Version) {
        let signature = self.people.sign(page.seat);
        let visitor = self.people.at(page.seat);
        let path = page.path_of(version);
        let reply = if page.seat.is_browser {
            submit(visitor, &path, &[("action", "yank")], &signature).await
        } else {
            let request = json!({ "reason": signature.reason });
            visitor.post(&api_path(&path, "yank"), &request).await
        };
        assert!(was_done(&reply), "{reply:?}");
        for yanked in self.ledger.yank(&page.skill, &version.name, &signature) {
            self.note_change(&page.skill, &yanked);
            if yanked != version.name {
                self.spare_twin(&page.skill, &yanked).await;
            }
        }
    }

    async fn roll_back(&mut self, page: &VersionsPage, version: &Version) {
        let signature = self.people.sign(page.seat);
        let visitor = self.people.at(page.seat);
        let path = page.path_of(version);
        // A blocked version has no such form, and a program may try all the same.
        let reply = if page.seat.is_browser && !version.is_blocked {
            let end_of_action = format!(r#"/versions/{}"><button"#, version.name);
            let (_, form) = page.html.split_once(&end_of_action).unwrap();
            let as_shown = hidden_field(form, "shown_as_yanked").unwrap();
            let fields = [("action", "roll_back"), ("shown_as_yanked", as_shown)];
            submit(visitor, &path, &fields, &signature).await
        } else {
            let request = json!({
                "reason": signature.reason,
                "unless_yanked": !version.is_yanked,
            });
            visitor.post(&api_path(&path, "rollback"), &request).await
        };
        if was_done(&reply) {
            let new = self.ledger.roll_back(&page.skill, version, &signature);
            self.note_change(&page.skill, &new);
        }
    }
}

impl VersionsPage {
    fn path_of(&self, version: &Version) -> String {
        format!("{}/versions/{}", self.skill.path(), version.name)
    }
}

fn api_path(version_path: &str, action: &str) -> String {
    format!("{}/{action}", version_path.trim_start_matches('/'))
}
