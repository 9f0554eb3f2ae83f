//! Runs the same SQL on either database.

use std::ops::{Deref, DerefMut};

use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde_json::Map;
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
        Ok(self
            .all_with::<T, serde::de::IgnoredAny>(query)
            .await?
            .into_iter()
            .map(|(row, _)| row)
            .collect())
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
                    let mut query =
                        sqlx::query(AssertSqlSafe(statement.text)).persistent(statement.reusable);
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

    /// Streams a whole table.
    pub(crate) async fn each_row(
        &mut self,
        table: &str,
        mut take: impl FnMut(Map<String, serde_json::Value>) -> Result<()>,
    ) -> Result<()> {
        macro_rules! run_on {
            ($connection:expr) => {{
                let mut rows =
                    sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch($connection);
                while let Some(row) = rows.try_next().await? {
                    take(row::decode::<_, serde::de::IgnoredAny, _>(&row)?.0)?;
                }
            }};
        }
        match self.backend() {
            Backend::Sqlite(connection) => run_on!(connection),
            Backend::Postgres(connection) => run_on!(connection),
        }
        Ok(())
    }

    /// Each column's name and type.
    pub(crate) async fn columns_of(&mut self, table: &str) -> Result<Vec<(String, String)>> {
        let text = match self.is_sqlite() {
            true => "SELECT name, type FROM pragma_table_info($1)",
            false => {
                "SELECT CAST(column_name AS TEXT), CAST(data_type AS TEXT) FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1"
            }
        };
        self.all(sql!(text, table)).await
    }

    /// What SQLite finds wrong with its own file. PostgreSQL has its own tools.
    pub async fn file_damage(&mut self) -> Result<Vec<String>> {
        if !self.is_sqlite() {
            return Ok(Vec::new());
        }
        let query = "SELECT 'the database file is damaged: ' || integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
                     UNION ALL SELECT DISTINCT 'a row of ' || \"table\" || ' names one of ' || parent || ' that is gone' FROM pragma_foreign_key_check";
        self.all(sql!(query)).await
    }

    pub async fn optional<T: DeserializeOwned>(&mut self, query: Query) -> Result<Option<T>> {
        Ok(self.all(query).await?.into_iter().next())
    }

    pub async fn one<T: DeserializeOwned>(&mut self, query: Query) -> Result<T> {
        Ok(self
            .optional(query)
            .await?
            .ok_or(sqlx::Error::RowNotFound)?)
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
        let text = format!(
            "SELECT 1 FROM {table} WHERE {key} IN ({{rows}}) ORDER BY {key} FOR NO KEY UPDATE"
        );
        self.execute(sql!(text).list(keys)).await
    }

    pub async fn lock_all(&mut self, table: &str) -> Result<()> {
        if self.is_sqlite() {
            return Ok(());
        }
        self.execute(sql!(format!(
            "SELECT COUNT(*) FROM (SELECT 1 FROM {table} FOR NO KEY UPDATE) locked"
        )))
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
