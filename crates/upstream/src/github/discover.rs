//! Finds repositories, a page at a time, from a place that can be saved.
//!
//! A search gives at most 1,000 hits, may time out, and shuffles its pages. So it is asked by ranges of
//! something that never changes, and a range that does not come back whole is halved.

use std::collections::BTreeSet;

use headwater_core::Time;
use serde::{Deserialize, Serialize};

use super::{Github, Repository};
use crate::{Address, Error, Result};

const PAGE: u64 = 100;
const MOST_HITS: u64 = 1000;
/// In seconds since 1970: before GitHub's first repository.
const FIRST_CREATED: u64 = 1_191_196_800;
/// Larger files are not indexed.
const LARGEST_FILE: u64 = 384 << 10;
/// How often in one round a range is halved for any other reason than its size.
const MOST_RETRIES: u32 = 40;

#[derive(Clone, Debug)]
pub enum Query {
    Repository(String),
    Owner(String),
    Repositories(String),
    Code(String),
}

/// How far a round has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pages_read: u64,
    /// Both ends included. The last is being read.
    ranges: Vec<(u64, u64)>,
    /// The repositories that it has given.
    seen: BTreeSet<u64>,
    /// About how many hits are still to come.
    beyond: u64,
    retries: u32,
    has_gaps: bool,
}

pub struct Hits {
    pub hits: Vec<Repository>,
    /// `None` at the end.
    pub next: Option<Place>,
    pub beyond: u64,
    pub has_gaps: bool,
}

#[derive(Deserialize)]
struct Results<T> {
    total_count: u64,
    incomplete_results: bool,
    items: Vec<T>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    repository: Repository,
}

impl Query {
    pub fn repository(typed: &str, github: &Github) -> Result<Self, String> {
        match Address::parse(typed, &github.server).map_err(|error| error.to_string())? {
            Address {
                place: crate::Place::Github(name),
                credentials: None,
            } => Ok(Self::Repository(name)),
            _ => Err("a rule takes a public GitHub repository, as OWNER/NAME".into()),
        }
    }

    pub fn owner(typed: &str, github: &Github) -> Result<Self, String> {
        let name = typed
            .trim()
            .trim_start_matches(github.server.as_str())
            .trim_matches(['@', '/']);
        let is_name = !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if is_name {
            Ok(Self::Owner(name.into()))
        } else {
            Err("an owner is the name of a user or an organisation".into())
        }
    }

    pub fn search(typed: &str) -> Result<Self, String> {
        let query = typed.split_whitespace().collect::<Vec<_>>().join(" ");
        let (quest, own) = if is_code_search(&query) {
            (Self::Code as fn(_) -> _, "size:")
        } else {
            (Self::Repositories as _, "created:")
        };
        if query.is_empty() || query.chars().count() > 200 {
            return Err(
                "a search takes 1 to 200 characters, such as `topic:agent-skills` or `filename:SKILL.md`"
                    .into(),
            );
        } else if query.split(' ').any(|word| word.starts_with(own)) {
            return Err(format!(
                "leave `{own}` out of the search; it is used to get past GitHub's limit of 1,000 hits"
            ));
        }
        Ok(quest(query))
    }

    pub fn text(&self) -> &str {
        let (Self::Repository(text)
        | Self::Owner(text)
        | Self::Repositories(text)
        | Self::Code(text)) = self;
        text
    }

    pub fn bucket(&self) -> &'static str {
        match self {
            Self::Repository(_) | Self::Owner(_) => "core",
            Self::Repositories(_) => "search",
            Self::Code(_) => "code_search",
        }
    }
}

pub fn is_code_search(query: &str) -> bool {
    query.contains("filename:")
}

impl Github {
    /// One request. `place` is `None` at the start of a round.
    pub async fn hits(
        &self,
        quest: &Query,
        place: Option<Place>,
        pushed_since: Option<Time>,
        now: Time,
    ) -> Result<Hits> {
        let last = |hits| Hits {
            hits,
            next: None,
            beyond: 0,
            has_gaps: false,
        };
        let mut place = place.unwrap_or_else(|| {
            let whole = if matches!(quest, Query::Code(_)) {
                (0, LARGEST_FILE)
            } else {
                (FIRST_CREATED, now.millis() as u64 / 1000 + 86_400)
            };
            Place {
                ranges: vec![whole],
                ..Place::default()
            }
        });
        let (page, (low, high)) = (
            place.pages_read + 1,
            place.ranges.last().copied().unwrap_or_default(),
        );
        let time = |seconds: u64| Time::from_millis(seconds as i64 * 1000);
        let (results, hits) = match quest {
            Query::Repository(name) => return Ok(last(vec![self.repository_named(name).await?])),
            Query::Owner(name) => {
                let (hits, has_more) = self.owned_by(name, page).await?;
                place.pages_read = page;
                return Ok(Hits {
                    next: has_more.then_some(place),
                    beyond: u64::from(has_more),
                    ..last(hits)
                });
            }
            Query::Repositories(query) => {
                let pushed = pushed_since
                    .filter(|_| !query.contains("pushed:"))
                    .map(|since| format!(" pushed:>={since}"));
                let query = format!(
                    "{query} is:public created:{}..{}{}",
                    time(low),
                    time(high),
                    pushed.unwrap_or_default()
                );
                self.search("repositories", &query, page, Some).await?
            }
            Query::Code(query) => {
                self.search(
                    "code",
                    &format!("{query} size:{low}..{high}"),
                    page,
                    of_skill_file,
                )
                .await?
            }
        };
        place.seen.extend(hits.iter().map(|hit| hit.id));
        // Code hits are files, and their count is a guess.
        let distinct = matches!(quest, Query::Repositories(_)).then_some(place.seen.len() as u64);
        place.advance(&results, distinct);
        Ok(Hits {
            hits,
            beyond: place.beyond,
            has_gaps: place.has_gaps,
            next: Some(place).filter(|place| !place.ranges.is_empty()),
        })
    }

    /// The best matches, for a preview.
    pub async fn first_hits(&self, quest: &Query) -> Result<Hits> {
        let (results, hits) = match quest {
            Query::Repositories(query) => {
                self.search("repositories", &format!("{query} is:public"), 1, Some)
                    .await?
            }
            Query::Code(query) => self.search("code", query, 1, of_skill_file).await?,
            _ => return self.hits(quest, None, None, Time::from_millis(0)).await,
        };
        let hits = itertools::Itertools::unique_by(hits.into_iter(), |hit| hit.id).collect();
        Ok(Hits {
            hits,
            next: None,
            beyond: results.total_count.saturating_sub(PAGE),
            has_gaps: results.incomplete_results,
        })
    }

    /// Oldest first, as that order shifts least between pages.
    async fn owned_by(&self, name: &str, page: u64) -> Result<(Vec<Repository>, bool)> {
        let paging = format!("sort=created&direction=asc&per_page={PAGE}&page={page}");
        let listed = match self
            .page(self.api_url(&format!("users/{name}/repos?{paging}")))
            .await
        {
            Err(Error::Unreadable(_)) => {
                self.page(self.api_url(&format!("orgs/{name}/repos?type=public&{paging}")))
                    .await
            }
            listed => listed,
        };
        listed.map(|(hits, next)| (hits, next.is_some()))
    }

    async fn search<T>(
        &self,
        kind: &str,
        query: &str,
        page: u64,
        keep: fn(T) -> Option<Repository>,
    ) -> Result<(Results<()>, Vec<Repository>)>
    where
        T: serde::de::DeserializeOwned,
    {
        let mut url = self.api_url(&format!("search/{kind}?per_page={PAGE}&page={page}"));
        url.query_pairs_mut().append_pair("q", query);
        let bucket = if kind == "code" {
            "code_search"
        } else {
            "search"
        };
        let (
            Results {
                total_count,
                incomplete_results,
                items,
            },
            _,
        ) = self.call::<Results<T>>(url, bucket, None).await?;
        let counted = Results {
            total_count,
            incomplete_results,
            items: vec![(); items.len()],
        };
        Ok((counted, items.into_iter().filter_map(keep).collect()))
    }
}

/// `filename:` matches loosely.
fn of_skill_file(file: File) -> Option<Repository> {
    (file.path.rsplit('/').next() == Some("SKILL.md")).then_some(file.repository)
}

impl Place {
    fn advance(&mut self, results: &Results<()>, distinct: Option<u64>) {
        let Some((low, high)) = self.ranges.pop() else {
            return;
        };
        let (read, total) = ((self.pages_read + 1) * PAGE, results.total_count);
        let is_last = read >= total.min(MOST_HITS) || results.items.is_empty();
        let is_faulty = results.incomplete_results
            || (is_last && distinct.is_some_and(|distinct| distinct < total));
        if self.ranges.is_empty() && self.pages_read == 0 {
            self.beyond = total;
        }
        if low < high && (total > MOST_HITS || (is_faulty && self.retries < MOST_RETRIES)) {
            self.retries += u32::from(total <= MOST_HITS);
            let middle = low.midpoint(high);
            self.ranges.extend([(middle + 1, high), (low, middle)]);
        } else {
            self.has_gaps |= is_faulty || total > MOST_HITS;
            self.beyond = if is_last && self.ranges.is_empty() {
                0
            } else {
                self.beyond.saturating_sub(results.items.len() as u64)
            };
            if !is_last {
                self.ranges.push((low, high));
                self.pages_read += 1;
                return;
            }
        }
        self.pages_read = 0;
        self.seen.clear();
    }
}
