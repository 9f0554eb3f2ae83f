//! What a block or a purge would reach, and the form that goes through with just that.

use axum::response::Response;
use headwater_hub::review::blocks;
use headwater_protocol::Result;
use headwater_protocol::api::{BlockReach, ReachedItem, ReachedVersion, SkillRef, TakeBack};
use maud::{Markup, html};

use crate::http::{Call, Nothing};
use crate::pages::forms::{Reason, hidden_field, ignore_enter, reason_field};
use crate::pages::parts::{link, table, text};

/// Of each list. The counts above them are whole.
const MOST_ROWS: usize = 200;

pub(super) async fn show_block(call: Call, request: TakeBack) -> Result<Response> {
    call.count_latest_fetches().await;
    let reach = blocks::preview(&call.store, &call.who, &request).await?;
    let content = html! {
        h1 { "Block " (text(&reach.subject)) " " (reach.scope()) "?" }
        p.lead { "It reaches " (reach.summary()) "." }
        @if let Some(caveat) = reach.caveat() {
            p { (caveat) }
        }
        (form("/blocks", "Block", &request, &reach))
        (lists(&reach))
    };
    call.page("Block", content).await
}

pub(super) async fn show_purge(call: Call, request: TakeBack) -> Result<Response> {
    call.count_latest_fetches().await;
    let reach = blocks::preview_purge(&call.store, &call.who, &request).await?;
    let content = html! {
        h1 { "Purge " (text(&reach.subject)) "?" }
        p.lead { "It reaches " (reach.summary()) "." }
        p.problem {
            "Its files are erased and stay blocked on the whole hub. This cannot be undone. "
            "Change the secret too: earlier backups, laptops and upstream still have it."
        }
        (form("/purges", "Purge for good", &request, &reach))
        (lists(&reach))
    };
    call.page("Purge", content).await
}

pub(super) async fn block(call: Call, _: Nothing, request: TakeBack) -> Result<Response> {
    let reach = blocks::block(&call.store, &call.who, &request).await?;
    call.done("/blocks", &reach.outcome("Blocked"))
}

pub(super) async fn purge(call: Call, _: Nothing, request: TakeBack) -> Result<Response> {
    let reach = blocks::purge(&call.store, &call.who, &request).await?;
    call.done("/blocks", &reach.outcome("Purged"))
}

fn form(action: &str, verb: &str, request: &TakeBack, reach: &BlockReach) -> Markup {
    html! {
        form.panel.stack method="post" action=(action) {
            (ignore_enter())
            (hidden_field("target", &request.target))
            (hidden_field("namespace", reach.namespace.as_deref().unwrap_or_default()))
            (hidden_field("shown", &reach.digest.to_string()))
            p.quiet { "All who have the skill will see your reason." }
            (reason_field(Reason::Required))
            .actions {
                button.danger { (verb) }
            }
        }
    }
}

fn lists(reach: &BlockReach) -> Markup {
    let versions = reach.versions.iter().take(MOST_ROWS).map(version);
    html! {
        @if !reach.versions.is_empty() {
            h2 { "Versions" }
            (table(&["Version", "Source", "State", "Fetches"], versions))
        }
        (items("Awaiting review", &reach.items))
        @if !reach.collections.is_empty() {
            h2 { "Collections that lose a skill" }
            p { (reach.collections.join(", ")) }
        }
        @if !reach.near.is_empty() {
            h2 { "Near copies" }
            p.quiet { "They stay on offer, and each gets an alert." }
            ul {
                @for name in reach.near.iter().take(MOST_ROWS) {
                    li { (to_version(name)) }
                }
            }
        }
        (items("Not purged, and may hold the secret too", &reach.related))
    }
}

fn version(one: &ReachedVersion) -> Markup {
    html! {
        tr {
            td { (to_version(&one.skill)) }
            td { (text(&one.source)) }
            td { (one.consequence()) }
            td { (one.fetches) }
        }
    }
}

fn to_version(name: &str) -> Markup {
    match name.parse::<SkillRef>() {
        Ok(version) => link(&version.path(), name),
        Err(_) => text(name),
    }
}

fn items(heading: &str, items: &[ReachedItem]) -> Markup {
    let row = |item: &ReachedItem| {
        html! {
            tr {
                td { a href={ "/reviews/" (item.id) } { "item " (item.id) } }
                td { "@" (item.namespace) }
                td { (text(&item.source)) }
                td { (text(&item.path)) }
            }
        }
    };
    html! {
        @if !items.is_empty() {
            h2 { (heading) }
            (table(&["Item", "Team", "Source", "Path"], items.iter().take(MOST_ROWS).map(row)))
        }
    }
}
