//! A request, and the revision of the protocol that it is in.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::fault::Fault;
use crate::http::Call;

pub(super) const LATEST: &str = "2026-07-28";
/// These begin with `initialize`. The newest is first.
pub(super) const EARLIER: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    Earlier,
    Latest,
}

pub(super) struct Request {
    pub method: String,
    pub params: Value,
}

impl Request {
    /// The id to answer with, and the request. A notification is none, and nor is a response.
    pub fn parse(body: &[u8]) -> (Value, Result<Option<Self>, Fault>) {
        match serde_json::from_slice::<Value>(body) {
            Ok(message) => {
                let id = Some(&message["id"]).filter(|id| id.is_string() || id.is_number());
                (id.cloned().unwrap_or_default(), Self::of(message))
            }
            Err(cause) => (Value::Null, Err(Fault::not_json(cause))),
        }
    }

    fn of(mut message: Value) -> Result<Option<Self>, Fault> {
        if message["jsonrpc"] != "2.0" {
            return Err(Fault::invalid_request("send one JSON-RPC 2.0 message"));
        }
        let is_a_response = message.get("result").or(message.get("error")).is_some();
        let method = match (&message["method"], message.get("id")) {
            (Value::Null, _) if is_a_response => return Ok(None),
            (Value::String(_), None) => return Ok(None),
            (Value::String(method), Some(Value::String(_) | Value::Number(_))) => method.clone(),
            _ => return Err(Fault::invalid_request("a request has a method and an id")),
        };
        let params = match message["params"].take() {
            Value::Null => json!({}),
            params => params,
        };
        Ok(Some(Self { method, params }))
    }

    pub fn params<'a, P: Deserialize<'a>>(&'a self) -> Result<P, Fault> {
        P::deserialize(&self.params)
            .map_err(|cause| Fault::invalid_params(format!("a parameter is wrong: {cause}")))
    }

    /// It also checks all that the revision asks of every request.
    pub fn era(&self, call: &Call, may_lack_headers: bool) -> Result<Era, Fault> {
        let meta = &self.params["_meta"];
        let in_header = call.header("mcp-protocol-version");
        let Some(version) = meta[VERSION].as_str() else {
            return match in_header {
                Some(LATEST) => Err(Fault::missing_meta(VERSION)),
                Some(other) if !EARLIER.contains(&other) && self.method != "initialize" => {
                    Err(Fault::unsupported_version(other, &[LATEST]))
                }
                _ => Ok(Era::Earlier),
            };
        };
        let check = |header: &str, expected: &str| match call.header(header) {
            None if may_lack_headers => Ok(()),
            Some(value) if decoded(value).as_deref() == Some(expected) => Ok(()),
            _ => Err(Fault::header_mismatch(header)),
        };
        check("mcp-protocol-version", version)?;
        if version != LATEST {
            return Err(Fault::unsupported_version(version, &[LATEST]));
        }
        if !meta[CAPABILITIES].is_object() {
            return Err(Fault::missing_meta(CAPABILITIES));
        }
        check("mcp-method", &self.method)?;
        if let Some(name) = self.subject() {
            check("mcp-name", name)?;
        }
        Ok(Era::Latest)
    }

    /// What a gateway is told in `Mcp-Name`.
    fn subject(&self) -> Option<&str> {
        match self.method.as_str() {
            "tools/call" | "prompts/get" => self.params["name"].as_str(),
            "resources/read" => self.params["uri"].as_str(),
            _ => None,
        }
    }
}

/// A value that a header cannot hold is sent as `=?base64?…?=`.
fn decoded(value: &str) -> Option<String> {
    let encoded = value.strip_prefix("=?base64?");
    match encoded.and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(value.into()),
    }
}
