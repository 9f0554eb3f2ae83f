//! `mcp`: relays an agent's messages to a hub, a line each.

use std::io::{self, BufRead, Write};

use futures_util::StreamExt;
use futures_util::stream::{self, Stream};
use headwater_client::Client;
use headwater_protocol::api::McpFilter;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::process::stop_signal;
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result};

const MESSAGES_AT_ONCE: usize = 8;
const INTERNAL_ERROR: i32 = -32603;

/// The options of `mcp`.
#[derive(clap::Args)]
pub struct Args {
    /// Offer only this namespace's skills
    #[arg(long)]
    namespace: Option<String>,
    /// Offer only this collection's skills
    #[arg(long, value_name = "@NS/NAME")]
    collection: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let stop = stop_signal()?;
        let client = context.client().await?;
        let filter = McpFilter {
            namespace: self.namespace,
            collection: self.collection,
        };
        if output::can_ask() {
            output::remark("This is for an agent to start. It waits for MCP messages on stdin.");
        }
        let replies = lines_of_stdin()
            .map(|message| relay(&client, &filter, message))
            .buffer_unordered(MESSAGES_AT_ONCE);
        let mut replies = std::pin::pin!(replies.take_until(stop));
        while let Some(reply) = replies.next().await {
            // The agent has gone, and there is nobody to tell.
            if !reply.is_empty() && send(&reply).is_err() {
                break;
            }
        }
        Ok(Exit::Done)
    }
}

/// They are read on a thread of their own, as nothing can interrupt a read.
fn lines_of_stdin() -> impl Stream<Item = Vec<u8>> {
    let (sender, mut receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        let stdin = io::BufReader::new(headwater_core::as_utf8(io::stdin()));
        let lines = stdin.split(b'\n').map_while(io::Result::ok);
        let mut messages = lines.filter(|line| !line.trim_ascii().is_empty());
        messages.try_for_each(|message| sender.blocking_send(message))
    });
    stream::poll_fn(move |context| receiver.poll_recv(context))
}

fn send(reply: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(reply)?;
    stdout.write_all(b"\n")?;
    stdout.flush()
}

/// A hub that is down fails one request. The agent stays connected, and can try again.
async fn relay(client: &Client, filter: &McpFilter, message: Vec<u8>) -> Vec<u8> {
    let parsed: Value = serde_json::from_slice(&message).unwrap_or_default();
    let failure = match client.mcp(filter, message.into()).await {
        Ok(reply) if is_a_reply(&reply) => return reply.into(),
        Ok(_) => Failure::new("the reply is not a Headwater hub's").hint("Check the hub's URL"),
        Err(error) => Failure::from(error),
    };
    let Some(id) = parsed.get("id") else {
        return Vec::new();
    };
    let hint = failure.hint.map(|hint| format!(". {hint}"));
    let message = failure.message + &hint.unwrap_or_default();
    let error = json!({ "code": INTERNAL_ERROR, "message": message });
    let reply = json!({ "jsonrpc": "2.0", "id": id, "error": error });
    reply.to_string().into()
}

/// A proxy's page for signing in, say, is none.
fn is_a_reply(body: &[u8]) -> bool {
    body.is_empty() || body.starts_with(br#"{"jsonrpc""#)
}
