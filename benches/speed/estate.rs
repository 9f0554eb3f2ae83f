//! A hub that has grown large. One repository is synced for real, and its rows are then multiplied.

use std::process::Command;

use headwater_client::Client;
use headwater_core::{Clock, random_id};

use headwater_server::App;
use headwater_store::{Store, sql};
use headwater_testkit::{Github, Repo, corpus};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::timing::{headwater, scratch, time};

pub struct Estate {
    pub github: Github,
    pub repo: Repo,
    pub store: Store,
    pub app: App,
    pub client: Client,
    data: tempfile::TempDir,
    database: Option<String>,
}

/// The numbers from 1 to `$1`, as the table `n`.
pub const NUMBERS: &str =
    "WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < $1)";

/// The URL of a new, empty schema on a PostgreSQL server.
pub async fn fresh_schema(server: &str) -> String {
    let schema = format!("bench_{}", random_id());
    let mut connection = PgConnection::connect(server).await.unwrap();
    let create = AssertSqlSafe(format!("CREATE SCHEMA {schema}"));
    connection.execute(create).await.unwrap();
    let separator = if server.contains('?') { '&' } else { '?' };
    format!("{server}{separator}options=-c%20search_path%3D{schema}")
}

impl Estate {
    /// Every source is up to date, and due.
    pub async fn new(sources: u32, postgres: Option<&str>) -> Self {
        let (github, repo, data) = (Github::start(), corpus::skills(3, 10, 0), scratch());
        github.host("bench/r0", &repo);
        let mut database = None;
        if let Some(server) = postgres {
            database = Some(fresh_schema(server).await);
        }
        let store = Store::open(
            data.path(),
            &headwater_store::StorageUrls {
                database: database.clone().map(Into::into),
                objects: None,
            },
            Clock::system(),
        )
        .await
        .unwrap();
        let api = headwater_upstream::github::Github::at(github.url().parse().unwrap(), None);
        let app = App::new(store.clone(), api, Default::default());
        let estate = Self {
            client: Client::in_process(app.in_process_router()),
            github,
            repo,
            store,
            app,
            data,
            database,
        };
        time(estate.command().args(["sync", "bench/r0"]));
        estate.multiply_source(sources - 1).await;
        estate
    }

    async fn multiply_source(&self, copies: u32) {
        let sources = format!(
            "{NUMBERS}
             INSERT INTO sources (id, namespace, kind, identity, name, listed_commit, listed_under)
             SELECT 1 + i, namespace, kind, substr(identity, 1, length(identity) - 4) || (1001 + i),
                    'bench/r' || i, listed_commit, listed_under
             FROM sources, n"
        );
        let repositories = format!(
            "{NUMBERS}
             INSERT INTO repositories (
                 source_id, node_id, locator, url, branch,
                 namespace_chosen, added_by_operator, has_credentials, on_trial
             )
             SELECT 1 + i, 'R_' || (1001 + i), substr(url, 1, length(url) - 1) || i, url, branch,
                    FALSE, FALSE, FALSE, FALSE
             FROM repositories, n"
        );
        let tasks = "
            INSERT INTO tasks (source_id, work, is_platform, due_at, check_at)
            SELECT id, 'github', TRUE, id, id FROM sources WHERE id > 1";
        let mut tx = self.store.db.begin().await.unwrap();
        tx.execute(sql!(sources, copies)).await.unwrap();
        tx.execute(sql!(repositories, copies)).await.unwrap();
        tx.execute(sql!(tasks)).await.unwrap();
        tx.commit().await.unwrap();
    }

    /// Gives each source ten items, with made-up names and words. The first `skills` are published.
    pub async fn add_items(&self, skills: u32, pending: u32) {
        // Ten words are in a tenth of all skills each, and the others are rarer.
        let contents = format!(
            "{NUMBERS}
             INSERT INTO contents (
                 id, hash, description, findings, files, analyser, capabilities, passages
             )
             SELECT 1000 + i, substr(hash, 1, 56) || (10000000 + i),
                    'Use it when the user works with topic' || (i % 101)
                        || ' or area' || (i % 7) || ' documents. 处理文档',
                    findings, files, analyser, capabilities, passages
             FROM n, contents
             WHERE id = (SELECT content_id FROM items WHERE id = 1)"
        );
        let same = "namespace, flagged, terms, commit_id, fingerprint, archive_digest, created_at";
        let name = "'kind' || (i % 10) || '-tool' || (i % 997) || '-' || i";
        let items = format!(
            "{NUMBERS}
             INSERT INTO items (content_id, source_id, path, state, name, claim, {same})
             SELECT 1000 + i, 2 + (i - 1) / 10, 'skills/' || i,
                    CASE WHEN i <= $2 THEN 'approved' ELSE 'pending' END,
                    {name}, {name},
                    {same}
             FROM n, items
             WHERE id = 1
             ORDER BY i"
        );
        let mut tx = self.store.db.begin().await.unwrap();
        tx.execute(sql!(contents, skills + pending)).await.unwrap();
        tx.execute(sql!(items, skills + pending, skills))
            .await
            .unwrap();
        for statement in [
            "INSERT INTO decisions (id, item_id, action, actor_id, at, version)
             SELECT id, id, 'approve', 0, 0, '1.0.0' FROM items WHERE state = 'approved'",
            "INSERT INTO skills (namespace, slug, source_id, path, live_version, live_item)
             SELECT namespace, name, source_id, path, '1.0.0', id
             FROM items
             WHERE state = 'approved'",
            "INSERT INTO versions (skill_id, version, number, item_id, publish_decision)
             SELECT id, live_version, 0, live_item, live_item FROM skills",
            "INSERT INTO packages (
                 source_id, path, state, fingerprint, ever_verified, stands_alone,
                 attempts, outcome, ticket
             )
             SELECT source_id, path, 'settled', fingerprint, TRUE, TRUE, 0, 'new', 0
             FROM items
             WHERE source_id > 1",
        ] {
            tx.execute(sql!(statement)).await.unwrap();
        }
        tx.commit().await.unwrap();
    }

    /// The program, on this hub's data and with a GitHub token.
    pub fn command(&self) -> Command {
        let mut command = headwater();
        command
            .env("GITHUB_SERVER_URL", self.github.url())
            .env("GITHUB_TOKEN", Github::TOKEN);
        command.env("HEADWATER_DATA", self.data.path()).envs(
            self.database
                .as_ref()
                .map(|url| ("HEADWATER_DATABASE_URL", url)),
        );
        command
    }

    pub async fn settle(&self) {
        settle(self.database.as_deref()).await;
    }
}

/// Does what PostgreSQL's autovacuum would have done while the hub grew.
pub async fn settle(postgres: Option<&str>) {
    if let Some(url) = postgres {
        let mut connection = PgConnection::connect(url).await.unwrap();
        connection.execute("VACUUM ANALYZE").await.unwrap();
    }
}
