//! The command line: parse, call, print.

mod choice;
mod context;
mod help;
mod hub;
mod output;
mod runtime;
mod snapshot;
mod watch;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};

use crate::context::{Context, IfAbsent};

use crate::hub::pause::Switch;
use crate::output::{Exit, Result};
use crate::runtime::{on_every_core, on_one_thread};

/// Mirror, review and serve agent Skills, in step with where they come from.
#[derive(Parser)]
#[command(
    name = "headwater",
    version,
    args_override_self = true,
    max_term_width = 100
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

#[derive(Subcommand)]
enum Command {
    /// Run the hub: its pages, its API and a worker
    Serve(hub::serve::Args),
    /// Bring sources up to date, and wait until their packages are ready for review
    Sync(hub::sync::Args),
    /// Collect packages for a hub on another machine
    Worker(hub::worker::Args),
    /// Manage the repositories that the hub follows
    #[command(subcommand)]
    Source(hub::source::Command),
    /// Find repositories with skills on GitHub
    #[command(subcommand)]
    Discover(hub::discover::Command),
    /// Decide what gets published
    #[command(subcommand)]
    Review(hub::review::Command),
    /// Write down the routine of review as rules
    #[command(subcommand)]
    Policy(hub::policy::Command),
    /// Ask for a skill that is not approved yet, and see what came of it
    Request(hub::request::Args),
    /// Give the hub's verdict on skills, without a hub
    Lint(hub::lint::Args),
    /// Search, publish, yank and block skills
    #[command(subcommand)]
    Skill(hub::skill::Command),
    /// List and show the plugins that are mirrored whole
    #[command(subcommand)]
    Plugin(hub::plugin::Command),
    /// Curate named sets of skills
    #[command(subcommand)]
    Collection(hub::collection::Command),
    /// Sign in to a hub, for this program and for your agents
    Login(hub::login::LoginArgs),
    /// End a login, and undo what it set up
    Logout(hub::login::LogoutArgs),
    /// Give git the token of a login; `login` sets this up
    #[command(hide = true)]
    GitCredential(hub::login::HelperArgs),
    /// Print the managed settings that point everyone's agent at the hub
    Rollout(hub::rollout::Args),
    /// Install skills for an agent; with none named, restore those in headwater.lock
    Install(hub::install::InstallArgs),
    /// Bring installed skills to their live versions, and collections to their present members
    Update(hub::install::Args),
    /// Delete installed skills or collections
    Uninstall(hub::install::Args),
    /// Check that every skill of this project is the hub's, unedited; exits with 1 if one is not
    Verify(hub::install::verify::Args),
    /// Put the skills that this project has from elsewhere in headwater.lock
    Adopt(hub::install::adopt::Args),
    /// Give an agent the approved skills over MCP, on stdin and stdout
    Mcp(hub::mcp::Args),
    /// Show what is running, what waits, why, and until when
    Status,
    /// Stop collecting for @github; teams, review and installs go on
    Pause(hub::pause::Args),
    /// End a pause
    Resume(hub::pause::Args),
    /// Invite and manage users
    #[command(subcommand)]
    User(hub::user::Command),
    /// Manage API tokens
    #[command(subcommand)]
    Token(hub::token::Command),
    /// Manage namespaces and their members
    #[command(subcommand)]
    Team(hub::team::Command),
    /// Show or replace the key that the hub signs versions with
    #[command(subcommand)]
    Key(hub::key::Command),
    /// Show who decided what, when and why
    Audit(hub::audit::Args),
    /// Verify the database and every archive; exits with 1 on damage
    Check,
    /// Copy everything into a new folder, even while the hub runs
    Backup(hub::upkeep::Args),
    /// Load a backup into an empty hub, on either database
    Restore(hub::upkeep::Args),
    /// Read and change the hub's settings
    #[command(subcommand)]
    Config(hub::config::Command),
    /// Detect changes in a git tree and a feed, with a cursor for each consumer
    Watch(watch::Args),
    /// Turn a chat, mail, feed or issue export into rows, with evidence of what they cover
    #[command(subcommand)]
    Normalize(snapshot::normalize::Command),
    /// Prove what rows held, and plan what changed
    #[command(subcommand)]
    Manifest(snapshot::manifest::Command),
    /// Write chat rows as readable text, a file a day
    Transcript(snapshot::transcript::Args),
    /// Remember snapshots, and what each consumer has ingested
    Journal(snapshot::journal::Args),
    /// Print a script that completes commands and options in your shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// There is no wildcard here or in the groups, so that each new command has to choose.
    fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Serve(_) | Self::Restore(_) => IfAbsent::Create,
            Self::Sync(args) => args.if_absent(),
            Self::Source(command) => command.if_absent(),
            Self::Discover(command) => command.if_absent(),
            Self::Skill(command) => command.if_absent(),
            Self::Collection(command) => command.if_absent(),
            Self::User(command) => command.if_absent(),
            Self::Token(command) => command.if_absent(),
            Self::Team(command) => command.if_absent(),
            Self::Config(command) => command.if_absent(),
            Self::Policy(command) => command.if_absent(),
            Self::Review(_)
            | Self::Plugin(_)
            | Self::Request(_)
            | Self::Install(_)
            | Self::Update(_)
            | Self::Uninstall(_)
            | Self::Verify(_)
            | Self::Adopt(_)
            | Self::Mcp(_)
            | Self::Rollout(_)
            | Self::Key(_)
            | Self::Status
            | Self::Pause(_)
            | Self::Resume(_)
            | Self::Audit(_)
            | Self::Check
            | Self::Backup(_) => IfAbsent::Fail,
            // These open no hub.
            Self::Worker(_)
            | Self::Login(_)
            | Self::Logout(_)
            | Self::GitCredential(_)
            | Self::Lint(_)
            | Self::Watch(_)
            | Self::Normalize(_)
            | Self::Manifest(_)
            | Self::Transcript(_)
            | Self::Journal(_)
            | Self::Completions { .. } => IfAbsent::Fail,
        }
    }
}

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // Building every command's help takes longer than most commands do, so it waits until it is
    // asked for.
    let Cli {
        command,
        mut context,
    } = Cli::try_parse().unwrap_or_else(|error| {
        if error.kind() != ErrorKind::DisplayVersion {
            help::with_examples(Cli::command()).get_matches();
        }
        error.exit()
    });
    context.if_absent = command.if_absent();
    run(command, &context)
        .unwrap_or_else(output::explain)
        .into()
}

fn run(command: Command, context: &Context) -> Result<Exit> {
    match command {
        Command::Serve(args) => on_every_core(args.run(context)),
        Command::Sync(args) => on_every_core(context.with_jobs(args.run(context))),
        Command::Worker(args) => on_every_core(args.run(context)),
        Command::Source(command) => on_hub(context, command.run(context)),
        Command::Discover(command) => on_hub(context, command.run(context)),
        Command::Status => on_hub(context, hub::status::show(context)),
        Command::Pause(args) => on_hub(context, args.run(context, Switch::Pause)),
        Command::Resume(args) => on_hub(context, args.run(context, Switch::Resume)),
        Command::User(command) => on_hub(context, command.run(context)),
        Command::Token(command) => on_hub(context, command.run(context)),
        Command::Team(command) => on_hub(context, command.run(context)),
        Command::Audit(args) => on_hub(context, args.run(context)),
        Command::Review(command) => on_hub(context, command.run(context)),
        Command::Policy(command) => on_hub(context, command.run(context)),
        Command::Request(args) => on_hub(context, args.run(context)),
        Command::Lint(args) => args.run(context),
        Command::Skill(command) => on_hub(context, command.run(context)),
        Command::Plugin(command) => on_hub(context, command.run(context)),
        Command::Collection(command) => on_hub(context, command.run(context)),
        Command::Login(args) => on_one_thread(args.run(context)),
        Command::Logout(args) => on_one_thread(args.run(context)),
        Command::GitCredential(args) => args.run(context),
        Command::Rollout(args) => on_hub(context, args.run(context)),
        Command::Install(args) => on_hub(context, args.install(context)),
        Command::Update(args) => on_hub(context, args.update(context)),
        Command::Uninstall(args) => on_hub(context, args.uninstall(context)),
        Command::Verify(args) => on_hub(context, args.run(context)),
        Command::Adopt(args) => on_hub(context, args.run(context)),
        Command::Mcp(args) => on_hub(context, args.run(context)),
        Command::Key(command) => on_hub(context, command.run(context)),
        Command::Check => on_hub(context, hub::upkeep::check(context)),
        Command::Backup(args) => on_hub(context, args.back_up(context)),
        Command::Restore(args) => on_hub(context, args.restore(context)),
        Command::Config(command) => on_hub(context, command.run(context)),
        Command::Watch(args) => on_one_thread(args.run(context)),
        Command::Normalize(command) => command.run(context),
        Command::Manifest(command) => command.run(),
        Command::Transcript(args) => args.run(context),
        Command::Journal(args) => args.run(context),
        Command::Completions { shell } => help::completions(shell, Cli::command()),
    }
}

/// For a short command that may open the hub.
fn on_hub(context: &Context, command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
    on_one_thread(context.with_jobs(command))
}
