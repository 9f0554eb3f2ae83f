//! The sources that a command names, on their way to the hub.

use std::path::Path;

use headwater_client::{Client, zip_folder};
use headwater_core::AtPath;
use headwater_protocol::api::{AddSources, Source, SyncStarted, UploadTo, is_new_team_note};
use headwater_upstream::Pasted;
use headwater_upstream::git::LocalRepository;

use super::name::absolute;
use crate::output::{self, Failure, Result};

/// The sources that a command names.
#[derive(clap::Args)]
pub struct Sources {
    /// OWNER/REPO on GitHub, a repository's URL, a link into one, or a local repository or folder
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// Where their skills go [default: github for public GitHub repositories, else local]
    #[arg(long)]
    namespace: Option<String>,
    /// A branch, a tag, a commit, or a pattern of tags such as 'v*' for the highest release
    #[arg(long = "ref", value_name = "REF", requires = "sources")]
    reference: Option<String>,
    /// Follow this folder or glob, and not the rest; give it again for more
    #[arg(long, value_name = "PATH", requires = "sources")]
    only: Vec<String>,
    /// Mirror their plugins too: each whole, with its commands, agents, hooks and servers
    #[arg(long, requires = "sources")]
    plugins: bool,
}

/// The named sources, once the plain folders among them have been sent.
struct Sent {
    folders: Vec<SyncStarted>,
    /// For a worker to read.
    repositories: AddSources,
}

impl Sources {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn is_everything(&self) -> bool {
        self.is_empty() && self.namespace.is_none()
    }

    /// Follows them, and does not wait for them to be read.
    pub async fn add(&self, client: &Client) -> Result<Vec<Source>> {
        let sent = self.send_folders(client).await?;
        let mut added = Vec::new();
        if !sent.repositories.sources.is_empty() {
            added = client.add_sources(&sent.repositories).await?;
        }
        explain(added.iter().flat_map(|source| &source.notes));
        explain(sent.folders.iter().flat_map(|sync| &sync.notes));
        for folder in sent.folders {
            for result in client.sync_report(&folder.id).await?.sources {
                added.push(client.source(result.id).await?.source);
            }
        }
        Ok(added)
    }

    /// The sync that needs a worker comes first.
    pub async fn start(&self, client: &Client) -> Result<Vec<SyncStarted>> {
        let sent = self.send_folders(client).await?;
        let mut started = sent.folders;
        if self.is_empty() || !sent.repositories.sources.is_empty() {
            started.insert(0, client.start_sync(&sent.repositories).await?);
        }
        explain(started.iter().flat_map(|sync| &sync.notes));
        Ok(started)
    }

    /// A plain folder has no commits for a worker to read, so it is sent.
    async fn send_folders(&self, client: &Client) -> Result<Sent> {
        let sources = self.sources.iter().map(|typed| absolute(typed));
        let sources: Vec<String> = sources.collect::<Result<_>>()?;
        let mut folders = Vec::new();
        let mut repositories = AddSources {
            sources: Vec::new(),
            namespace: self.namespace.clone(),
            reference: self.reference.clone(),
            only: self.only.clone(),
            plugins: self.plugins,
        };
        for source in sources {
            let pasted = Pasted::split(&source);
            let path = Path::new(&pasted.repository);
            if path.is_absolute() && path.is_dir() && !LocalRepository::is_at(path) {
                if pasted.reference.is_some() || self.reference.is_some() {
                    return Err(has_no_refs(path));
                }
                if self.plugins {
                    return Err(has_no_plugins(path));
                }
                let zip = zip_folder(path).at(path)?;
                let to = UploadTo {
                    namespace: self.namespace.clone(),
                    folder: Some(source),
                    only: (!self.only.is_empty()).then(|| self.only.join("\n")),
                };
                folders.push(client.publish(&to, zip).await?);
            } else {
                repositories.sources.push(source.into());
            }
        }
        Ok(Sent {
            folders,
            repositories,
        })
    }
}

fn has_no_refs(folder: &Path) -> Failure {
    let shown = folder.display();
    Failure::usage(format!(
        "{shown} is not the top of a git repository, so it has no refs"
    ))
    .hint("Give the repository, and name a folder in it with --only")
}

fn has_no_plugins(folder: &Path) -> Failure {
    let shown = folder.display();
    Failure::usage(format!(
        "{shown} is not the top of a git repository, and only one of those yields plugins"
    ))
    .hint("Commit it to one, and give that. Or leave out --plugins, to take only its skills")
}

/// Says where a source is not what the command may have meant.
fn explain<'a>(notes: impl Iterator<Item = &'a String>) {
    let mut notes: Vec<String> = notes.cloned().collect();
    if let Some(last) = notes.iter_mut().rfind(|note| !is_new_team_note(note)) {
        *last += " (`headwater source set ID` takes --ref and --only)";
    }
    output::warn(&notes);
}
