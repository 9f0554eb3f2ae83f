//! Teams, users, invitations and tokens.

use headwater_access::{invitations, members, services, teams, tokens, users};
use headwater_hub::operations::teams::{delete, rename};
use headwater_protocol::api::Visibility;

use crate::http::Needs::{Admin, SignIn};
use crate::http::{ANYONE, Id, MEMBER, Name, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/teams", ANYONE)
        .about("Namespaces")
        .json(async |call, _: Nothing| teams::list(&call.store, &call.who).await);
    routes
        .post("/api/v1/teams", Admin)
        .about("Create a team")
        .json_with_body(async |call, _: Nothing, team| {
            teams::create(&call.store, &call.who, &team).await
        });
    routes
        .post("/api/v1/teams/{name}", OWNER)
        .about("Change who sees its skills")
        .json_with_body(async |call, Name { name }, Visibility { public }| {
            teams::set_visibility(&call.store, &call.who, &name, public).await
        });
    routes
        .post("/api/v1/teams/{name}/rename", Admin)
        .about("Rename it; the old name still leads to it")
        .json_with_body(async |call, Name { name }, to| {
            rename(&call.store, &call.who, &name, &to).await
        });
    routes
        .post("/api/v1/teams/{name}/delete", Admin)
        .about("Delete it, if it is empty")
        .json_with_body(async |call, Name { name }, why| {
            delete(&call.store, &call.who, &name, &why).await
        });
    routes
        .get("/api/v1/teams/{name}/members", MEMBER)
        .about("Its members")
        .json(async |call, Name { name }| members::list(&call.store, &call.who, &name).await);
    routes
        .post("/api/v1/teams/{name}/members", OWNER)
        .about("Give or take a role")
        .json_with_body(async |call, Name { name }, change| {
            members::change(&call.store, &call.who, &name, &change).await
        });
    routes
        .post("/api/v1/invitations", OWNER)
        .about("Make a one-time link")
        .json_with_body(async |call, _: Nothing, new| {
            invitations::create(&call.store, &call.who, &new).await
        });
    routes
        .get("/api/v1/invitations", OWNER)
        .about("The links that still work")
        .json(async |call, _: Nothing| invitations::list(&call.store, &call.who).await);
    routes
        .post("/api/v1/invitations/{id}/withdraw", OWNER)
        .about("End one")
        .json_with_body(async |call, Id { id }, _: Nothing| {
            invitations::withdraw(&call.store, &call.who, id).await
        });
    routes
        .get("/api/v1/users", Admin)
        .about("Users")
        .json(async |call, _: Nothing| users::list(&call.store, &call.who).await);
    routes
        .post("/api/v1/users/{name}", Admin)
        .about("Promote or disable a user")
        .json_with_body(async |call, Name { name }, change| {
            users::change(&call.store, &call.who, &name, &change).await
        });
    routes
        .post("/api/v1/services", OWNER)
        .about("Create a service account")
        .json_with_body(async |call, _: Nothing, new| {
            services::create(&call.store, &call.who, &new).await
        });
    routes
        .get("/api/v1/tokens", SignIn)
        .about("The tokens that you can end")
        .json(async |call, filter| tokens::list(&call.store, &call.who, &filter).await);
    routes
        .post("/api/v1/tokens", SignIn)
        .about("Make a token")
        .json_with_body(async |call, _: Nothing, new| {
            tokens::create(&call.store, &call.who, &new).await
        });
    routes
        .post("/api/v1/tokens/{id}/revoke", SignIn)
        .about("End one")
        .json_with_body(async |call, Id { id }, _: Nothing| {
            tokens::revoke(&call.store, &call.who, id).await
        });
}
