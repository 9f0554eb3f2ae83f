//! Teams, users, invitations and tokens.

use headwater_protocol::api::Visibility;

use crate::http::Needs::{Admin, SignIn};
use crate::http::{ANYONE, Id, MEMBER, Name, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes
        .get("/api/v1/teams", ANYONE)
        .about("Namespaces")
        .json(async |call, _: Nothing| call.catalogue.teams(&call.who).await);
    routes
        .post("/api/v1/teams", Admin)
        .about("Create a team")
        .json_with_body(async |call, _: Nothing, team| {
            call.catalogue.create_team(&call.who, &team).await
        });
    routes
        .post("/api/v1/teams/{name}", OWNER)
        .about("Change who sees its skills")
        .json_with_body(async |call, Name { name }, Visibility { public }| {
            call.catalogue
                .set_visibility(&call.who, &name, public)
                .await
        });
    routes
        .get("/api/v1/teams/{name}/members", MEMBER)
        .about("Its members")
        .json(async |call, Name { name }| call.catalogue.members(&call.who, &name).await);
    routes
        .post("/api/v1/teams/{name}/members", OWNER)
        .about("Give or take a role")
        .json_with_body(async |call, Name { name }, change| {
            call.catalogue.set_member(&call.who, &name, &change).await
        });
    routes
        .post("/api/v1/invitations", OWNER)
        .about("Make a one-time link")
        .json_with_body(async |call, _: Nothing, new| call.catalogue.invite(&call.who, &new).await);
    routes
        .get("/api/v1/users", Admin)
        .about("Users")
        .json(async |call, _: Nothing| call.catalogue.users(&call.who).await);
    routes
        .post("/api/v1/users/{name}", Admin)
        .about("Promote or disable a user")
        .json_with_body(async |call, Name { name }, change| {
            call.catalogue.change_user(&call.who, &name, &change).await
        });
    routes
        .get("/api/v1/tokens", SignIn)
        .about("Your tokens")
        .json(async |call, _: Nothing| call.catalogue.tokens(&call.who).await);
    routes
        .post("/api/v1/tokens", SignIn)
        .about("Make a token")
        .json_with_body(async |call, _: Nothing, new| {
            call.catalogue.create_token(&call.who, &new).await
        });
    routes
        .post("/api/v1/tokens/{id}/revoke", SignIn)
        .about("End one")
        .json_with_body(async |call, Id { id }, _: Nothing| {
            call.catalogue.revoke_token(&call.who, id).await
        });
}
