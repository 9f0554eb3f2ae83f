//! Authors, two reviewers, the job runner and strangers take random turns on a real hub.
//!
//! People use the API and the pages' forms, and keep pages open while things change. After every
//! step, what the hub serves and the history that it tells are held against the [`Ledger`].

mod authors;
mod blocks;
mod history;
mod items;
mod ledger;
mod marketplace;
mod people;
mod renames;
mod routes;
mod sabotage;
mod served;
mod text;
mod uploads;
mod versions;

use std::collections::BTreeMap;

use fastrand::Rng;
use headwater_hub::jobs::runner::{self, Pace};
use headwater_hub::operations::check::broken_invariants;
use headwater_protocol::api::{ReviewFilter, ReviewItem, Skill, SkillFilter, SourceChange};
use itertools::Itertools;

use self::items::ItemPage;
use self::ledger::{AUTOMATIC, Item, Ledger, Name};
use self::people::People;
pub use self::sabotage::Sabotage;
use self::served::Focus;
use self::text::{Mark, Text};
use self::versions::VersionsPage;
use super::Simulation;

const STEPS: usize = 60;
/// The public team that has a repository and takes the uploads.
const TEAM: &str = "team";
const NAMESPACES: [&str; 2] = ["github", TEAM];

struct Review {
    /// The hub, its workers and upstream.
    sim: Simulation,
    /// Chooses what the checks ask for. It is apart, so a new route leaves a seed's steps alone.
    sampler: Rng,
    /// Chooses the renames, which come between the steps.
    renamer: Rng,
    /// Chooses the blocks and their lifting, which come between the steps too.
    blocker: Rng,
    /// The first name of each skill that was renamed, by its id.
    first_names: BTreeMap<i64, Name>,
    people: People,
    ledger: Ledger,
    sabotage: Option<Sabotage>,
    /// The open items after the last step.
    queue: Vec<ReviewItem>,
    item_pages: Vec<ItemPage>,
    versions_pages: Vec<VersionsPage>,
    /// All that authors have written, oldest first.
    texts: Vec<Text>,
    last_mark: Mark,
    /// The versions that this step published, took back or freed.
    changed: Vec<Focus>,
    /// The uploads whose senders were told that they had replaced them.
    replaced: Vec<i64>,
    /// Each decision as the hub first told it, by its id.
    told: BTreeMap<i64, serde_json::Value>,
}

pub async fn simulate(seed: u64, sabotage: Option<Sabotage>) {
    let mut review = Review::new(seed, sabotage).await;
    for _ in 0..STEPS {
        let deeds_before = review.ledger.deeds.len();
        review.step().await;
        if review.renamer.u8(..10) == 0 {
            review.rename().await;
        }
        if review.blocker.u8(..8) == 0 {
            review.read_queue().await;
            review.block_or_unblock().await;
        }
        review.check_what_is_served().await;
        review.read_queue().await;
        review.check_queue_against_blocks();
        review.check_recent_history(deeds_before).await;
        let broken = broken_invariants(&review.sim.store).await.unwrap();
        assert_eq!(broken, [""; 0]);
    }
    review.check_every_version().await;
    review.check_whole_history().await;
}

impl Review {
    async fn new(seed: u64, sabotage: Option<Sabotage>) -> Self {
        let sim = Simulation::new(seed, &NAMESPACES).await;
        let mut review = Self {
            people: People::join(&sim).await,
            sim,
            sampler: Rng::with_seed(!seed),
            renamer: Rng::with_seed(seed.rotate_left(32)),
            blocker: Rng::with_seed(seed.rotate_left(16)),
            first_names: BTreeMap::new(),
            ledger: Ledger::default(),
            sabotage,
            queue: Vec::new(),
            item_pages: Vec::new(),
            versions_pages: Vec::new(),
            texts: Vec::new(),
            last_mark: 0,
            changed: Vec::new(),
            replaced: Vec::new(),
            told: BTreeMap::new(),
        };
        review.write_first_commits();
        review.sim.collect_everything().await;
        review.read_queue().await;
        for source in review.sources() {
            review.switch_automatic_approval(source).await;
            review.open_item().await;
            review.decide_on_the_newest_page().await;
            review.read_queue().await;
        }
        review
    }

    async fn step(&mut self) {
        // Reading changes nothing, so it takes no step of its own.
        if self.one_in(3) {
            self.open_item().await;
        }
        if self.one_in(8) {
            self.open_versions().await;
        }
        if let Some(stale) = self.page_with_a_stale_base()
            && self.one_in(2)
        {
            let page = self.item_pages.remove(stale);
            return self.decide(page).await;
        }
        match self.sim.rng.u8(..100) {
            0..10 if !self.item_pages.is_empty() => self.decide_on_an_open_page().await,
            10..30 if !self.queue.is_empty() => {
                self.open_item().await;
                self.decide_on_the_newest_page().await;
            }
            30..34 => self.reopen().await,
            34..40 if !self.versions_pages.is_empty() => self.act_on_an_open_versions_page().await,
            40..56 => {
                self.open_versions().await;
                self.act_on_the_newest_versions_page().await;
            }
            56..59 => {
                let sources = self.sources();
                let source = self.sim.rng.choice(sources).unwrap();
                self.switch_automatic_approval(source).await;
            }
            59..65 => self.run_jobs().await,
            65..67 => self.sim.collect_everything().await,
            67..78 => self.upload().await,
            _ => self.push_upstream().await,
        }
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.sim.rng.u8(..times) == 0
    }

    /// Those that have offered something.
    fn sources(&self) -> Vec<i64> {
        let items = self.ledger.items.values();
        items.map(|item| item.listed.source_id).unique().collect()
    }

    async fn switch_automatic_approval(&mut self, source: i64) {
        let was_on = self.ledger.trusted_sources.remove(&source);
        if !was_on {
            self.ledger.trusted_sources.insert(source);
        }
        let change = SourceChange::AutoApprove { on: !was_on };
        let operator = &self.sim.operator;
        operator.change_source(source, &change).await.unwrap();
    }

    async fn run_jobs(&mut self) {
        self.hide_refusals().await;
        let pass = runner::run_due(&self.sim.store, Pace::Now).await.unwrap();
        assert!(pass.failures.is_empty(), "{:?}", pass.failures);
        self.restore_refusals().await;

        for skill in self.live_skills().await {
            if skill.approved_by == AUTOMATIC && !self.ledger.was_approved(skill.item) {
                let name = self.first_name_of(&skill);
                self.ledger.approve_automatically(&name, skill.item);
                self.note_change(&name, &skill.version);
            }
        }
    }

    async fn live_skills(&self) -> Vec<Skill> {
        let everything = SkillFilter::default();
        self.sim.operator.skills(&everything).await.unwrap()
    }

    /// Learns what the new items hold, and misses the uploads that are gone.
    async fn read_queue(&mut self) {
        let operator = &self.sim.operator;
        let queue = operator.pending(&ReviewFilter::default()).await.unwrap();
        for listed in queue.iter().cloned() {
            if let Some(known) = self.ledger.items.get_mut(&listed.id) {
                assert_eq!(known.listed.content_hash, listed.content_hash);
                known.listed = listed;
                continue;
            }
            let manifest = operator.review_item(listed.id).await.unwrap().manifest;
            let text = Text::parse(&manifest).filter(|text| self.texts.contains(text));
            let text = text.unwrap_or_else(|| panic!("nobody wrote {manifest}"));
            self.ledger.items.insert(listed.id, Item { listed, text });
        }
        let earlier = std::mem::replace(&mut self.queue, queue);
        self.check_no_upload_vanished(&earlier);
    }

    fn note_change(&mut self, skill: &Name, version: &str) {
        self.changed.push(Focus {
            skill: skill.clone(),
            version: version.into(),
        });
    }
}
