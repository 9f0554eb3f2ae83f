//! Counts fetches in memory and writes them in batches, so that serving never waits for a write.
//!
//! A process that is killed loses those of its last moments.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use headwater_access::Caller;
use headwater_core::Time;
use headwater_protocol::api::Skill;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Tx, row, sql, text_column};

use crate::waiting::DAY;

/// How long a fetch waits for others to be written with.
const GATHERING: Duration = Duration::from_secs(2);

/// What was fetched. It is cheap to clone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fetched {
    Version { skill: i64, version: Arc<str> },
    Marketplace(Arc<str>),
}

impl Fetched {
    pub fn version_of(skill: &Skill) -> Self {
        Self::Version {
            skill: skill.id,
            version: skill.version.as_str().into(),
        }
    }
}

/// What it was fetched with. There are few, so no caller can fill the table by inventing names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Program {
    Headwater,
    Skills,
    /// That client, or OpenClaw.
    Clawhub,
    Git,
    /// Any agent, over the Model Context Protocol.
    Mcp,
    Browser,
    Other,
}

text_column!(Program);

/// The fetches that this process has not written yet.
pub struct Recorder {
    store: Store,
    tallies: Mutex<Tallies>,
    /// Held while a batch is written.
    turn: tokio::sync::Mutex<()>,
}

/// In one order, so that two hubs never wait for each other's rows.
type Tallies = BTreeMap<Key, Tally>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    what: Fetched,
    /// Empty if it is anonymous.
    caller: String,
    program: Program,
    day: i64,
}

#[derive(Clone, Copy)]
struct Tally {
    count: u64,
    first_at: Time,
    last_at: Time,
}

impl Recorder {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self {
            store,
            tallies: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
        })
    }

    pub fn note(self: &Arc<Self>, what: Fetched, caller: &Caller, program: Program) {
        let now = self.store.clock.now();
        let key = Key {
            what,
            caller: caller.name().unwrap_or_default().into(),
            program,
            day: day_of(now),
        };
        let tally = Tally {
            count: 1,
            first_at: now,
            last_at: now,
        };
        self.add([(key, tally)]);
    }

    /// Writes all that has been noted. What cannot be written is kept, and is tried again.
    pub async fn flush(self: &Arc<Self>) -> Result<()> {
        let recorder = self.clone();
        // It goes on if the caller gives up, or the batch would be lost.
        let writing = tokio::spawn(async move {
            let _turn = recorder.turn.lock().await;
            let batch = std::mem::take(&mut *recorder.tallies());
            let written = write(&recorder.store, &batch).await;
            written.inspect_err(|_| recorder.add(batch))
        });
        writing
            .await
            .map_err(|error| ErrorKind::Unavailable.error(error))?
    }

    /// The first of a batch sets the time at which it is written.
    fn add(self: &Arc<Self>, more: impl IntoIterator<Item = (Key, Tally)>) {
        let mut tallies = self.tallies();
        if tallies.is_empty() {
            tokio::spawn(self.clone().flush_soon());
        }
        for (key, tally) in more {
            let merge = |sum: &mut Tally| {
                sum.count += tally.count;
                sum.first_at = sum.first_at.min(tally.first_at);
                sum.last_at = sum.last_at.max(tally.last_at);
            };
            tallies.entry(key).and_modify(merge).or_insert(tally);
        }
    }

    async fn flush_soon(self: Arc<Self>) {
        tokio::time::sleep(GATHERING).await;
        if let Err(error) = self.flush().await {
            tracing::warn!("cannot record installs, and will try again: {error}");
        }
    }

    fn tallies(&self) -> MutexGuard<'_, Tallies> {
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn write(store: &Store, batch: &Tallies) -> Result<()> {
    if batch.is_empty() {
        return Ok(());
    }
    let mut versions = Vec::new();
    let mut marketplaces = Vec::new();
    let mut totals = BTreeMap::<i64, u64>::new();
    for (key, tally) in batch {
        let by = row![key.caller, key.program, key.day];
        let when = row![tally.count, tally.first_at, tally.last_at];
        match &key.what {
            Fetched::Version { skill, version } => {
                versions.push([row![skill, **version], by, when].concat());
                *totals.entry(*skill).or_default() += tally.count;
            }
            Fetched::Marketplace(name) => marketplaces.push([row![**name], by, when].concat()),
        }
    }
    let upsert = |start: &str, what: &str| {
        format!(
            "{start} AS known ({what}, caller, client, day, count, first_at, last_at) VALUES {{rows}}
             ON CONFLICT ({what}, caller, client, day) DO UPDATE
             SET count = known.count + excluded.count,
                 last_at = CASE
                     WHEN excluded.last_at > known.last_at THEN excluded.last_at
                     ELSE known.last_at
                 END"
        )
    };
    let mut tx = store.db.begin().await?;
    let of_versions = upsert("INSERT INTO fetches", "skill_id, version");
    tx.execute(sql!(of_versions).rows(versions)).await?;
    let of_marketplaces = upsert("INSERT INTO marketplace_fetches", "marketplace");
    tx.execute(sql!(of_marketplaces).rows(marketplaces)).await?;
    let add_up = "
        INSERT INTO fetch_totals (skill_id, count) VALUES {rows}
        ON CONFLICT (skill_id) DO UPDATE SET count = fetch_totals.count + excluded.count";
    let totals = totals.iter().map(|(skill, count)| row![skill, count]);
    tx.execute(sql!(add_up).rows(totals)).await?;
    Ok(tx.commit().await?)
}

/// Forgets the days that ended longer ago than `retention`. The totals stay.
pub(crate) async fn expire(tx: &mut Tx, retention: Duration) -> Result<()> {
    let first_kept = day_of(tx.now().before(retention));
    let versions = sql!("DELETE FROM fetches WHERE day < $1", first_kept);
    tx.execute(versions).await?;
    let marketplaces = sql!("DELETE FROM marketplace_fetches WHERE day < $1", first_kept);
    Ok(tx.execute(marketplaces).await?)
}

/// Since 1970, in UTC.
fn day_of(time: Time) -> i64 {
    time.millis().div_euclid(DAY.as_millis() as i64)
}
