//! The web app. `maud` escapes every value, so a skill's text stays text.

mod account;
mod alerts;
mod audit;
mod blocks;
mod capabilities;
mod changes;
mod collections;
mod connect;
mod discovery;
mod forms;
mod history;
mod install;
mod invitations;
mod large;
mod layout;
mod login;
mod markdown;
mod next;
mod overview;
mod parts;
mod plugins;
mod policy;
mod publish;
mod refusal;
mod requests;
mod review;
mod rollout;
mod routing;
mod runs;
mod search;
mod settings;
mod sign_in;
mod single_sign_on;
mod skill;
mod sources;
mod teams;
mod time;
mod tokens;
mod users;

pub(crate) use refusal::refusal;

use crate::http::Routes;

pub(crate) fn routes(routes: &mut Routes) {
    routes.asset("style.css", "text/css", include_str!("assets/style.css"));
    routes.asset("keys.js", "text/javascript", include_str!("assets/keys.js"));
    routes.asset("icon.svg", "image/svg+xml", include_str!("assets/icon.svg"));
    search::routes(routes);
    skill::routes(routes);
    plugins::routes(routes);
    collections::routes(routes);
    publish::routes(routes);
    review::routes(routes);
    alerts::routes(routes);
    blocks::routes(routes);
    policy::routes(routes);
    requests::routes(routes);
    sources::routes(routes);
    discovery::routes(routes);
    runs::routes(routes);
    overview::routes(routes);
    settings::routes(routes);
    audit::routes(routes);
    teams::routes(routes);
    users::routes(routes);
    invitations::routes(routes);
    account::routes(routes);
    tokens::routes(routes);
    sign_in::routes(routes);
    single_sign_on::routes(routes);
    login::routes(routes);
    rollout::routes(routes);
}
