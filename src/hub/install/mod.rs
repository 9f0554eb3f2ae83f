//! `install`, `update` and `uninstall`, and beside them `verify` and `adopt`.

pub mod adopt;
mod place;
pub mod verify;

use headwater_client::Client;
use headwater_client::install::{
    Filter, Hubs, Installer, Outcome, Report, Request, Selection, Target,
};
use headwater_protocol::api::SkillRef;
use itertools::Itertools;
use url::Url;

use super::source::absolute;
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result};
use place::{EVERY_AGENT, Place};

/// The options of `install`. They include those of `npx skills add`, so that its lines work.
#[derive(clap::Args)]
pub struct InstallArgs {
    /// @NS/SLUG[@VERSION], @NS/COLLECTION, or a repository as OWNER/REPO or a URL
    #[arg(value_name = "WHAT")]
    targets: Vec<String>,
    /// Which of the repository's skills to take [default: all]
    #[arg(long, short, num_args = 1.., value_name = "NAME", conflicts_with = "collection")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    skill: Vec<String>,
    /// Whose copy to take, where several teams follow the repository
    #[arg(long, value_name = "NAME", conflicts_with = "collection")]
    namespace: Option<String>,
    /// Short for --skill '*' --agent '*'
    #[arg(long, conflicts_with = "dir")]
    all: bool,
    /// Show what would be installed, and stop
    #[arg(long, short)]
    list: bool,
    #[command(flatten)]
    shared: Shared,
    // Nothing is asked, every skill is a copy, and the hub has looked at every depth.
    #[arg(long, short, hide = true)]
    yes: bool,
    #[arg(long, hide = true)]
    copy: bool,
    #[arg(long, hide = true)]
    full_depth: bool,
}

/// The options of `update` and `uninstall`.
#[derive(clap::Args)]
pub struct Args {
    /// Skills or collections
    #[arg(value_name = "@NS/NAME")]
    names: Vec<String>,
    #[command(flatten)]
    shared: Shared,
}

/// The options of all three.
#[derive(clap::Args)]
struct Shared {
    #[command(flatten)]
    place: place::Args,
    /// Mean the collection, where a skill has the same name
    #[arg(long)]
    collection: bool,
    /// Replace or delete a folder even if it has been edited
    #[arg(long)]
    force: bool,
}

/// The part of a lock that a command is about, ready to be changed.
struct Chosen {
    installer: Installer,
    selection: Selection,
}

impl InstallArgs {
    pub async fn install(mut self, context: &Context) -> Result<Exit> {
        let request = self.request()?;
        if self.list {
            return list(context, &request).await;
        }
        if self.all {
            self.shared.place.agent.push(EVERY_AGENT.into());
        }
        self.shared.place.create_dir()?;
        if request.targets.is_empty() {
            return self.restore(context).await;
        }
        let Place { lock, mut folders } = self.shared.place.open()?;
        if folders.is_empty() {
            folders.push(".agents/skills/".into());
        }
        let hub = context.client().await?;
        let offer = request.find(&hub).await;
        let mut installer = Installer::new(lock).with_force(self.shared.force);
        installer.install(&hub, offer, &folders).await;
        conclude(context, installer).await
    }

    async fn restore(self, context: &Context) -> Result<Exit> {
        let mut chosen = self.shared.choose(&[])?;
        let hubs = connect(context, &chosen.selection.hubs).await?;
        chosen.installer.restore(&hubs, chosen.selection).await;
        conclude(context, chosen.installer).await
    }

    fn request(&mut self) -> Result<Request> {
        let mut targets = take_names(&mut self.shared.place.agent);
        targets.append(&mut self.targets);
        // A skill's name may have a slash too, so this is tried last.
        if targets.is_empty() {
            targets = take_names(&mut self.skill);
        }
        let request = Request {
            targets: targets.iter().map(|typed| target(typed)).try_collect()?,
            skills: self.skill.clone(),
            namespace: self.namespace.clone(),
            only_collections: self.shared.collection,
        };
        request.check()?;
        Ok(request)
    }
}

impl Args {
    pub async fn update(mut self, context: &Context) -> Result<Exit> {
        let names = self.names(|skill| {
            format!("Leave it out, or run `headwater install {skill}` to move to it")
        })?;
        let mut chosen = self.shared.choose(&names)?;
        let hubs = connect(context, &chosen.selection.hubs).await?;
        chosen.installer.update(&hubs, chosen.selection).await;
        conclude(context, chosen.installer).await
    }

    pub async fn uninstall(mut self, context: &Context) -> Result<Exit> {
        let names = self.names(|_| "Leave it out".into())?;
        if names.is_empty() {
            let failure = Failure::usage("name the skills or collections to uninstall");
            return Err(failure.hint("For example: `headwater uninstall @github/pdf`"));
        }
        let mut chosen = self.shared.choose(&names)?;
        // The hub is needed only to tell whether a folder has been edited.
        let hubs = if self.shared.force {
            Hubs::new()
        } else {
            connect(context, &chosen.selection.hubs).await?
        };
        chosen.installer.uninstall(&hubs, chosen.selection).await;
        conclude(context, chosen.installer).await
    }

    fn names(&mut self, hint_for_version: fn(&SkillRef) -> String) -> Result<Vec<SkillRef>> {
        self.names.extend(take_names(&mut self.shared.place.agent));
        let mut names = Vec::new();
        for typed in &self.names {
            let name: SkillRef = typed.parse().map_err(|how| {
                Failure::usage(format!("`{typed}` is not a skill's name; {how}"))
                    .hint("headwater.lock has the name of the skill in each folder")
            })?;
            if name.version.is_some() {
                let failure = Failure::usage("this command takes no version");
                return Err(failure.hint(hint_for_version(&name)));
            }
            names.push(name);
        }
        Ok(names)
    }
}

impl Shared {
    fn choose(&self, names: &[SkillRef]) -> Result<Chosen> {
        let Place { lock, folders } = self.place.open()?;
        let filter = Filter {
            names,
            only_collections: self.collection,
            folders: &folders,
        };
        Ok(Chosen {
            selection: filter.select(&lock)?,
            installer: Installer::new(lock).with_force(self.force),
        })
    }
}

/// Only what begins like a path is one, as `team/pdf` means a skill even beside such a folder.
fn target(typed: &str) -> Result<Target> {
    if typed.starts_with(['.', '/']) {
        return absolute(typed).map(Target::Origin);
    }
    typed.parse()
}

/// An option that takes several words has also taken any names after them. Those have a slash.
fn take_names(words: &mut Vec<String>) -> Vec<String> {
    words.extract_if(.., |word| word.contains('/')).collect()
}

async fn connect(context: &Context, addresses: &[Option<Url>]) -> Result<Hubs> {
    // A malformed `--hub` fails the command, and not each folder.
    context.named_hub()?;
    let mut hubs = Hubs::new();
    for address in addresses {
        hubs.insert(address.clone(), client_for(context, address).await);
    }
    Ok(hubs)
}

/// The hub that the user names, or else the one at a lock's `address`.
async fn client_for(context: &Context, address: &Option<Url>) -> Result<Client> {
    match (address, context.named_hub()?) {
        // An address from a file gets a token only if the user has logged in there.
        (Some(url), None) => context.client_at(url.clone()),
        // A login elsewhere does not move what was installed from the data directory.
        (None, None) if context.has_own_hub().await? => context.client_in_process().await,
        _ => context.client().await,
    }
}

async fn list(context: &Context, request: &Request) -> Result<Exit> {
    if request.targets.is_empty() {
        return Err(Failure::usage("--list needs a repository or a collection"));
    }
    let offer = request.find(&context.client().await?).await;
    let versions = offer.versions().collect_vec();
    context.print(&versions, |text| {
        for one in &versions {
            text.row(&[&one.name, &one.pinned(), &output::excerpt(&one.description)]);
        }
    })?;
    output::warn(&offer.warnings);
    Ok(explain(&offer.failures, versions.len()))
}

async fn conclude(context: &Context, installer: Installer) -> Result<Exit> {
    let has_others = place::is_beside_the_users(installer.lock());
    let Report {
        done,
        mut warnings,
        failures,
        met_a_block,
    } = installer.finish().await?;
    if met_a_block && has_others {
        let warning = "the skills that you installed with -g may have it too";
        warnings.push(format!("{warning}; run `headwater update -g`"));
    }
    let here = std::env::current_dir()?;
    context.print(&done, |text| {
        for one in &done {
            let mut name = format!("@{}/{}@{}", one.namespace, one.slug, one.version);
            name.extend(one.tag.as_ref().map(|tag| format!(" ({tag})")));
            let path = one.path.strip_prefix(&here).unwrap_or(&one.path);
            text.line(match one.outcome {
                Outcome::Blocked => format!("Blocked {name} is no longer in {}", path.display()),
                outcome => format!("{outcome} {name} in {}", path.display()),
            });
        }
    })?;
    for one in &done {
        output::warn(&one.warnings);
    }
    output::warn(&warnings);
    Ok(explain(&failures, done.len()))
}

fn explain(failures: &[Failure], successes: usize) -> Exit {
    // A hub that is down fails every folder in the same words.
    let mut distinct = failures.iter().unique_by(|one| &one.message).peekable();
    while let Some(failure) = distinct.next() {
        // A hint that several errors share is given once, after the last of them.
        let is_repeated = distinct
            .peek()
            .is_some_and(|next| next.hint == failure.hint);
        output::explain(Failure {
            hint: failure.hint.clone().filter(|_| !is_repeated),
            ..failure.clone()
        });
    }
    match (failures, successes) {
        ([], _) => Exit::Done,
        (_, 0) if failures.iter().all(|failure| failure.is_usage) => Exit::Usage,
        (_, 0) => Exit::Failed,
        _ => Exit::InPart,
    }
}
