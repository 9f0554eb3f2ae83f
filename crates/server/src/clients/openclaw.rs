//! What OpenClaw needs beyond the ClawHub API.

use axum::Json;
use axum::body::Body;
use axum::http::StatusCode;
use headwater_hub::catalogue::skills;
use headwater_protocol::api::{Skill, SkillFilter};
use headwater_protocol::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::clawhub::{API, USUAL_PAGE, summary};
use super::wanted::{BySlug, Wanted};
use crate::http::{ANYONE, Call, Nothing, Routes};

const MOST_VERDICTS: usize = 100;
const LARGEST_BODY: usize = 64 << 10;

#[derive(Deserialize)]
struct Questions {
    items: Vec<Wanted>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get(format!("{API}/trending"), ANYONE)
        .about("OpenClaw: a search for nothing")
        .reply(trending);
    routes
        .get(format!("{API}/skills/{{slug}}/install"), ANYONE)
        .about("OpenClaw: what to download")
        .reply(install);
    routes
        .post(format!("{API}/skills/-/security-verdicts"), ANYONE)
        .about("OpenClaw: what review and scan found")
        .raw(verdicts);
    routes
        .get(format!("{API}/skills/{{slug}}/verify"), ANYONE)
        .about("OpenClaw: provenance")
        .reply(verify);
}

/// These are simply the first by name.
async fn trending(call: Call, _: Nothing) -> Result<Json<Value>> {
    let filter = SkillFilter {
        limit: Some(USUAL_PAGE),
        ..SkillFilter::default()
    };
    let mut items = Vec::new();
    for skill in skills::list(&call.store, &call.who, &filter).await? {
        let mut item = summary(&skill);
        item["source"] = json!("clawhub");
        item["publisher"] = json!({ "handle": skill.namespace });
        item["metrics"] = json!({ "updatedAt": skill.published_at.millis() });
        items.push(item);
    }
    Ok(Json(json!({ "items": items })))
}

async fn install(call: Call, BySlug { wanted, .. }: BySlug) -> Result<(StatusCode, Json<Value>)> {
    // OpenClaw asks in the same way to install and to update.
    let skill = match wanted.find_to_update(&call).await {
        Err(error) if error.kind == ErrorKind::Conflict => {
            let refusal = json!({
                "ok": false,
                "slug": wanted.slug,
                "reason": "ambiguous_slug",
                "message": error.message,
                "status": 409,
            });
            return Ok((StatusCode::CONFLICT, Json(refusal)));
        }
        found => found?,
    };
    let url = format!(
        "{}{API}/download?slug={}&ownerHandle={}&version={}",
        call.base_url(),
        skill.slug,
        skill.namespace,
        skill.version
    );
    let offer = json!({
        "ok": true,
        "slug": wanted.slug,
        "installKind": "archive",
        "archive": { "version": skill.version, "downloadUrl": url },
    });
    Ok((StatusCode::OK, Json(offer)))
}

async fn verify(call: Call, BySlug { wanted, .. }: BySlug) -> Result<Json<Value>> {
    let skill = wanted.find(&call).await?;
    let base = call.base_url();
    let mut reply = verdict(&call, &wanted, &skill);
    reply["schema"] = json!("clawhub.skill.verify.v1");
    reply["pageUrl"] = json!(format!("{base}{}", skill.pinned().path()));
    reply["publisherDisplayName"] = json!(skill.namespace);
    reply["publisherProfileUrl"] = json!(format!("{base}/?namespace={}", skill.namespace));
    reply["resolvedFrom"] = json!(wanted.version.map_or("latest", |_| "version"));
    reply["tag"] = Value::Null;
    reply["createdAt"] = json!(skill.published_at.millis());
    reply["card"] = json!({ "available": false });
    reply["artifact"] = json!({ "sha256": skill.archive_digest });
    reply["signature"] = json!({ "status": "unsigned" });
    reply["provenance"] = json!({
        "source": skill.source,
        "path": skill.path,
        "commit": skill.commit,
    });
    Ok(Json(reply))
}

async fn verdicts(call: Call, body: Body) -> Result<Json<Value>> {
    let Questions { items } = call.json(body, LARGEST_BODY).await?.value;
    if items.len() > MOST_VERDICTS {
        let message = format!("ask for at most {MOST_VERDICTS} verdicts at once");
        return Err(ErrorKind::Invalid.error(message));
    }
    let mut answers = Vec::new();
    for wanted in items {
        let mut answer = match wanted.find(&call).await {
            Ok(skill) => verdict(&call, &wanted, &skill),
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            Err(error) => no_verdict(&call, &wanted, &error),
        };
        answer["requestedSlug"] = json!(wanted.slug);
        answer["requestedVersion"] = json!(wanted.version);
        answers.push(answer);
    }
    Ok(Json(json!({
        "schema": "clawhub.skill.security-verdicts.v1",
        "items": answers,
    })))
}

/// A version that was approved in spite of a high finding is not called clean.
fn verdict(call: &Call, wanted: &Wanted, skill: &Skill) -> Value {
    let is_clean = !skill.flagged;
    let scan = if is_clean {
        "The scan has no high finding"
    } else {
        "The scan has a high finding"
    };
    let review = if skill.approved_by == "automatic" {
        "Approved automatically, as an update".into()
    } else {
        format!("Approved by {}", skill.approved_by)
    };
    json!({
        "ok": is_clean,
        "decision": if is_clean { "pass" } else { "fail" },
        "reasons": Vec::from_iter(skill.flagged.then_some("security.status_not_clean")),
        "slug": wanted.slug,
        "version": skill.version,
        "displayName": skill.slug,
        "publisherHandle": wanted.owner_of(skill),
        "overview": format!("{review}. {scan}."),
        "securityAuditUrl": format!("{}{}/diff", call.base_url(), skill.pinned().path()),
        "security": { "status": if is_clean { "clean" } else { "suspicious" }, "passed": is_clean },
    })
}

fn no_verdict(call: &Call, wanted: &Wanted, error: &Error) -> Value {
    json!({
        "ok": false,
        "decision": "fail",
        "reasons": ["version.not_found"],
        "slug": wanted.slug,
        "version": wanted.version,
        "publisherHandle": wanted.owner_handle,
        "overview": error.message,
        "securityAuditUrl": call.base_url(),
        "error": { "code": "version_not_found", "message": error.message },
    })
}
