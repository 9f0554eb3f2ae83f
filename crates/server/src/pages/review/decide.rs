//! Takes a reviewer's decision, and says what came of it.

use std::collections::BTreeMap;

use axum::response::Response;
use headwater_hub::review;
use headwater_hub::review::opened;
use headwater_protocol::api::{Approved, NewDecision, Resolution, ReviewFilter};
use headwater_protocol::{ErrorKind, Result};
use itertools::Itertools;
use maud::html;
use serde::Deserialize;

use super::state::{name, path_of, state, ways_on};
use crate::http::{Call, Id, MEMBER, REVIEWER, Routes};
use crate::pages::parts::with_query;

/// How many of the skills that were published a notice names.
const MOST_NAMED: usize = 5;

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
    /// What they were to be published as, each as `ID:SLUG`.
    #[serde(default)]
    slug: Vec<String>,
    /// The approved copies that they were shown against, each as `ID:ITEM`.
    #[serde(default)]
    copy: Vec<String>,
    #[serde(default)]
    with_equal: bool,
    #[serde(default)]
    with_skills: bool,
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Approve,
    Reject,
    Dismiss,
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
    let items = |count| match count {
        1 => "the item".into(),
        _ => format!("{count} items"),
    };
    let decision = NewDecision {
        bases: parse_shown(&form.base, |base| {
            Some((!base.is_empty()).then(|| base.into()))
        })?,
        slugs: parse_shown(&form.slug, |slug| Some(slug.into()))?,
        copies: parse_shown(&form.copy, |item| item.parse().ok())?,
        alone: !form.with_equal,
        with_skills: form.with_skills,
        duplicate: form.verdict == Verdict::Dismiss,
        ids: form.ids,
        reason: form.reason,
    };
    Ok(match form.verdict {
        Verdict::Approve => {
            let approved = review::approve(&call.store, &call.who, &decision).await?;
            let sentences = [published(&approved), decision.describe_waiting(&approved)];
            sentences.into_iter().flatten().join(" ")
        }
        Verdict::Reject | Verdict::Dismiss => {
            let rejected = review::reject(&call.store, &call.who, &decision).await?;
            let verb = if decision.duplicate {
                "Dismissed"
            } else {
                "Rejected"
            };
            format!("{verb} {}.", items(rejected.len()))
        }
        Verdict::Reopen => {
            review::reopen(&call.store, &call.who, &decision).await?;
            format!("Lifted the rejection of {}.", items(decision.ids.len()))
        }
    })
}

fn published(approved: &[Approved]) -> Option<String> {
    let named = approved.iter().take(MOST_NAMED);
    let names = named
        .map(|one| format!("@{}/{}@{}", one.namespace, one.slug, one.version))
        .join(", ");
    match approved.len().saturating_sub(MOST_NAMED) {
        _ if approved.is_empty() => None,
        0 => Some(format!("Published {names}.")),
        more => Some(format!("Published {names} and {more} more.")),
    }
}

/// Reads fields of the form `ID:VALUE`.
fn parse_shown<T>(fields: &[String], read: impl Fn(&str) -> Option<T>) -> Result<BTreeMap<i64, T>> {
    let parse = |field: &String| {
        let (id, value) = field.split_once(':')?;
        Some((id.parse().ok()?, read(value)?))
    };
    let shown: Option<_> = fields.iter().map(parse).collect();
    shown.ok_or_else(|| ErrorKind::Invalid.error("the form does not say how the items were shown"))
}

/// A repeated click or key arrives here, so this page has no form. Its links are at the top left,
/// where no item has a button.
async fn outcome(call: Call, Id { id }: Id) -> Result<Response> {
    let item = opened::get(&call.store, &call.who, id).await?.item;
    let content = html! {
        p.actions {
            (ways_on(&call, id).await?)
            a.button href=(path_of(id)) { "Back to the item" }
        }
        h1 { (name(&item)) " " (state(&item)) }
    };
    call.page(&item.name, content).await
}
