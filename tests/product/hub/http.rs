//! Callers on the network.

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::http::{HeaderMap, Request};
use headwater_access::join;
use headwater_core::Secret;
use headwater_protocol::api::{NewInvitation, NewToken, Role};
use headwater_server::App;
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;
use tower::ServiceExt;

use super::world::World;

pub const PASSWORD: &str = "long enough now";

/// Someone who calls the hub from the network, with or without a cookie or a token.
pub struct Visitor {
    router: Router,
    credential: Option<(&'static str, String)>,
}

/// A response, read to its end.
#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl World {
    pub fn visitor(&self) -> Visitor {
        Visitor::anonymous(&self.app)
    }

    /// Signed in, with a cookie.
    pub async fn user(&self, name: &str, role: Option<(&str, Role)>) -> Visitor {
        let (team, role) = role.map(|(team, role)| (team.into(), role)).unzip();
        let link = self
            .client
            .invite(&NewInvitation {
                team,
                role,
                admin: name == "admin",
                reset: None,
            })
            .await
            .unwrap()
            .url;
        let key = link.expose().rsplit('/').next().unwrap();
        let password = PASSWORD.to_owned().into();
        let session = join::accept(&self.app.store, key, name, &password)
            .await
            .unwrap();
        Visitor::signed_in(&self.app, &session)
    }

    pub async fn admin(&self) -> Visitor {
        self.user("admin", None).await
    }
}

impl Visitor {
    pub fn anonymous(app: &App) -> Self {
        Self {
            router: app.public_router(),
            credential: None,
        }
    }

    pub fn signed_in(app: &App, session: &Secret) -> Self {
        let cookies = format!("other=1; headwater_session={}", session.expose());
        Self {
            credential: Some(("cookie", cookies)),
            ..Self::anonymous(app)
        }
    }

    pub fn with_bearer(app: &App, token: &str) -> Self {
        Self {
            credential: Some(("authorization", format!("Bearer {token}"))),
            ..Self::anonymous(app)
        }
    }

    /// The same browser, once it has taken the cookies of a reply.
    pub fn after(&self, reply: &Reply) -> Self {
        let set = reply.headers.get_all("set-cookie").iter();
        let set = set.filter_map(|cookie| cookie.to_str().unwrap().split(';').next());
        let had = self.credential.iter().map(|(_, cookies)| &**cookies);
        Self {
            router: self.router.clone(),
            credential: Some(("cookie", set.chain(had).join("; "))),
        }
    }

    /// As from the hub's own page, unless `headers` say otherwise.
    pub async fn send(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        self.send_body(line, headers, body.to_owned().into()).await
    }

    pub async fn send_body(&self, line: &str, headers: &[(&str, &str)], body: Body) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let own = headers
            .is_empty()
            .then_some(("sec-fetch-site", "same-origin"));
        let headers = headers.iter().copied().chain(own).chain(
            self.credential
                .as_ref()
                .map(|(name, value)| (*name, &value[..])),
        );
        let request = headers.fold(
            Request::builder().method(method).uri(path),
            |request, (name, value)| request.header(name, value),
        );
        let (parts, body) = self
            .router
            .clone()
            .oneshot(request.body(body).unwrap())
            .await
            .unwrap()
            .into_parts();
        Reply {
            status: parts.status.as_u16(),
            headers: parts.headers,
            body: to_bytes(body, usize::MAX).await.unwrap(),
        }
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "").await
    }

    pub async fn post(&self, api_path: &str, body: &Value) -> Reply {
        self.send(&format!("POST /api/v1/{api_path}"), &[], &body.to_string())
            .await
    }

    pub async fn with_token(&self, new: NewToken) -> Self {
        let issued = self
            .post(
                "tokens",
                &serde_json::json!(NewToken {
                    name: "test".into(),
                    ..new
                }),
            )
            .await
            .json();
        Self {
            router: self.router.clone(),
            credential: Some((
                "authorization",
                format!("Bearer {}", issued["token"].as_str().unwrap()),
            )),
        }
    }
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The text of a page's main part, with a line for each block and bars between cells.
    pub fn words(&self) -> String {
        let markup = [
            (r"(?s)^.*<main[^>]*>|</main>.*$", ""),
            (r"</t[dh]>", " | "),
            (
                r"</?(h[0-9]|p|div|li|tr|dt|pre|form|summary|section|nav|label)(?-u:\b)[^>]*>",
                "\n",
            ),
            (r"</?(code|strong|em|time)(?-u:\b)[^>]*>", ""),
            (r"<[^>]*>", " "),
            (r" +\.(\n| |$)", ".$1"),
            ("&lt;", "<"),
            ("&gt;", ">"),
            ("&quot;", "\""),
            ("&amp;", "&"),
        ];
        let mut text = self.text();
        for (pattern, plain) in markup {
            text = Regex::new(pattern)
                .unwrap()
                .replace_all(&text, plain)
                .into();
        }
        let lines = text.lines().map(|line| line.split_whitespace().join(" "));
        lines.filter(|line| !line.is_empty()).join("\n")
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_slice(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}
