//! The web app. `maud` escapes every value, so a skill's text stays text.

mod account;
mod changes;
mod collections;
mod discovery;
mod install;
mod item;
mod layout;
mod markdown;
mod overview;
mod parts;
mod publish;
mod queue;
mod runs;
mod search;
mod settings;
mod sign_in;
mod skill;
mod sources;
mod teams;

use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Response;
pub(crate) use layout::refusal;
use serde::de::DeserializeOwned;

use crate::http::{Answer, Call, Needs, Params, Routes, Stateless, from_form};

const LARGEST_FORM: usize = 64 << 10;

impl Routes {
    fn page<P: Params, F: Answer<Response>>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P) -> F + Stateless,
    ) {
        self.get(path, needs).about(about).reply(handler);
    }

    fn form<P: Params, B: DeserializeOwned + Send, F: Answer<Response>>(
        &mut self,
        path: &str,
        needs: Needs,
        about: &'static str,
        handler: impl Fn(Call, P, B) -> F + Stateless,
    ) {
        self.post(path, needs)
            .about(about)
            .raw(move |call: Call, body| async move {
                let fields = from_form(&call.read(body, LARGEST_FORM).await?)?;
                handler(call.clone(), call.params()?, fields).await
            });
    }

    fn asset(&mut self, path: &str, kind: &'static str, text: &'static str) {
        let headers = move || [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=3600")];
        self.get(path, Needs::Nothing)
            .about("An asset")
            .raw(move |_, _| async move { Ok((headers(), text)) });
    }
}

pub(crate) fn routes(routes: &mut Routes) {
    routes.asset(
        "/assets/style.css",
        "text/css",
        include_str!("assets/style.css"),
    );
    routes.asset(
        "/assets/keys.js",
        "text/javascript",
        include_str!("assets/keys.js"),
    );
    routes.asset(
        "/assets/icon.svg",
        "image/svg+xml",
        include_str!("assets/icon.svg"),
    );
    let groups = [
        search::routes,
        skill::routes,
        collections::routes,
        publish::routes,
        queue::routes,
        item::routes,
        sources::routes,
        discovery::routes,
        runs::routes,
        overview::routes,
        settings::routes,
        teams::routes,
        account::routes,
        sign_in::routes,
    ];
    groups.iter().for_each(|add| add(routes));
}
