//! Who decided what about an item or a version, when, and why.

use headwater_protocol::api::Decision;
use maud::{Markup, html};

use super::parts::text;
use crate::http::Call;

pub(super) fn decisions(call: &Call, decisions: &[Decision]) -> Markup {
    html! {
        @for decision in decisions {
            p {
                b { (decision.by) } " " (decision) " "
                span.quiet { (call.when(decision.at)) }
                @if let Some(reason) = &decision.reason {
                    br;
                    q { (text(reason)) }
                }
            }
        }
    }
}
