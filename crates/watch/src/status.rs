//! Reads the sources once, and says what each consumer has not acked. Never touches a cursor.

use std::collections::BTreeMap;

use headwater_core::{Failure, Result, Time};
use itertools::Itertools;
use serde::Serialize;

use crate::consumer::Consumer;
use crate::tree::Listing;
use crate::{Item, Kind, SourceName, Watch};

/// Which consumers, sources and kinds a status is wanted for.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// By default, all.
    pub consumer: Option<String>,
    pub source: Option<SourceName>,
    pub act_only: bool,
    /// If empty, all.
    pub kinds: Vec<Kind>,
}

/// What is pending, and what could not be checked.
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

/// A status in one word: the worst that applies.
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
        Self {
            status: State::Error,
            checked_at,
            errors: vec![with_hint(failure)],
            warnings: Vec::new(),
            items: Vec::new(),
            pending: 0,
            more: BTreeMap::new(),
        }
    }
}

fn with_hint(failure: &Failure) -> String {
    match &failure.hint {
        Some(hint) => format!("{failure}. {hint}"),
        None => failure.to_string(),
    }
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
        let mut errors = Vec::new();
        let mut items = Vec::new();
        let mut more = BTreeMap::new();
        let mut pending = 0;
        let reading = sources.as_ref().ok().map(|sources| self.reading(sources));
        for consumer in consumers {
            let found = match (self.cursor(consumer), &reading) {
                (Ok(cursor), Some(reading)) => self.detect(consumer, &cursor, reading).await,
                (cursor, _) => cursor.map(|_| Vec::new()),
            };
            let mut found = found.unwrap_or_else(|failure| {
                errors.push(with_hint(&failure));
                Vec::new()
            });
            found.retain(|item| {
                (item.actionable || !query.act_only)
                    && (query.kinds.is_empty() || query.kinds.contains(&item.kind))
            });
            pending += found.iter().filter(|item| item.actionable).count();
            if found.len() > consumer.max_items {
                more.insert(consumer.name.clone(), found.len() - consumer.max_items);
            }
            items.extend(found.into_iter().take(consumer.max_items));
        }
        items.sort_by_key(|item| !item.actionable);
        let mut warnings = Vec::new();
        match &sources {
            Ok(sources) => {
                warnings = sources.warnings.clone();
                warnings.extend(self.describe(&mut items, sources.tree.as_ref()).await);
            }
            Err(failure) => errors.push(with_hint(failure)),
        }
        let status = if !errors.is_empty() {
            State::Error
        } else if !warnings.is_empty() {
            State::Degraded
        } else if !items.is_empty() {
            State::Pending
        } else {
            State::Idle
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
        let blobs = items.iter().filter_map(Item::page_to_read).collect_vec();
        let pages = match tree {
            Some(tree) => self.contents(tree, &blobs).await,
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
