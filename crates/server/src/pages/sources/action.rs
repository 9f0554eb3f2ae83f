//! The buttons that change a source or a discovery rule, and what they send.

use headwater_protocol::api::{SourceChange, SourceState};
use maud::{Markup, html};
use serde::Deserialize;

/// What one of these buttons sends.
#[derive(Deserialize)]
pub(in crate::pages) struct ActionForm {
    action: Action,
    path: Option<String>,
}

/// What a button asks for.
#[derive(Clone, Copy, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(in crate::pages) enum Action {
    Enable,
    Disable,
    Remove,
    Rescan,
    Retry,
    Ignore,
    Unignore,
    Automatic,
    Manual,
}

impl From<ActionForm> for SourceChange {
    fn from(form: ActionForm) -> Self {
        let paths = Vec::from_iter(form.path);
        match form.action {
            Action::Enable => Self::Enable,
            Action::Disable => Self::Disable,
            Action::Remove => Self::Remove,
            Action::Rescan => Self::Rescan { adopt: false },
            Action::Retry => Self::Retry { paths },
            Action::Ignore => Self::Ignore { paths },
            Action::Unignore => Self::Unignore { paths },
            Action::Automatic => Self::AutoApprove { on: true },
            Action::Manual => Self::AutoApprove { on: false },
        }
    }
}

impl Action {
    pub fn button(self, label: &str) -> Markup {
        html! {
            button name="action" value=(self) { (label) }
        }
    }
}

pub(in crate::pages) fn enable_or_disable(state: SourceState) -> Markup {
    match state {
        SourceState::Enabled => Action::Disable.button("Disable"),
        _ => Action::Enable.button("Enable"),
    }
}
