//! `headwater mcp`, for a hub here or elsewhere.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::message;
use crate::hub::desk::{Desk, desk, serve};
use crate::program::{Running, Shell, assert_has};

fn load(skill: &str) -> Value {
    message(
        "tools/call",
        json!({ "name": "load_skill", "arguments": { "skill": skill } }),
    )
}

fn exchange(relay: &mut Running, message: &Value) -> Value {
    writeln!(relay.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    let mut lines = BufReader::new(relay.0.stdout.as_mut().unwrap()).lines();
    serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap()
}

#[test]
fn it_answers_each_request_on_one_line_and_records_the_install_before_it_ends() {
    let desk @ Desk { shell, .. } = &desk();
    desk.publish("First");
    let input = [
        "\u{feff}{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{}}",
        r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#,
        "",
        "not JSON",
        &load("pdf").to_string(),
    ];
    let ran = shell.pipe(&input.join("\r\n"), "mcp").exits(0);
    let replies = ran
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let mut replies: Vec<Value> = replies.collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!((replies.len(), &*ran.stderr), (3, ""));
    assert_eq!(replies[0]["error"]["code"], -32700);
    assert_eq!(replies[1]["result"]["serverInfo"]["name"], "headwater");
    assert_has(&replies[2], "First");
    assert_eq!(
        shell.json("skill installs @github/pdf")["installs"][0]["client"],
        "mcp"
    );

    let mut relay = shell.start("mcp");
    assert_has(exchange(&mut relay, &load("pdf")), "First");
    desk.publish("Second");
    assert_has(exchange(&mut relay, &load("pdf")), "Second");
    assert_eq!(relay.signal("TERM"), Some(0));
    Shell::new().run("mcp").exits(1).says("there is no hub");
}

#[test]
fn it_takes_the_token_to_a_remote_hub_and_outlives_that_hub() {
    let desk @ Desk { shell, .. } = &desk();
    shell.ok("sync acme/tea --namespace team");
    desk.publish("Ours");
    let (hub, mut remote) = serve(shell, "--no-worker");
    let mut relay = remote.start("mcp --namespace team");
    assert_has(exchange(&mut relay, &load("pdf")), "Ours");
    let unknown = exchange(&mut relay, &message("prompts/list", json!({})));
    assert_eq!(unknown["error"]["code"], -32601);

    remote.variables.remove("HEADWATER_TOKEN");
    let refused = exchange(&mut remote.start("mcp"), &load("@team/pdf"));
    assert_eq!(refused["result"]["isError"], true);
    remote
        .variables
        .insert("HEADWATER_TOKEN", "hw_wrong".into());
    assert_has(
        exchange(&mut remote.start("mcp"), &load("pdf")),
        "HEADWATER_TOKEN",
    );

    drop(hub);
    for _ in 0..2 {
        let failed = exchange(&mut relay, &load("pdf"));
        assert_eq!(
            (&failed["id"], &failed["error"]["code"]),
            (&json!(7), &json!(-32603))
        );
    }
}
