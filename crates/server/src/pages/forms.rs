//! Fields and buttons.

use std::fmt::Display;

use headwater_access::teams;
use headwater_protocol::Result;
use headwater_protocol::api::{LONGEST_REMARK, Role, Team};
use maud::{Markup, html};

use crate::http::Call;

/// One option of a `select`.
pub(super) struct Choice {
    value: String,
    label: String,
}

impl Choice {
    pub fn new(value: impl Display, label: impl Display) -> Self {
        Self {
            value: value.to_string(),
            label: label.to_string(),
        }
    }

    /// Shown as it is sent.
    pub fn plain(value: impl Display) -> Self {
        Self::new(&value, &value)
    }

    /// Leaves the field out of the form.
    pub fn none(label: &str) -> Self {
        Self::new("", label)
    }
}

pub(super) fn select(
    name: &str,
    label: &str,
    chosen: Option<&str>,
    choices: impl IntoIterator<Item = Choice>,
) -> Markup {
    html! {
        select name=(name) aria-label=(label) { (options(chosen, choices)) }
    }
}

fn options(chosen: Option<&str>, choices: impl IntoIterator<Item = Choice>) -> Markup {
    html! {
        @for Choice { value, label } in choices {
            option value=(value) selected[chosen == Some(&value)] { (label) }
        }
    }
}

/// Narrows something to one team. `all` labels the choice of not doing so.
pub(super) fn team_filter(teams: &[Team], all: &str, chosen: Option<&str>) -> Markup {
    let teams = teams
        .iter()
        .map(|team| Choice::new(&team.name, format!("@{}", team.name)));
    let choices = std::iter::once(Choice::none(all)).chain(teams);
    select("namespace", "Namespace", chosen, choices)
}

/// Asks which team gets something. The team decides who will see it, so none is chosen beforehand,
/// unless the only one is members-only.
pub(super) fn destination(teams: &[Team], chosen: Option<&str>) -> Markup {
    let is_obvious = matches!(teams, [only] if !only.public);
    html! {
        select name="namespace" aria-label="Namespace" required {
            @if !is_obvious {
                option value="" { "Choose a team" }
            }
            (options(chosen, teams.iter().map(team_with_audience)))
        }
    }
}

pub(super) fn team_with_audience(team: &Team) -> Choice {
    Choice::new(&team.name, format!("@{} ({})", team.name, team.audience()))
}

/// Whether a form can be sent without a reason.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reason {
    Optional,
    Required,
}

pub(super) fn reason_field(reason: Reason) -> Markup {
    let placeholder = match reason {
        Reason::Optional => "Reason",
        Reason::Required => "Reason (required)",
    };
    html! {
        input name="reason" aria-label="Reason" placeholder=(placeholder)
            required[reason == Reason::Required] maxlength=(LONGEST_REMARK) autocomplete="off";
    }
}

/// Enter in a field presses a form's first button. This one comes first and sends nothing, as there
/// is no dialog to close. Every form that decides an item, a version or a user begins with it.
///
/// A disabled button would not do: from a checkbox, Chromium goes on to press the next one.
pub(super) fn ignore_enter() -> Markup {
    html! {
        button hidden formmethod="dialog" formnovalidate {}
    }
}

/// Names an element's `accesskey`.
pub(super) fn shortcut(key: char) -> Markup {
    html! {
        " "
        kbd { "Alt+" (key.to_ascii_uppercase()) }
    }
}

pub(super) fn hidden_field(name: &str, value: &str) -> Markup {
    html! {
        input type="hidden" name=(name) value=(value);
    }
}

/// Narrows a list by name.
pub(super) fn name_filter(typed: Option<&str>) -> Markup {
    html! {
        input.wide type="search" name="name" value=[typed] placeholder="Name" aria-label="Name"
            data-key="/";
    }
}

/// Narrows a list to one source.
pub(super) fn source_filter(typed: Option<&str>) -> Markup {
    html! {
        input name="source" value=[typed] placeholder="Source, as owner/repo" aria-label="Source";
    }
}

impl Call {
    /// The teams in which the caller has at least this role.
    pub(super) async fn teams_as(&self, role: Role) -> Result<Vec<Team>> {
        let mut teams = teams::list(&self.store, &self.who).await?;
        teams.retain(|team| self.who.has(&team.name, role));
        Ok(teams)
    }
}
