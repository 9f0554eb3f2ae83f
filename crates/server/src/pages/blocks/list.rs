//! The blocks that stand.

use axum::response::Response;
use headwater_hub::review::blocks;
use headwater_protocol::Result;
use headwater_protocol::api::{self, Block, BlockTarget, Role, SkillRef, TakeBack};
use maud::{Markup, html};

use crate::http::{Call, Id, Nothing};
use crate::pages::forms::{Choice, Reason, ignore_enter, reason_field, select};
use crate::pages::parts::{badge, empty, link, table, text};

pub(super) async fn show(call: Call, _: Nothing) -> Result<Response> {
    let blocks = blocks::list(&call.store, &call.who).await?;
    let teams = call.teams_as(Role::Reviewer).await?.into_iter();
    let teams = teams.map(|team| Choice::new(&team.name, format!("In @{} only", team.name)));
    let whole_hub = call
        .who
        .is_admin()
        .then(|| Choice::none("On the whole hub"));
    let rows = blocks.iter().map(|block| row(&call, block));
    let content = html! {
        h1 { "Blocks" }
        p.lead {
            "Blocked bytes are not served, and cannot be approved. "
            "Claude Code, Codex and " code { "headwater" } " drop them at their next update. "
            "Near copies are among the " (link("/alerts", "alerts")) "."
        }
        form.bar action="/blocks/new" {
            input.wide name="target" required aria-label="What to block"
                placeholder="@team/skill, @team/skill@1.0.0 or a content hash";
            (select("namespace", "Where", None, whole_hub.into_iter().chain(teams)))
            button { "See what it reaches" }
        }
        @if blocks.is_empty() {
            (empty("No block stands", html! {
                "A version, a review item and a source can each be blocked from their own page."
            }))
        } @else {
            (table(&["Block", "What", "Why", ""], rows))
        }
    };
    call.page("Blocks", content).await
}

fn row(call: &Call, block: &Block) -> Markup {
    html! {
        tr {
            td { (block.id) }
            td {
                @if let Ok(name) = block.subject.parse::<SkillRef>() {
                    @let skill = SkillRef { version: None, ..name };
                    (link(&format!("{}/versions", skill.path()), &block.subject))
                } @else {
                    (text(&block.subject))
                }
                p.quiet { (block.scope()) }
            }
            td {
                q { (text(&block.reason)) }
                p.quiet { (block.by) " " (call.when(block.at)) }
            }
            td.tight {
                @if block.purged {
                    (badge("purged"))
                } @else {
                    form.inline method="post" action={ "/blocks/" (block.id) "/lift" } {
                        (ignore_enter())
                        (reason_field(Reason::Required))
                        button { "Unblock" }
                    }
                }
            }
        }
    }
}

pub(super) async fn lift(call: Call, Id { id }: Id, form: api::Reason) -> Result<Response> {
    let request = TakeBack {
        target: BlockTarget::Block(id).to_string(),
        reason: form.reason,
        ..TakeBack::default()
    };
    let unblocked = blocks::unblock(&call.store, &call.who, &request).await?;
    call.done("/blocks", &unblocked.to_string())
}
