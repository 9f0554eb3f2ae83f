//! What `headwater login` and `headwater logout` call.

use headwater_access::{logins, tokens};
use headwater_protocol::api::{LoginKey, Logout};

use crate::http::{ANYONE, Nothing, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .post("/api/v1/logins", ANYONE)
        .about("Ask for a code that someone can approve at `/login`")
        .json_with_body(async |call, _: Nothing, new| {
            logins::start(&call.store, call.base_url(), &new).await
        });
    routes
        .post("/api/v1/logins/token", ANYONE)
        .about("Its token, or `null` while it waits")
        .json_with_body(async |call, _: Nothing, LoginKey { key }| {
            logins::collect(&call.store, &key).await
        });
    routes
        .post("/api/v1/logout", ANYONE)
        .about("End a token, by giving it")
        .json_with_body(async |call, _: Nothing, Logout { token }| {
            tokens::give_up(&call.store, &token).await
        });
}
