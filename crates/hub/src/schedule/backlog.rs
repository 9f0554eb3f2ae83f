//! Keeps reviewers from being buried. Admission closes at the high mark, and opens at the low one.

use std::collections::BTreeMap;

use headwater_protocol::Result;
use headwater_protocol::api;
use headwater_store::{Connection, Tx, row, sql};
use serde::Deserialize;

use crate::operations::settings::values::{Marks, Settings};
use crate::review::item::OPEN;

/// The name of the platform's own backlog, which no namespace can have.
const PLATFORM: &str = "";

/// The backlog of the platform, and of each namespace that has one.
pub(crate) struct Backlogs {
    by_name: BTreeMap<String, Backlog>,
    namespace_marks: Marks,
}

struct Backlog {
    count: u64,
    marks: Marks,
    /// As the database has it.
    was_closed: bool,
}

#[derive(Deserialize)]
struct CountRow {
    namespace: String,
    count: u64,
    was_closed: bool,
}

impl Backlogs {
    /// Counts open items, and packages on their way to review. An admission ends with its lease.
    pub async fn count(db: &mut Connection, settings: &Settings) -> Result<Self> {
        // One statement, so that a package passing from the intake to review is never missed.
        let query = format!(
            "SELECT namespace, COUNT(*) AS count, FALSE AS was_closed
             FROM items
             WHERE state IN {OPEN}
             GROUP BY state, namespace
             UNION ALL
             SELECT s.namespace, COUNT(*), FALSE
             FROM packages p
             JOIN sources s ON s.id = p.source_id
             JOIN tasks t ON t.source_id = p.source_id
             WHERE p.state IN ('admitted', 'received') AND (p.state = 'received' OR t.due_at > $1)
             GROUP BY s.namespace
             UNION ALL
             SELECT namespace, 0, TRUE FROM closed_backlogs"
        );
        let query = sql!(query, db.now());
        let mut backlogs = Self {
            by_name: [(PLATFORM.into(), Backlog::new(settings.platform_backlog))].into(),
            namespace_marks: settings.namespace_backlog,
        };
        for row in db.all::<CountRow>(query).await? {
            backlogs.add(&row.namespace, row.count);
            backlogs.named(&row.namespace).was_closed |= row.was_closed;
        }
        Ok(backlogs)
    }

    /// Counts only if some admission is closed, which is rare.
    pub async fn if_any_is_closed(db: &mut Connection) -> Result<Option<Self>> {
        if !db.any(sql!("SELECT 1 FROM closed_backlogs")).await? {
            return Ok(None);
        }
        let settings = Settings::load(db).await?;
        Self::count(db, &settings).await.map(Some)
    }

    /// Why nothing is admitted to the namespace, if nothing is.
    pub fn closure(&self, namespace: &str) -> Option<String> {
        let closed = |name| self.by_name.get(name).filter(|one| one.is_closed());
        let (whose, backlog) = match closed(PLATFORM) {
            Some(platform) => ("the platform".into(), platform),
            None => (format!("@{namespace}"), closed(namespace)?),
        };
        let low = backlog.low_mark();
        Some(format!(
            "waiting until {whose}'s review backlog falls to {low}"
        ))
    }

    /// Takes up to `wanted` places, and says how many.
    pub fn take(&mut self, namespace: &str, wanted: usize) -> usize {
        let free = self
            .named(namespace)
            .free()
            .min(self.named(PLATFORM).free());
        let granted = free.min(wanted as u64);
        self.add(namespace, granted);
        granted as usize
    }

    /// The caller has held the platform's lock since it counted.
    pub async fn save(&self, tx: &mut Tx) -> Result<()> {
        let became = |closed: bool| {
            let all = self.by_name.iter();
            all.filter(move |(_, one)| one.is_closed() == closed && one.was_closed != closed)
                .map(|(name, _)| row![name])
        };
        let close = sql!("INSERT INTO closed_backlogs (namespace) VALUES {rows}");
        tx.execute(close.rows(became(true))).await?;
        let open = sql!("DELETE FROM closed_backlogs WHERE namespace IN ({rows})");
        Ok(tx.execute(open.rows(became(false))).await?)
    }

    /// The platform's, and then those of the namespaces that have anything in them.
    pub fn describe(&self) -> Vec<api::Backlog> {
        let all = self.by_name.iter();
        let shown = all.filter(|(name, one)| *name == PLATFORM || one.count > 0);
        let described = shown.map(|(name, one)| api::Backlog {
            namespace: (name != PLATFORM).then(|| name.clone()),
            count: one.count,
            high: one.marks.high,
            low: one.low_mark(),
            closed: one.is_closed(),
        });
        described.collect()
    }

    fn add(&mut self, namespace: &str, count: u64) {
        if namespace != PLATFORM {
            self.named(namespace).count += count;
            self.named(PLATFORM).count += count;
        }
    }

    fn named(&mut self, name: &str) -> &mut Backlog {
        let empty = Backlog::new(self.namespace_marks);
        self.by_name.entry(name.into()).or_insert(empty)
    }
}

impl Backlog {
    fn new(marks: Marks) -> Self {
        Self {
            count: 0,
            marks,
            was_closed: false,
        }
    }

    fn low_mark(&self) -> u64 {
        let Marks { high, low } = self.marks;
        if low < high { low } else { high * 4 / 5 }
    }

    fn is_closed(&self) -> bool {
        self.count >= self.marks.high || (self.was_closed && self.count > self.low_mark())
    }

    fn free(&self) -> u64 {
        if self.is_closed() {
            0
        } else {
            self.marks.high - self.count
        }
    }
}

/// Whoever raises a high mark wants more now, not at the low mark.
pub(crate) async fn reopen_if_raised(tx: &mut Tx, old: &Settings, new: &Settings) -> Result<()> {
    let platform = new.platform_backlog.high > old.platform_backlog.high;
    let namespaces = new.namespace_backlog.high > old.namespace_backlog.high;
    let delete = "
        DELETE FROM closed_backlogs WHERE CASE WHEN namespace = $1 THEN $2 ELSE $3 END";
    Ok(tx
        .execute(sql!(delete, PLATFORM, platform, namespaces))
        .await?)
}

/// Why nothing is admitted to the namespace, if nothing is.
pub(crate) async fn closure(db: &mut Connection, namespace: &str) -> Result<Option<String>> {
    let backlogs = Backlogs::if_any_is_closed(db).await?;
    Ok(backlogs.and_then(|all| all.closure(namespace)))
}
