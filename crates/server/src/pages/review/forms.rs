//! The forms that decide one item. Each names the item, the base and the slug that were shown.

use headwater_protocol::api::{ReviewDetail, ReviewItem, ReviewState};
use maud::{Markup, html};

use super::state::path_of;
use crate::pages::forms::{Reason, hidden_field, ignore_enter, reason_field, shortcut};
use crate::pages::parts::text;

/// `copy` is the approved item that the page's diff is against, if it is not against the base.
pub(super) fn decision(detail: &ReviewDetail, copy: Option<i64>) -> Markup {
    let item = &detail.item;
    let path = path_of(item.id);
    match item.state {
        ReviewState::Pending => form(&path, approve_or_reject(detail, copy)),
        ReviewState::Conflict => form(&format!("{path}/resolve"), resolve(item)),
        ReviewState::Rejected | ReviewState::Dismissed => form(&path, reopen()),
        ReviewState::Superseded | ReviewState::Withdrawn => html! {
            p.problem { "This content is no longer on offer, so it cannot be approved." }
        },
        ReviewState::Approved
        | ReviewState::Yanked
        | ReviewState::Blocked
        | ReviewState::Reopened => html! {},
    }
}

fn form(action: &str, fields: Markup) -> Markup {
    html! {
        form.panel.stack method="post" action=(action) data-takes-typing {
            (ignore_enter())
            (fields)
        }
    }
}

/// Says how the item was shown, so that an approval of anything else is refused.
pub(super) fn shown_fields(item: &ReviewItem, base: Option<&str>) -> Markup {
    let id = item.id;
    html! {
        (hidden_field("base", &format!("{id}:{}", base.unwrap_or_default())))
        @if let Some(slug) = &item.slug {
            (hidden_field("slug", &format!("{id}:{slug}")))
        }
    }
}

/// A box that is not ticked sends nothing, so an item is decided alone unless one is.
pub(super) fn with_equal(label: Markup) -> Markup {
    html! {
        label.tick {
            input type="checkbox" name="with_equal" value="true" checked;
            " " (label)
        }
    }
}

fn approve_or_reject(detail: &ReviewDetail, copy: Option<i64>) -> Markup {
    let item = &detail.item;
    html! {
        (shown_fields(item, detail.base.as_deref()))
        @if let Some(copy) = item.copies.iter().find(|one| Some(one.item) == copy) {
            (hidden_field("copy", &format!("{}:{}", item.id, copy.item)))
        }
        @if let Some(skill) = item.skill() {
            p { "It will be published as " code { (skill) } "." }
        }
        @if let Some(name) = &item.plain_name {
            p { "Marketplaces will serve it as " code { (name) } ", in place of its skill of that name." }
        }
        @if let Some(source) = &item.unread_source {
            p.problem {
                "That name may belong to " (text(source)) ", which was added earlier and has "
                "not been read yet. Approving this item now takes it."
            }
        }
        @if item.base_changed {
            p.problem {
                "The live version has changed since this item arrived, so its changes may not "
                "be those that it showed before. Read them again."
            }
        }
        @if let Some(ruling) = &item.ruling {
            p { "By policy, " (text(&ruling.to_string())) "." }
        }
        @if !item.endorsed_by.is_empty() {
            p { "Approved so far by " (item.endorsed_by.join(", ")) "." }
        }
        @if item.needs_another {
            p.problem { "It needs someone other than you." }
        }
        @if !detail.wishes.is_empty() {
            p.quiet { "Whoever asked for it will see your reason." }
        }
        @if !detail.equal.is_empty() {
            (with_equal(html! { "With its equals, " (items(&detail.equal)) }))
        }
        @if !detail.with_skills.is_empty() {
            label.tick {
                input type="checkbox" name="with_skills" value="true" checked;
                " Also approve the skills in it: " (items(&detail.with_skills))
            }
        }
        @if let Some(doubt) = item.doubt() {
            p.quiet { "Approving needs a reason, as it has " (doubt) "." }
            (reason_field(Reason::Required))
        } @else {
            (reason_field(Reason::Optional))
        }
        .actions {
            @if item.block_reason.is_none() {
                button.primary name="verdict" value="approve" accesskey="a" {
                    "Approve" (shortcut('a'))
                }
            }
            button.danger name="verdict" value="reject" accesskey="r" formnovalidate {
                "Reject" (shortcut('r'))
            }
            @if !item.copies.is_empty() {
                button name="verdict" value="dismiss" formnovalidate { "It is only a duplicate" }
            }
        }
    }
}

fn items(ids: &[i64]) -> Markup {
    html! {
        @for (place, id) in ids.iter().enumerate() {
            @if place > 0 {
                ", "
            }
            a href=(path_of(*id)) { "item " (id) }
        }
    }
}

fn resolve(item: &ReviewItem) -> Markup {
    html! {
        p { "It may be a skill that is published already." }
        (reason_field(Reason::Optional))
        @for candidate in &item.candidates {
            button name="same_as" value=(candidate.slug) {
                "It is the next version of " (candidate.slug)
            }
        }
        button { "Keep both" }
        button.danger formaction=(path_of(item.id)) name="verdict" value="reject" { "Reject" }
    }
}

fn reopen() -> Markup {
    html! {
        (reason_field(Reason::Optional))
        button name="verdict" value="reopen" { "Review it again" }
    }
}
