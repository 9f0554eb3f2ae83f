//! An error in the command line's words.

use headwater_core::Failure;

use super::{Error, ErrorKind, NextStep};

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let step = error.next_step.as_ref().map(command_for);
        let wait = error
            .retry_after
            .map(|seconds| format!("Try again in {seconds} s"));
        let advice: Vec<String> = [error.hint, step, wait].into_iter().flatten().collect();
        Self {
            message: error.message,
            hint: (!advice.is_empty()).then(|| advice.join(". ")),
            is_usage: error.kind == ErrorKind::Invalid,
        }
    }
}

fn command_for(step: &NextStep) -> String {
    match step {
        NextStep::Authenticate => {
            "Run `headwater login URL`, or set HEADWATER_TOKEN to a token".into()
        }
        NextStep::GiveReason => "Say why, with --reason TEXT".into(),
        NextStep::Force => "If you mean that, add --force".into(),
        NextStep::UseHubMachine => "Run the command on the hub's machine, without --hub".into(),
        NextStep::CheckStorage => "Run `headwater check`".into(),
        NextStep::ReadAgain { item } => {
            format!("Run `headwater review show {item}`, and approve with the --base that it names")
        }
        NextStep::CheckSlug { item } => {
            format!("Run `headwater review show {item}` to see what it would be published as")
        }
        NextStep::ReopenItem { item } => {
            format!("Run `headwater review reopen {item}` to review it again")
        }
        NextStep::ResolveItem { item } => {
            format!("Say which skill it is, with `headwater review resolve {item}`")
        }
        NextStep::ListItems => "Run `headwater review list` to see what awaits review".into(),
        NextStep::ListSkills => "`headwater skill list` shows what is published, \
             and `headwater review list` what awaits approval"
            .into(),
        NextStep::ListVersions { skill } => format!("Run `headwater skill versions {skill}`"),
        NextStep::ListBlocks => "`headwater skill blocks` lists the blocks that stand".into(),
        NextStep::ListAlerts => "Run `headwater review alerts`".into(),
        NextStep::ListCollections => "Run `headwater collection list`".into(),
        NextStep::ListSources => "Run `headwater source list`".into(),
        NextStep::ShowSource { source } => format!("Run `headwater source show {source}`"),
        NextStep::EnableSource { source } => format!("Run `headwater source enable {source}`"),
        NextStep::FollowRepository { repository } => {
            format!("Run `headwater sync {repository}` and review it, or ask an owner of your team")
        }
        NextStep::Request { repository, skill } => {
            let skill = skill.as_ref().map(|name| format!(" --skill {name}"));
            let skill = skill.unwrap_or_default();
            format!("Ask for it with `headwater request {repository}{skill} --reason TEXT`")
        }
        NextStep::RequestItem { item } => {
            format!("Ask for it with `headwater request --item {item} --reason TEXT`")
        }
        NextStep::ListRequests => "Run `headwater request list`".into(),
        NextStep::ShowPolicy => "Run `headwater policy show`".into(),
        NextStep::ChooseTeam { team } => format!("Choose one, as with --namespace {team}"),
        NextStep::ListTeams => "Run `headwater team list`".into(),
        NextStep::CreateTeam { team } => {
            format!("If it is to be a new team, run `headwater team create {team}` first")
        }
        NextStep::ChangeTeam { team } => format!(
            "`headwater team set {team}` changes who sees it, \
             and `headwater team add {team} NAME --role ROLE` a member's role"
        ),
        NextStep::ListTokens => "Run `headwater token list`".into(),
        NextStep::ListInvitations => "Run `headwater user invitations`".into(),
        NextStep::ShowStatus => "Run `headwater status`".into(),
    }
}
