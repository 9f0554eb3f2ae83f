//! Two reviewers, who also upload, and a stranger.

use std::collections::BTreeMap;

use fastrand::Rng;
use headwater_access::join;
use headwater_protocol::api::{Membership, NewInvitation, NewToken, Role, Scope};
use serde_json::json;
use url::form_urlencoded;

use super::super::Simulation;
use super::ledger::{Name, Signature};
use super::{NAMESPACES, TEAM};
use crate::hub::http::{Reply, Visitor};

/// The name of the collection in which each namespace has all its skills.
pub const COLLECTION: &str = "all";

pub struct People {
    pub reviewers: [Reviewer; 2],
    pub stranger: Visitor,
    /// The token of a link, by the path that it opens.
    pub links: BTreeMap<String, String>,
    reasons_given: u32,
}

pub struct Reviewer {
    pub name: &'static str,
    /// Has a session.
    pub browser: Visitor,
    /// Has a token.
    pub program: Visitor,
}

/// One of the reviewers, with one of their two ways in.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub reviewer: usize,
    pub is_browser: bool,
}

impl Seat {
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            reviewer: rng.usize(..2),
            is_browser: rng.bool(),
        }
    }
}

impl People {
    pub async fn join(sim: &Simulation) -> Self {
        let is_public = true;
        sim.operator.set_visibility(TEAM, is_public).await.unwrap();
        let mut people = Self {
            reviewers: [
                Reviewer::join(sim, "ann").await,
                Reviewer::join(sim, "bob").await,
            ],
            stranger: Visitor::anonymous(&sim.app),
            links: BTreeMap::new(),
            reasons_given: 0,
        };
        for namespace in NAMESPACES {
            people.collect(namespace, &[]).await;
            let path = format!("/collections/{namespace}/{COLLECTION}");
            people.make_link(path).await;
        }
        people
    }

    pub fn at(&self, seat: Seat) -> &Visitor {
        let reviewer = &self.reviewers[seat.reviewer];
        if seat.is_browser {
            &reviewer.browser
        } else {
            &reviewer.program
        }
    }

    pub fn sign(&mut self, seat: Seat) -> Signature {
        self.reasons_given += 1;
        Signature {
            by: self.reviewers[seat.reviewer].name,
            reason: Some(format!("reason {}", self.reasons_given)),
        }
    }

    /// Opens every way to a new skill: its namespace's collection, and a link.
    pub async fn share(&mut self, skill: &Name) {
        let full_name = format!("@{}/{}", skill.namespace, skill.slug);
        self.collect(&skill.namespace, &[full_name]).await;
        self.make_link(skill.path()).await;
    }

    async fn collect(&self, namespace: &str, skills: &[String]) {
        let path = format!("collections/{namespace}/{COLLECTION}");
        let program = &self.reviewers[0].program;
        program.post(&path, &json!({ "add": skills })).await.json();
    }

    async fn make_link(&mut self, path: String) {
        let request = json!({ "name": "link", "path": path });
        let browser = &self.reviewers[0].browser;
        let issued = browser.post("tokens", &request).await.json();
        let token = issued["token"].as_str().unwrap();
        self.links.insert(path, token.into());
    }
}

impl Reviewer {
    async fn join(sim: &Simulation, name: &'static str) -> Self {
        let invitation = sim.operator.invite(&NewInvitation::default()).await;
        let link = invitation.unwrap().url;
        let key = link.expose().rsplit('/').next().unwrap();
        let password = "long enough now".to_owned().into();
        let session = join::accept(&sim.store, key, name, &password).await;
        for team in NAMESPACES {
            let membership = Membership {
                user: name.into(),
                role: Some(Role::Reviewer),
                only_if_new: false,
                reason: None,
            };
            sim.operator.set_member(team, &membership).await.unwrap();
        }
        let browser = Visitor::signed_in(&sim.app, &session.unwrap());
        let token = NewToken {
            scope: Scope::Review,
            ..NewToken::default()
        };
        Self {
            name,
            program: browser.with_token(token).await,
            browser,
        }
    }
}

/// Sends a form with its signature's reason.
pub async fn submit(
    browser: &Visitor,
    path: &str,
    fields: &[(&str, &str)],
    signature: &Signature,
) -> Reply {
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(fields)
        .append_pair("reason", signature.reason.as_deref().unwrap_or_default())
        .finish();
    browser.send(&format!("POST {path}"), &[], &body).await
}

/// The value of the first hidden field of this name.
pub fn hidden_field<'a>(html: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = html.split_once(&format!(r#"name="{name}" value=""#))?;
    rest.split('"').next()
}

/// Whether the hub did as it was asked. The only fair refusal is that things have changed.
#[track_caller]
pub fn was_done(reply: &Reply) -> bool {
    match reply.status {
        200 | 303 => true,
        409 => false,
        status => panic!("a fair request got {status}: {}", reply.text()),
    }
}
