//! A migration beside another, one that is killed, and one that runs out of disk.

use std::collections::BTreeMap;
use std::thread;
use std::time::Instant;

use itertools::Itertools;

use super::fixture::Fixture;
use crate::program::files_in;

const SECRET: &str = "a-deleted-password";
const KILLS: u32 = 16;

/// Leaves more free pages full of a secret than a migration needs for its new tables.
async fn leave_secret_in_free_pages(hub: &Fixture) {
    if hub.is_on_sqlite() {
        let script = format!(
            "PRAGMA secure_delete = off;
             CREATE TABLE deleted AS SELECT replace(hex(zeroblob(200000)), '00', '{SECRET}');
             DROP TABLE deleted"
        );
        hub.execute(&script).await;
        assert!(holds_secret(hub));
    }
}

fn holds_secret(hub: &Fixture) -> bool {
    let mut files = files_in(&hub.shell.path("data")).into_values();
    files.any(|(_, bytes)| String::from_utf8_lossy(&bytes).contains(SECRET))
}

/// Opens and checks the hub, and returns the rows of each table that is not left to the clock or
/// to chance.
fn rows_of(hub: &Fixture) -> BTreeMap<String, Vec<String>> {
    hub.shell.ok("check");
    assert!(!holds_secret(hub));
    while hub.shell.ok("status --json").contains("analyse") {}
    hub.shell.ok("backup after");
    let mut tables = BTreeMap::new();
    for table in headwater_store::TABLES {
        if !["jobs", "last_sweep", "signing_keys"].contains(&table) {
            let rows = hub.shell.read(&format!("after/tables/{table}.jsonl"));
            tables.insert(table.into(), rows.lines().map_into().sorted().collect());
        }
    }
    tables
}

#[track_caller]
fn assert_has_rows(hub: &Fixture, expected: &BTreeMap<String, Vec<String>>) {
    for (table, rows) in rows_of(hub) {
        assert!(rows == expected[&table], "the rows of {table} differ");
    }
}

#[tokio::test]
async fn processes_that_start_together_all_succeed() {
    let expected = rows_of(&Fixture::multiplied(300).await);
    let hub = Fixture::multiplied(300).await;
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| hub.shell.ok("team list"));
        }
    });
    assert_has_rows(&hub, &expected);
}

#[tokio::test]
async fn free_pages_are_cleared_even_if_the_first_start_did_not_get_to_it() {
    let hub = Fixture::unpack("1/full/sqlite", None);
    leave_secret_in_free_pages(&hub).await;
    hub.shell.ok("team list");
    assert!(!holds_secret(&hub));

    // This is how a kill just after the commit leaves the database.
    hub.execute("INSERT INTO migrations (step) VALUES (1)")
        .await;
    leave_secret_in_free_pages(&hub).await;
    hub.shell.ok("team list");
    assert!(!holds_secret(&hub));
}

#[tokio::test]
async fn a_migration_that_cannot_write_loses_nothing() {
    let expected = rows_of(&Fixture::unpack("1/full/sqlite", None));
    let mut exits = Vec::new();
    for kibibytes in [64, 256, 512, 768, 1024, 2048, 16_384] {
        let hub = Fixture::unpack("1/full/sqlite", None);
        leave_secret_in_free_pages(&hub).await;
        // No file can be written past this size.
        let limited = format!("trap '' XFSZ; ulimit -f {kibibytes}; headwater team list");
        exits.push(hub.shell.bash(&limited).exit);
        assert_has_rows(&hub, &expected);
    }
    assert_eq!(exits.into_iter().dedup().collect_vec(), [1, 0]);
}

#[tokio::test]
#[ignore = "slow: it migrates a hub of 2,000 skills many times"]
async fn a_kill_at_any_moment_loses_nothing() {
    let prepare = async || {
        let hub = Fixture::multiplied(2000).await;
        leave_secret_in_free_pages(&hub).await;
        hub
    };
    let undisturbed = prepare().await;
    let began = Instant::now();
    undisturbed.shell.ok("team list");
    let duration = began.elapsed();
    let expected = rows_of(&undisturbed);

    for kill in 1..=KILLS {
        let hub = prepare().await;
        let migrating = hub.shell.start("team list");
        // Not a wait for anything: it only chooses the moment.
        thread::sleep(duration * kill / KILLS);
        migrating.signal("KILL");
        assert_has_rows(&hub, &expected);
    }
}
