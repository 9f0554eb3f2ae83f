//! What a skill can do, as far as its text shows.

use headwater_skill::{Capabilities, Capability, Reach};
use maud::{Markup, html};

use super::parts::{badge, beginning, text};

/// A longer list starts folded, apart from what an update adds.
const FEW: usize = 8;

/// `link` gives the address that shows where one stands.
pub(super) fn panel(
    capabilities: &Capabilities,
    is_update: bool,
    link: &dyn Fn(&Capability) -> String,
) -> Markup {
    let entries = |reach: Reach, list: &[&Capability]| {
        html! {
            ul.reach {
                @for one in list {
                    li {
                        @if is_update && one.new {
                            (badge("new")) " "
                        }
                        @if reach == Reach::Unread {
                            a href=(link(one)) { (text(&one.file)) } ": " (one.value)
                        } @else {
                            code { (beginning(&one.value, 200)) } " "
                            a.quiet href=(link(one)) { (text(&one.file)) ":" (one.line) }
                        }
                    }
                }
            }
        }
    };
    html! {
        section.panel {
            h2 { "What it can do" }
            @if capabilities.all().next().is_none() && !capabilities.runs.is_empty() {
                p.quiet { "Nothing, besides what runs by itself." }
            } @else if capabilities.all().next().is_none() {
                p.quiet { "It names no host, command, package, secret or outside path." }
            }
            @for (reach, list) in capabilities.lists() {
                @let is_open = |one: &&Capability| list.len() <= FEW || (is_update && one.new);
                @let (shown, folded): (Vec<_>, Vec<_>) = list.iter().partition(is_open);
                h3 { (reach.heading()) }
                (entries(reach, &shown))
                @if !folded.is_empty() {
                    details {
                        summary.quiet { (folded.len()) @if !shown.is_empty() { " as before" } @else { " in all" } }
                        (entries(reach, &folded))
                    }
                }
            }
        }
    }
}
