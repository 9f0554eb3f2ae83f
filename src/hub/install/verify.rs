//! `verify`: proves that a project holds only what the hub offers.

use std::fs::File;

use headwater_client::install::project::{
    Finding, Project, Status, Trust, survey, survey_folders, verify,
};
use headwater_core::read_text;
use headwater_protocol::api::namespace_name;
use headwater_skill::signature::PublicKey;
use itertools::Itertools;
use serde_json::json;
use url::Url;

use super::connect;
use super::place::{Place, project_root, users_place};
use crate::context::Context;
use crate::output::{Exit, Failure, Result, Text, count, remark};

const CANNOT_KNOW: &str =
    "No hub was asked, so it cannot be known whether a skill has been blocked or yanked.";

/// The options of `verify`.
#[derive(clap::Args)]
pub struct Args {
    /// Ask no hub, and go by the signatures that are kept with the lock
    #[arg(long)]
    offline: bool,
    /// Pass only what this key has signed: a PEM file, or its text. It may hold several keys
    #[arg(long, value_name = "PEM", env = "HEADWATER_KEY")]
    #[arg(hide_env_values = true, allow_hyphen_values = true)]
    key: Option<String>,
    /// A folder of the project's own skills. With --key, the lock's list of those does not count
    #[arg(
        long,
        value_name = "FOLDER",
        env = "HEADWATER_OWN",
        value_delimiter = ','
    )]
    own: Vec<String>,
    /// Hold every skill to this team's blocks too
    #[arg(long, value_name = "NAME", conflicts_with = "offline")]
    namespace: Vec<String>,
    /// Check the skills that are for all of your projects instead
    #[arg(long, short)]
    global: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let trust = Trust {
            keys: self.key.as_deref().map(read_keys).transpose()?,
            own: self.own.iter().map(|one| one.trim().into()).collect(),
            teams: self
                .namespace
                .iter()
                .map(|one| namespace_name(one).into())
                .collect(),
        };
        let projects = if self.global {
            let Place { lock, folders } = users_place()?;
            vec![survey_folders(lock, &folders)?]
        } else {
            survey(&project_root()?)?
        };
        let mut hubs = None;
        if !self.offline {
            let addresses = addresses(context, &projects, &trust)?;
            hubs = Some(connect(context, &addresses).await?);
        }
        let mut skills = Vec::new();
        for project in &projects {
            let found = verify(project, &trust, hubs.as_ref()).await;
            skills.extend(found.map_err(|failure| match failure.hint {
                Some(_) => failure,
                None => failure.hint("Nothing is proven. Without a hub, add --offline"),
            })?);
        }

        // A lock that names no skill names no hub either.
        let offline = hubs.is_none_or(|hubs| hubs.is_empty());
        let ok = skills.iter().all(|one| one.status == Status::Ok);
        let document = json!({ "ok": ok, "offline": offline, "skills": skills });
        context.print(&document, |text| describe(text, &skills, &trust))?;
        if offline && !skills.is_empty() {
            remark(CANNOT_KNOW);
        }
        if self.global && !ok {
            remark("Give -g to `install`, `update` and `uninstall`.");
        }
        Ok(if ok { Exit::Done } else { Exit::Failed })
    }
}

/// A variable that is set and empty is refused, as CI gives that for one that it withholds.
fn read_keys(given: &str) -> Result<Vec<PublicKey>> {
    let failure = |cause: &dyn std::fmt::Display| {
        Failure::usage(format!(
            "the key in --key or HEADWATER_KEY cannot be used: {cause}"
        ))
        .hint("Give what `headwater key show` prints, or a file that holds it")
    };
    let text = if given.contains("-----") || given.trim().is_empty() {
        given.into()
    } else {
        let text = File::open(given).and_then(read_text);
        text.map_err(|cause| failure(&cause))?
    };
    PublicKey::parse_all(&text).map_err(|cause| failure(&cause))
}

/// The hubs to ask.
fn addresses(context: &Context, projects: &[Project], trust: &Trust) -> Result<Vec<Option<Url>>> {
    let named = context.named_hub()?;
    let chosen = context.hub_url()?;
    let locked = projects.iter().flat_map(Project::hubs).unique().cloned();
    let mut addresses = locked.collect_vec();
    let is_local = addresses == [None];
    let is_the_logins = chosen.is_some() && addresses.iter().all(|one| *one == chosen);
    if named.is_none() && trust.keys.is_some() && !is_local && !is_the_logins {
        // Another hub could repeat true signatures, and keep quiet about blocks.
        let failure = Failure::usage("with a pinned key, the hub is not taken from the lock");
        return Err(failure.hint("Name it with --hub URL or HEADWATER_HUB, or add --offline"));
    }
    if addresses.is_empty() && (named.is_some() || !trust.teams.is_empty()) {
        addresses.push(chosen);
    }
    Ok(addresses)
}

fn describe(text: &mut Text, skills: &[Finding], trust: &Trust) {
    let faulty = skills.iter().filter(|one| one.status != Status::Ok);
    let faulty = faulty.collect_vec();
    for one in &faulty {
        let skill = one.skill.as_deref().unwrap_or_default();
        let detail = one.detail.as_deref().unwrap_or_default();
        text.row(&[&one.status, &one.folder, &skill, &detail]);
    }
    let all = count(skills.len(), "skill");
    if faulty.is_empty() {
        let own = skills.iter().filter(|one| one.skill.is_none()).count();
        return text.line(match (skills.len(), own) {
            (0, _) => "This project has no skills.".into(),
            (_, 0) => format!("Verified {all}."),
            _ => format!("Verified {all}, with {own} of the project's own."),
        });
    }
    text.line("");
    text.line(format!("{} of {all} failed.", faulty.len()));
    for advice in faulty.iter().map(|one| advice(one, trust)).unique() {
        text.line(advice);
    }
}

fn advice(finding: &Finding, trust: &Trust) -> &'static str {
    match (finding.status, &finding.skill) {
        (Status::Blocked, None) => "Delete a blocked folder that is not in the lock.",
        (Status::Blocked | Status::Yanked, _) => {
            "`headwater update` moves to a version that is on offer. \
             If there is none, `headwater uninstall SKILL` drops the skill."
        }
        (Status::Edited, _) => "`headwater install --force` undoes edits.",
        (Status::Missing | Status::Ok, _) => "`headwater install` restores what is missing.",
        (Status::Unknown, Some(_)) if trust.keys.is_some() => {
            "If the hub's key was rotated, pin what `headwater key show` prints now. \
             `headwater install` renews the kept signatures. \
             A members-only skill needs a role in its team, and `headwater login URL` or HEADWATER_TOKEN."
        }
        (Status::Unknown, Some(_)) => {
            "`headwater install` renews signatures. \
             A members-only skill needs a role in its team, and `headwater login URL` or --hub URL and HEADWATER_TOKEN."
        }
        (Status::Unknown, None) if trust.keys.is_some() => {
            "`headwater adopt` locks what the hub has approved. \
             With a pinned key, name the project's own with --own FOLDER. Delete the rest."
        }
        (Status::Unknown, None) => {
            "`headwater adopt` locks what the hub has approved, \
             and `headwater adopt --own FOLDER` lists the project's own. Delete the rest."
        }
    }
}
