//! The items that await review.

use axum::response::Response;
use headwater_hub::review::{alerts, queue, requests};
use headwater_protocol::Result;
use headwater_protocol::api::{Only, PolicyOf, ReviewFilter, ReviewItem, Role, Team};
use maud::{Markup, html};
use strum::VariantArray;

use super::forms::{shown_fields, with_equal};
use super::state::{name, path_of, state};
use crate::http::{Call, Needs, Routes};
use crate::pages::forms::{
    Choice, Reason, ignore_enter, name_filter, reason_field, select, shortcut, source_filter,
    team_filter,
};
use crate::pages::parts::{
    badge, beginning, empty, licence, link, more, table, tally, text, with_query,
};

const PAGE: u32 = 100;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/reviews", Needs::SignIn, "The review queue", queue);
}

async fn queue(call: Call, filter: ReviewFilter) -> Result<Response> {
    let one_page = ReviewFilter {
        limit: Some(PAGE),
        ..filter.clone()
    };
    let items = queue::list(&call.store, &call.who, &one_page).await?;
    let teams = call.teams_as(Role::Member).await?;
    let path_after = |last: &ReviewItem| {
        let rest = ReviewFilter {
            after: Some(last.id),
            ..filter.clone()
        };
        with_query("/reviews", &rest)
    };
    let own_team = teams.first().filter(|_| !call.who.is_admin());
    let own_team = own_team.map(|team| team.name.clone());
    let policy = PolicyOf {
        namespace: filter.namespace.clone().or(own_team),
    };
    let proposed = requests::count_proposed(&call.store, &call.who).await?;
    let alerts = alerts::count(&call.store, &call.who).await?;
    let content = html! {
        .heading {
            h1 { "Review" }
            p.actions {
                @if proposed > 0 {
                    a.button href="/requests" { "Requests to answer " span.count { (proposed) } }
                }
                @if call.who.has_anywhere(Role::Reviewer) {
                    a.button href="/alerts" {
                        "Alerts"
                        @if alerts > 0 {
                            " " span.count { (alerts) }
                        }
                    }
                    a.button href="/blocks" { "Blocks" }
                }
                a.button href=(with_query("/policy", &policy)) { "Policy" }
            }
        }
        (filter_form(&filter, &teams))
        @if items.is_empty() {
            (nothing(&filter))
        } @else {
            (decision_form(&call, &filter, &items))
            (more(&items, PAGE, path_after))
        }
    };
    call.page("Review", content).await
}

fn filter_form(filter: &ReviewFilter, teams: &[Team]) -> Markup {
    let only = filter.only.map(|only| only.to_string());
    let kinds = Only::VARIANTS.iter().map(Choice::plain);
    let kinds = std::iter::once(Choice::none("Everything")).chain(kinds);
    html! {
        form.bar {
            (name_filter(filter.name.as_deref()))
            (select("only", "Kind", only.as_deref(), kinds))
            (team_filter(teams, "All namespaces", filter.namespace.as_deref()))
            @if let Some(id) = filter.source_id {
                label.tick {
                    input type="checkbox" name="source_id" value=(id) checked;
                    " Only source " (id)
                }
            } @else {
                (source_filter(filter.source.as_deref()))
            }
            button { "Filter" }
        }
    }
}

fn nothing(filter: &ReviewFilter) -> Markup {
    let is_narrowed = with_query("", filter) != "?";
    if is_narrowed {
        let next_step = html! { (link("/reviews", "Show the whole queue")) "." };
        return empty("Nothing here matches", next_step);
    }
    let next_step = html! {
        "Items appear when a source changes. "
        (link("/sources", "Add a source")) ", or " (link("/", "see what is published")) "."
    };
    empty("Nothing awaits review", next_step)
}

fn decision_form(call: &Call, filter: &ReviewFilter, items: &[ReviewItem]) -> Markup {
    let headings = [
        "",
        "Skill and findings",
        "Change",
        "Licence",
        "Slug and source",
    ];
    let action = with_query("/reviews", filter);
    html! {
        // On a reload a browser would put ticks back by their place, where other items may be.
        form method="post" action=(action) autocomplete="off" data-takes-typing {
            @if call.who.has_anywhere(Role::Reviewer) {
                (decision_bar())
            }
            (table(&headings, items.iter().map(|item| row(call, item))))
        }
    }
}

fn decision_bar() -> Markup {
    html! {
        .bar.sticky {
            (ignore_enter())
            button type="button" data-select-all accesskey="s" {
                "Select unflagged" (shortcut('s'))
            }
            (reason_field(Reason::Optional))
            button.primary name="verdict" value="approve" accesskey="a" {
                "Approve selected" (shortcut('a'))
            }
            button.danger name="verdict" value="reject" accesskey="r" {
                "Reject selected" (shortcut('r'))
            }
            (with_equal(html! { "With their equals" }))
            span.keys {
                kbd { "j" }
                kbd { "k" }
                " move" (shortcut('x')) " select"
            }
        }
    }
}

fn row(call: &Call, item: &ReviewItem) -> Markup {
    html! {
        tr data-row {
            td.tick {
                @if call.who.has(&item.namespace, Role::Reviewer) {
                    input type="checkbox" name="ids" value=(item.id)
                        aria-label={ "Select item " (item.id) }
                        data-left-out[item.left_out_of_all().is_some()];
                    (shown_fields(item, item.updates.as_deref()))
                }
            }
            td.main {
                a.title href=(path_of(item.id)) { (name(item)) }
                " "
                @if item.requests > 0 {
                    (badge("requested")) " "
                }
                (tally(&item.findings))
                p.clamp.one { (beginning(&item.description, 200)) }
            }
            td.tight {
                (state(item))
                @if let Some(caution) = item.caution() {
                    p.trouble { (caution) }
                }
                @for remark in item.remarks() {
                    p.quiet { (remark) }
                }
            }
            td.tight { (licence(item.licence.as_deref(), item.terms)) }
            td.from {
                "@" (item.namespace)
                @if let Some(slug) = &item.slug {
                    "/" (slug)
                }
                " · " (text(&item.origin()))
                p.clamp.one.quiet { (text(&item.path)) }
            }
        }
    }
}
