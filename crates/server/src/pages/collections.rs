//! Named sets of skills.

use axum::response::Response;
use headwater_hub::catalogue::collections;
use headwater_protocol::Result;
use headwater_protocol::api::{
    Collection, CollectionChange, CollectionDetail, Role, Skill, SkillRef, Team,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::forms::destination;
use super::install;
use super::parts::{badge, beginning, empty, link, table, text};
use crate::http::{Call, Needs, Nothing, REVIEWER, Routes};

#[derive(Deserialize)]
struct CreateForm {
    namespace: String,
    slug: String,
    description: Option<String>,
}

pub(super) fn routes(routes: &mut Routes) {
    let one = "/collections/{namespace}/{slug}";
    routes.page("/collections", Needs::Anyone, "Collections", list);
    routes.page(one, Needs::Anyone, "A collection", show);
    routes.form("/collections", REVIEWER, "Create one", create);
    routes.form(one, REVIEWER, "Add or remove a skill", change);
    routes.form(&format!("{one}/delete"), REVIEWER, "Delete it", delete);
}

async fn create(call: Call, _: Nothing, form: CreateForm) -> Result<Response> {
    let name = SkillRef {
        namespace: form.namespace,
        slug: form.slug,
        version: None,
    };
    let description = CollectionChange {
        description: form.description,
        only_if_new: true,
        ..CollectionChange::default()
    };
    change(call, name, description).await
}

async fn change(call: Call, name: SkillRef, change: CollectionChange) -> Result<Response> {
    let changed = collections::change(&call.store, &call.who, &name, &change).await?;
    call.done(&changed.collection.path(), "Saved.")
}

async fn delete(call: Call, name: SkillRef, _: Nothing) -> Result<Response> {
    collections::delete(&call.store, &call.who, &name).await?;
    call.done("/collections", &format!("Deleted {name}."))
}

async fn list(call: Call, _: Nothing) -> Result<Response> {
    let collections = collections::list(&call.store, &call.who).await?;
    let teams = call.teams_as(Role::Reviewer).await?;
    let content = html! {
        h1 { "Collections" }
        @if !teams.is_empty() {
            (create_form(&teams))
        }
        @if collections.is_empty() {
            (empty("No collections yet", html! {
                "A collection installs a set of skills with one line. "
                "A team's reviewers can create one here."
            }))
        }
        ul.cards {
            @for collection in &collections {
                (card(collection))
            }
        }
    };
    call.page("Collections", content).await
}

fn create_form(teams: &[Team]) -> Markup {
    html! {
        form.bar.panel method="post" {
            (destination(teams, None))
            input name="slug" placeholder="starter-kit" aria-label="Name" required;
            input.wide name="description" placeholder="What it is for" aria-label="Description";
            button.primary { "Create" }
        }
    }
}

fn card(collection: &Collection) -> Markup {
    html! {
        li data-row {
            a.title href=(collection.path()) {
                span.quiet { "@" (collection.namespace) "/" }
                (collection.slug)
            }
            p.clamp { (text(&collection.description)) }
            @if !collection.public {
                p.quiet { (badge("members only")) }
            }
        }
    }
}

async fn show(call: Call, name: SkillRef) -> Result<Response> {
    let detail = collections::get(&call.store, &call.who, &name).await?;
    let as_added = [detail.as_added(), detail.plugins_as_added()].concat();
    let CollectionDetail {
        collection,
        skills,
        plugins,
        blocked,
        ..
    } = detail;
    let skills = [skills, plugins].concat();
    let may_change = call.who.has(&name.namespace, Role::Reviewer);
    let rows = skills.iter().map(|skill| skill_row(skill, may_change));
    let content = html! {
        .heading {
            h1 {
                (name) " "
                @if !collection.public {
                    (badge("members only"))
                }
            }
            @if may_change {
                .actions {
                    a.button href={ "/rollout?collection=" (collection.name()) } { "Roll out to everyone" }
                    (delete_form(&collection))
                }
            }
        }
        p.lead { (text(&collection.description)) }
        @if may_change {
            form.bar.panel method="post" {
                input.wide name="add" placeholder="@github/pdf" aria-label="Skill" required;
                button.primary { "Add skill" }
            }
        }
        @if !blocked.is_empty() {
            p.problem { "Left out, as they are blocked: " (blocked.join(", ")) }
        }
        @if skills.is_empty() {
            (empty("It offers no skill", html! {
                "A reviewer of @" (name.namespace)
                " can add any that is " (link("/", "published")) "."
            }))
        } @else {
            (install::collection_lines(&call, &collection, &as_added))
            (table(&["Skill", "Version", ""], rows))
        }
    };
    call.page(&name.to_string(), content).await
}

fn delete_form(collection: &Collection) -> Markup {
    html! {
        form method="post" action={ (collection.path()) "/delete" } {
            button.danger data-confirm="Delete this collection? Its skills stay." { "Delete" }
        }
    }
}

fn skill_row(skill: &Skill, may_remove: bool) -> Markup {
    html! {
        tr data-row {
            td.main {
                a.title href=(skill.name().path()) { (skill.name()) }
                @if skill.kind.is_plugin() {
                    " " (badge("plugin"))
                }
                p.clamp.one { (beginning(&skill.description, 200)) }
            }
            td.tight { (skill.version) }
            td.tight {
                @if may_remove {
                    form method="post" {
                        button name="remove" value=(skill.name()) { "Remove" }
                    }
                }
            }
        }
    }
}
