//! Reading an item, and deciding it at once or long after.

use std::collections::{BTreeMap, BTreeSet};

use headwater_protocol::api::{Action, FileDiff, ReviewDetail, ReviewState};
use serde_json::json;

use super::Review;
use super::ledger::{Deed, Name, Signature};
use super::people::{Seat, hidden_field, submit, was_done};
use super::text::{Mark, marks_in};
use crate::hub::http::Reply;

const MOST_OPEN_PAGES: usize = 3;

/// What a reviewer was shown of an item, in a browser or by the API.
#[derive(Clone, Debug)]
pub struct ItemPage {
    seat: Seat,
    pub item: i64,
    /// The version that its diff was against.
    pub base: Option<String>,
    /// What it would be published as.
    slug: Option<String>,
    /// The approved item that its diff was against, in place of the base.
    copy: Option<i64>,
    /// The lines of the item that the diff held.
    shown: BTreeSet<Mark>,
    /// For a conflict, the slugs of the skills that it may be.
    pub candidates: Vec<String>,
}

impl Review {
    pub(super) async fn open_item(&mut self) {
        // An update's page can go stale in more ways than a new skill's, so it is read more often.
        let updates = self.queue.iter().filter(|item| item.updates.is_some());
        let items: Vec<_> = self.queue.iter().chain(updates).collect();
        let Some(item) = self.sim.rng.choice(items).map(|item| item.id) else {
            return;
        };
        let seat = Seat::random(&mut self.sim.rng);
        let page = if seat.is_browser {
            self.read_in_a_browser(seat, item).await
        } else {
            self.read_by_the_api(seat, item).await
        };
        self.item_pages.push(page);
        if self.item_pages.len() > MOST_OPEN_PAGES {
            self.item_pages.remove(0);
        }
    }

    async fn read_in_a_browser(&self, seat: Seat, item: i64) -> ItemPage {
        let reply = self.people.at(seat).get(&format!("/reviews/{item}")).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        let html = reply.text();
        let rows = html.split(r#"<div class=""#);
        let rows = rows.filter(|row| row.starts_with("plus") || row.starts_with("same"));
        let lines = rows.filter_map(|row| row.split("</div>").next());
        let base = hidden_field(&html, "base").and_then(|field| field.split(':').nth(1));
        let slug = hidden_field(&html, "slug").and_then(|field| field.split(':').nth(1));
        let copy = hidden_field(&html, "copy").and_then(|field| field.split(':').nth(1));
        let buttons = html.split(r#"name="same_as" value=""#).skip(1);
        let candidates = buttons.filter_map(|button| button.split('"').next());
        ItemPage {
            seat,
            item,
            base: base.filter(|base| !base.is_empty()).map(Into::into),
            slug: slug.map(Into::into),
            copy: copy.map(|item| item.parse().unwrap()),
            shown: lines.flat_map(marks_in).collect(),
            candidates: candidates.map(Into::into).collect(),
        }
    }

    async fn read_by_the_api(&self, seat: Seat, item: i64) -> ItemPage {
        let program = self.people.at(seat);
        let path = format!("/api/v1/reviews/{item}");
        let detail = program.get(&path).await.json();
        let detail: ReviewDetail = serde_json::from_value(detail).unwrap();
        let diffs = program.get(&format!("{path}/diff")).await.json();
        let diffs: Vec<FileDiff> = serde_json::from_value(diffs).unwrap();
        let lines = diffs.iter().flat_map(|diff| &diff.lines);
        let lines = lines.filter(|line| line.new.is_some());
        let candidates = detail.item.candidates.into_iter();
        ItemPage {
            seat,
            item,
            base: detail.item.updates,
            slug: detail.item.slug,
            copy: None,
            shown: lines.flat_map(|line| marks_in(&line.text)).collect(),
            candidates: candidates.map(|candidate| candidate.slug).collect(),
        }
    }

    pub(super) async fn decide_on_an_open_page(&mut self) {
        self.sim.rng.shuffle(&mut self.item_pages);
        self.decide_on_the_newest_page().await;
    }

    pub(super) async fn decide_on_the_newest_page(&mut self) {
        if let Some(page) = self.item_pages.pop() {
            self.decide(page).await;
        }
    }

    /// The place of an open page whose item still waits, but against another base by now.
    pub(super) fn page_with_a_stale_base(&self) -> Option<usize> {
        self.item_pages.iter().position(|page| {
            let mut queue = self.queue.iter();
            queue.any(|item| item.id == page.item && item.updates != page.base)
        })
    }

    pub(super) async fn decide(&mut self, page: ItemPage) {
        if self.one_in(7) {
            self.reject(&page).await;
        } else if page.candidates.is_empty() {
            self.approve(&page).await;
        } else {
            self.resolve(&page).await;
        }
        // The reviewer goes back, and may press a button again.
        if self.one_in(6) {
            self.item_pages.push(page);
        }
    }

    async fn approve(&mut self, page: &ItemPage) {
        let signature = self.people.sign(page.seat);
        let states_base = page.seat.is_browser || self.sim.rng.bool();
        let sent = self.with_base_unchecked(page);
        let reply = if states_base {
            self.send_verdict("approve", &sent, &signature).await
        } else {
            let request = json!({ "ids": [page.item], "reason": signature.reason, "alone": true });
            let program = self.people.at(page.seat);
            program.post("reviews/approve", &request).await
        };
        if !was_done(&reply) {
            let is_current = self.queue.iter().any(|item| {
                let is_as_shown = item.id == page.item && item.updates == page.base;
                let is_base_known = states_base || !item.base_changed;
                let is_named_as_shown =
                    !states_base || item.updates.is_some() || item.slug == page.slug;
                let is_copy_approved = page.copy.is_none_or(|copy| self.ledger.stands(copy));
                is_as_shown
                    && is_copy_approved
                    && is_base_known
                    && is_named_as_shown
                    && item.block_reason.is_none()
                    && item.state == ReviewState::Pending
            });
            assert!(!is_current, "{page:?} was refused: {}", reply.text());
            return;
        }
        if self.ledger.was_approved(page.item) {
            return;
        }
        let mut live = self.live_skills().await.into_iter();
        let skill = live.find(|skill| skill.item == page.item);
        let skill = skill.expect("an approved item is live");
        let name = self.first_name_of(&skill);
        if !self.ledger.skills.contains_key(&name) {
            let mut queue = self.queue.iter();
            let listed = queue.find(|item| item.id == page.item).unwrap();
            let shown = if states_base {
                &page.slug
            } else {
                &listed.slug
            };
            assert_eq!(
                Some(&skill.slug),
                shown.as_ref(),
                "a slug that was not shown"
            );
            self.people.share(&name).await;
        }
        let mut accepted = page.shown.clone();
        if let Some(copy) = page.copy {
            assert!(self.ledger.stands(copy), "{page:?} relied on a yanked copy");
            accepted.extend(self.ledger.items[&copy].text.marks());
        }
        self.ledger.approve(&name, page.item, &accepted, &signature);
        self.note_change(&name, &skill.version);
    }

    async fn reject(&mut self, page: &ItemPage) {
        let signature = self.people.sign(page.seat);
        let reply = self.send_verdict("reject", page, &signature).await;
        if !was_done(&reply) {
            return;
        }
        // Each reason in the simulation is new, so a second rejection is recorded too.
        let deed = Deed::new(page.item, Action::Reject, &signature);
        self.ledger.deeds.push(deed);
        if let Some(skill) = self.skill_updated_by(page.item).await {
            self.ledger.skills.get_mut(&skill).unwrap().is_in_doubt = true;
        }
    }

    /// The live skill at the item's path.
    pub(super) async fn skill_updated_by(&self, item: i64) -> Option<Name> {
        let item = &self.ledger.items[&item].listed;
        let mut live = self.live_skills().await.into_iter();
        let skill = live.find(|skill| skill.source == item.source && skill.path == item.path)?;
        Some(self.first_name_of(&skill))
    }

    pub(super) async fn reopen(&mut self) {
        let rejected = self.ledger.items_last_met_by(Action::Reject);
        let Some(item) = self.sim.rng.choice(rejected) else {
            return;
        };
        let seat = Seat::random(&mut self.sim.rng);
        let page = self.read_by_the_api(seat, item).await;
        let signature = self.people.sign(seat);
        let reply = self.send_verdict("reopen", &page, &signature).await;
        assert!(was_done(&reply), "{reply:?}");
        self.note_once(item, Action::Reopen, &signature);
    }

    async fn resolve(&mut self, page: &ItemPage) {
        let signature = self.people.sign(page.seat);
        let keeps_both = self.one_in(4);
        let same_as = self.sim.rng.choice(&page.candidates);
        let same_as = same_as.filter(|_| !keeps_both);
        let visitor = self.people.at(page.seat);
        let path = format!("reviews/{}/resolve", page.item);
        let reply = if page.seat.is_browser {
            let fields = Vec::from_iter(same_as.map(|slug| ("same_as", slug.as_str())));
            submit(visitor, &format!("/{path}"), &fields, &signature).await
        } else {
            let request = json!({ "same_as": same_as, "reason": signature.reason });
            visitor.post(&path, &request).await
        };
        if was_done(&reply) {
            let deed = Deed::new(page.item, Action::Resolve, &signature);
            self.ledger.deeds.push(deed);
        }
    }

    /// In a browser it goes by the item's form or by the queue's. It states what was shown.
    async fn send_verdict(&mut self, verdict: &str, page: &ItemPage, by: &Signature) -> Reply {
        let visitor = self.people.at(page.seat);
        let id = page.item.to_string();
        if !page.seat.is_browser {
            let slugs: BTreeMap<_, _> = page.slug.iter().map(|slug| (page.item, slug)).collect();
            let request = json!({
                "ids": [page.item],
                "bases": { id: page.base },
                "slugs": slugs,
                "reason": by.reason,
                "alone": true,
            });
            return visitor.post(&format!("reviews/{verdict}"), &request).await;
        }
        let base = format!("{id}:{}", page.base.as_deref().unwrap_or_default());
        let mut fields = vec![("verdict", verdict), ("base", &base)];
        let slug = page.slug.as_ref().map(|slug| format!("{id}:{slug}"));
        fields.extend(slug.as_deref().map(|slug| ("slug", slug)));
        let copy = page.copy.map(|copy| format!("{id}:{copy}"));
        fields.extend(copy.as_deref().map(|copy| ("copy", copy)));
        if self.sim.rng.bool() {
            return submit(visitor, &format!("/reviews/{id}"), &fields, by).await;
        }
        fields.push(("ids", &id));
        submit(visitor, "/reviews", &fields, by).await
    }

    /// A repeated verdict is no new decision. Says whether this one is new.
    fn note_once(&mut self, item: i64, action: Action, signature: &Signature) -> bool {
        let is_new = self.ledger.last_action(item) != Some(action);
        if is_new {
            self.ledger.deeds.push(Deed::new(item, action, signature));
        }
        is_new
    }
}
