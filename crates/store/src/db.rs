use std::fs::File;
use std::path::Path;
use std::time::Duration;

use headwater_core::{Clock, Secret};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, PgPool, SqlitePool};

use crate::connection::Link;
use crate::migrate::migrate;
use crate::{Connection, Error, Objects, Result, Tx, sql};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(path)
}

fn postgres_options(url: &Secret) -> Result<PgConnectOptions> {
    let url = Some(url.expose()).filter(|url| url.starts_with("postgres"));
    url.and_then(|url| url.parse().ok())
        .ok_or(Error::NotPostgres)
}

pub(crate) async fn holds_a_hub(url: &Secret) -> Result<bool> {
    let mut link = postgres_options(url)?.connect().await?;
    Ok(
        sqlx::query_scalar("SELECT to_regclass('review_items') IS NOT NULL")
            .fetch_one(&mut link)
            .await?,
    )
}

#[derive(Clone)]
pub struct Db(Pools);

#[derive(Clone)]
enum Pools {
    /// SQLite takes one writer at a time; queueing here is cheaper than its busy loop.
    Sqlite {
        writer: SqlitePool,
        readers: SqlitePool,
    },
    Postgres(PgPool, Clock),
}

impl Db {
    pub(crate) async fn sqlite(folder: &Path) -> Result<Self> {
        let file = SqliteConnectOptions::new()
            .filename(folder.join("hub.db"))
            .busy_timeout(LONGEST_WAIT);
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .acquire_timeout(LONGEST_WAIT)
        };
        let durable = file
            .clone()
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("temp_store", "memory");
        let db = Self(Pools::Sqlite {
            writer: pool(1).connect_lazy_with(durable.create_if_missing(true)),
            readers: pool(4).connect_lazy_with(file.pragma("query_only", "on")),
        });
        // Switching to WAL does not wait for a busy file, so two first starts take turns.
        let path = folder.join("hub.lock");
        let lock = move || {
            open_private(&path)
                .and_then(|f| f.lock().map(|()| f))
                .map_err(Error::at(&path))
        };
        let _turn = headwater_core::blocking(lock).await?;
        // SQLite would make it readable by all, and it holds the credentials of sources.
        if !folder.join("hub.db").exists() {
            open_private(&folder.join("hub.db")).map_err(Error::at(folder))?;
        }
        migrate(&db).await?;
        Ok(db)
    }

    pub(crate) async fn postgres(url: &Secret, clock: Clock) -> Result<Self> {
        let options = postgres_options(url)?;
        // A pool retries a refused connection until it times out, and then does not say why.
        sqlx::Connection::close(options.connect().await?).await?;
        let pool = PgPoolOptions::new()
            .max_connections(8)
            .acquire_timeout(LONGEST_WAIT);
        let db = Self(Pools::Postgres(pool.connect_lazy_with(options), clock));
        migrate(&db).await?;
        Ok(db)
    }

    /// For reading only. Each statement sees what was committed before it began.
    pub async fn read(&self) -> Result<Connection> {
        Ok(Connection(match &self.0 {
            Pools::Sqlite { readers, .. } => Link::Sqlite(readers.acquire().await?),
            Pools::Postgres(pool, clock) => {
                Link::Postgres(on_its_time(pool, clock).await?.acquire().await?)
            }
        }))
    }

    /// For reading only. Every statement sees the same moment.
    pub(crate) async fn snapshot(&self) -> Result<Connection> {
        Ok(Connection(match &self.0 {
            Pools::Sqlite { readers, .. } => Link::SqliteTx(readers.begin().await?),
            Pools::Postgres(pool, _) => Link::PostgresTx(
                pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                    .await?,
            ),
        }))
    }

    /// One process that looked for archives in the wrong place would take them for lost, and store new ones there.
    /// So a bucket that answers can take the folder's place only in a hub that was never served or filled.
    pub(crate) async fn claim_objects(&self, place: &str, objects: &Objects) -> Result<()> {
        let known: String = self
            .read()
            .await?
            .one(sql!("SELECT objects FROM platform"))
            .await?;
        if known == place {
            return Ok(());
        }
        objects.is_ready().await?;
        let mut tx = self.begin().await?;
        let claim = sql!(
            "UPDATE platform SET objects = $1 WHERE objects = $1 OR (objects = '' AND NOT EXISTS (
                SELECT 1 FROM packages UNION ALL SELECT 1 FROM invitations UNION ALL SELECT 1 FROM users)) RETURNING id",
            place
        );
        let known = if known.is_empty() {
            "its data directory".into()
        } else {
            known
        };
        tx.optional::<i64>(claim)
            .await?
            .ok_or(Error::ObjectsElsewhere(known))?;
        tx.commit().await
    }

    pub async fn begin(&self) -> Result<Tx> {
        Ok(Tx(Connection(match &self.0 {
            Pools::Sqlite { writer, .. } => {
                Link::SqliteTx(writer.begin_with("BEGIN IMMEDIATE").await?)
            }
            Pools::Postgres(pool, clock) => {
                Link::PostgresTx(on_its_time(pool, clock).await?.begin().await?)
            }
        })))
    }
}

/// Hubs must agree on when a lease ends, so each sets its clock by the database's.
async fn on_its_time<'a>(pool: &'a PgPool, clock: &Clock) -> Result<&'a PgPool> {
    if clock.needs_setting() {
        let millis = sqlx::query_scalar(
            "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
        )
        .fetch_one(&mut *pool.acquire().await?)
        .await?;
        clock.set(headwater_core::Time::from_millis(millis));
    }
    Ok(pool)
}
