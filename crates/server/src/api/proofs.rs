//! What a project needs to prove what it holds.

use headwater_hub::catalogue::{signing, standing};
use headwater_protocol::api::{Inquiry, Standings};

use crate::http::Needs::Admin;
use crate::http::{ANYONE, Nothing, Queue, Routes, Shapes};

/// Room for as many versions and contents as may be asked about.
const LARGEST_INQUIRY: usize = 1 << 20;
/// Each may keep a core busy with signing.
const INQUIRIES: Queue = Queue::new("inquiries", 4);

pub(super) fn routes(routes: &mut Routes) {
    routes
        .post("/api/v1/standing", ANYONE)
        .about("Whether versions and contents are on offer, with their signatures if asked")
        .queue(INQUIRIES)
        .shapes(Shapes::of::<Nothing, Inquiry, Standings>)
        .exchange_json(LARGEST_INQUIRY, async |call, _: Nothing, inquiry| {
            standing::answer(&call.store, &call.who, inquiry).await
        });
    routes
        .get("/api/v1/keys", ANYONE)
        .about("The public keys that the hub signs or has signed with")
        .json(async |call, _: Nothing| signing::keys(&call.store).await);
    routes
        .post("/api/v1/keys/rotate", Admin)
        .about("Sign with a new key")
        .json_with_body(async |call, _: Nothing, request| {
            signing::rotate(&call.store, &call.who, &request).await
        });
}
