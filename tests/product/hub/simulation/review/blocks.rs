//! Blocking a content, a skill or a source, in one team or on the whole hub, and lifting that.

use std::collections::BTreeSet;

use headwater_core::Digest;
use headwater_protocol::api::{Action, BlockReach, BlockTarget, TakeBack};
use itertools::Itertools;
use serde_json::json;

use super::Review;
use super::ledger::{Deed, Ledger, Name, Signature};
use super::people::{Seat, submit, was_done};

/// With this many, the next step lifts one. So enough stays on offer for the other steps.
const MOST_STANDING: usize = 3;

/// A block, as its maker was shown it.
pub struct Block {
    /// `None` for the whole hub.
    namespace: Option<String>,
    contents: BTreeSet<Digest>,
    target: Target,
}

#[derive(Clone, PartialEq)]
enum Target {
    ContentOf(i64),
    Skill(Name),
    Source(i64),
}

impl Review {
    pub(super) async fn block_or_unblock(&mut self) {
        if self.blocker.usize(..MOST_STANDING) < self.ledger.blocks.len() {
            self.unblock().await;
        } else {
            self.block().await;
        }
    }

    async fn block(&mut self) {
        let is_recent = self.blocker.bool();
        let items = self.ledger.items.keys().rev();
        let items = items.take(if is_recent { 4 } else { usize::MAX });
        let item = *self.blocker.choice(items).unwrap();
        let listed = self.ledger.items[&item].listed.clone();
        let (target, typed) = match (self.blocker.u8(..8), self.skill_updated_by(item).await) {
            (0, _) => {
                let source = listed.source_id;
                (Target::Source(source), BlockTarget::Source(source))
            }
            (1 | 2, Some(name)) => {
                let typed = format!("@{}/{}", name.namespace, name.slug);
                (Target::Skill(name), typed.parse().unwrap())
            }
            (3 | 4, _) => (Target::ContentOf(item), BlockTarget::Item(item)),
            _ => (
                Target::ContentOf(item),
                BlockTarget::Content(listed.content_hash),
            ),
        };
        let namespace = self.blocker.bool().then_some(listed.namespace);

        let mut request = TakeBack {
            target: typed.to_string(),
            namespace: namespace.clone(),
            ..TakeBack::default()
        };
        let shown = self.sim.operator.preview_block(&request).await.unwrap();
        self.check_reach(&target, &shown);
        request.shown = Some(shown.digest);
        let signature = self.send_take_back("blocks", "/blocks", request).await;

        let standing = self.sim.operator.blocks().await.unwrap();
        let mut standing = standing.iter();
        let made = standing.find(|block| Some(&block.reason) == signature.reason.as_ref());
        let block = self.ledger.blocks.entry(made.unwrap().id).or_insert(Block {
            namespace,
            contents: BTreeSet::new(),
            target,
        });
        block.contents.extend(shown.contents);
        self.follow_blocks(&signature);
        self.spare_copies_of(item).await;
    }

    /// The ledger has not seen every item, so a skill or a source may have more contents.
    fn check_reach(&self, target: &Target, shown: &BlockReach) {
        let items = &self.ledger.items;
        let known = match target {
            Target::ContentOf(item) => vec![*item],
            Target::Skill(name) => {
                let versions = self.ledger.skills[name].versions.iter();
                versions.map(|version| version.item).collect()
            }
            Target::Source(source) => {
                let ids = items.keys().copied();
                ids.filter(|id| items[id].listed.source_id == *source)
                    .collect()
            }
        };
        for item in known {
            let hash = &items[&item].listed.content_hash;
            assert!(
                shown.contents.contains(hash),
                "{shown:?} misses item {item}"
            );
        }
        if let Target::ContentOf(_) = target {
            assert_eq!(shown.contents.len(), 1);
        }
    }

    async fn unblock(&mut self) {
        let id = *self.blocker.choice(self.ledger.blocks.keys()).unwrap();
        let block = self.ledger.blocks.remove(&id).unwrap();
        let request = TakeBack {
            target: BlockTarget::Block(id).to_string(),
            namespace: block.namespace,
            ..TakeBack::default()
        };
        let form = format!("/blocks/{id}/lift");
        let signature = self.send_take_back("blocks/lift", &form, request).await;
        self.follow_blocks(&signature);
    }

    /// A team's reviewer sends what is about a team, and the operator the rest.
    async fn send_take_back(&mut self, call: &str, form: &str, mut request: TakeBack) -> Signature {
        let seat = Seat::random(&mut self.blocker);
        let mut signature = self.people.sign(seat);
        request.reason.clone_from(&signature.reason);
        let Some(team) = &request.namespace else {
            signature.by = "operator";
            let operator = &self.sim.operator;
            match request.shown {
                Some(_) => drop(operator.block(&request).await.unwrap()),
                None => drop(operator.unblock(&request).await.unwrap()),
            }
            return signature;
        };

        let visitor = self.people.at(seat);
        let reply = match request.shown.map(|shown| shown.to_string()) {
            _ if !seat.is_browser => visitor.post(call, &json!(request)).await,
            Some(shown) => {
                let fields = [
                    ("target", &*request.target),
                    ("namespace", team),
                    ("shown", &shown),
                ];
                submit(visitor, form, &fields, &signature).await
            }
            None => submit(visitor, form, &[], &signature).await,
        };
        assert!(was_done(&reply), "{reply:?}");
        signature
    }

    /// Marks every version by the blocks that stand now.
    fn follow_blocks(&mut self, by: &Signature) {
        for name in self.ledger.skills.keys().cloned().collect_vec() {
            let skill = &self.ledger.skills[&name];
            let base = skill.live_name();
            let versions = skill.versions.iter().cloned().enumerate();
            let turned =
                versions.filter(|(_, one)| one.is_blocked != self.ledger.blocks_bytes_of(one.item));
            for (place, version) in turned.collect_vec() {
                let skill = self.ledger.skills.get_mut(&name).unwrap();
                skill.versions[place].is_blocked = !version.is_blocked;
                let action = if version.is_blocked {
                    Action::Unblock
                } else {
                    Action::Block
                };
                self.note_change(&name, &version.name);
                self.ledger.deeds.push(Deed {
                    base: base.clone(),
                    version: Some(version.name),
                    ..Deed::new(version.item, action, by)
                });
            }
        }
    }

    /// An open item says that it is blocked if it is. The ledger does not follow which skill an
    /// item would update, so a block of any skill in its team may be the cause too.
    pub(super) fn check_queue_against_blocks(&self) {
        for item in &self.queue {
            let must = self.ledger.bars(item.id, None);
            let mut skills = self.ledger.skills.keys();
            let may = must || skills.any(|name| self.ledger.bars(item.id, Some(name)));
            let is_told = item.block_reason.is_some();
            assert!(if is_told { may } else { !must }, "a false block: {item:?}");
        }
    }
}

impl Ledger {
    /// Whether its bytes are blocked in its team.
    pub fn blocks_bytes_of(&self, item: i64) -> bool {
        let hash = &self.items[&item].listed.content_hash;
        self.blocks_over(item)
            .any(|block| block.contents.contains(hash))
    }

    /// Whether a block forbids approving it, as a version of `skill`.
    pub fn bars(&self, item: i64, skill: Option<&Name>) -> bool {
        let source = self.items[&item].listed.source_id;
        let is_its_place = |block: &Block| match &block.target {
            Target::ContentOf(_) => false,
            Target::Skill(name) => Some(name) == skill,
            Target::Source(id) => *id == source,
        };
        self.blocks_bytes_of(item) || self.blocks_over(item).any(is_its_place)
    }

    fn blocks_over(&self, item: i64) -> impl Iterator<Item = &Block> {
        let team = &self.items[&item].listed.namespace;
        let counts = move |block: &&Block| block.namespace.as_ref().is_none_or(|own| own == team);
        self.blocks.values().filter(counts)
    }
}
