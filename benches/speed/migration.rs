//! The first start on a large hub of format 1.

use std::path::Path;
use std::process::Command;

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::estate::fresh_schema;
use crate::timing::{headwater, scratch, time};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/1/full");
const POSTGRES_ROWS: &str = include_str!("../../tests/formats/1/full/postgres.sql");
const MULTIPLY: &str = include_str!("../../tests/formats/multiply_1.sql");

/// A tenth of the size comes first, to show how the time grows.
pub async fn run(postgres: Option<&str>, skills: u32) {
    println!("\n| Migrating from format 1 | Time | Peak memory |\n|---|--:|--:|");
    for skills in [skills / 10, skills] {
        let folder = scratch();
        let multiply = MULTIPLY.replace("{skills}", &skills.to_string());
        let mut command = headwater();
        if let Some(server) = postgres {
            unpack("postgres", folder.path());
            let url = fresh_schema(server).await;
            let mut database = PgConnection::connect(&url).await.unwrap();
            let script = AssertSqlSafe(format!("{POSTGRES_ROWS}{multiply}"));
            database.execute(script).await.unwrap();
            command.env("HEADWATER_DATABASE_URL", url);
        } else {
            unpack("sqlite", folder.path());
            let database = rusqlite::Connection::open(folder.path().join("data/hub.db")).unwrap();
            database.execute_batch(&multiply).unwrap();
        }
        command.current_dir(&folder);
        let run = time(command.args(["team", "list", "--data", "data"]));
        let mebibytes = run.peak_bytes >> 20;
        println!(
            "| {skills} skills | {:.1} s | {mebibytes} MiB |",
            run.seconds
        );
    }
}

fn unpack(name: &str, folder: &Path) {
    let archive = format!("{FIXTURES}/{name}.tar.gz");
    let mut tar = Command::new("tar");
    tar.arg("-xzf").arg(archive).current_dir(folder);
    assert!(tar.status().unwrap().success());
}
