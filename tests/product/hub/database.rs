//! The suite runs on SQLite, or on the PostgreSQL server that `HEADWATER_TEST_POSTGRES` names.

use headwater_core::{Clock, random_id};
use headwater_store::{Error, StorageUrls, Store, sql};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use super::world::World;

/// A schema for one test, dropped with it.
pub struct Schema {
    server: String,
    name: String,
}

impl Schema {
    pub fn if_on_postgres() -> Option<Self> {
        let schema = Self {
            server: std::env::var("HEADWATER_TEST_POSTGRES").ok()?,
            name: format!("test_{}", random_id()),
        };
        schema.execute(format!("CREATE SCHEMA {}", schema.name));
        Some(schema)
    }

    pub fn url(&self) -> String {
        let separator = if self.server.contains('?') { '&' } else { '?' };
        format!(
            "{}{separator}options=-c%20search_path%3D{}",
            self.server, self.name
        )
    }

    fn execute(&self, statement: String) {
        block_on(async {
            let mut connection = PgConnection::connect(&self.server).await.unwrap();
            connection.execute(AssertSqlSafe(statement)).await.unwrap();
        });
    }
}

/// On a thread of its own, as the caller may be inside a runtime or outside one.
pub fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let run = || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(work)
    };
    std::thread::scope(|scope| scope.spawn(run).join()).unwrap()
}

impl Drop for Schema {
    fn drop(&mut self) {
        // A killed process's transaction may linger; the schema is not worth waiting for then.
        let drop = format!("DROP SCHEMA {} CASCADE", self.name);
        self.execute(format!(
            "SET lock_timeout = 500; DO $$ BEGIN {drop}; EXCEPTION WHEN OTHERS THEN END $$"
        ));
    }
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let world = World::new().await;
    world.expect_damage();
    let mut tx = world.store.db.begin().await.unwrap();
    tx.execute(sql!("INSERT INTO migrations (step) VALUES (999)"))
        .await
        .unwrap();
    tx.commit().await.unwrap();
    assert!(matches!(
        world.open_store().await,
        Err(Error::NewerFormat { found: 999, .. })
    ));
}

#[tokio::test]
async fn first_starts_at_the_same_time_all_succeed() {
    let data = tempfile::tempdir().unwrap();
    let schema = Schema::if_on_postgres();
    let elsewhere = StorageUrls {
        database: schema.as_ref().map(|schema| schema.url().into()),
        objects: None,
    };
    let starts = (0..4).map(|_| Store::open(data.path(), &elsewhere, Clock::system()));
    futures_util::future::try_join_all(starts).await.unwrap();
}
