//! Runs the same SQL on either database.

use std::ops::{Deref, DerefMut};

use futures_util::TryStreamExt;
use headwater_core::{Clock, Time};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value as Json};
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, Sqlite, SqliteConnection, Transaction};

use crate::error::Result;
use crate::query::Query;
use crate::record::{Record, Tracked};
use crate::signals::{Signals, Topic};
use crate::value::{Column, Value};
use crate::{row, sql};

/// One connection to the database.
pub struct Connection {
    link: Link,
    clock: Clock,
}

/// A writing transaction. Dropping it rolls it back.
pub struct Tx {
    connection: Connection,
    signals: Signals,
    topics: Vec<Topic>,
}

pub(crate) enum Link {
    Sqlite(PoolConnection<Sqlite>),
    SqliteTx(Transaction<'static, Sqlite>),
    Postgres(PoolConnection<Postgres>),
    PostgresTx(Transaction<'static, Postgres>),
}

pub(crate) enum Backend<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

impl Connection {
    pub(crate) fn new(link: Link, clock: Clock) -> Self {
        Self { link, clock }
    }

    pub(crate) fn backend(&mut self) -> Backend<'_> {
        match &mut self.link {
            Link::Sqlite(connection) => Backend::Sqlite(connection),
            Link::SqliteTx(tx) => Backend::Sqlite(tx),
            Link::Postgres(connection) => Backend::Postgres(connection),
            Link::PostgresTx(tx) => Backend::Postgres(tx),
        }
    }

    pub(crate) fn is_sqlite(&self) -> bool {
        matches!(self.link, Link::Sqlite(_) | Link::SqliteTx(_))
    }

    /// The time by the injected clock, which on PostgreSQL follows the database's.
    pub fn now(&self) -> Time {
        self.clock.now()
    }

    /// Reads each row as a struct, by the names of its columns, or as a single value.
    pub async fn all<T: DeserializeOwned>(&mut self, query: Query) -> Result<Vec<T>> {
        let mut decoded = Vec::new();
        for statement in query.statements(self.is_sqlite()) {
            macro_rules! run_on {
                ($connection:expr) => {{
                    let text = AssertSqlSafe(statement.text);
                    let mut query = sqlx::query(text).persistent(statement.reusable);
                    for value in statement.values {
                        query = match value {
                            Value::Bool(value) => query.bind(value),
                            Value::Int(value) => query.bind(value),
                            Value::Text(value) => query.bind(value),
                        };
                    }
                    for row in query.fetch_all($connection).await? {
                        decoded.push(row::decode(&row)?);
                    }
                }};
            }
            match self.backend() {
                Backend::Sqlite(connection) => run_on!(connection),
                Backend::Postgres(connection) => run_on!(connection),
            }
        }
        Ok(decoded)
    }

    pub async fn optional<T: DeserializeOwned>(&mut self, query: Query) -> Result<Option<T>> {
        Ok(self.all(query).await?.into_iter().next())
    }

    pub async fn one<T: DeserializeOwned>(&mut self, query: Query) -> Result<T> {
        let row = self.optional(query).await?;
        Ok(row.ok_or(sqlx::Error::RowNotFound)?)
    }

    /// Whether the query gives any row.
    pub async fn any(&mut self, query: Query) -> Result<bool> {
        Ok(self.optional::<IgnoredAny>(query).await?.is_some())
    }

    /// Streams a whole table.
    pub(crate) async fn each_row(
        &mut self,
        table: &str,
        mut take: impl FnMut(Map<String, Json>) -> Result<()>,
    ) -> Result<()> {
        let text = AssertSqlSafe(format!("SELECT * FROM {table}"));
        macro_rules! run_on {
            ($connection:expr) => {{
                let mut rows = sqlx::query(text).fetch($connection);
                while let Some(row) = rows.try_next().await? {
                    take(row::decode(&row)?)?;
                }
            }};
        }
        match self.backend() {
            Backend::Sqlite(connection) => run_on!(connection),
            Backend::Postgres(connection) => run_on!(connection),
        }
        Ok(())
    }

    /// What SQLite finds wrong with its own file. PostgreSQL has its own tools.
    pub async fn file_damage(&mut self) -> Result<Vec<String>> {
        if !self.is_sqlite() {
            return Ok(Vec::new());
        }
        let query = r#"
            SELECT 'the database file is damaged: ' || integrity_check
            FROM pragma_integrity_check
            WHERE integrity_check <> 'ok'
            UNION ALL
            SELECT DISTINCT 'a row of ' || "table" || ' names one of ' || parent || ' that is gone'
            FROM pragma_foreign_key_check"#;
        self.all(sql!(query)).await
    }
}

impl Tx {
    pub(crate) fn new(connection: Connection, signals: Signals) -> Self {
        Self {
            connection,
            signals,
            topics: Vec::new(),
        }
    }

    pub async fn execute(&mut self, query: Query) -> Result<()> {
        self.all::<IgnoredAny>(query).await.map(drop)
    }

    /// Inserts each record, or overwrites the row with its key.
    pub async fn save<R: Record>(&mut self, records: &[R]) -> Result<()> {
        self.execute(R::upsert(records)).await
    }

    /// Writes the record only if it differs from what was read, and says whether it did.
    pub async fn save_changes<R: Record>(&mut self, record: &mut Tracked<R>) -> Result<bool> {
        let Some(changed) = record.take_change() else {
            return Ok(false);
        };
        self.save(std::slice::from_ref(changed)).await?;
        Ok(true)
    }

    /// Holds the rows of `table` with these ids until the transaction ends.
    ///
    /// On SQLite the transaction holds everything already.
    pub async fn lock<K: Column>(&mut self, table: &str, ids: &[K]) -> Result<()> {
        let query = format!("SELECT 1 FROM {table} WHERE id IN ({{rows}}) ORDER BY id");
        if !self.is_sqlite() {
            self.execute(sql!(query).list(ids).locking()).await?;
        }
        Ok(())
    }

    pub async fn lock_all(&mut self, table: &str) -> Result<()> {
        let query = format!("SELECT COUNT(*) FROM (SELECT 1 FROM {table} FOR NO KEY UPDATE) held");
        if !self.is_sqlite() {
            self.execute(sql!(query)).await?;
        }
        Ok(())
    }

    /// Wakes this process's waiters for `topic` once the transaction has committed.
    pub fn wake(&mut self, topic: Topic) {
        if !self.topics.contains(&topic) {
            self.topics.push(topic);
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self.connection.link {
            Link::SqliteTx(tx) => tx.commit().await?,
            Link::PostgresTx(tx) => tx.commit().await?,
            Link::Sqlite(_) | Link::Postgres(_) => {}
        }
        for topic in self.topics {
            self.signals.send(topic);
        }
        Ok(())
    }
}

impl Deref for Tx {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.connection
    }
}
