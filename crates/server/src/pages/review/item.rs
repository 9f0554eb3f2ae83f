//! One review item: its findings, its diff, and where it came from.

use axum::response::Response;
use headwater_hub::contents::reading::Content;
use headwater_hub::review::opened::{self, Opened};
use headwater_protocol::Result;
use headwater_protocol::api::{BlockTarget, Decision, DiffOptions, ReviewDetail, ReviewItem, Role};
use headwater_skill::{Additions, Capability, LicenceOrigin, Severity};
use maud::{Markup, html};

use super::copies;
use super::forms::decision;
use super::state::{name, path_of, state, ways_on};
use crate::http::{Call, InItem, MEMBER, Routes};
use crate::pages::blocks::{block_button, purge_button};
use crate::pages::changes::{self, Links, Targets};
use crate::pages::large::SLOT;
use crate::pages::parts::{badge, fact, licence, short_hash, text};
use crate::pages::{capabilities, history, plugins};

/// A longer list of files starts folded.
const FEW_FILES: usize = 12;

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/reviews/{id}", MEMBER, "A review item", show);
}

async fn show(call: Call, InItem { id, options }: InItem) -> Result<Response> {
    let Opened {
        detail,
        mut content,
    } = opened::open(&call.store, &call.who, id).await?;
    let item = &detail.item;
    let options = options.or_closest_copy_of(item);
    let diffs = opened::diff(&call.store, &call.who, &mut content, &options).await?;
    let targets = Targets::new(path_of(id), &diffs, places(item));
    let to_line = |one: &Capability| targets.link(&one.file, one.line);
    let links = Links {
        page: same_view(id, &options),
        files: format!("/api/v1/reviews/{id}/files"),
    };
    let page = html! {
        .heading {
            h1 {
                (name(item)) " " (state(item))
                @if item.kind.is_plugin() {
                    " " (badge("plugin"))
                }
            }
            p.actions { (ways_on(&call, id).await?) }
        }
        p.lead { (text(&item.description)) }
        .columns {
            div {
                (warnings(item))
                (plugins::runs(item.kind, &item.capabilities.runs, item.updates.is_some(), &|one| targets.link(&one.file, one.line)))
                (wishes(&detail))
                (refusals(&call, &detail.refusals))
                (copies::panel(item))
                @if let Some(adds) = &item.adds {
                    (additions(adds, &targets))
                }
                (findings(item, &targets))
                (capabilities::panel(&item.capabilities, item.updates.is_some(), &to_line))
                (plugins::skills_inside(&detail.skills))
                (copies::comparison(item, &options, diffs.is_empty()))
                (SLOT)
            }
            aside {
                @if call.who.has(&item.namespace, Role::Reviewer) {
                    (decision(&detail, options.against))
                }
                @if !detail.decisions.is_empty() {
                    section.panel {
                        h2 { "History" }
                        (history::decisions(&call, &detail.decisions))
                    }
                }
                @if call.who.has(&item.namespace, Role::Reviewer) && !item.purged {
                    (ways_to_take_back(&call, item))
                }
                (facts(&call, &detail, &content))
                details.panel open[detail.files.len() <= FEW_FILES] {
                    summary { "Files: " (detail.files.len()) }
                    (changes::files(&detail.files, &links.files))
                }
            }
        }
    };
    let diffs = changes::diffs(diffs, detail.item.findings, targets, links);
    call.page_around(&detail.item.name, page, diffs).await
}

/// The start of a link that keeps what the item is compared with.
fn same_view(id: i64, options: &DiffOptions) -> String {
    match options.against {
        Some(copy) => format!("{}?against={copy}&", path_of(id)),
        None if options.whole => format!("{}?whole=true&", path_of(id)),
        None => format!("{}?", path_of(id)),
    }
}

/// The lines that the page links to.
fn places(item: &ReviewItem) -> impl Iterator<Item = (&str, usize)> {
    let findings = item.findings.iter().map(|one| (&*one.file, one.line));
    let capabilities = item.capabilities.all().map(|one| (&*one.file, one.line));
    let passages = item.adds.iter().flat_map(|adds| &adds.passages);
    findings
        .chain(capabilities)
        .chain(
            item.capabilities
                .runs
                .iter()
                .map(|one| (&*one.file, one.line)),
        )
        .chain(passages.map(|one| (&*one.file, one.line)))
}

fn warnings(item: &ReviewItem) -> Markup {
    html! {
        @if let Some(reason) = &item.block_reason {
            p.problem {
                @if item.purged { "Its files were purged: " } @else { "It is blocked: " }
                (text(reason))
            }
        }
        @if let Some(warning) = item.likeness_warning() {
            p.problem { (warning) "." }
        }
    }
}

fn ways_to_take_back(call: &Call, item: &ReviewItem) -> Markup {
    let target = BlockTarget::Item(item.id);
    html! {
        p.actions {
            @if item.block_reason.is_none() {
                (block_button("Block", &target))
            }
            @if call.who.is_admin() {
                (purge_button(&target))
            }
        }
    }
}

fn wishes(detail: &ReviewDetail) -> Markup {
    html! {
        @if !detail.wishes.is_empty() {
            section.panel {
                h2 { "Requested" }
                @for wish in &detail.wishes {
                    p { b { (wish.by) } " " q { (text(&wish.reason)) } }
                }
            }
        }
    }
}

fn additions(adds: &Additions, targets: &Targets) -> Markup {
    html! {
        section.panel {
            h2 { "It adds " (adds) }
            ul.reach {
                @for file in &adds.scripts {
                    li { (text(file)) span.quiet { " is not prose, and is new or changed" } }
                }
                @for one in &adds.passages {
                    li {
                        @if one.removed {
                            (text(&one.file)) ":" (one.line)
                        } @else {
                            a href=(targets.link(&one.file, one.line)) { (text(&one.file)) ":" (one.line) }
                        }
                        span.quiet { " " (one.meaning()) }
                    }
                }
            }
        }
    }
}

fn refusals(call: &Call, refusals: &[Decision]) -> Markup {
    html! {
        @if !refusals.is_empty() {
            section.panel {
                h2 { "Refused before" }
                p.problem {
                    "This item may hold what was refused. Automatic approval waits for a person."
                }
                (history::decisions(call, refusals))
            }
        }
    }
}

fn findings(item: &ReviewItem, targets: &Targets) -> Markup {
    let first_warning = item
        .findings
        .partition_point(|finding| finding.severity > Severity::Warning);
    let (grave, warnings) = item.findings.split_at(first_warning);
    let updates = item.updates.as_deref();
    html! {
        section.panel {
            h2 { "Findings" }
            @if grave.is_empty() {
                p.quiet {
                    "The scanner found nothing. It can miss things, so read what the skill says."
                }
            }
            (changes::findings(grave, updates, targets))
            @if !warnings.is_empty() {
                details {
                    summary.quiet { "Warnings: " (warnings.len()) }
                    (changes::findings(warnings, updates, targets))
                }
            }
        }
    }
}

fn facts(call: &Call, detail: &ReviewDetail, content: &Content) -> Markup {
    let item = &detail.item;
    html! {
        dl.panel {
            @if let Some(at) = detail.decided_at.filter(|_| detail.decided_by.is_none()) {
                (fact("Closed", call.when(at)))
            }
            @if let Some(base) = detail.base.as_ref().filter(|_| !item.state.is_open()) {
                (fact("Shown against", text(base)))
            }
            @if let Some(name) = &item.submitted_by {
                (fact("Submitted by", text(name)))
            }
            dt { "For" }
            dd { "@" (item.namespace) }
            @if let Some(slug) = &item.slug {
                (fact("Slug", text(slug)))
            }
            @if let Some(holder) = &detail.name_holder {
                (fact("Name", text(&holder.to_string())))
            }
            dt { "Source" }
            dd {
                a href={ "/sources/" (item.source_id) } { (text(&item.source)) }
            }
            (fact("Path", text(&item.path)))
            @if !item.reference.is_default() {
                (fact("Follows", text(&item.reference.to_string())))
            }
            @if let Some(tag) = &item.tag {
                (fact("Tag", text(tag)))
            }
            (fact("Commit", short_hash(item.commit)))
            (fact("Content", short_hash(item.content_hash)))
            (fact("Arrived", call.when(item.created_at)))
            (fact("Licence", licence_and_origin(item, content)))
        }
    }
}

fn licence_and_origin(item: &ReviewItem, content: &Content) -> Markup {
    let origin = match item.licence_from {
        Some(LicenceOrigin::Package) => "from its own file",
        Some(LicenceOrigin::FrontMatter) if item.kind.is_plugin() => "from its manifest",
        Some(LicenceOrigin::FrontMatter) => "from its front matter",
        Some(LicenceOrigin::Repository) => "from the repository's root",
        None => "none is stated",
    };
    html! {
        (licence(item.licence.as_deref(), item.terms))
        @if content.has_licence_text() {
            " "
            a href={ "/api/v1/reviews/" (item.id) "/licence" } { "text" }
        }
        p.quiet { (origin) }
    }
}
