//! One page of a search, as people and agents are shown it.

use std::collections::HashMap;

use headwater_access::{Caller, teams};
use headwater_protocol::Result;
use headwater_protocol::api::{
    Found, LONGEST_QUERY, Matched, SearchFilter, SearchHit, namespace_name,
};
use headwater_search::{Group, Ranking, Why};
use headwater_store::Store;
use itertools::Itertools;

use super::rank::{Meaning, Search};
use super::reach::Reach;
use super::shelf::Shelf;
use crate::catalogue::{collections, visible};

const MOST_COPIES_NAMED: usize = 20;

/// A page, before the database has been asked about its skills.
struct Ranked {
    groups: Vec<(Group, Why)>,
    matches: usize,
    has_more: bool,
}

pub async fn find(store: &Store, caller: &Caller, filter: &SearchFilter) -> Result<Found> {
    let (page, size) = (filter.page()?, filter.page_size()?);
    let search = Search {
        caller,
        typed: &filter.q,
        shelf: Shelf::Live,
        reach: reach_of(store, caller, filter).await?,
    };
    let take = move |ranking: Ranking| one_page(&ranking, page, size as usize);
    let (ranked, meaning) = search.rank(store, take).await?;
    Ok(Found {
        hits: hits_of(store, caller, ranked.groups).await?,
        matches: ranked.matches as u64,
        next_page: ranked.has_more.then(|| page.saturating_add(1)),
        by_meaning: matches!(meaning, Meaning::Used { .. }),
        notices: notices(caller, filter, meaning),
    })
}

async fn reach_of(store: &Store, caller: &Caller, filter: &SearchFilter) -> Result<Reach> {
    // A mistyped name must not pass for a team that has no such skill.
    let namespace = match &filter.namespace {
        Some(typed) => Some(
            teams::follow(store, caller, namespace_name(typed))
                .await?
                .name,
        ),
        None => None,
    };
    let (namespace, source) = (namespace.as_deref(), filter.source.as_deref());
    let mut reach = Reach::of(
        &mut store.db.read().await?,
        caller,
        filter.kind,
        namespace,
        source,
    )
    .await?;
    if let Some(typed) = &filter.collection {
        let collection = collections::get_typed(store, caller, typed).await?;
        reach.narrow_to(
            collection
                .skills
                .iter()
                .chain(&collection.plugins)
                .map(|skill| skill.id),
        );
    }
    Ok(reach)
}

fn one_page(ranking: &Ranking, page: u32, size: usize) -> headwater_search::Result<Ranked> {
    let before = (page as usize - 1).saturating_mul(size);
    let matches = ranking.count();
    let mut rest = ranking
        .groups()
        .take_while(|_| before < matches)
        .skip(before);
    let mut groups = Vec::new();
    for group in rest.by_ref().take(size) {
        let why = ranking.why(&group)?;
        groups.push((group, why));
    }
    Ok(Ranked {
        groups,
        matches,
        has_more: rest.next().is_some(),
    })
}

/// The database has the last word on what is offered, and to whom.
async fn hits_of(
    store: &Store,
    caller: &Caller,
    groups: Vec<(Group, Why)>,
) -> Result<Vec<SearchHit>> {
    let named_copies = |group: &Group| {
        group
            .copies
            .iter()
            .take(MOST_COPIES_NAMED)
            .copied()
            .collect_vec()
    };
    let originals = groups.iter().map(|(group, _)| group.original).collect_vec();
    let copies = groups.iter().flat_map(|(group, _)| named_copies(group));
    let mut db = store.db.read().await?;
    let skills = visible::live(&mut db, caller, &originals).await?;
    let mut names = visible::live_names(&mut db, caller, copies.collect()).await?;

    let mut groups: HashMap<i64, (Group, Why)> = originals.into_iter().zip(groups).collect();
    let hits = skills.into_iter().filter_map(|skill| {
        let (group, why) = groups.remove(&skill.id)?;
        let copies = named_copies(&group).into_iter();
        Some(SearchHit {
            skill,
            matched: Matched {
                exact: why.is_named,
                name: why.name,
                description: why.description,
                text: why.text,
                typed_as: why.typed_as,
                meaning: why.is_near_in_meaning,
            },
            copy_count: group.copies.len() as u64,
            copies: copies.filter_map(|id| names.remove(&id)).collect(),
        })
    });
    Ok(hits.collect())
}

fn notices(caller: &Caller, filter: &SearchFilter, meaning: Meaning) -> Vec<String> {
    const BY_WORDS: &str = "This search went by words alone";
    let mut notices = Vec::new();
    if filter.q.len() > LONGEST_QUERY {
        notices.push("Only the first 8 KiB of the query were read.".into());
    }
    notices.extend(match meaning {
        Meaning::Unused
        | Meaning::Used {
            without_a_vector: 0,
        } => None,
        Meaning::Used { without_a_vector } => Some(format!(
            "The search model has yet to read {without_a_vector} of the skills, \
             so those are found by words alone."
        )),
        // The cause may name a path on the hub's machine.
        Meaning::Unavailable(cause) if caller.is_admin() => Some(format!("{BY_WORDS}: {cause}.")),
        Meaning::Unavailable(_) => Some(format!("{BY_WORDS}: the search model is not available.")),
    });
    notices
}
