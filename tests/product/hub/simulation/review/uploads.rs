//! Publishing by hand. An upload reaches the queue or its sender is told, and it stays there until
//! it is decided or its sender replaces it.

use std::cell::Cell;

use futures_util::FutureExt;
use headwater_protocol::api::ReviewItem;

use super::super::upstream::zip;
use super::people::Seat;
use super::{Review, TEAM};
use crate::hub::http::Reply;

/// The first is a name that repositories use too.
const NAMES: [&str; 2] = ["a", "u"];
const BOUNDARY: &str = "end-of-a-field";

impl Review {
    pub(super) async fn upload(&mut self) {
        // A sender is told the result only once the jobs about the source's items are done.
        self.run_jobs().await;
        self.read_queue().await;
        let mut seat = Seat::random(&mut self.sim.rng);
        // The form would wait for the job that this upload queues, so it is sent by the API.
        seat.is_browser &= !self.are_uploads_trusted();
        let name = self.sim.rng.choice(NAMES).unwrap();
        let mut text = self.earlier_text(name);
        if !self.one_in(3) {
            text = self.edit(text);
        }
        if self.one_in(6) {
            let told = self.send(seat, &format!("---\nname: {name}\n---\n")).await;
            assert!(told.contains("failed"), "a broken upload passed: {told}");
            return;
        }
        let was_offered = self.ledger.items.values().any(|item| item.text == text);
        let sender = self.people.reviewers[seat.reviewer].name;
        let mut uploads = self.queue.iter().filter(|item| is_upload(item));
        let waiting = uploads.find(|item| item.name == name).cloned();

        let told = self.send(seat, &text.to_string()).await;
        let mut is_anothers_waiting = false;
        if let Some(waiting) = waiting {
            is_anothers_waiting = waiting.submitted_by.as_deref() != Some(sender);
            if !is_anothers_waiting && told.contains(&format!("replaces item {},", waiting.id)) {
                self.replaced.push(waiting.id);
            }
        }
        self.read_queue().await;
        let mut uploads = self.queue.iter().filter(|item| is_upload(item));
        let is_waiting = uploads.any(|item| self.ledger.items[&item.id].text == text);
        assert!(
            is_waiting
                || (was_offered && told.contains("unchanged"))
                || (is_anothers_waiting && told.contains("failed")),
            "an upload of {text:?} never reached the queue: {told}"
        );
    }

    fn are_uploads_trusted(&self) -> bool {
        let items = self.ledger.items.values().map(|item| &item.listed);
        let mut uploads = items.filter(|item| is_upload(item));
        uploads.any(|item| self.ledger.trusted_sources.contains(&item.source_id))
    }

    /// Returns what the sender is told once it has been verified.
    async fn send(&mut self, seat: Seat, manifest: &str) -> String {
        if seat.is_browser {
            // The form waits for the intake.
            let is_answered = Cell::new(false);
            let form = self
                .send_form(seat, manifest)
                .inspect(|_| is_answered.set(true));
            let intake = async {
                while !is_answered.get() {
                    self.sim.take_in_everything().await;
                    tokio::task::yield_now().await;
                }
            };
            let (reply, ()) = tokio::join!(form, intake);
            assert_eq!(reply.status, 200, "{reply:?}");
            self.sim.take_in_everything().await;
            return reply.text();
        }
        let started = self.put(seat, manifest).await.json();
        if self.one_in(4) {
            let hasty = Seat {
                reviewer: self.sim.rng.usize(..2),
                ..seat
            };
            // Before the intake has run, the same again must wait, or fail as the first did.
            let repeated = self.put(hasty, manifest).await;
            assert!(matches!(repeated.status, 200 | 429), "{repeated:?}");
        }
        self.sim.take_in_everything().await;
        let report = format!("/api/v1/syncs/{}", started["id"].as_str().unwrap());
        self.people.at(seat).get(&report).await.json().to_string()
    }

    async fn put(&self, seat: Seat, manifest: &str) -> Reply {
        let line = format!("PUT /api/v1/uploads?namespace={TEAM}");
        let program = self.people.at(seat);
        program.send_body(&line, &[], zip(manifest).into()).await
    }

    async fn send_form(&self, seat: Seat, manifest: &str) -> Reply {
        let field = |name| {
            format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n")
        };
        let mut body = format!("{}{TEAM}\r\n{}", field("namespace"), field("zip")).into_bytes();
        body.extend(zip(manifest));
        body.extend(format!("\r\n--{BOUNDARY}--\r\n").bytes());
        let kind = format!("multipart/form-data; boundary={BOUNDARY}");
        let headers = [("content-type", &*kind), ("sec-fetch-site", "same-origin")];
        let browser = self.people.at(seat);
        browser
            .send_body("POST /publish", &headers, body.into())
            .await
    }

    /// `earlier` is the queue as it was before.
    pub(super) fn check_no_upload_vanished(&self, earlier: &[ReviewItem]) {
        for upload in earlier.iter().filter(|item| is_upload(item)) {
            let id = upload.id;
            let text = &self.ledger.items[&id].text;
            let is_waiting = self.queue.iter().any(|item| item.id == id);
            let is_decided = self.ledger.deeds.last().is_some_and(|deed| deed.item == id)
                || self.ledger.was_approved(id);
            let mut skills = self.ledger.skills.iter();
            let is_moot =
                skills.any(|(name, skill)| name.namespace == TEAM && skill.has_settled(text));
            assert!(
                is_waiting || is_decided || is_moot || self.replaced.contains(&id),
                "a waiting upload vanished untold: item {id}, {text:?}"
            );
        }
    }
}

fn is_upload(item: &ReviewItem) -> bool {
    item.submitted_by.is_some()
}
