//! Keeps reviewers from being buried. Admission closes at the high mark, and opens again at the low one.

use std::collections::BTreeMap;

use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::Backlog;
use headwater_store::{Connection, Tx, sql};

use crate::settings::{Marks, Settings};

pub(crate) struct Backlogs {
    pub platform: Backlog,
    pub namespaces: BTreeMap<String, Backlog>,
}

impl Backlogs {
    /// A package has at most one open item or upload, so each counts once. An admission ends with its lease.
    pub async fn count(db: &mut Connection, settings: &Settings, now: Time) -> Result<Self> {
        // One statement, so that a package passing from intake to review is never missed.
        let query = sql!(
            "SELECT namespace, COUNT(*), FALSE FROM review_items WHERE state IN ('pending', 'conflict') GROUP BY state, namespace
             UNION ALL
             SELECT s.namespace, COUNT(*), FALSE FROM packages p
             JOIN sources s ON s.id = p.source_id JOIN tasks t ON t.source_id = p.source_id
             WHERE p.state IN ('admitted', 'received') AND (p.state = 'received' OR t.due_at > $1) GROUP BY s.namespace
             UNION ALL SELECT name, 0, throttled FROM namespaces
             UNION ALL SELECT NULL, 0, throttled FROM platform",
            now,
        );
        let empty = |namespace, Marks { high, low }| Backlog {
            namespace,
            count: 0,
            high,
            low: if low < high { low } else { high * 4 / 5 },
            closed: false,
        };
        let mut all = Self {
            platform: empty(None, settings.platform_backlog),
            namespaces: BTreeMap::new(),
        };
        for (namespace, count, was_closed) in db.all::<(Option<String>, u64, bool)>(query).await? {
            all.platform.count += count;
            let Some(name) = namespace else {
                all.platform.closed = was_closed;
                continue;
            };
            let backlog = all
                .namespaces
                .entry(name.clone())
                .or_insert_with(|| empty(Some(name), settings.namespace_backlog));
            (backlog.count, backlog.closed) = (backlog.count + count, backlog.closed || was_closed);
        }
        all.each().for_each(judge);
        Ok(all)
    }

    /// Counts only if some admission is closed, which is rare.
    pub async fn if_any_is_closed(db: &mut Connection, now: Time) -> Result<Option<Self>> {
        let any = sql!(
            "SELECT 1 FROM platform WHERE throttled UNION ALL SELECT 1 FROM namespaces WHERE throttled"
        );
        if db.optional::<i64>(any).await?.is_none() {
            return Ok(None);
        }
        let settings = Settings::load(db).await?;
        Self::count(db, &settings, now).await.map(Some)
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Backlog> {
        self.namespaces.values_mut().chain([&mut self.platform])
    }

    /// Why nothing is admitted to the namespace, if nothing is.
    pub fn closure(&self, namespace: &str) -> Option<String> {
        let closed = [Some(&self.platform), self.namespaces.get(namespace)]
            .into_iter()
            .flatten()
            .find(|one| one.closed)?;
        let whose = closed
            .namespace
            .as_ref()
            .map_or("the platform's".into(), |name| format!("@{name}'s"));
        Some(format!(
            "waiting until {whose} review backlog falls to {}",
            closed.low
        ))
    }

    /// Takes up to `wanted` places, and says how many.
    pub fn take(&mut self, namespace: &str, wanted: usize) -> usize {
        let free = |one: &Backlog| if one.closed { 0 } else { one.high - one.count };
        let granted = self
            .namespaces
            .get(namespace)
            .map_or(0, free)
            .min(free(&self.platform))
            .min(wanted as u64);
        for one in self
            .each()
            .filter(|one| one.namespace.as_ref().is_none_or(|name| name == namespace))
        {
            one.count += granted;
            judge(one);
        }
        granted as usize
    }

    /// The caller has held the platform's lock since it counted.
    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        tx.execute(sql!(
            "UPDATE platform SET throttled = $1 WHERE throttled <> $1",
            self.platform.closed
        ))
        .await?;
        for closed in [true, false] {
            let names = self
                .namespaces
                .iter()
                .filter(|(_, one)| one.closed == closed)
                .map(|(name, _)| name);
            let update = sql!(
                "UPDATE namespaces SET throttled = $1 WHERE throttled <> $1 AND name IN ({rows})",
                closed
            )
            .list(names);
            tx.execute(update).await?;
        }
        Ok(())
    }
}

fn judge(backlog: &mut Backlog) {
    backlog.closed =
        backlog.count >= backlog.high || (backlog.closed && backlog.count > backlog.low);
}
