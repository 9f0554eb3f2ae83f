//! Who has fetched a skill.

use axum::response::Response;
use headwater_hub::catalogue::{installs, versions};
use headwater_protocol::Result;
use headwater_protocol::api::{Fetches, SkillRef};
use maud::{Markup, html};

use super::heading::{Tab, heading};
use crate::http::Call;
use crate::pages::parts::table;

pub(super) async fn show(call: Call, wanted: SkillRef) -> Result<Response> {
    let found = installs::of_skill(&call.store, &call.fetches, &call.who, &wanted).await?;
    let versions = versions::list(&call.store, &call.who, &wanted).await?;
    let shown = versions.iter().find(|one| one.live).or(versions.first());
    let of_versions = found.installs.iter();
    let of_versions = of_versions.map(|one| row(&call, &one.version, &one.fetches));
    let of_marketplaces = found.marketplaces.iter();
    let of_marketplaces = of_marketplaces.map(|one| row(&call, &one.marketplace, &one.fetches));
    let headings = |what| [what, "Who", "Client", "Fetches", "First", "Last"];
    let page = html! {
        @if let Some(skill) = shown {
            (heading(&call, skill, Tab::Installs))
        }
        @if found.installs.is_empty() {
            p.quiet { "No version has been fetched since " (call.when(found.since)) "." }
        } @else {
            (table(&headings("Version"), of_versions))
        }
        @if !found.marketplaces.is_empty() {
            h2 { "Marketplaces that hold it" }
            p.quiet { "Whoever fetched one may or may not have installed this skill." }
            (table(&headings("Marketplace"), of_marketplaces))
        }
    };
    call.page(&wanted.to_string(), page).await
}

fn row(call: &Call, what: &str, fetches: &Fetches) -> Markup {
    html! {
        tr {
            td { (what) }
            td { (fetches.who()) }
            td { (fetches.client) }
            td { (fetches.count) }
            td { (call.when(fetches.first_at)) }
            td { (call.when(fetches.last_at)) }
        }
    }
}
