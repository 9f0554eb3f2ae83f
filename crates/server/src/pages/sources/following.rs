//! What a source follows, and the form that changes it.

use axum::response::Response;
use headwater_core::Digest;
use headwater_hub::sources;
use headwater_protocol::api::{Role, Source, SourceChange};
use headwater_protocol::{ErrorKind, Result};
use itertools::Itertools;
use maud::{Markup, html};
use serde::Deserialize;

use crate::http::{Call, Id};
use crate::pages::forms::hidden_field;
use crate::pages::parts::text;

/// What the form sends.
#[derive(Deserialize)]
pub(super) struct FollowingForm {
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// One a line.
    #[serde(default)]
    only: String,
    #[serde(default)]
    plugins: bool,
    /// What the page showed, so that a stale one undoes nobody's change.
    shown: String,
}

pub(super) async fn set(call: Call, Id { id }: Id, form: FollowingForm) -> Result<Response> {
    let source = sources::get(&call.store, &call.who, id).await?.source;
    call.who.require(&source.namespace, Role::Owner)?;
    let reference = form.reference.unwrap_or_else(|| "HEAD".into());
    let lines = form.only.lines().map(str::trim);
    let only = lines.filter(|line| !line.is_empty());
    let only = only.map(String::from).sorted().collect_vec();
    let has_new_ref = reference.trim() != source.reference.to_string();
    if has_new_ref || only != source.only || form.plugins != source.plugins {
        if form.shown != shown(&source) {
            return Err(ErrorKind::Conflict
                .error("what this source follows has changed since the page was shown")
                .hint("Load its page again, and repeat your change there"));
        }
        let change = SourceChange::Set {
            reference: has_new_ref.then_some(reference),
            only: Some(only),
            plugins: Some(form.plugins),
        };
        sources::change(&call.store, &call.github, &call.who, id, &change).await?;
    }
    call.done(&format!("/sources/{id}"), "Done.")
}

fn shown(source: &Source) -> String {
    let state = serde_json::json!([source.reference, source.only, source.plugins]);
    Digest::of(state.to_string()).to_string()
}

pub(super) fn panel(call: &Call, source: &Source) -> Markup {
    html! {
        section.panel.stack {
            h2 { "What it follows" }
            @if call.who.has(&source.namespace, Role::Owner) {
                (form(source))
            } @else {
                (summary(source))
            }
        }
    }
}

fn form(source: &Source) -> Markup {
    let reference = Some(&source.reference).filter(|one| !one.is_default());
    let is_a_repository = !source.url.is_empty();
    html! {
        form.stack method="post" action={ "/sources/" (source.id) "/following" } {
            (hidden_field("shown", &shown(source)))
            @if is_a_repository {
                label {
                    "A branch, a tag, a commit, or a pattern of tags such as v*"
                    input name="ref" value=[reference] placeholder="The default branch"
                        autocomplete="off";
                }
            }
            label {
                "Folders or globs, one a line"
                textarea name="only" rows="3" placeholder="Every path" { (source.only.join("\n")) }
            }
            @if is_a_repository {
                label.tick {
                    input type="checkbox" name="plugins" value="true" checked[source.plugins];
                    " Its plugins too"
                    @if let Some(seen) = source.unfollowed_plugins {
                        ". It has " (seen)
                    }
                }
            }
            button { "Save" }
        }
    }
}

fn summary(source: &Source) -> Markup {
    html! {
        @if !source.reference.is_default() {
            p { "The ref " code { (text(&source.reference.to_string())) } }
        }
        @for pattern in &source.only {
            p { code { (text(pattern)) } }
        }
        @if source.only.is_empty() {
            p.quiet { "Every path." }
        }
        @if source.plugins {
            p { "Its plugins too." }
        }
    }
}
