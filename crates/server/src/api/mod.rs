//! The routes for programs: `/api/v1`, the workers' `/internal/v1`, webhooks and probes.

mod collections;
mod content;
mod incidents;
mod lists;
mod logins;
pub(crate) mod openapi;
mod people;
mod platform;
mod policy;
pub(crate) mod probes;
mod proofs;
mod requests;
mod reviews;
mod skills;
mod sources;
mod uploads;
mod webhook;
mod work;

use crate::http::Routes;

pub(crate) fn routes(routes: &mut Routes) {
    skills::routes(routes);
    incidents::routes(routes);
    proofs::routes(routes);
    uploads::routes(routes);
    collections::routes(routes);
    reviews::routes(routes);
    policy::routes(routes);
    requests::routes(routes);
    sources::routes(routes);
    platform::routes(routes);
    people::routes(routes);
    logins::routes(routes);
    webhook::routes(routes);
    work::routes(routes);
}
