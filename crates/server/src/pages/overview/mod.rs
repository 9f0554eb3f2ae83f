//! What runs and what waits, for a super admin.

mod background;
mod gauges;
mod pause;
mod work;

use axum::response::Response;
use headwater_hub::collect::history;
use headwater_hub::operations::status;
use headwater_hub::review::alerts;
use headwater_protocol::Result;
use headwater_protocol::api::{PlatformState, RunFilter};
use maud::html;

use super::parts::{badge, link};
use crate::http::Needs::Admin;
use crate::http::{Call, Nothing, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/overview", Admin, "What runs and what waits", show);
    routes.form("/overview/pause", Admin, "Pause", pause::pause);
    routes.form("/overview/resume", Admin, "Resume", pause::resume);
    routes.form(
        "/overview/close",
        Admin,
        "Count a run as stopped",
        pause::close_run,
    );
}

async fn show(call: Call, _: Nothing) -> Result<Response> {
    let status = status::get(&call.store, &call.who).await?;
    let recent = RunFilter {
        limit: Some(gauges::BARS),
        ..RunFilter::default()
    };
    let runs = history::list(&call.store, &call.who, &recent).await?;
    let alerts = alerts::count(&call.store, &call.who).await?;
    let is_stopping = status.state == PlatformState::Pausing && !status.running.is_empty();
    let content = html! {
        .heading data-reload[is_stopping] {
            h1 { "Overview " (badge(status.state)) }
            (pause::form(status.state))
        }
        (pause::explanation(status.state))
        (background::loops(&call, &status))
        (gauges::staging_alarm(&status))
        @if alerts > 0 {
            p.problem { (link("/alerts", "Alerts")) " about published versions: " (alerts) }
        }
        (gauges::figures(&call, &status))
        (gauges::recent_runs(&call, &runs))
        .halves {
            (gauges::backlog(&status))
            (gauges::quotas(&call, &status))
        }
        (work::under_way(&call, &status))
        (work::waiting(&call, &status))
        (background::jobs(&call, &status))
    };
    call.page("Overview", content).await
}
