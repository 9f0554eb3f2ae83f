//! Full-text search. Matches are gathered from the best field down, and each look stops early, so
//! that a common word costs no more than a rare one.

mod index;
mod words;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_protocol::api::{Skill, SkillFilter};
use headwater_store::sql;
use itertools::Itertools;

use self::words::Words;
use crate::skills::narrowed;
use crate::{Caller, Catalogue};

/// How many matches are ranked, and so the most that a search returns.
const MOST_MATCHES: usize = 200;
const MOST_WORDS: usize = 16;
const FILLERS: [&str; 14] = [
    "a", "an", "and", "for", "how", "i", "in", "is", "my", "of", "on", "the", "to", "with",
];

#[derive(Clone, Copy)]
enum Field {
    Name,
    /// The name and the description.
    Summary,
    /// Those and `SKILL.md`.
    Text,
}

impl Field {
    fn tag(self) -> &'static str {
        ["1", "2", "3"][self as usize]
    }

    /// Filters are words too, or a narrow one would have to pass over every match of a common word.
    fn namespace(name: &str) -> String {
        format!("4{:.16}", Digest::of(name))
    }

    fn source(id: i64) -> String {
        format!("5{id}")
    }

    fn whole_name(words: &[String]) -> String {
        format!("0{:.16}", Digest::of(words.join(" ")))
    }
}

impl Catalogue {
    pub(crate) async fn search(
        &self,
        caller: &Caller,
        query: &str,
        filter: &SkillFilter,
    ) -> Result<Vec<Skill>> {
        let mut words = Words::new();
        let all = words.list(&query.chars().take(500).collect::<String>(), true);
        let telling = all
            .iter()
            .filter(|word| !FILLERS.contains(&&word[..]))
            .collect_vec();
        let wanted = if telling.is_empty() {
            all.iter().collect()
        } else {
            telling
        };
        let wanted = wanted.into_iter().unique().take(MOST_WORDS).collect_vec();
        let within = |field: Field| {
            wanted
                .iter()
                .map(|word| format!("{}{word}", field.tag()))
                .collect_vec()
        };
        let looks = [
            (vec![Field::whole_name(&all)], false),
            (within(Field::Name), false),
            (within(Field::Summary), false),
            (within(Field::Summary), true),
            (within(Field::Text), false),
        ];
        let limit = filter
            .limit
            .map_or(MOST_MATCHES, |limit| MOST_MATCHES.min(limit as usize));
        let (mut db, mut ranked) = (self.store.db.read().await?, Vec::<i64>::new());
        let sources: Vec<i64> = db
            .all(sql!("SELECT id FROM sources WHERE name IN ({rows})").list(&filter.source))
            .await?;
        let source = sources.into_iter().exactly_one().ok().map(Field::source);
        let filters = filter
            .namespace
            .as_deref()
            .map(Field::namespace)
            .into_iter()
            .chain(source)
            .collect_vec();
        for (tokens, as_prefixes) in looks {
            if ranked.len() >= limit
                || wanted.is_empty()
                || (as_prefixes && wanted.iter().any(|word| word.len() < 3))
            {
                continue;
            }
            let (has_words, value) = if as_prefixes {
                db.has_words(&filters, &tokens)
            } else {
                db.has_words(&[tokens, filters.clone()].concat(), &[])
            };
            let text = format!(
                "SELECT m.id, i.name, i.description FROM
                    (SELECT k.id, k.live_item FROM search CROSS JOIN skills k WHERE {has_words} AND k.id = search.rowid AND {} LIMIT {MOST_MATCHES}) m
                 CROSS JOIN review_items i WHERE i.id = m.live_item",
                narrowed(caller, filter)
            );
            let found: Vec<(i64, String, String)> = db
                .all(sql!(text, value, filter.namespace, filter.source).planned_afresh())
                .await?;
            let mut share = |text: &str| {
                let (mut hits, mut length) = (0, 4);
                words.each(text, true, |word| {
                    (hits, length) = (
                        hits + usize::from(wanted.iter().any(|one| *one == word)),
                        length + 1,
                    )
                });
                hits * 1000 / length
            };
            let found = found.into_iter().filter(|(id, ..)| !ranked.contains(id));
            let scored = found.map(|(id, name, description)| {
                (
                    std::cmp::Reverse(3 * share(&name) + share(&description)),
                    name,
                    id,
                )
            });
            ranked.extend(scored.sorted().map(|(.., id)| id).collect_vec());
        }
        drop(db);
        ranked.truncate(limit);
        self.live(caller, &ranked).await
    }
}
