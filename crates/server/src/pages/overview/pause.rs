//! Pausing and resuming the collection for `@github`.

use axum::response::Response;
use headwater_hub::operations::status;
use headwater_hub::schedule::pause;
use headwater_protocol::Result;
use headwater_protocol::api::{Pause, PlatformState};
use maud::{Markup, html};

use crate::http::{Call, Nothing};
use crate::pages::forms::{Reason, reason_field};

pub(super) async fn pause(call: Call, _: Nothing, request: Pause) -> Result<Response> {
    move_to(PlatformState::Paused, call, request).await
}

pub(super) async fn resume(call: Call, _: Nothing, request: Pause) -> Result<Response> {
    move_to(PlatformState::Running, call, request).await
}

/// Keeps the state that the hub is in, which may not be the one that the page showed.
pub(super) async fn close_run(call: Call, _: Nothing, request: Pause) -> Result<Response> {
    let state = status::get(&call.store, &call.who).await?.state;
    move_to(state, call, request).await
}

async fn move_to(wanted: PlatformState, call: Call, request: Pause) -> Result<Response> {
    let status = match wanted {
        PlatformState::Running => pause::resume(&call.store, &call.who, &request).await?,
        _ => pause::pause(&call.store, &call.who, &request).await?,
    };
    let state = status.state;
    call.done("/overview", &format!("Collecting for @github is {state}."))
}

pub(super) fn form(state: PlatformState) -> Markup {
    html! {
        @if state == PlatformState::Running {
            form.inline method="post" action="/overview/pause" {
                (reason_field(Reason::Optional))
                button { "Pause @github" }
            }
        } @else {
            form.inline method="post" action="/overview/resume" {
                (reason_field(Reason::Optional))
                button.primary { "Resume" }
            }
        }
    }
}

pub(super) fn explanation(state: PlatformState) -> Markup {
    html! {
        @match state {
            PlatformState::Running => {},
            PlatformState::Pausing => p.problem {
                "No new @github work starts, but some is not yet known to have stopped."
            },
            PlatformState::Paused => p.notice {
                "All @github work has stopped. Teams, review and installs go on."
            },
        }
    }
}
