//! The only way to declare a route, and it takes a permission.
//!
//! ```text
//! routes
//!     .get("/api/v1/teams/{name}/members", MEMBER)
//!     .about("Its members")
//!     .json(async |call, Name { name }| members(&call, &name).await);
//! ```

use axum::Json;
use axum::body::Body;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use headwater_protocol::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::body::Paid;
use super::call::Call;
use super::needs::Needs;
use super::params::Params;
use super::refusal::Style;
use super::shapes::{Binary, Describe, Shapes};
use super::turns::Queue;

/// Room for the ids of a million items.
const LARGEST_JSON: usize = 8 << 20;
/// How many requests one caller may have going on a route that has no queue of its own.
const USUAL_TURNS: usize = 32;

/// A method and a path that the hub answers, and who may call it.
pub struct Route {
    pub method: Method,
    pub path: String,
    pub needs: Needs,
    pub about: &'static str,
    pub(crate) style: Style,
    /// Only the routes of the public API have one.
    pub(crate) describe: Option<Describe>,
    pub(super) queue: Option<Queue>,
    pub(super) handler: Handler,
}

type Handler = Box<dyn Fn(Call, Body) -> BoxFuture<'static, Result<Response>> + Send + Sync>;

/// A handler's future.
pub(crate) trait Answer<T>: Future<Output = Result<T>> + Send + 'static {}

impl<T, F: Future<Output = Result<T>> + Send + 'static> Answer<T> for F {}

/// A handler owns no state: all that it needs comes with the [`Call`].
pub(crate) trait Stateless: Copy + Send + Sync + 'static {}

impl<H: Copy + Send + Sync + 'static> Stateless for H {}

/// A group of routes that refuse in the same style.
pub(crate) struct Routes {
    style: Style,
    declared: Vec<Route>,
}

impl Routes {
    pub fn declare(style: Style, group: fn(&mut Self)) -> Vec<Route> {
        let mut routes = Self {
            style,
            declared: Vec::new(),
        };
        group(&mut routes);
        routes.declared
    }

    pub fn get(&mut self, path: impl Into<String>, needs: Needs) -> Declaration<'_> {
        self.begin(Method::GET, path.into(), needs)
    }

    pub fn post(&mut self, path: impl Into<String>, needs: Needs) -> Declaration<'_> {
        self.begin(Method::POST, path.into(), needs)
    }

    pub fn put(&mut self, path: impl Into<String>, needs: Needs) -> Declaration<'_> {
        self.begin(Method::PUT, path.into(), needs)
    }

    fn begin(&mut self, method: Method, path: String, needs: Needs) -> Declaration<'_> {
        let queue = Queue {
            name: format!("{method} {path}").into(),
            turns: USUAL_TURNS,
        };
        Declaration {
            // Workers are trusted, and their leases bound what they do.
            queue: (needs != Needs::WorkerKey).then_some(queue),
            routes: self,
            method,
            path,
            needs,
            about: "",
            describe: None,
        }
    }
}

/// A route that has no handler yet.
#[must_use = "a route is declared only when it is given a handler"]
pub(crate) struct Declaration<'a> {
    routes: &'a mut Routes,
    method: Method,
    path: String,
    needs: Needs,
    about: &'static str,
    queue: Option<Queue>,
    describe: Option<Describe>,
}

impl Declaration<'_> {
    /// The route's line in the manual.
    pub fn about(mut self, about: &'static str) -> Self {
        self.about = about;
        self
    }

    /// Puts the route in the API's description.
    pub fn shapes(mut self, describe: Describe) -> Self {
        self.describe = Some(describe);
        self
    }

    /// Where each caller's requests wait, in place of the route's own queue.
    pub fn queue(mut self, queue: Queue) -> Self {
        self.queue = Some(queue);
        self
    }

    /// For a handler that costs next to nothing, or takes a turn when it finds that it needs one.
    pub fn unqueued(mut self) -> Self {
        self.queue = None;
        self
    }

    /// The handler reads the body itself.
    pub fn raw<R, F>(self, handler: impl Fn(Call, Body) -> F + Stateless)
    where
        R: IntoResponse,
        F: Answer<R>,
    {
        let handler: Handler = Box::new(move |call, body| {
            Box::pin(async move { Ok(handler(call, body).await?.into_response()) })
        });
        self.routes.declared.push(Route {
            method: self.method,
            path: self.path,
            needs: self.needs,
            about: self.about,
            style: self.routes.style,
            describe: self.describe,
            queue: self.queue,
            handler,
        });
    }

    /// The handler takes parameters, and makes its own reply.
    pub fn reply<P, R, F>(self, handler: impl Fn(Call, P) -> F + Stateless)
    where
        P: Params,
        R: IntoResponse,
        F: Answer<R>,
    {
        self.raw(move |call: Call, _| async move {
            let params = call.params()?;
            handler(call, params).await
        });
    }

    /// A route of the API that takes parameters, and gives JSON.
    pub fn json<P, R, F>(self, handler: impl Fn(Call, P) -> F + Stateless)
    where
        P: Params<Path: JsonSchema, Query: JsonSchema> + 'static,
        R: Serialize + JsonSchema,
        F: Answer<R>,
    {
        self.shapes(Shapes::of::<P, (), R>)
            .reply(move |call, params| async move { handler(call, params).await.map(Json) });
    }

    /// A route of the API that takes parameters and JSON, and gives JSON.
    pub fn json_with_body<P, B, R, F>(self, handler: impl Fn(Call, P, B) -> F + Stateless)
    where
        P: Params<Path: JsonSchema, Query: JsonSchema>,
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Serialize + JsonSchema,
        F: Answer<R>,
    {
        self.shapes(Shapes::of::<P, B, R>)
            .exchange_json(LARGEST_JSON, handler);
    }

    /// The same, with a limit of its own on the body, and no place in the API's description.
    pub fn exchange_json<P, B, R, F>(
        self,
        limit: usize,
        handler: impl Fn(Call, P, B) -> F + Stateless,
    ) where
        P: Params,
        B: DeserializeOwned + Send + 'static,
        R: Serialize,
        F: Answer<R>,
    {
        self.raw(move |call: Call, body| async move {
            let Paid { value, payment } = call.json(body, limit).await?;
            let params = call.params()?;
            let reply = handler(call, params, value).await;
            drop(payment);
            reply.map(Json)
        });
    }

    /// A route of the API that takes parameters, and gives a file.
    pub fn file<P, F>(self, handler: impl Fn(Call, P) -> F + Stateless)
    where
        P: Params<Path: JsonSchema, Query: JsonSchema>,
        F: Answer<Response>,
    {
        self.shapes(Shapes::of::<P, (), Binary>).reply(handler);
    }
}
