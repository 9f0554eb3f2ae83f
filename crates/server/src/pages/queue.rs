use axum::response::Response;
use headwater_protocol::api::{Decision, Only, ReviewFilter, ReviewItem, ReviewState, Role};
use headwater_protocol::{ErrorKind, Result};
use maud::{Markup, html};
use serde::Deserialize;
use strum::VariantArray;

use super::parts::{
    badge, empty, licence, more, options, reason_field, select, table, tally, team_select, text,
    with_query,
};
use crate::http::{Call, Needs, REVIEWER, Routes};

const PAGE: u32 = 100;

#[derive(Deserialize)]
pub(super) struct Verdict {
    pub verdict: Verb,
    #[serde(default)]
    pub ids: Vec<i64>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verb {
    Approve,
    Reject,
    Reopen,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/reviews", Needs::SignIn, "The review queue", queue);
    routes.form(
        "/reviews",
        REVIEWER,
        "Decide several items",
        async |call, filter: ReviewFilter, verdict| {
            call.done(
                &with_query("/reviews", &filter),
                &decide(&call, verdict).await?,
            )
        },
    );
}

/// Returns what to tell the reviewer.
pub(super) async fn decide(
    call: &Call,
    Verdict {
        verdict,
        ids,
        reason,
    }: Verdict,
) -> Result<String> {
    if ids.is_empty() {
        return Err(ErrorKind::Invalid
            .error("no item was selected")
            .hint("Tick the ones to decide"));
    }
    let (decision, who) = (Decision { ids, reason }, &call.who);
    let items = if decision.ids.len() == 1 {
        "the item".into()
    } else {
        format!("{} items", decision.ids.len())
    };
    Ok(match verdict {
        Verb::Approve => match &call.catalogue.approve(who, &decision).await?[..] {
            [one] => format!("Published @{}/{}@{}.", one.namespace, one.slug, one.version),
            _ => format!("Published {items}."),
        },
        Verb::Reject => call
            .catalogue
            .reject(who, &decision)
            .await
            .map(|_| format!("Rejected {items}."))?,
        Verb::Reopen => call
            .catalogue
            .reopen(who, &decision)
            .await
            .map(|_| format!("Lifted the rejection of {items}."))?,
    })
}

pub(super) fn change(item: &ReviewItem) -> Markup {
    match (item.state, &item.updates) {
        (ReviewState::Pending, Some(version)) => {
            html! { (badge("update")) " " span.quiet { "of " (version) } }
        }
        (ReviewState::Pending, None) => badge("new"),
        (state, _) => badge(state),
    }
}

async fn queue(call: Call, filter: ReviewFilter) -> Result<Response> {
    let items = call
        .catalogue
        .pending(
            &call.who,
            &ReviewFilter {
                limit: Some(PAGE),
                ..filter.clone()
            },
        )
        .await?;
    let (teams, may_decide) = (
        call.teams_as(Role::Member).await?,
        call.who.has_anywhere(Role::Reviewer),
    );
    let only = filter.only.map(|only| only.to_string());
    let rows = html! {
        @for item in &items {
            tr data-row {
                td.tick { @if call.who.has(&item.namespace, Role::Reviewer) { input type="checkbox" name="ids" value=(item.id) aria-label={ "Select item " (item.id) } data-flagged[item.is_flagged()]; } }
                td.main { a.title href={ "/reviews/" (item.id) } { (text(&format!("{:.80}", item.name))) } " " (tally(&item.findings)) p.clamp.one { (text(&format!("{:.200}", item.description))) } }
                td.tight { (change(item)) }

                td.tight { (licence(item.licence.as_deref())) }
                td.from { "@" (item.namespace) " · " (text(&item.source)) p.clamp.one.quiet { (text(&item.path)) } }
            }
        }
    };
    let content = html! {
        h1 { "Review" }
        form.bar {
            input.wide type="search" name="name" value=[&filter.name] placeholder="Name" aria-label="Name" data-key="/";
            (select("only", "Kind", only.as_deref(), [(String::new(), "Everything".into())].into_iter().chain(options(Only::VARIANTS))))
            (team_select(&teams, Some("All namespaces"), filter.namespace.as_deref()))
            input name="source" value=[&filter.source] placeholder="Source, as owner/repo" aria-label="Source";
            button { "Filter" }
        }
        @if items.is_empty() && with_query("", &filter).len() > 1 {
            (empty("Nothing here matches", html! { a href="/reviews" { "Show the whole queue" } "." }))
        } @else if items.is_empty() {
            (empty("Nothing awaits review", html! { "Items appear when a source changes. " a href="/sources" { "Add a source" } ", or " a href="/" { "see what is published" } "." }))
        } @else {
            form method="post" action=(with_query("/reviews", &filter)) {
                @if may_decide {
                    .bar.sticky {
                        // Enter in the reason must not decide anything.
                        button hidden disabled {}
                        button type="button" data-select-all data-key="*" { "Select unflagged" }
                        (reason_field(false))
                        button.primary name="verdict" value="approve" data-key="a" { "Approve selected" }
                        button.danger name="verdict" value="reject" data-key="r" { "Reject selected" }
                        span.keys { kbd { "j" } kbd { "k" } " move " kbd { "x" } " select " kbd { "*" } " all " kbd { "a" } " approve " kbd { "r" } " reject" }
                    }
                }
                (table(&["", "Skill and findings", "Change", "Licence", "From"], rows))
            }
            (more(&items, PAGE, |last| with_query("/reviews", &ReviewFilter { after: Some(last.id), ..filter.clone() })))
        }
    };
    call.page("Review", content).await
}
