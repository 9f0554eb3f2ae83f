//! A hub that has grown large. One repository is synced for real, and its rows are then multiplied.

use std::process::Command;

use headwater_catalogue::Catalogue;
use headwater_client::Client;
use headwater_core::{Clock, random_id};
use headwater_hub::Hub;
use headwater_server::App;
use headwater_store::{Store, sql};
use headwater_testkit::{Github, Repo, corpus};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::timing::{headwater, scratch, time};

pub struct Estate {
    pub github: Github,
    pub repo: Repo,
    pub store: Store,
    pub client: Client,
    data: tempfile::TempDir,
    database: Option<String>,
}

/// The numbers from 1 to `$1`, as the table `n`.
pub const NUMBERS: &str =
    "WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < $1)";

impl Estate {
    /// Every source is up to date, and due.
    pub async fn new(sources: u32, postgres: Option<&str>) -> Self {
        let (github, repo, data) = (Github::start(), corpus::skills(3, 10, 0), scratch());
        github.host("bench/r0", &repo);
        let mut database = None;
        if let Some(server) = postgres {
            let schema = format!("bench_{}", random_id());
            let mut connection = PgConnection::connect(server).await.unwrap();
            connection.execute(AssertSqlSafe(format!("CREATE SCHEMA {schema}"))).await.unwrap();
            let separator = if server.contains('?') { '&' } else { '?' };
            database = Some(format!("{server}{separator}options=-c%20search_path%3D{schema}"));
        }
        let store = Store::open(data.path(), database.clone().map(Into::into).as_ref(), Clock::system())
            .await
            .unwrap();
        let api = headwater_upstream::github::Github::at(github.url().parse().unwrap(), None);
        let (hub, catalogue) = (Hub::new(store.clone(), api), Catalogue::new(store.clone()));
        let app = App { hub, catalogue, worker_key: None, webhook_secret: None };
        let estate =
            Self { client: Client::in_process(app.in_process_router()), github, repo, store, data, database };
        time(estate.command().args(["sync", "bench/r0"]));
        let copies = format!(
            "{NUMBERS} INSERT INTO sources (id, namespace, namespace_chosen, kind, identity, node_id, locator, name, url,
                 branch, listed_commit, listed_under)
             SELECT 1 + i, namespace, FALSE, kind, substr(identity, 1, length(identity) - 4) || (1001 + i), 'R_' || (1001 + i),
                 substr(url, 1, length(url) - 1) || i, 'bench/r' || i, url, branch, listed_commit, listed_under FROM sources, n"
        );
        let tasks = "INSERT INTO tasks (source_id, work, is_platform, due_at, check_at)
                     SELECT id, 'github', TRUE, id, id FROM sources WHERE id > 1";
        let mut tx = estate.store.db.begin().await.unwrap();
        tx.execute(sql!(copies, sources - 1)).await.unwrap();
        tx.execute(sql!(tasks)).await.unwrap();
        tx.commit().await.unwrap();
        estate
    }

    /// The program, on this hub's data and with a GitHub token.
    pub fn command(&self) -> Command {
        let mut command = headwater();
        command.env("GITHUB_SERVER_URL", self.github.url()).env("GITHUB_TOKEN", Github::TOKEN);
        command
            .env("HEADWATER_DATA", self.data.path())
            .envs(self.database.as_ref().map(|url| ("HEADWATER_DATABASE_URL", url)));
        command
    }

    /// Does what PostgreSQL's autovacuum would have done while the hub grew.
    pub async fn settle(&self) {
        if let Some(url) = &self.database {
            PgConnection::connect(url).await.unwrap().execute("VACUUM ANALYZE").await.unwrap();
        }
    }
}
