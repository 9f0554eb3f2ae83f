//! Authors and reviewers take random turns on a plugin and its skill. The test keeps its own record
//! of what may be served, and compares the marketplace with that after each turn.

use std::collections::BTreeSet;

use fastrand::Rng;
use headwater_protocol::api::ReviewItem;

use super::kit::{HOOKS, Kit, hooks, name};
use crate::hub::steps::{block, take_back};
use crate::hub::world::decision;

const TURNS: usize = 40;

/// A content of the plugin: the editions of its skill and of its hook.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Editions {
    skill: u8,
    hook: u8,
}

struct Run {
    kit: Kit,
    rng: Rng,
    upstream: Editions,
    /// Of each version of the plugin, the oldest first.
    published: Vec<Editions>,
    yanked: BTreeSet<Editions>,
    /// The hash of each edition of the skill that the hub has had.
    hashes: [Option<String>; 3],
    blocked: BTreeSet<u8>,
}

impl Run {
    async fn push(&mut self) {
        self.upstream = Editions {
            skill: self.rng.u8(..3),
            hook: self.rng.u8(..3),
        };
        let Editions { skill, hook } = self.upstream;
        self.kit
            .repo
            .skill("kit/skills/brew", &format!("Edition {skill}"));
        self.kit
            .repo
            .file(HOOKS, hooks(&format!("hook {hook}")))
            .commit();
        self.kit.sync_plugins().await;
        for item in self
            .kit
            .pending()
            .await
            .iter()
            .filter(|one| one.kind.is_skill())
        {
            self.hashes[usize::from(skill)] = Some(item.content_hash.to_string());
        }
    }

    async fn decide(&mut self, item: ReviewItem) {
        if self.rng.u8(..8) == 0 {
            self.kit.client.reject(&decision(&[item])).await.unwrap();
            return;
        }
        let is_approved = self.kit.approve(&item).await.is_ok();
        assert_eq!(is_approved, !self.blocked.contains(&self.upstream.skill));
        if is_approved && item.kind.is_plugin() {
            self.published.push(self.upstream);
        }
    }

    async fn block_or_unblock(&mut self) {
        let edition = self.rng.u8(..3);
        let Some(hash) = &self.hashes[usize::from(edition)] else {
            return;
        };
        if self.blocked.remove(&edition) {
            self.kit.client.unblock(&take_back(hash)).await.unwrap();
        } else if self.rng.bool() {
            block(&self.kit, hash).await;
            self.blocked.insert(edition);
        }
    }

    async fn yank(&mut self) {
        if let Some(editions) = self.expected() {
            let live = self.kit.client.plugin(&name("kit")).await.unwrap().skill;
            self.kit
                .client
                .yank(&live.pinned(), Some("bad".into()))
                .await
                .unwrap();
            self.yanked.insert(editions);
        }
    }

    fn expected(&self) -> Option<Editions> {
        let is_offered =
            |one: &Editions| !self.yanked.contains(one) && !self.blocked.contains(&one.skill);
        self.published.iter().copied().rfind(is_offered)
    }

    async fn check(&self) {
        let is_listed = self
            .kit
            .listed()
            .await
            .iter()
            .any(|one| one.starts_with("kit "));
        assert_eq!(is_listed, self.expected().is_some());
        if let Some(Editions { skill, hook }) = self.expected() {
            let files = [
                "show",
                "main:plugins/kit/skills/brew/SKILL.md",
                "main:plugins/kit/hooks/hooks.json",
            ];
            let served = self.kit.in_marketplace(&files).await;
            assert!(
                served.contains(&format!("Edition {skill}"))
                    && served.contains(&format!("hook {hook}"))
            );
        }
    }
}

#[tokio::test]
async fn only_an_approved_plugin_with_no_blocked_skill_is_served() {
    let mut times_served = 0;
    for seed in 0..3 {
        let mut run = Run {
            kit: Kit::new().await,
            rng: Rng::with_seed(seed),
            upstream: Editions { skill: 0, hook: 0 },
            published: Vec::new(),
            yanked: BTreeSet::new(),
            hashes: Default::default(),
            blocked: BTreeSet::new(),
        };
        for _ in 0..TURNS {
            match run.rng.u8(..10) {
                0..3 => run.push().await,
                3..7 => {
                    if let Some(item) = run.rng.choice(run.kit.pending().await) {
                        run.decide(item).await;
                    }
                }
                7..9 => run.block_or_unblock().await,
                _ => run.yank().await,
            }
            run.check().await;
            times_served += usize::from(run.expected().is_some());
        }
    }
    assert!(times_served > TURNS / 2, "{times_served}");
}
