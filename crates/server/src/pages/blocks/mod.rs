//! Blocks and purges: those that stand, and what a new one would reach.

mod confirm;
mod list;

use headwater_protocol::api::BlockTarget;
use maud::{Markup, html};

use super::parts::with_query;
use crate::http::Needs::Admin;
use crate::http::{REVIEWER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/blocks", REVIEWER, "The blocks that stand", list::show);
    routes.form("/blocks/{id}/lift", REVIEWER, "Lift one", list::lift);
    let about = "What a block would reach";
    routes.page("/blocks/new", REVIEWER, about, confirm::show_block);
    routes.form("/blocks", REVIEWER, "Block it", confirm::block);
    let about = "What a purge would reach";
    routes.page("/purges/new", Admin, about, confirm::show_purge);
    routes.form("/purges", Admin, "Purge it", confirm::purge);
}

/// Leads to the page that shows what a block would reach, and asks.
pub(super) fn block_button(label: &str, target: &BlockTarget) -> Markup {
    button("/blocks/new", label, target)
}

pub(super) fn purge_button(target: &BlockTarget) -> Markup {
    button("/purges/new", "Purge", target)
}

fn button(page: &str, label: &str, target: &BlockTarget) -> Markup {
    let query = [("target", target.to_string())];
    html! {
        a.button.danger href=(with_query(page, &query)) { (label) "…" }
    }
}
