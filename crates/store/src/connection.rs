//! Runs the same SQL on either database.

use std::ops::{Deref, DerefMut};

use serde::de::DeserializeOwned;
use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, PgConnection, Postgres, Sqlite, SqliteConnection, Transaction};

use crate::{Column, Query, Record, Result, Value, row, sql};

pub struct Connection(pub(crate) Link);

/// A writing transaction. Dropping it rolls it back.
pub struct Tx(pub(crate) Connection);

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
    pub(crate) fn backend(&mut self) -> Backend<'_> {
        match &mut self.0 {
            Link::Sqlite(connection) => Backend::Sqlite(connection),
            Link::SqliteTx(tx) => Backend::Sqlite(tx),
            Link::Postgres(connection) => Backend::Postgres(connection),
            Link::PostgresTx(tx) => Backend::Postgres(tx),
        }
    }

    pub(crate) fn is_sqlite(&mut self) -> bool {
        matches!(self.backend(), Backend::Sqlite(_))
    }

    /// Reads each row as a struct (by column name), a tuple (by position) or a single value.
    pub async fn all<T: DeserializeOwned>(&mut self, query: Query) -> Result<Vec<T>> {
        Ok(self.all_with::<T, serde::de::IgnoredAny>(query).await?.into_iter().map(|(row, _)| row).collect())
    }

    /// Reads each row as two structs.
    pub async fn all_with<T: DeserializeOwned, U: DeserializeOwned>(
        &mut self,
        query: Query,
    ) -> Result<Vec<(T, U)>> {
        let mut decoded = Vec::new();
        for statement in query.statements(self.is_sqlite()) {
            macro_rules! run_on {
                ($connection:expr) => {{
                    let mut query = sqlx::query(AssertSqlSafe(statement.text)).persistent(statement.reusable);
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
        Ok(self.optional(query).await?.ok_or(sqlx::Error::RowNotFound)?)
    }
}

impl Tx {
    pub async fn execute(&mut self, query: Query) -> Result<()> {
        self.all::<serde::de::IgnoredAny>(query).await.map(drop)
    }

    /// Inserts each record, or overwrites the row with its key.
    pub async fn save<R: Record>(&mut self, records: &[R]) -> Result<()> {
        self.execute(R::upsert(records)).await
    }

    /// Holds the rows of `table` with these keys until the transaction ends.
    ///
    /// Whoever locks more than one source locks the platform first. On SQLite the transaction holds everything already.
    pub async fn lock<K: Column>(&mut self, table: &str, key: &str, keys: &[K]) -> Result<()> {
        if self.is_sqlite() {
            return Ok(());
        }
        let text =
            format!("SELECT 1 FROM {table} WHERE {key} IN ({{rows}}) ORDER BY {key} FOR NO KEY UPDATE");
        self.execute(sql!(text).list(keys)).await
    }

    pub async fn lock_all(&mut self, table: &str) -> Result<()> {
        if self.is_sqlite() {
            return Ok(());
        }
        self.execute(sql!(format!("SELECT COUNT(*) FROM (SELECT 1 FROM {table} FOR NO KEY UPDATE) locked")))
            .await
    }

    /// Takes turns with claims, admissions, decisions and the pause.
    pub async fn lock_platform(&mut self) -> Result<()> {
        self.lock_all("platform").await
    }

    pub async fn commit(self) -> Result<()> {
        match self.0.0 {
            Link::SqliteTx(tx) => tx.commit().await?,
            Link::PostgresTx(tx) => tx.commit().await?,
            Link::Sqlite(_) | Link::Postgres(_) => {}
        }
        Ok(())
    }
}

impl Deref for Tx {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl DerefMut for Tx {
    fn deref_mut(&mut self) -> &mut Connection {
        &mut self.0
    }
}
