use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{CollectionChange, CollectionDetail, Role, SkillRef};
use maud::html;
use serde::Deserialize;

use super::install;
use super::parts::{badge, empty, table, team_select, text};
use crate::http::{Call, Needs, Nothing, REVIEWER, Routes};

#[derive(Deserialize)]
struct New {
    namespace: String,
    slug: String,
    description: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/collections", Needs::Nothing, "Collections", list);
    routes.page(
        "/collections/{namespace}/{slug}",
        Needs::Nothing,
        "A collection",
        show,
    );
    routes.form(
        "/collections",
        REVIEWER,
        "Create one",
        async |call,
               _: Nothing,
               New {
                   namespace,
                   slug,
                   description,
               }| {
            change(
                call,
                SkillRef {
                    namespace,
                    slug,
                    version: None,
                },
                CollectionChange {
                    description,
                    ..CollectionChange::default()
                },
            )
            .await
        },
    );
    routes.form(
        "/collections/{namespace}/{slug}",
        REVIEWER,
        "Add or remove a skill",
        change,
    );
    routes.form(
        "/collections/{namespace}/{slug}/delete",
        REVIEWER,
        "Delete it",
        async |call, name, _: Nothing| {
            call.catalogue.delete_collection(&call.who, &name).await?;
            call.done("/collections", &format!("Deleted {name}."))
        },
    );
}

async fn change(call: Call, name: SkillRef, change: CollectionChange) -> Result<Response> {
    call.done(
        &call
            .catalogue
            .change_collection(&call.who, &name, &change)
            .await?
            .collection
            .path(),
        "Saved.",
    )
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let (collections, teams) = (
        call.catalogue.collections(&call.who).await?,
        call.teams_as(Role::Reviewer).await?,
    );
    let content = html! {
        h1 { "Collections" }
        @if !teams.is_empty() {
            form.bar.panel method="post" {
                (team_select(&teams, None, None))
                input name="slug" placeholder="starter-kit" aria-label="Name" required;
                input.wide name="description" placeholder="What it is for" aria-label="Description";
                button.primary { "Create" }
            }
        }
        @if collections.is_empty() { (empty("No collections yet", html! { "A collection installs a set of skills with one line. A team's reviewers can create one here." })) }
        ul.cards {
            @for one in &collections {
                li data-row { a.title href=(one.path()) { span.quiet { "@" (one.namespace) "/" } (one.slug) } p.clamp { (text(&one.description)) } @if !one.public { p.quiet { (badge("members only")) } } }
            }
        }
    };
    call.page("Collections", content).await
}

async fn show(call: Call, name: SkillRef) -> Result<Response> {
    let CollectionDetail { collection, skills } =
        call.catalogue.collection(&call.who, &name).await?;
    let may_change = call.who.has(&name.namespace, Role::Reviewer);
    let rows = html! {
        @for skill in &skills {
            tr data-row {
                td.main { a.title href=(skill.name().path()) { (skill.name()) } p.clamp.one { (text(&format!("{:.200}", skill.description))) } }
                td.tight { (skill.version) }
                td.tight { @if may_change { form method="post" { button name="remove" value=(skill.name()) { "Remove" } } } }
            }
        }
    };
    let content = html! {
        .heading {
            h1 { (name) " " @if !collection.public { (badge("members only")) } }
            @if may_change { form method="post" action={ (collection.path()) "/delete" } { button.danger data-confirm="Delete this collection? Its skills stay." { "Delete" } } }
        }
        p.lead { (text(&collection.description)) }
        @if may_change { form.bar.panel method="post" { input.wide name="add" placeholder="@github/pdf" aria-label="Skill" required; button.primary { "Add skill" } } }
        @if skills.is_empty() { (empty("It holds no skill yet", html! { "A reviewer of @" (name.namespace) " can add any that is " a href="/" { "published" } "." })) }
        @else { (install::collection_lines(&call, &collection, &skills)) (table(&["Skill", "Version", ""], rows)) }
    };
    call.page(&name.to_string(), content).await
}
