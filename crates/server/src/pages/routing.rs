//! The three kinds of route that the web app has: pages, forms and assets.

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Response;
use headwater_protocol::{Error, ErrorKind};
use serde::de::DeserializeOwned;

use crate::http::{Answer, Call, Needs, Params, Routes, Stateless, from_form};

const LARGEST_FORM: usize = 64 << 10;

impl Routes {
    pub(super) fn page<P: Params, F: Answer<Response>>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P) -> F + Stateless,
    ) {
        self.get(path, needs).about(about).reply(handler);
    }

    pub(super) fn form<P: Params, B: DeserializeOwned + Send, F: Answer<Response>>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P, B) -> F + Stateless,
    ) {
        self.post(path, needs)
            .about(about)
            .raw(move |call: Call, body| async move {
                let body = call.read(body, LARGEST_FORM).await?;
                let fields = from_form(&body).map_err(|error| wrong_form(&error.message))?;
                handler(call.clone(), call.params()?, fields).await
            });
    }

    pub(super) fn asset(&mut self, name: &str, kind: &'static str, text: &'static str) {
        let headers = move || [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=3600")];
        self.get(format!("/assets/{name}"), Needs::Anyone)
            .about("An asset")
            .raw(move |_, _| async move { Ok((headers(), text)) });
    }
}

pub(super) fn wrong_form(cause: &str) -> Error {
    ErrorKind::Invalid
        .error(format!("the form was not accepted, as {cause}"))
        .hint("Go back, reload the page, and fill it in again")
}
