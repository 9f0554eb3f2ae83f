//! How a source is doing, in a few words.

use headwater_protocol::api::{Source, SourceState};
use maud::{Markup, html};

use crate::pages::parts::{badge, prose};

pub(super) fn state(source: &Source) -> Markup {
    html! {
        @if source.state != SourceState::Enabled {
            (badge(source.state))
        } @else if let Some(reason) = &source.reason {
            span.trouble { (prose(reason)) }
        } @else if source.commit.is_none() {
            span.quiet { "not read yet" }
        } @else {
            span.quiet { "up to date" }
        }
    }
}
