//! The catalogue over the Model Context Protocol.

mod clients;
mod extension;
mod protocol;
mod stdio;
mod tools;

use serde_json::{Value, json};

use super::http::{Reply, Visitor};

const LATEST: &str = "2026-07-28";

/// Someone who calls one address in the latest revision.
pub struct Agent<'a> {
    pub visitor: &'a Visitor,
    pub address: &'a str,
}

fn message(method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": LATEST,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params })
}

impl<'a> Agent<'a> {
    pub fn of(visitor: &'a Visitor) -> Self {
        Self {
            visitor,
            address: "/mcp",
        }
    }

    pub async fn send(&self, method: &str, params: Value) -> Reply {
        let name = params["name"].as_str().or(params["uri"].as_str());
        let mut headers = vec![
            ("mcp-protocol-version", LATEST),
            ("mcp-method", method),
            ("sec-fetch-site", "same-origin"),
        ];
        headers.extend(name.map(|name| ("mcp-name", name)));
        let body = message(method, params.clone()).to_string();
        let line = format!("POST {}", self.address);
        self.visitor.send(&line, &headers, &body).await
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, Value> {
        let mut reply = self.send(method, params).await.json();
        match reply["error"].take() {
            Value::Null => Ok(reply["result"].take()),
            error => Err(error),
        }
    }

    /// The text that a model would read.
    async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        let params = json!({ "name": tool, "arguments": arguments });
        let result = self.ask("tools/call", params).await;
        let result = result.map_err(|error| error.to_string())?;
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        match result["isError"].as_bool() {
            Some(true) => Err(text),
            _ => Ok(text),
        }
    }

    async fn search(&self, query: &str) -> String {
        let arguments = json!({ "query": query });
        self.call("search_skills", arguments).await.unwrap()
    }

    async fn load(&self, skill: &str) -> Result<String, String> {
        self.call("load_skill", json!({ "skill": skill })).await
    }
}
