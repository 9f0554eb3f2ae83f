//! Takes a reviewer's decision, and says what came of it.

use std::collections::BTreeMap;

use axum::response::Response;
use headwater_hub::review;
use headwater_hub::review::queue;
use headwater_protocol::api::{NewDecision, Resolution, ReviewFilter};
use headwater_protocol::{ErrorKind, Result};
use maud::html;
use serde::Deserialize;

use super::state::{name, path_of, state, ways_on};
use crate::http::{Call, Id, MEMBER, REVIEWER, Routes};
use crate::pages::parts::with_query;

/// What the forms of the queue and of an item send.
#[derive(Deserialize)]
struct DecisionForm {
    verdict: Verdict,
    /// Only the queue sends these.
    #[serde(default)]
    ids: Vec<i64>,
    /// What items were shown against, each as `ID:VERSION`.
    #[serde(default)]
    base: Vec<String>,
    reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Approve,
    Reject,
    Reopen,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.form("/reviews", REVIEWER, "Decide several items", decide_several);
    routes.form("/reviews/{id}", REVIEWER, "Decide it", decide_one);
    routes.form(
        "/reviews/{id}/resolve",
        REVIEWER,
        "Settle its conflict",
        resolve,
    );
    routes.page("/reviews/{id}/done", MEMBER, "What became of it", outcome);
}

/// The queue comes back with nothing selected, so a repeated click has nothing to decide.
async fn decide_several(call: Call, filter: ReviewFilter, form: DecisionForm) -> Result<Response> {
    if form.ids.is_empty() {
        return Err(ErrorKind::Invalid
            .error("no item was selected")
            .hint("Tick the ones to decide"));
    }
    let notice = decide(&call, form).await?;
    call.done(&with_query("/reviews", &filter), &notice)
}

async fn decide_one(call: Call, Id { id }: Id, mut form: DecisionForm) -> Result<Response> {
    form.ids = vec![id];
    let notice = decide(&call, form).await?;
    call.done(&format!("/reviews/{id}/done"), &notice)
}

async fn resolve(call: Call, Id { id }: Id, resolution: Resolution) -> Result<Response> {
    review::resolve(&call.store, &call.who, id, &resolution).await?;
    call.done(&format!("/reviews/{id}/done"), "The conflict is settled.")
}

/// Returns what to tell the reviewer.
async fn decide(call: &Call, form: DecisionForm) -> Result<String> {
    let items = match form.ids.len() {
        1 => "the item".into(),
        count => format!("{count} items"),
    };
    let decision = NewDecision {
        bases: parse_bases(&form.base)?,
        ids: form.ids,
        reason: form.reason,
    };
    Ok(match form.verdict {
        Verdict::Approve => match &review::approve(&call.store, &call.who, &decision).await?[..] {
            [one] => format!("Published @{}/{}@{}.", one.namespace, one.slug, one.version),
            _ => format!("Published {items}."),
        },
        Verdict::Reject => {
            review::reject(&call.store, &call.who, &decision).await?;
            format!("Rejected {items}.")
        }
        Verdict::Reopen => {
            review::reopen(&call.store, &call.who, &decision).await?;
            format!("Lifted the rejection of {items}.")
        }
    })
}

fn parse_bases(fields: &[String]) -> Result<BTreeMap<i64, Option<String>>> {
    let parse = |field: &String| {
        let (id, version) = field.split_once(':')?;
        let version = (!version.is_empty()).then(|| version.to_owned());
        Some((id.parse().ok()?, version))
    };
    let bases: Option<_> = fields.iter().map(parse).collect();
    bases.ok_or_else(|| {
        ErrorKind::Invalid.error("the form does not say what the items were shown against")
    })
}

/// A repeated click or key arrives here, so this page has no form. Its links are at the top left,
/// where no item has a button.
async fn outcome(call: Call, Id { id }: Id) -> Result<Response> {
    let item = queue::get(&call.store, &call.who, id).await?.item;
    let content = html! {
        p.actions {
            (ways_on(&call, id).await?)
            a.button href=(path_of(id)) { "Back to the item" }
        }
        h1 { (name(&item)) " " (state(&item)) }
    };
    call.page(&item.name, content).await
}
