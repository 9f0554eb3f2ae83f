//! The line to copy, for each client.

use headwater_protocol::api::{Skill, SkillRef};
use headwater_skill::{File, Finding};
use maud::{Markup, html};

use super::parts::copyable;
use crate::call::Call;

pub(super) fn lines(call: &Call, _: &Skill, wanted: &SkillRef, _: &[Finding], _: &[File]) -> Markup {
    html! { section.panel.install { h2 { "Install" } (copyable("headwater", &format!("headwater install {wanted} --hub {}", call.base_url()))) } }
}
