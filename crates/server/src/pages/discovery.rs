use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{NewRule, Preview, Role, RuleKind, SourceState};
use maud::html;

use super::parts::{badge, empty, prose, select, table, team_select, text};
use super::sources::Action;
use crate::http::{Call, Id, Needs, Nothing, OWNER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page(
        "/discovery",
        Needs::SignIn,
        "Discovery rules",
        async |call, _: Nothing| list(call, None).await,
    );
    routes.form(
        "/discovery",
        OWNER,
        "Add a rule",
        async |call, _: Nothing, rule| {
            call.hub.add_rule(&call.who, &rule).await?;
            call.done("/discovery", "Added. A worker starts on it next.")
        },
    );
    routes.form(
        "/discovery/preview",
        OWNER,
        "Preview one",
        async |call, _: Nothing, rule| {
            let preview = call.hub.preview(&call.who, &rule).await?;
            list(call, Some((rule, preview))).await
        },
    );
    routes.form(
        "/discovery/{id}",
        OWNER,
        "Enable, disable or remove one",
        async |call, Id { id }, action: Action| {
            call.hub
                .change_source(&call.who, id, &action.change()?)
                .await?;
            call.done("/discovery", "Done.")
        },
    );
}

async fn list(call: Call, tried: Option<(NewRule, Preview)>) -> Result<Response> {
    let (rules, teams) = (
        call.hub.rules(&call.who).await?,
        call.teams_as(Role::Owner).await?,
    );
    let (typed, preview) = tried.unzip();
    let kinds = [
        (RuleKind::Owner, "Every repository of an owner"),
        (RuleKind::Search, "A search"),
        (RuleKind::Repo, "One featured repository"),
    ];
    let rows = html! {
        @for rule in &rules {
            tr {
                td { (badge(rule.kind)) " " b { (text(&rule.query)) } @if let Some(reason) = &rule.reason { p.trouble { (prose(reason)) } } }
                td { "@" (rule.namespace) }
                td { (rule.taken) } td { (rule.deferred) }
                td.tight { @match rule.succeeded_at { Some(at) => (call.when(at)), None => "never" } }
                td.tight { @if rule.state == SourceState::Enabled { (call.next(rule.due_at)) } @else { (badge(rule.state)) } }
                td.tight {
                    @if call.who.has(&rule.namespace, Role::Owner) {
                        form.inline method="post" action={ "/discovery/" (rule.id) } {
                            @if rule.state == SourceState::Enabled { button name="action" value="disable" { "Disable" } } @else { button name="action" value="enable" { "Enable" } }
                            button.danger name="action" value="remove" { "Remove" }
                        }
                    }
                }
            }
        }
    };
    let content = html! {
        h1 { "Discovery" }
        @if !teams.is_empty() {
            form.bar.panel method="post" action="/discovery" {
                (select("kind", "Kind", typed.as_ref().map(|rule| rule.kind.to_string()).as_deref(), kinds.map(|(kind, label)| (kind.to_string(), label.into()))))
                input.wide name="query" value=[typed.as_ref().map(|rule| &rule.query)] placeholder="anthropics, topic:agent-skills or filename:SKILL.md" aria-label="Owner, query or repository" required;
                (team_select(&teams, None, typed.as_ref().and_then(|rule| rule.namespace.as_deref())))
                button formaction="/discovery/preview" { "Preview" }
                button.primary { "Add rule" }
            }
        }
        @if let Some(Preview { hits, beyond }) = &preview {
            section.panel {
                h2 { "Preview: " (hits.len()) " shown" @if *beyond > 0 { ", and there are more" } }
                ul.files { @for hit in hits { li { (text(&hit.name)) (badge(if hit.known { "known" } else { "new" })) } } }
            }
        }
        @if rules.is_empty() {
            (empty("No rules yet", html! { "A rule keeps looking on GitHub, and each repository with a valid skill becomes a source. An owner of a team can add one here." }))
        } @else {
            (table(&["Rule", "Namespace", "Leads taken", "Deferred", "Last success", "Next round", ""], rows))
        }
    };
    call.page("Discovery", content).await
}
