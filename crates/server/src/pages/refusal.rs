//! An error in the pages' words.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use headwater_protocol::api::SkillRef;
use headwater_protocol::{Error, ErrorKind, NextStep};
use maud::{Markup, html};

use super::parts::{encoded, link, prose};
use crate::http::Call;

/// The page that is shown in place of one that failed.
pub(crate) fn refusal(call: &Call, status: StatusCode, error: &Error) -> Response {
    let is_a_look = call.request.method == Method::GET;
    let is_signing_in = call.request.uri.path().starts_with("/sign-in/");
    let come_back_to = match call.request.uri.path_and_query() {
        Some(here) if is_a_look && !is_signing_in => here.as_str(),
        _ => "/",
    };
    let sign_in = format!("/sign-in?next={}", encoded(come_back_to));
    if error.kind == ErrorKind::Unauthorized && call.header("authorization").is_none() {
        return Redirect::to(&sign_in).into_response();
    }
    let title = if is_signing_in {
        "The sign-in did not work"
    } else if status == StatusCode::NOT_FOUND {
        "Not found"
    } else if is_a_look {
        "This page cannot be shown"
    } else {
        "Nothing was changed"
    };
    let content = html! {
        .narrow {
            h1 { (title) }
            (problem(error))
            p.actions {
                button type="button" data-back { "Go back" }
                @if call.who.name().is_none() {
                    a.button href=(sign_in) { "Sign in" }
                }
            }
        }
    };
    (status, call.respond(call.document(title, 0, content))).into_response()
}

pub(super) fn problem(error: &Error) -> Markup {
    html! {
        .problem role="alert" {
            p { (prose(&error.message)) "." }
            @if let Some(hint) = &error.hint {
                p { (prose(hint)) "." }
            }
            @if let Some(step) = &error.next_step {
                p { (advice(step)) "." }
            }
            @if let Some(seconds) = error.retry_after {
                p { "Try again in " (seconds) " s." }
            }
        }
    }
}

fn advice(step: &NextStep) -> Markup {
    let to_item = |item: &i64, label| link(&format!("/reviews/{item}"), label);
    let to_source = |source: &i64, label| link(&format!("/sources/{source}"), label);
    match step {
        NextStep::Authenticate => link("/sign-in", "Sign in"),
        NextStep::GiveReason => prose("Go back, and say why in the Reason field"),
        NextStep::Force => prose("If you mean that, go back and tick the box that says so"),
        NextStep::UseHubMachine => prose("Do this with the command line, on the hub's machine"),
        NextStep::CheckStorage => prose("Ask the hub's operator to run `headwater check`"),
        NextStep::ReadAgain { item } => to_item(item, "Read the item again before you decide"),
        NextStep::CheckSlug { item } => to_item(item, "See what it would be published as"),
        NextStep::ReopenItem { item } => to_item(item, "Open the item to review it again"),
        NextStep::ResolveItem { item } => to_item(item, "Open the item, and say which skill it is"),
        NextStep::ListItems => link("/reviews", "See what awaits review"),
        NextStep::ListSkills => link("/", "See what is published"),
        NextStep::ListVersions { skill } => match skill.parse::<SkillRef>() {
            Ok(skill) => link(&format!("{}/versions", skill.path()), "See its versions"),
            Err(_) => advice(&NextStep::ListSkills),
        },
        NextStep::ListBlocks => link("/blocks", "See the blocks that stand"),
        NextStep::ListAlerts => link("/alerts", "See the alerts"),
        NextStep::ListCollections => link("/collections", "See the collections"),
        NextStep::ListSources => link("/sources", "See the sources"),
        NextStep::ShowSource { source } => to_source(source, "See the source"),
        NextStep::EnableSource { source } => to_source(source, "Open the source, and enable it"),
        NextStep::FollowRepository { .. } => link("/sources", "Add it as a source"),
        NextStep::Request { repository, .. } => link(
            &format!("/requests?address={}", encoded(repository)),
            "Ask for it",
        ),
        NextStep::RequestItem { item } => link(&format!("/requests?item={item}"), "Ask for it"),
        NextStep::ListRequests => link("/requests", "See the requests"),
        NextStep::ShowPolicy => link("/policy", "See the policy"),
        NextStep::ChooseTeam { .. } => link("/", "Choose among the published skills"),
        NextStep::ListTeams => link("/teams", "See your teams"),
        NextStep::CreateTeam { .. } => link("/teams", "If it is to be a new team, create it first"),
        NextStep::ChangeTeam { team } => link(
            &format!("/teams/{}", encoded(team)),
            "Change who sees it, or a member's role, on the team's page",
        ),
        NextStep::ListTokens => link("/account", "See your tokens"),
        NextStep::ListInvitations => link("/teams", "See the invitations"),
        NextStep::ShowStatus => link("/overview", "See what runs and what waits"),
    }
}

#[cfg(test)]
mod tests {
    use headwater_core::Failure;
    use serde_json::json;

    use super::*;

    /// An error with each next step that the API describes, so that a new one cannot be left out.
    fn one_for_each_step() -> Vec<Error> {
        let schema = schemars::schema_for!(NextStep).to_value();
        let error = |variant: &serde_json::Value| {
            let step = json!({
                "action": variant["properties"]["action"]["const"],
                "item": 7,
                "source": 7,
                "skill": "@team/pdf",
                "team": "team",
                "repository": "acme/tea",
            });
            let step = serde_json::from_value(step).unwrap();
            ErrorKind::Conflict.error("no").next_step(step)
        };
        schema["oneOf"]
            .as_array()
            .unwrap()
            .iter()
            .map(error)
            .collect()
    }

    #[test]
    fn every_next_step_has_words_for_the_command_line_and_others_for_pages() {
        let without_a_step = problem(&ErrorKind::Conflict.error("no")).into_string();
        let errors = one_for_each_step();
        assert!(errors.len() > 10);
        for error in errors {
            let shown = problem(&error).into_string();
            assert!(shown.len() > without_a_step.len() + 10, "{shown}");
            assert!(
                !shown.contains("--") && !shown.contains("HEADWATER_"),
                "{shown}"
            );

            let hint = Failure::from(error).hint.unwrap();
            let names = ["`headwater ", "--", "HEADWATER_"];
            assert!(names.iter().any(|name| hint.contains(name)), "{hint}");
        }
    }
}
