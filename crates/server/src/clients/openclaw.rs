//! What OpenClaw needs beyond the ClawHub API.

use axum::Json;
use axum::body::Body;
use axum::http::{Method, StatusCode};
use headwater_protocol::api::{Skill, SkillFilter};
use headwater_protocol::{ErrorKind, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::clawhub::{API, Wanted};
use crate::Needs;
use crate::call::{Call, Nothing};
use crate::reply::Style;
use crate::route::Routes;

const MOST_VERDICTS: usize = 100;

#[derive(Deserialize)]
struct Questions {
    items: Vec<Wanted>,
}

pub(super) fn routes(r: &mut Routes) {
    // The hub counts no installs, so these are simply the first by name.
    r.offer(&format!("{API}/trending"), "OpenClaw: a search for nothing", async |call, _: Nothing| {
        let skills = call.catalogue.skills(&call.who, &SkillFilter { limit: Some(25), ..SkillFilter::default() }).await?;
        let items = skills.iter().map(|skill| {
            let rest = json!({ "source": "clawhub", "publisher": { "handle": skill.namespace }, "metrics": { "updatedAt": skill.published_at.millis() } });
            joined(super::clawhub::summary(skill), rest)
        });
        Ok(Json(json!({ "items": items.collect::<Vec<_>>() })))
    });
    r.offer(&format!("{API}/skills/{{slug}}/install"), "OpenClaw: what to download", async |call, wanted: Wanted| {
        let Skill { namespace, slug, version, .. } = match call.claw_skill(&wanted).await {
                Err(error) if error.kind == ErrorKind::Conflict => {
                    let refusal = json!({ "ok": false, "slug": wanted.slug, "reason": "ambiguous_slug", "message": error.message, "status": 409 });
                    return Ok((StatusCode::CONFLICT, Json(refusal)));
                }
                skill => skill?,
            };
            let url = format!("{}{API}/download?slug={slug}&ownerHandle={namespace}&version={version}", call.base_url());
        let archive = json!({ "version": version, "downloadUrl": url });
Ok((StatusCode::OK, Json(json!({ "ok": true, "slug": wanted.slug, "installKind": "archive", "archive": archive }))))
    });
    r.add(
        Method::POST,
        &format!("{API}/skills/-/security-verdicts"),
        Needs::Nothing,
        Style::Text,
        "OpenClaw: what review and scan found",
        verdicts,
    );
    r.offer(&format!("{API}/skills/{{slug}}/verify"), "OpenClaw: provenance", async |call, wanted: Wanted| {
        let skill = call.claw_skill(&wanted).await?;
        let rest = json!({
            "schema": "clawhub.skill.verify.v1", "pageUrl": format!("{}{}", call.base_url(), skill.pinned().path()),
            "publisherDisplayName": skill.namespace, "publisherProfileUrl": format!("{}/?namespace={}", call.base_url(), skill.namespace),
            "resolvedFrom": if wanted.version.is_some() { "version" } else { "latest" }, "tag": null, "createdAt": skill.published_at.millis(),
            "card": { "available": false }, "artifact": { "sha256": skill.archive_digest }, "signature": { "status": "unsigned" },
            "provenance": { "source": skill.source, "path": skill.path, "commit": skill.commit },
        });
        Ok(Json(joined(verdict(&call, &wanted, &skill), rest)))
    });
}

async fn verdicts(call: Call, body: Body) -> Result<Json<Value>> {
    let Questions { items } = call.json(body, 64 << 10).await?;
    if items.len() > MOST_VERDICTS {
        return Err(
            ErrorKind::Invalid.error(format!("ask for at most {MOST_VERDICTS} verdicts at once"))
        );
    }
    let mut answers = Vec::new();
    for wanted in items {
        let answer = match call.claw_skill(&wanted).await {
            Ok(skill) => verdict(&call, &wanted, &skill),
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            Err(error) => {
                json!({
                    "ok": false, "decision": "fail", "reasons": ["version.not_found"],
                    "slug": wanted.slug, "version": wanted.version, "publisherHandle": wanted.owner_handle,
                    "overview": error.message, "securityAuditUrl": call.base_url(),
                    "error": { "code": "version_not_found", "message": error.message },
                })
            }
        };
        answers.push(joined(
            answer,
            json!({ "requestedSlug": wanted.slug, "requestedVersion": wanted.version }),
        ));
    }
    Ok(Json(
        json!({ "schema": "clawhub.skill.security-verdicts.v1", "items": answers }),
    ))
}

/// A version that was approved in spite of a high finding is not called clean.
fn verdict(call: &Call, wanted: &Wanted, skill: &Skill) -> Value {
    let (status, scan) = if skill.flagged {
        ("suspicious", "The scan has a high finding")
    } else {
        ("clean", "The scan has no high finding")
    };
    let review = if skill.approved_by == "automatic" {
        "Approved automatically, as an update".into()
    } else {
        format!("Approved by {}", skill.approved_by)
    };
    json!({
        "ok": !skill.flagged, "decision": if skill.flagged { "fail" } else { "pass" }, "reasons": Vec::from_iter(skill.flagged.then_some("security.status_not_clean")),
        "slug": wanted.slug, "version": skill.version, "displayName": skill.slug, "publisherHandle": skill.namespace,
        "overview": format!("{review}. {scan}."), "securityAuditUrl": format!("{}{}/diff", call.base_url(), skill.pinned().path()),
        "security": { "status": status, "passed": !skill.flagged },
    })
}

fn joined(first: Value, second: Value) -> Value {
    let fields = |value| {
        if let Value::Object(fields) = value {
            fields
        } else {
            Default::default()
        }
    };
    fields(first).into_iter().chain(fields(second)).collect()
}
