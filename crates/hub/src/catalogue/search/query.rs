//! Matches are gathered from the best field down, and each look stops early. So a common word costs
//! no more than a rare one.

use std::cmp::Reverse;

use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::SkillFilter;
use headwater_store::search::matching;
use headwater_store::{Connection, sql};
use itertools::Itertools;
use serde::Deserialize;

use super::fields::{self, Field};
use super::words::{Purpose, Words};
use crate::catalogue::visible::{filter_sql, may_name_source_sql};

/// How many matches are ranked, and so the most that a search returns.
const MOST_MATCHES: usize = 200;
const MOST_WORDS: usize = 16;
const LONGEST_QUERY: usize = 500;
const SHORTEST_PREFIX: usize = 3;
const FILLERS: [&str; 14] = [
    "a", "an", "and", "for", "how", "i", "in", "is", "my", "of", "on", "the", "to", "with",
];

/// One look in the index.
#[derive(Default)]
struct Look {
    terms: Vec<String>,
    prefixes: Vec<String>,
}

#[derive(Deserialize)]
struct Match {
    id: i64,
    name: String,
    description: String,
}

/// The ids of the skills that have every word, the best first.
pub(in crate::catalogue) async fn search(
    db: &mut Connection,
    caller: &Caller,
    typed: &str,
    filter: &SkillFilter,
) -> Result<Vec<i64>> {
    let mut words = Words::new();
    let all = words.list(&typed.chars().take(LONGEST_QUERY).collect::<String>());
    let wanted = telling(&all);
    let limit = filter
        .limit
        .map_or(MOST_MATCHES, |limit| MOST_MATCHES.min(limit as usize));
    let filter_terms = filter_terms(db, caller, filter).await?;

    let mut ranked = Vec::new();
    for mut look in looks(&all, &wanted) {
        if ranked.len() >= limit {
            break;
        }
        look.terms.extend_from_slice(&filter_terms);
        let mut matches = find(db, caller, &look, filter).await?;
        matches.retain(|found| !ranked.contains(&found.id));
        matches.sort_by_cached_key(|found| {
            let score = 3 * share_of(&wanted, &found.name, &mut words)
                + share_of(&wanted, &found.description, &mut words);
            (Reverse(score), found.name.clone(), found.id)
        });
        ranked.extend(matches.iter().map(|found| found.id));
    }
    ranked.truncate(limit);
    Ok(ranked)
}

/// The words without fillers, unless there is nothing else.
fn telling(all: &[String]) -> Vec<&str> {
    let all = all.iter().map(String::as_str).unique();
    let (fillers, telling): (Vec<_>, Vec<_>) = all.partition(|word| FILLERS.contains(word));
    let mut wanted = if telling.is_empty() { fillers } else { telling };
    wanted.truncate(MOST_WORDS);
    wanted
}

/// From the best kind of match to the worst.
fn looks(all: &[String], wanted: &[&str]) -> Vec<Look> {
    if wanted.is_empty() {
        return Vec::new();
    }
    let within = |field: Field| {
        let terms = wanted.iter().map(|word| format!("{}{word}", field.tag()));
        terms.collect_vec()
    };
    let exactly = |terms| Look {
        terms,
        ..Look::default()
    };
    let mut looks = vec![
        exactly(vec![fields::whole_name(all)]),
        exactly(within(Field::Name)),
        exactly(within(Field::Summary)),
    ];
    if wanted.iter().all(|word| word.len() >= SHORTEST_PREFIX) {
        looks.push(Look {
            prefixes: within(Field::Summary),
            ..Look::default()
        });
    }
    looks.push(exactly(within(Field::Text)));
    looks
}

async fn filter_terms(
    db: &mut Connection,
    caller: &Caller,
    filter: &SkillFilter,
) -> Result<Vec<String>> {
    let mut terms = Vec::from_iter(filter.namespace.as_deref().map(fields::namespace));
    if let Some(name) = &filter.source {
        let may_name = may_name_source_sql(caller);
        let query = format!("SELECT id FROM sources WHERE name = $1 AND {may_name}");
        // Several teams can follow one repository, and then no single term stands for it.
        if let [source] = db.all::<i64>(sql!(query, name)).await?[..] {
            terms.push(fields::source(source));
        }
    }
    Ok(terms)
}

async fn find(
    db: &mut Connection,
    caller: &Caller,
    look: &Look,
    filter: &SkillFilter,
) -> Result<Vec<Match>> {
    let matching = matching(db, &look.terms, &look.prefixes);
    let query = format!(
        "SELECT found.id, i.name,
                (SELECT description FROM contents WHERE id = i.content_id) AS description
         FROM (
             SELECT k.id, k.live_item
             FROM search
             CROSS JOIN skills k
             WHERE {has_terms} AND k.id = search.rowid AND {is_wanted}
             LIMIT {MOST_MATCHES}
         ) found
         CROSS JOIN items i
         WHERE i.id = found.live_item",
        has_terms = matching.condition,
        is_wanted = filter_sql(caller, filter),
    );
    let query = sql!(query, matching.terms, filter.namespace, filter.source);
    Ok(db.all(query.planned_afresh()).await?)
}

/// How much of `text` is the wanted words, in thousandths. A very short text counts as longer.
fn share_of(wanted: &[&str], text: &str, words: &mut Words) -> usize {
    let mut hits = 0;
    let mut length = 4;
    words.each(text, Purpose::Query, |word| {
        hits += usize::from(wanted.contains(&word));
        length += 1;
    });
    hits * 1000 / length
}
