//! The pages. `maud` escapes every value, so a skill's text stays text.

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_TYPE, HOST, SET_COOKIE};
use axum::response::{Html, IntoResponse, Redirect};
use axum::routing::get;
use headwater_catalogue::Access;
use headwater_core::Secret;
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{ReviewItem, Skill, SkillRef};
use maud::{DOCTYPE, Markup, html};

use crate::App;
use crate::caller::{SESSION_COOKIE, Who};
use crate::extract::Path;
use crate::reply::Reply;

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route("/", get(home))
        .route("/sign-in/{key}", get(sign_in))
        .route("/skills/{namespace}/{slug}", get(skill))
        .route("/style.css", get(async || ([(CONTENT_TYPE, "text/css")], include_str!("style.css"))))
}

/// Where a browser trades a reader's key for a cookie.
pub fn sign_in_path(key: &Secret) -> String {
    format!("/sign-in/{}", key.expose())
}

async fn sign_in(State(app): State<App>, Path(key): Path<String>) -> Reply<impl IntoResponse> {
    if app.catalogue.access_of(&key).await? != Some(Access::Reader) {
        let error = ErrorKind::Unauthorized.error("this link has expired");
        return Err(error.hint("`headwater serve` prints a new one when it starts").into());
    }
    Ok(([(SET_COOKIE, format!("{SESSION_COOKIE}={key}; Path=/; HttpOnly; SameSite=Lax"))], Redirect::to("/")))
}

async fn home(Who(who): Who, State(app): State<App>) -> Reply<Html<String>> {
    let skills = app.catalogue.skills(&who).await?;
    let pending = if who.is_admin { Some(app.catalogue.pending(&who).await?) } else { None };
    Ok(page(
        "Headwater",
        html! {
            @if let Some(pending) = &pending { (pending_items(pending)) }
            (published(&skills))
            @if pending.is_none() {
                p.quiet { "To see pending items and members-only skills, open the link that " code { "headwater serve" } " printed." }
            }
        },
    ))
}

fn pending_items(items: &[ReviewItem]) -> Markup {
    html! {
        h2 { "Awaiting review (" (items.len()) ")" }
        @if items.is_empty() {
            p { "Nothing waits. Mirror a repository with " code { "headwater sync OWNER/REPO" } "." }
        } @else {
            p { "Read one with " code { "headwater review show ID" } ", and publish it with " code { "headwater review approve ID" } "." }
            table {
                tr { th { "ID" } th { "Skill" } th { "From" } }
                @for item in items {
                    tr {
                        td { (item.id) }
                        td {
                            b { (item.name) } p { (item.description) }
                            @for finding in &item.findings { p.warning { (finding.message) } }
                        }
                        td.quiet { (item.source) br; (item.path) }
                    }
                }
            }
        }
    }
}

fn published(skills: &[Skill]) -> Markup {
    html! {
        h2 { "Published (" (skills.len()) ")" }
        @if skills.is_empty() {
            p { "A skill appears here once it is approved." }
        } @else {
            table {
                tr { th { "Version" } th { "Skill" } th { "From" } }
                @for skill in skills {
                    tr {
                        td { (skill.version) }
                        td {
                            a href={ "/skills/" (skill.namespace) "/" (skill.slug) } { "@" (skill.namespace) "/" (skill.slug) }
                            p { (skill.description) }
                        }
                        td.quiet { (skill.source) br; (skill.path) }
                    }
                }
            }
        }
    }
}

async fn skill(
    Who(who): Who,
    State(app): State<App>,
    Path(wanted): Path<SkillRef>,
    headers: HeaderMap,
) -> Reply<Html<String>> {
    let skill = app.catalogue.skill(&who, &wanted).await?;
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or("127.0.0.1:7878");
    Ok(page(
        &skill.name,
        html! {
            h2 { (wanted) " " span.quiet { (skill.version) } }
            p { (skill.description) }
            p.quiet { "From " (skill.source) ", " (skill.path) ", at " (skill.commit) ". Upstream: " (skill.upstream) "." }
            pre { "headwater install " (wanted) " --dir .claude/skills" }
            @if skill.public {
                pre { "DISABLE_TELEMETRY=1 npx skills add http://" (host) "/skills/" (skill.namespace) "/" (skill.slug) }
            }
        },
    ))
}

fn page(title: &str, content: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="stylesheet" href="/style.css";
            }
            body { h1 { a href="/" { "Headwater" } } (content) }
        }
    };
    Html(page.into_string())
}
