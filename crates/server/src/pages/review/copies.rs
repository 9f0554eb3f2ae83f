//! An item's copies, and what its diff is shown against.

use headwater_protocol::api::{DiffOptions, ReviewItem, ReviewState, SimilarItem};
use maud::{Markup, html};

use super::state::path_of;
use crate::pages::parts::{badge, link, text};

pub(super) fn panel(item: &ReviewItem) -> Markup {
    html! {
        @if !item.copies.is_empty() {
            section.panel {
                h2 { "Copies" }
                ul.reach {
                    @for copy in &item.copies {
                        li { (entry(item, copy)) }
                    }
                }
            }
        }
    }
}

fn entry(item: &ReviewItem, copy: &SimilarItem) -> Markup {
    html! {
        b { (copy.closeness()) } " " (badge(copy.state)) " "
        @if copy.is_own {
            a href=(path_of(copy.item)) { (text(&copy.to_string())) }
        } @else {
            (text(&copy.to_string()))
        }
        @if copy.namespace != item.namespace {
            ", in @" (copy.namespace)
        }
        @if let Some(verdict) = &copy.decided {
            span.quiet { ", " (text(&verdict.to_string())) }
        }
        @if copy.state == ReviewState::Approved && !copy.is_equal() {
            " · " (link(&format!("{}?against={}", path_of(item.id), copy.item), "compare"))
        }
    }
}

/// Says what the lines below are, where they are not the usual ones.
pub(super) fn comparison(item: &ReviewItem, options: &DiffOptions, is_empty: bool) -> Markup {
    let page = path_of(item.id);
    html! {
        @if let Some(copy) = options.against {
            p.notice {
                @if is_empty && options.file.is_none() {
                    "Its files are those of item " (copy) ", which is approved. "
                } @else {
                    "Only what differs from item " (copy) ", which is approved, is shown. "
                }
                (link(&format!("{page}?whole=true"), "Show it whole"))
            }
        }
        @if options.file.is_some() {
            p { (link(&page, "Show every file")) }
        }
    }
}
