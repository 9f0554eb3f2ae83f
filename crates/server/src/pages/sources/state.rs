//! How a source is doing, in a few words.

use headwater_protocol::api::{Health, Source};
use maud::{Markup, html};

use crate::pages::parts::{badge, prose};

pub(super) fn state(source: &Source) -> Markup {
    html! {
        @if source.health == Health::Off {
            (badge(source.state))
        } @else if let Some(reason) = &source.reason {
            span.trouble { (prose(reason)) }
        } @else if source.commit.is_none() {
            span.quiet { "not read yet" }
        } @else {
            span.quiet { (source.health) }
        }
    }
}
