//! One review item. Its id is in the form, so a decision binds to what was shown.

use axum::response::Response;
use headwater_protocol::Result;
use headwater_protocol::api::{
    Resolution, ReviewDetail, ReviewFilter, ReviewItem, ReviewState, Role,
};
use headwater_skill::{LicenceOrigin, Severity};
use maud::{Markup, html};

use super::changes::{self, Links};
use super::parts::{licence, reason_field, text};
use super::queue::{self, Verdict};
use crate::http::{Call, Id, InItem, MEMBER, REVIEWER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    routes.page("/reviews/{id}", MEMBER, "A review item", show);
    routes.form(
        "/reviews/{id}",
        REVIEWER,
        "Decide it",
        async |call, Id { id }, verdict: Verdict| {
            let notice = queue::decide(
                &call,
                Verdict {
                    ids: vec![id],
                    ..verdict
                },
            )
            .await?;
            call.done(&next_after(&call, id).await?, &notice)
        },
    );
    routes.form(
        "/reviews/{id}/resolve",
        REVIEWER,
        "Settle its conflict",
        async |call, Id { id }, resolution: Resolution| {
            call.catalogue.resolve(&call.who, id, &resolution).await?;
            call.done(&format!("/reviews/{id}"), "The conflict is settled.")
        },
    );
}

async fn next_after(call: &Call, id: i64) -> Result<String> {
    let next = call
        .catalogue
        .pending(
            &call.who,
            &ReviewFilter {
                after: Some(id),
                limit: Some(1),
                ..ReviewFilter::default()
            },
        )
        .await?;
    Ok(next
        .first()
        .map_or("/reviews".into(), |item| format!("/reviews/{}", item.id)))
}

async fn show(call: Call, InItem { id, file }: InItem) -> Result<Response> {
    let ReviewDetail {
        item,
        files,
        decided_at,
        decided_by,
        reason,
        ..
    } = call.catalogue.review_item(&call.who, id).await?;
    let content = call.catalogue.item_content(&call.who, id).await?;
    let diffs = call.catalogue.diff(&content, file.clone()).await?;
    let links = Links {
        page: &format!("/reviews/{id}"),
        files: &format!("/api/v1/reviews/{id}/files"),
    };
    let (grave, warnings) = item.findings.split_at(
        item.findings
            .partition_point(|finding| finding.severity > Severity::Warning),
    );
    let page = html! {
        .heading {
            h1 { (text(&format!("{:.80}", item.name))) " " (queue::change(&item)) }
            p.actions { a.button href="/reviews" data-key="u" { "Queue " kbd { "u" } } a.button href=(next_after(&call, id).await?) data-key="j" { "Next " kbd { "j" } } }
        }
        p.lead { (text(&item.description)) }
        .columns {
            div {
                section.panel {
                    h2 { "Findings" }
                    @if grave.is_empty() { p.quiet { "The scanner found nothing. It can miss things, so read what the skill says." } }
                    (changes::findings(grave, item.updates.is_some()))
                    @if !warnings.is_empty() { details { summary.quiet { "Warnings: " (warnings.len()) } (changes::findings(warnings, item.updates.is_some())) } }
                }
                @if file.is_some() { p { a href=(links.page) { "Show every file" } } }
                (changes::diffs(&diffs, &item.findings, &links))
            }
            aside {
                @if call.who.has(&item.namespace, Role::Reviewer) { (decision(&item)) }
                dl.panel {
                    @if let Some(at) = decided_at { dt { "Closed" } dd { (call.when(at)) @if let Some(by) = &decided_by { " by " (by) } } }
                    @if let Some(reason) = &reason { dt { "Reason" } dd { (text(reason)) } }
                    dt { "For" } dd { "@" (item.namespace) }
                    dt { "Source" } dd { a href={ "/sources/" (item.source_id) } { (text(&item.source)) } }
                    dt { "Path" } dd { (text(&item.path)) }
                    dt { "Commit" } dd { code title=(item.commit) { (format!("{:.12}", item.commit)) } }
                    dt { "Content" } dd { code title=(item.content_hash) { (format!("{:.12}", item.content_hash)) } }
                    dt { "Arrived" } dd { (call.when(item.created_at)) }
                    dt { "Licence" } dd {
                        (licence(item.licence.as_deref()))
                        @if content.has_licence_text() { " " a href={ "/api/v1/reviews/" (id) "/licence" } { "text" } }
                        p.quiet {
                            @match item.licence_from {
                                Some(LicenceOrigin::Package) => "from its own file",
                                Some(LicenceOrigin::FrontMatter) => "from its front matter",
                                Some(LicenceOrigin::Repository) => "from the repository's root",
                                None => "none is stated",
                            }
                        }
                    }
                }
                details.panel open[files.len() <= 12] { summary { "Files: " (files.len()) } (changes::files(&files, links.files)) }
            }
        }
    };
    call.page(&item.name, page).await
}

fn decision(item: &ReviewItem) -> Markup {
    let path = format!("/reviews/{}", item.id);
    html! {
        @match item.state {
            ReviewState::Pending => form.panel.stack method="post" action=(path) {
                button hidden disabled {}
                @if item.needs_a_reason() { p.quiet { "Approving needs a reason, as it has " @if item.is_flagged() { "a high finding." } @else { "no known licence." } " After typing it, press " kbd { "Enter" } " and then " kbd { "a" } "." } }
                (reason_field(item.needs_a_reason()))
                .actions {
                    button.primary name="verdict" value="approve" data-key="a" { "Approve " kbd { "a" } }
                    button.danger name="verdict" value="reject" data-key="r" formnovalidate { "Reject " kbd { "r" } }
                }
            },
            ReviewState::Conflict => form.panel.stack method="post" action={ (path) "/resolve" } {
                button hidden disabled {}
                p { "It may be a skill that is published already." }
                (reason_field(false))
                @for candidate in &item.candidates { button name="same_as" value=(candidate.slug) { "It is the next version of " (candidate.slug) } }
                button { "Keep both" }
                button.danger formaction=(path) name="verdict" value="reject" { "Reject" }
            },
            ReviewState::Rejected => form.panel.stack method="post" action=(path) { (reason_field(false)) button name="verdict" value="reopen" { "Review it again" } },
            ReviewState::Superseded | ReviewState::Withdrawn => p.problem { "Upstream no longer holds this content, so it cannot be approved." },
            _ => {},
        }
    }
}
