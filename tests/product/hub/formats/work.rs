//! A migrated hub goes on like any other.

use itertools::Itertools;

use super::fixture::Fixture;
use crate::hub::database::Schema;

const SQLITE_SCHEMA: &str = "SELECT name || ' ' || COALESCE(sql, '') FROM sqlite_schema";

const POSTGRES_SCHEMA: &str = "
    SELECT concat_ws(' ', table_name, ordinal_position, column_name, data_type,
                     is_nullable, is_identity, column_default)
    FROM information_schema.columns WHERE table_schema = current_schema()
    UNION ALL
    SELECT conname || ' ' || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = to_regnamespace(current_schema())
    UNION ALL
    SELECT replace(indexdef, schemaname, '') FROM pg_indexes WHERE schemaname = current_schema()
    UNION ALL
    SELECT CAST(relname AS TEXT)
    FROM pg_class WHERE relnamespace = to_regnamespace(current_schema())";

async fn schema_of(hub: &Fixture) -> Vec<String> {
    let query = if hub.is_on_sqlite() {
        SQLITE_SCHEMA
    } else {
        POSTGRES_SCHEMA
    };
    let mut parts = hub.select(query).await;
    parts.extend(hub.select("SELECT 'step ' || step FROM migrations").await);
    let evenly_spaced = parts.iter().map(|part| part.split_whitespace().join(" "));
    evenly_spaced.sorted().collect()
}

fn open_items(hub: &Fixture) -> Vec<i64> {
    let items = hub.shell.json("review list");
    let ids = items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["id"].as_i64().unwrap());
    ids.sorted().collect()
}

#[tokio::test]
async fn a_migrated_schema_is_that_of_a_new_hub() {
    // This archive holds no database, so a new one is made.
    let new = Fixture::unpack("1/full/postgres", Schema::if_on_postgres());
    assert_eq!(
        schema_of(&Fixture::format_1().await).await,
        schema_of(&new).await
    );
}

#[tokio::test]
async fn syncing_again_brings_only_what_is_new() {
    for hub in Fixture::each_of_format_1().await {
        hub.find_repositories().await;
        let shell = &hub.shell;
        let sources = shell.json("source list").as_array().unwrap().len();
        shell.run("sync ./upstream/drinks").exits(4).says("broken");
        shell.ok("sync ./upstream/tools ./upstream/notes");
        assert_eq!(shell.json("source list").as_array().unwrap().len(), sources);

        shell.write(
            "rules/SKILL.md",
            "---\nname: rules\ndescription: Be kind\n---\n",
        );
        shell.ok("skill publish rules --namespace platform");
        // The first new item is the upload that the release had not verified.
        assert_eq!(open_items(&hub), [1, 11, 17, 20, 28, 31, 32, 33]);
        assert_eq!(shell.json("review show 32")["name"], "rota");

        // A rescan offers upstream's content again where a rollback has put another in its place.
        shell.ok("source rescan 1");
        shell.run("sync ./upstream/drinks").exits(4);
        assert_eq!(open_items(&hub), [1, 11, 17, 20, 28, 31, 32, 33, 34]);
        assert_eq!(shell.json("review show 34")["name"], "mate");
        shell.ok("check");
    }
}

#[tokio::test]
async fn open_items_can_be_decided() {
    for hub in Fixture::each_of_format_1().await {
        let shell = &hub.shell;
        shell
            .run("review approve 31")
            .exits(0)
            .says("@platform/oncall@1.0.1");
        shell
            .run("review approve 28")
            .exits(2)
            .says("a high finding");
        shell.ok("review resolve 20 --same-as cider");
        shell
            .run("review approve 20")
            .exits(0)
            .says("@cafe/cider@1.0.1");
        shell.ok("review reopen 9");

        let refusal = "item 17 was shown against 1.0.1, but 1.0.0 is live now";
        shell.run("review approve 17").exits(1).says(refusal);
        shell
            .run("review approve 17 --base 1.0.0")
            .exits(0)
            .says("@cafe/cocoa@1.0.2");

        // The release yanked the twin of this version alone.
        let warning = "@cafe/mate@1.0.2 has the bytes of a yanked version, and is still offered";
        shell.run("check").exits(0).says(warning);
        shell.ok("skill yank @cafe/mate@1.0.0");
        assert!(!shell.ok("check --json").contains("@cafe/mate"));
        assert_eq!(shell.json("skill show @cafe/mate")["version"], "1.0.1");
        shell.ok("check");
    }
}

#[tokio::test]
async fn an_item_that_waited_while_versions_came_and_went_needs_its_base() {
    let hub = Fixture::format_1().await;
    // Item 11 arrived before the first version of `coffee`, and every version is yanked.
    hub.execute("UPDATE review_items SET path = 'coffee' WHERE id = 11")
        .await;
    hub.shell.run("review approve 11").exits(1).says("--base");
    hub.shell.ok("review approve 11 --base none");
}

#[tokio::test]
async fn the_ids_of_deleted_rows_are_not_given_out_again() {
    let hub = Fixture::format_1().await;
    hub.shell.ok("token create another");
    hub.shell.ok("collection add @platform/another");
    hub.shell
        .ok("source add https://git.example/acme/another.git");
    let newest = "
        SELECT (SELECT MAX(id) FROM tokens) || ' ' || (SELECT MAX(id) FROM collections)
               || ' ' || (SELECT MAX(id) FROM sources)";
    assert_eq!(hub.select(newest).await, ["16 3 10"]);
}

#[tokio::test]
async fn sources_keep_their_credentials_and_who_added_them() {
    let query = "
        SELECT t.host || CASE WHEN r.added_by_operator THEN ' operator ' ELSE ' user ' END
               || COALESCE(c.secret, 'none')
        FROM repositories r
        JOIN tasks t ON t.source_id = r.source_id
        LEFT JOIN credentials c ON c.source_id = r.source_id
        WHERE r.source_id IN (5, 6)
        ORDER BY r.source_id";
    let sources = [
        r#"git.example operator {"user":"reader","password":"kept-password"}"#,
        "git.example user none",
    ];
    for hub in Fixture::each_of_format_1().await {
        assert_eq!(hub.select(query).await, sources);
    }
}
