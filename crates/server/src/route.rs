//! The only way to add a route, and it takes a permission.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on};
use futures_util::future::BoxFuture;
use headwater_protocol::api::Role;
use headwater_protocol::{ErrorKind, Result};

use crate::call::Call;
use crate::openapi::Describe;
use crate::reply::{self, Style};
use crate::{App, guard};

/// What a caller must have before a handler runs. Whether a role is in the right team is the handler's to check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Needs {
    /// What it shows still depends on who asks.
    #[strum(to_string = "anyone")]
    Nothing,
    #[strum(to_string = "user")]
    SignIn,
    #[strum(to_string = "{0}")]
    Role(Role),
    /// A super admin, with a token of any scope.
    #[strum(to_string = "admin, any scope")]
    Monitor,
    Admin,
    #[strum(to_string = "worker")]
    WorkerKey,
    Signature,
}

pub(crate) const MEMBER: Needs = Needs::Role(Role::Member);
pub(crate) const REVIEWER: Needs = Needs::Role(Role::Reviewer);
pub(crate) const OWNER: Needs = Needs::Role(Role::Owner);

pub struct Route {
    pub method: Method,
    pub path: String,
    pub needs: Needs,
    pub about: &'static str,
    pub(crate) style: Style,
    pub(crate) describe: Option<Describe>,
    handler: Box<dyn Fn(Call, Body) -> BoxFuture<'static, Result<Response>> + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct Routes(pub Vec<Route>);

/// A handler's future.
pub(crate) trait Answer<T>: Future<Output = Result<T>> + Send + 'static {}

impl<T, F: Future<Output = Result<T>> + Send + 'static> Answer<T> for F {}

/// What a handler is: a closure that captures nothing.
pub(crate) trait Plain: Copy + Send + Sync + 'static {}

impl<H: Copy + Send + Sync + 'static> Plain for H {}

impl Routes {
    pub fn add<R: IntoResponse, F: Answer<R>>(
        &mut self,
        method: Method,
        path: &str,
        needs: Needs,
        style: Style,
        about: &'static str,
        handler: impl Fn(Call, Body) -> F + Plain,
    ) -> &mut Route {
        let handler = Box::new(move |call, body| -> BoxFuture<'static, _> {
            Box::pin(async move { handler(call, body).await.map(IntoResponse::into_response) })
        });
        self.0.push_mut(Route {
            method,
            path: path.into(),
            needs,
            about,
            style,
            describe: None,
            handler,
        })
    }
}

pub(crate) fn router(app: &App, routes: Vec<Route>, in_process: bool) -> Router {
    let mut router = Router::new();
    for route in routes.into_iter().map(Arc::new) {
        let (app, path, method) = (
            app.clone(),
            route.path.clone(),
            MethodFilter::try_from(route.method.clone()).unwrap_or(MethodFilter::GET),
        );
        router = router.route(
            &path,
            on(method, move |request| {
                answer(app, route, request, in_process)
            }),
        );
    }
    let app = app.clone();
    router.fallback(async move |request: Request| {
        let call = Call::new(app, request.into_parts().0, Vec::new());
        let style = if call
            .header("accept")
            .is_some_and(|types| types.contains("text/html"))
        {
            Style::Page
        } else {
            Style::Json
        };
        reply::secured(reply::refusal(
            &call,
            style,
            ErrorKind::NotFound
                .error("there is nothing at this address")
                .hint("Check it. For --hub, give the hub's root and no more"),
        ))
    })
}

async fn answer(app: App, route: Arc<Route>, request: Request, in_process: bool) -> Response {
    let (mut parts, body) = request.into_parts();
    let segments = RawPathParams::from_request_parts(&mut parts, &()).await;
    let segments = segments
        .iter()
        .flatten()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
    let mut call = Call::new(app, parts, segments);
    let answered = match guard::admit(&mut call, &route, in_process).await {
        Ok(()) => (route.handler)(call.clone(), body)
            .await
            .map(|response| call.unless_known(response)),
        Err(error) => Err(error),
    };
    reply::secured(answered.unwrap_or_else(|error| {
        // The cause of a failure may name paths or tables.
        if error.kind == ErrorKind::Unavailable && !in_process {
            tracing::error!("{error}");
            return reply::refusal(
                &call,
                route.style,
                ErrorKind::Unavailable.error("the hub failed; its log says why"),
            );
        }
        reply::refusal(&call, route.style, error)
    }))
}
