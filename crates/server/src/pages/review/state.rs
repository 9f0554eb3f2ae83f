//! Where an item stands, and what follows it in the queue.

use headwater_hub::review::queue;
use headwater_protocol::Result;
use headwater_protocol::api::{ReviewFilter, ReviewItem, ReviewState};
use maud::{Markup, html};

use crate::http::Call;
use crate::pages::forms::shortcut;
use crate::pages::parts::{badge, beginning};

pub(super) fn path_of(item: i64) -> String {
    format!("/reviews/{item}")
}

pub(super) fn name(item: &ReviewItem) -> Markup {
    beginning(&item.name, 80)
}

/// What a pending item would change, or else what became of it.
pub(super) fn state(item: &ReviewItem) -> Markup {
    match (item.state, &item.updates) {
        (ReviewState::Pending, Some(version)) => html! {
            (badge("update")) " "
            span.quiet { "of " (version) }
        },
        (ReviewState::Pending, None) => badge("new"),
        (state, _) => badge(state),
    }
}

/// Links to the queue, and to the item after this one.
pub(super) async fn ways_on(call: &Call, item: i64) -> Result<Markup> {
    let filter = ReviewFilter {
        after: Some(item),
        limit: Some(1),
        ..ReviewFilter::default()
    };
    let following = queue::list(&call.store, &call.who, &filter).await?;
    let next = following
        .first()
        .map_or("/reviews".into(), |next| path_of(next.id));
    Ok(html! {
        a.button href="/reviews" accesskey="u" { "Queue" (shortcut('u')) }
        a.button href=(next) accesskey="j" { "Next" (shortcut('j')) }
    })
}
