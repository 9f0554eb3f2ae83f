//! The Agent Skills discovery index, and the archives that it names.
//!
//! There is none at the root: older clients fall back to it, and would install everything there.

use axum::http::Method;
use axum::http::header::{CONTENT_TYPE, ETAG};
use axum::response::{IntoResponse, Response};
use headwater_core::Digest;
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{Skill, SkillRef};
use serde_json::json;

use super::file_name;
use crate::Needs;
use crate::call::Call;
use crate::reply::Style;
use crate::route::{Answer, Plain, Routes};

/// In UTF-16 units. Clients drop an entry with more, and do not say so.
const LONGEST_DESCRIPTION: usize = 1024;
const INDEX: &str = ".well-known/agent-skills/index.json";

pub(super) fn routes(routes: &mut Routes) {
    let (skill, collection) = (
        "/skills/{namespace}/{slug}",
        "/collections/{namespace}/{slug}",
    );
    routes.with_link(
        &format!("{skill}/{INDEX}"),
        "A skill's index",
        async |call, name| {
            Ok(index(
                &[call.catalogue.skill(&call.who, &name).await?],
                |skill| format!("versions/{}/skill.zip", skill.version),
            ))
        },
    );
    routes.with_link(
        &format!("{skill}/versions/{{version}}/{INDEX}"),
        "A version's index",
        async |call, name| {
            Ok(index(
                &[call.catalogue.skill(&call.who, &name).await?],
                |_| "skill.zip".into(),
            ))
        },
    );
    routes.with_link(
        &format!("{skill}/versions/{{version}}/skill.zip"),
        "Its archive, whose bytes never change",
        async |call, name| {
            call.zip(&call.catalogue.skill(&call.who, &name).await?)
                .await
        },
    );
    routes.with_link(
        &format!("{collection}/{INDEX}"),
        "A collection's index",
        async |call, name| {
            Ok(index(
                &call.catalogue.collection(&call.who, &name).await?.skills,
                |skill| format!("archives/{}", file_name(skill)),
            ))
        },
    );
    routes.with_link(
        &format!("{collection}/archives/{{archive}}"),
        "An archive in it",
        async |call, name| {
            let skills = call.catalogue.collection(&call.who, &name).await?.skills;
            let skill = skills
                .iter()
                .find(|skill| call.segment("archive") == Some(&file_name(skill)));
            call.zip(skill.ok_or_else(|| {
                ErrorKind::NotFound.error(format!("{name} does not hold this version"))
            })?)
            .await
        },
    );
}

impl Routes {
    /// The `skills` client sends no header, so a members-only path is also served beneath a token.
    fn with_link<F: Answer<Response>>(
        &mut self,
        path: &str,
        about: &'static str,
        handler: impl Fn(Call, SkillRef) -> F + Plain,
    ) {
        let handler = move |call: Call, _| async move {
            call.cached(|| async { handler(call.clone(), call.params()?).await })
                .await
        };
        self.add(
            Method::GET,
            path,
            Needs::Nothing,
            Style::Text,
            about,
            handler,
        );
        self.add(
            Method::GET,
            &format!("/t/{{token}}{path}"),
            Needs::SignIn,
            Style::Text,
            "The same, through a link",
            handler,
        );
    }
}

/// Addresses are relative, so they hold behind any proxy and beneath any token.
fn index(skills: &[Skill], archive: impl Fn(&Skill) -> String) -> Response {
    let entries = skills.iter().map(|skill| {
        let mut units = 0;
        let description = skill.description.chars().take_while(|c| {
            units += c.len_utf16();
            units <= LONGEST_DESCRIPTION
        });
        json!({
            "name": skill.slug,
            "type": "archive",
            "description": description.collect::<String>(),
            "url": format!("../../{}", archive(skill)),
            "digest": format!("sha256:{}", skill.archive_digest),
        })
    });
    let index = json!({ "$schema": "https://schemas.agentskills.io/discovery/0.2.0/schema.json", "skills": entries.collect::<Vec<_>>() }).to_string();
    (
        [
            (CONTENT_TYPE, "application/json".into()),
            (ETAG, format!("\"{:.32}\"", Digest::of(&index))),
        ],
        index,
    )
        .into_response()
}
