//! A request's way from the router to its handler, and back.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::response::Response;
use axum::routing::{MethodFilter, on};
use headwater_protocol::{ErrorKind, Result};

use super::app::App;
use super::call::{Call, Door};
use super::refusal::{Style, refuse};
use super::route::Route;
use super::{fetches, guard, large_reply, reply};

/// A browser that asks for an unknown address is refused in the style `for_browsers`.
pub(crate) fn router(app: &App, routes: Vec<Route>, door: Door, for_browsers: Style) -> Router {
    let mut router = Router::new();
    for route in routes {
        let app = app.clone();
        let path = route.path.clone();
        let method = MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET);
        let route = Arc::new(route);
        let handler = move |request| answer(app, door, route, request);
        router = router.route(&path, on(method, handler));
    }
    let app = app.clone();
    router.fallback(async move |request: Request| {
        let (head, _) = request.into_parts();
        not_found(&Call::new(app, door, head, None), for_browsers)
    })
}

async fn answer(app: App, door: Door, route: Arc<Route>, request: Request) -> Response {
    let (mut head, body) = request.into_parts();
    let segments = RawPathParams::from_request_parts(&mut head, &()).await;
    let mut call = Call::new(app, door, head, segments.ok());
    let answered = handle(&mut call, &route, body).await;
    let response = answered.unwrap_or_else(|error| refuse(&call, route.style, error));
    let mut response = reply::finish(&call, response);
    fetches::record(&call, &mut response);
    response
}

async fn handle(call: &mut Call, route: &Route, body: Body) -> Result<Response> {
    guard::admit(call, route).await?;
    if let Some(queue) = &route.queue {
        call.take_turn(queue.clone()).await?;
    }
    let response = (route.handler)(call.clone(), body).await?;
    large_reply::pay_for(call, response).await
}

fn not_found(call: &Call, for_browsers: Style) -> Response {
    let accepted = call.header("accept").unwrap_or_default();
    let style = if accepted.contains("text/html") {
        for_browsers
    } else {
        Style::Json
    };
    let error = ErrorKind::NotFound
        .error("there is nothing at this address")
        .hint("Check it. Where a program asks for the hub's URL, give its root and no more");
    reply::finish(call, refuse(call, style, error))
}
