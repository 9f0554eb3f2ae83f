//! `adopt`: brings a project that has its skills from elsewhere under the lock.

use std::path::{Path, PathBuf};

use headwater_client::Client;
use headwater_client::install::project::{Adoption, Fate, adopt, survey};
use headwater_protocol::api::{NewRequest, Request};
use itertools::Itertools;
use serde_json::json;

use super::place::{inside_project, project_root};
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result, Text, count};

/// The options of `adopt`.
#[derive(clap::Args)]
pub struct Args {
    /// List these folders in the lock as the project's own skills, or as holding only those
    #[arg(long, value_name = "FOLDER", num_args = 1..)]
    own: Vec<PathBuf>,
    /// Ask for the skills that are not approved
    #[arg(long, requires = "reason")]
    request: bool,
    /// Why you want them; the reviewers see this
    #[arg(long, value_name = "TEXT", requires = "request")]
    reason: Option<String>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let own = self.own.iter().map(|folder| key_of(folder)).try_collect()?;
        let project = survey(&project_root()?)?.swap_remove(0);
        let address = project.hubs().next().cloned();
        let hub = match &address {
            Some(address) => super::client_for(context, address).await?,
            None => context.client().await?,
        };
        let skills = adopt(project, &hub, own).await?;
        let wanted = skills.iter().filter_map(|one| one.request.clone());
        let wanted = wanted.unique_by(|one| json!(one).to_string()).collect_vec();
        if !context.json {
            context.print(&(), |text| describe(text, &skills))?;
        }

        let mut reason = self.reason;
        let rest = count(wanted.len(), "skill");
        if reason.is_none() && !wanted.is_empty() && !context.json && output::can_ask() {
            let question = format!("To ask the reviewers for {rest}, say why; or press Enter:");
            reason = Some(output::ask(question)?).filter(|typed| !typed.is_empty());
        }
        let (requests, failures) = ask_for(&hub, &wanted, &reason).await;
        context.print(&json!({ "skills": skills, "requests": requests }), |text| {
            for request in &requests {
                text.line(format!(
                    "Request {}, {request}: {}",
                    request.id, request.state
                ));
            }
            if self.request && wanted.is_empty() {
                text.line("No request was made, as none of them can be asked for.");
            }
            if reason.is_none() && !wanted.is_empty() {
                text.line(format!(
                    "To ask for {rest}: `headwater adopt --request --reason TEXT`"
                ));
            }
        })?;
        Ok(super::explain(&failures, skills.len()))
    }
}

fn key_of(folder: &Path) -> Result<String> {
    let key = inside_project(folder)?.filter(|key| !key.is_empty() && folder.is_dir());
    let key = key.ok_or_else(|| {
        Failure::usage(format!(
            "{} is no folder within the project",
            folder.display()
        ))
        .hint("Give a skill's folder, such as .claude/skills/deploy")
    })?;
    Ok(key.trim_end_matches('/').into())
}

/// Asks for nothing without a reason.
async fn ask_for(
    hub: &Client,
    wanted: &[NewRequest],
    reason: &Option<String>,
) -> (Vec<Request>, Vec<Failure>) {
    let mut answers = Vec::new();
    for one in wanted.iter().filter(|_| reason.is_some()) {
        let new = NewRequest {
            reason: reason.clone(),
            ..one.clone()
        };
        answers.push(hub.request(&new).await.map_err(Failure::from));
    }
    answers.into_iter().partition_result()
}

fn describe(text: &mut Text, skills: &[Adoption]) {
    if skills.is_empty() {
        return text.line("The project has no skill that is not in the lock.");
    }
    for one in skills {
        let about = one.skill.iter().chain(&one.detail).join(": ");
        text.row(&[&one.fate, &one.folder, &about]);
    }
    text.line("");
    for advice in skills.iter().filter_map(advice).unique() {
        text.line(advice);
    }
}

fn advice(adoption: &Adoption) -> Option<&'static str> {
    Some(match adoption.fate {
        Fate::Adopted | Fate::Own => "Commit headwater.lock, and .headwater if it is there.",
        Fate::Locked => "`headwater install` fetches what is locked and not there.",
        Fate::Differs => {
            "`headwater install SKILL --dir FOLDER --force` puts the approved files in place of \
             those that differ. FOLDER is the one above the skill's."
        }
        Fate::Blocked => "Delete what is blocked.",
        Fate::Unapproved if adoption.request.is_some() => return None,
        Fate::Unapproved => {
            "`headwater adopt --own FOLDER` lists a skill as the project's own, \
             and `headwater skill publish FOLDER` submits it for review."
        }
    })
}
