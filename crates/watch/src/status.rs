//! Reads the sources once, and says what each consumer has not acked. Never touches a cursor.

use std::collections::BTreeMap;

use headwater_core::{Failure, Result, Time};
use itertools::Itertools;
use serde::Serialize;

use crate::rules::Consumer;
use crate::tree::Listing;
use crate::{Item, Kind, SourceName, Watch};

#[derive(Clone, Debug, Default)]
pub struct Query {
    /// By default, all.
    pub consumer: Option<String>,
    pub source: Option<SourceName>,
    pub act_only: bool,
    /// If empty, all.
    pub kinds: Vec<Kind>,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub status: State,
    pub checked_at: Time,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub items: Vec<Item>,
    /// Actionable items, those past `max_items` included.
    pub pending: usize,
    /// How many items each consumer has past its `max_items`.
    pub more: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Idle,
    Pending,
    Degraded,
    Error,
}

impl Status {
    pub fn of_failure(failure: &Failure, checked_at: Time) -> Self {
        let (errors, warnings) = (vec![in_one(failure)], Vec::new());
        Self {
            status: State::Error,
            checked_at,
            errors,
            warnings,
            items: Vec::new(),
            pending: 0,
            more: BTreeMap::new(),
        }
    }
}

fn in_one(failure: &Failure) -> String {
    [Some(&failure.message), failure.hint.as_ref()]
        .into_iter()
        .flatten()
        .join(". ")
}

impl Watch {
    pub async fn status(&self, query: &Query) -> Result<Status> {
        let consumers = self
            .rules
            .chosen(query.consumer.as_deref().unwrap_or("all"))?;
        let all_kinds = self
            .rules
            .consumers
            .values()
            .flat_map(Consumer::kinds)
            .collect_vec();
        if let Some(kind) = query.kinds.iter().find(|kind| !all_kinds.contains(kind)) {
            return Err(Failure::usage(format!("no consumer has the kind `{kind}`"))
                .hint("Check the mirror's name in the rules"));
        }
        let checked_at = self.surroundings.clock.now();
        let sources = self.read_sources(&consumers, query.source).await;
        let (mut errors, mut items, mut more, mut pending) =
            (Vec::new(), Vec::new(), BTreeMap::new(), 0);
        let reading = sources.as_ref().ok().map(|sources| self.reading(sources));
        for consumer in consumers {
            let found = match (self.cursor(consumer), &reading) {
                (Ok(cursor), Some(reading)) => self.detect(consumer, &cursor, reading).await,
                (cursor, _) => cursor.map(|_| Vec::new()),
            };
            let mut found = found
                .map_err(|failure| errors.push(in_one(&failure)))
                .unwrap_or_default();
            found.retain(|item| {
                (item.actionable || !query.act_only)
                    && (query.kinds.is_empty() || query.kinds.contains(&item.kind))
            });
            pending += found.iter().filter(|item| item.actionable).count();
            more.extend(
                found
                    .len()
                    .checked_sub(consumer.max_items)
                    .filter(|rest| *rest > 0)
                    .map(|rest| (consumer.name.clone(), rest)),
            );
            items.extend(found.into_iter().take(consumer.max_items));
        }
        items.sort_by_key(|item| !item.actionable);
        let mut warnings = Vec::new();
        match &sources {
            Ok(sources) => {
                warnings = sources.warnings.clone();
                warnings.extend(self.describe(&mut items, sources.tree.as_ref()).await);
            }
            Err(failure) => errors.push(in_one(failure)),
        }
        let status = match () {
            () if !errors.is_empty() => State::Error,
            () if !warnings.is_empty() => State::Degraded,
            () if !items.is_empty() => State::Pending,
            () => State::Idle,
        };
        Ok(Status {
            status,
            checked_at,
            errors,
            warnings,
            items,
            pending,
            more,
        })
    }

    /// Downloads the pages that titles are needed from. Returns a warning if one could not be read.
    async fn describe(&self, items: &mut [Item], tree: Option<&Listing>) -> Option<String> {
        let pages = match tree {
            Some(tree) => {
                self.contents(
                    tree,
                    &items.iter().filter_map(Item::page_to_read).collect_vec(),
                )
                .await
            }
            None => Default::default(),
        };
        let mut warning = None;
        for item in items {
            let page = item.page_to_read().and_then(|blob| pages.get(&blob));
            if let Some(Err(why)) = page {
                warning = Some(format!("tree: cannot read `{}`: {why}", item.path));
            }
            item.describe(page.and_then(|page| page.as_deref().ok()), tree);
        }
        warning
    }
}
