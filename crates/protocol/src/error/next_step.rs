use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a person can do about an error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum NextStep {
    /// Sign in, or give a token.
    Authenticate,
    /// Do it again, and say why.
    GiveReason,
    /// Do it again, and insist.
    Force,
    /// Do it on the hub's own machine.
    UseHubMachine,
    /// Verify the database and the archives.
    CheckStorage,
    /// Read the item again, as the version that it would follow has changed.
    ReadAgain {
        item: i64,
    },
    /// See what the item would be published as.
    CheckSlug {
        item: i64,
    },
    ReopenItem {
        item: i64,
    },
    ResolveItem {
        item: i64,
    },
    ListItems,
    ListSkills,
    /// `skill` is `@namespace/slug`.
    ListVersions {
        skill: Box<str>,
    },
    ListBlocks,
    ListAlerts,
    ListCollections,
    ListSources,
    ShowSource {
        source: i64,
    },
    EnableSource {
        source: i64,
    },
    /// Have the hub follow the repository with this address.
    FollowRepository {
        repository: Box<str>,
    },
    /// Ask for the repository with this address, or for one skill of it.
    Request {
        repository: Box<str>,
        skill: Option<Box<str>>,
    },
    /// Ask for this item to be reviewed soon.
    RequestItem {
        item: i64,
    },
    ListRequests,
    /// Read the platform's policy.
    ShowPolicy,
    /// Say which team is meant. `team` is one that would do.
    ChooseTeam {
        team: Box<str>,
    },
    ListTeams,
    /// Create a team of this name.
    CreateTeam {
        team: Box<str>,
    },
    /// Change a team's visibility, or a member's role.
    ChangeTeam {
        team: Box<str>,
    },
    ListTokens,
    ListInvitations,
    ShowStatus,
}
