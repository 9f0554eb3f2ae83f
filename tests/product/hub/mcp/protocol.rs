//! What each revision asks of every message.

use serde_json::{Value, json};

use super::{Agent, LATEST, message};
use crate::hub::http::Visitor;
use crate::hub::world::World;
use crate::program::assert_has;

async fn post(visitor: &Visitor, headers: &[(&str, &str)], body: impl ToString) -> (u16, Value) {
    let reply = visitor.send("POST /mcp", headers, &body.to_string()).await;
    (
        reply.status,
        serde_json::from_slice(&reply.body).unwrap_or_default(),
    )
}

#[tokio::test]
async fn the_latest_revision_needs_no_handshake_and_says_what_may_be_kept() {
    let world = World::new().await;
    let guest = world.visitor();
    let agent = Agent::of(&guest);
    let discovered = agent.ask("server/discover", json!({})).await.unwrap();
    assert_eq!(discovered["supportedVersions"], json!([LATEST]));
    assert_eq!(discovered["resultType"], "complete");
    assert_eq!(
        discovered["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
        "headwater"
    );
    let skills = agent.ask("skills/list", json!({})).await.unwrap();
    assert_eq!(
        (&skills["ttlMs"], &skills["cacheScope"]),
        (&json!(0), &json!("private"))
    );
    for method in ["initialize", "ping", "prompts/list"] {
        let reply = agent.send(method, json!({})).await;
        assert_eq!(reply.status, 404);
        assert_has(reply.text(), "-32601");
    }
}

#[tokio::test]
async fn headers_must_equal_the_message() {
    let world = World::new().await;
    let call = message("tools/call", json!({ "name": "search_skills" }));
    for (version, method, name, code) in [
        (LATEST, "tools/call", "search_skills", Value::Null),
        (
            LATEST,
            "tools/call",
            "=?base64?c2VhcmNoX3NraWxscw==?=",
            Value::Null,
        ),
        (LATEST, "tools/call", "load_skill", json!(-32020)),
        (LATEST, "tools/list", "search_skills", json!(-32020)),
        ("2025-11-25", "tools/call", "search_skills", json!(-32020)),
    ] {
        let headers = [
            ("mcp-protocol-version", version),
            ("mcp-method", method),
            ("mcp-name", name),
        ];
        let (status, reply) = post(&world.visitor(), &headers, &call).await;
        assert_eq!(
            (status == 400, &reply["error"]["code"]),
            (!code.is_null(), &code)
        );
    }
    let future = call.to_string().replace(LATEST, "2099-01-01");
    let headers = [("mcp-protocol-version", "2099-01-01")];
    let (status, reply) = post(&world.visitor(), &headers, future).await;
    assert_eq!(
        (status, &reply["error"]["data"]["supported"]),
        (400, &json!([LATEST]))
    );
}

#[tokio::test]
async fn an_earlier_client_shakes_hands_and_gets_its_own_codes() {
    let world = World::new().await;
    let guest = world.visitor();
    let ask = async |method: &str, params: Value| {
        let request = json!({ "jsonrpc": "2.0", "id": "a", "method": method, "params": params });
        let (status, reply) = post(&guest, &[], request).await;
        assert_eq!((status, &reply["id"]), (200, &json!("a")));
        reply
    };
    for (asked, agreed) in [("2025-06-18", "2025-06-18"), ("1999", "2025-11-25")] {
        let reply = ask("initialize", json!({ "protocolVersion": asked })).await;
        assert_eq!(reply["result"]["protocolVersion"], agreed);
    }
    let told = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    assert_eq!(post(&guest, &[], told).await, (202, Value::Null));
    assert_eq!(ask("ping", Value::Null).await["result"], json!({}));
    assert_eq!(
        ask("tools/list", json!({})).await["result"]["tools"][2]["name"],
        "read_skill_file"
    );
    let absent = ask(
        "resources/read",
        json!({ "uri": "skill://github/a/SKILL.md" }),
    )
    .await;
    assert_eq!(absent["error"]["code"], -32002);
    assert_eq!(guest.get("/mcp").await.status, 405);
}

#[tokio::test]
async fn what_is_no_message_and_another_sites_page_are_refused() {
    let world = World::new().await;
    let guest = world.visitor();
    for (body, code) in [
        ("", -32700),
        ("{\"jsonrpc\":", -32700),
        ("[]", -32600),
        ("7", -32600),
        (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":[1]}"#,
            -32602,
        ),
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"skills/get","params":"x"}"#,
            -32602,
        ),
    ] {
        assert_eq!(
            post(&guest, &[], body).await.1["error"]["code"],
            code,
            "{body}"
        );
    }
    assert_eq!(post(&guest, &[], " ".repeat(2 << 20)).await.0, 413);
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    assert_eq!(
        post(&guest, &[("origin", "https://other.example")], ping)
            .await
            .0,
        403
    );
    assert_eq!(
        post(&guest, &[("authorization", "Bearer hw_wrong")], ping)
            .await
            .0,
        401
    );
}
