//! The Model Context Protocol: the catalogue as three tools, and as the skills extension.
//!
//! It keeps no session in any revision, so any hub can answer any message.

mod fault;
mod files;
mod message;
mod offer;
mod resources;
mod tools;
mod uri;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use headwater_protocol::api::LARGEST_MCP_MESSAGE;
use headwater_protocol::work::VERSION_HEADER;
use headwater_protocol::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use self::fault::Fault;
use self::message::{EARLIER, Era, LATEST, Request};
use self::offer::{Answer, Offer};
use crate::http::{ANYONE, Call, Routes};

const INSTRUCTIONS: &str = "\
    This server holds the skills that the user's organisation has reviewed and approved. A skill is \
    a set of instructions for one kind of task. Before you start a task that may have one, call \
    search_skills, then load_skill for the best match, and follow it.";
/// For what changes only with the program.
const AN_HOUR: u64 = 3_600_000;

pub(super) fn routes(routes: &mut Routes) {
    routes
        .post("/mcp", ANYONE)
        .about("MCP: one message; `namespace` or `collection` narrows what it is about")
        .raw(exchange);
}

async fn exchange(call: Call, body: Body) -> Result<Response> {
    if call
        .header("origin")
        .is_some_and(|origin| origin != call.base_url())
    {
        return Err(ErrorKind::Forbidden.error("other sites' pages may not call this"));
    }
    let body = call.read(body, LARGEST_MCP_MESSAGE).await?;
    // `headwater mcp` relays a stream, which has neither headers nor statuses.
    let is_relayed = call.header(VERSION_HEADER).is_some();
    let (id, parsed) = Request::parse(&body);
    drop(body);
    let answered = match parsed {
        Ok(None) => return Ok(StatusCode::ACCEPTED.into_response()),
        Ok(Some(request)) => match Offer::of(&call).await {
            Ok(offer) => answer(&offer, &request, is_relayed).await,
            // Hosts show their user a 401, and keep a JSON-RPC error to themselves.
            Err(error) if may_need_a_token(&call, &error) => {
                let message = "no public team or collection has this name; others need a token";
                return Err(ErrorKind::Unauthorized.error(message));
            }
            Err(error) => Err(error.into()),
        },
        Err(fault) => Err(fault),
    };
    Ok(match answered {
        Ok(answer) => {
            let reply = json!({ "jsonrpc": "2.0", "id": id, "result": answer.result });
            (answer.fetched.map(Extension), Json(reply)).into_response()
        }
        Err(fault) => {
            let status = if is_relayed {
                StatusCode::OK
            } else {
                fault.status
            };
            let reply = json!({ "jsonrpc": "2.0", "id": id, "error": fault });
            (status, Json(reply)).into_response()
        }
    })
}

fn may_need_a_token(call: &Call, error: &Error) -> bool {
    let is_hidden = matches!(error.kind, ErrorKind::NotFound | ErrorKind::Unauthorized);
    is_hidden && call.who.name().is_none()
}

async fn answer(offer: &Offer<'_>, request: &Request, is_relayed: bool) -> Result<Answer, Fault> {
    let era = request.era(offer.call, is_relayed)?;
    let lasting = |result| (Answer::from(result), Some(AN_HOUR));
    // A skill can be blocked at any moment, so nothing about one may be kept.
    let fleeting = |answer| (answer, Some(0));
    let (mut answer, lifetime) = match (request.method.as_str(), era) {
        ("initialize", Era::Earlier) => (initialize(request).into(), None),
        ("ping", Era::Earlier) => (json!({}).into(), None),
        ("server/discover", Era::Latest) => lasting(discover()),
        ("tools/list", _) => lasting(tools::list()),
        ("tools/call", _) => (tools::call(offer, request.params()?).await?, None),
        ("resources/templates/list", _) => lasting(resources::templates()),
        ("resources/list", _) => fleeting(resources::list(offer).await?),
        ("resources/read", _) => {
            let read = resources::read(offer, request.params()?).await;
            fleeting(read.map_err(|fault| fault.about_a_resource(era == Era::Earlier))?)
        }
        ("resources/directory/read", _) => {
            fleeting(resources::read_directory(offer, request.params()?).await?)
        }
        ("skills/list", _) => fleeting(resources::list_skills(offer, request.params()?).await?),
        ("skills/get", _) => fleeting(resources::get_skill(offer, request.params()?).await?),
        (method, _) => return Err(Fault::no_such_method(method, era == Era::Latest)),
    };
    if era == Era::Latest {
        answer.result["resultType"] = json!("complete");
        answer.result["_meta"] = json!({ "io.modelcontextprotocol/serverInfo": server_info() });
        if let Some(lifetime) = lifetime {
            answer.result["ttlMs"] = json!(lifetime);
            answer.result["cacheScope"] = json!("private");
        }
    }
    Ok(answer)
}

fn initialize(request: &Request) -> Value {
    let asked = request.params["protocolVersion"].as_str();
    let agreed = asked.filter(|asked| EARLIER.contains(asked));
    json!({
        "protocolVersion": agreed.unwrap_or(EARLIER[0]),
        "capabilities": capabilities(),
        "serverInfo": server_info(),
        "instructions": INSTRUCTIONS,
    })
}

fn discover() -> Value {
    json!({
        "supportedVersions": [LATEST],
        "capabilities": capabilities(),
        "instructions": INSTRUCTIONS,
    })
}

fn capabilities() -> Value {
    json!({
        "tools": {},
        "resources": {},
        "extensions": { "io.modelcontextprotocol/skills": { "directoryRead": true } },
    })
}

fn server_info() -> Value {
    json!({ "name": "headwater", "title": "Headwater", "version": env!("CARGO_PKG_VERSION") })
}
