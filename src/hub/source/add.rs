//! The sources that a command names, on their way to the hub.

use std::path::Path;

use headwater_client::{Client, zip_folder};
use headwater_core::AtPath;
use headwater_protocol::api::{AddSources, Source, SyncStarted, UploadTo};
use headwater_upstream::git::LocalRepository;

use super::name::absolute;
use crate::output::Result;

/// The sources that a command names.
#[derive(clap::Args)]
pub struct Sources {
    /// OWNER/REPO on GitHub, a repository's URL, or a local repository or folder
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,
    /// Where their skills go [default: github for public GitHub repositories, else local]
    #[arg(long)]
    namespace: Option<String>,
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
        };
        for source in sources {
            let path = Path::new(&source);
            if path.is_absolute() && path.is_dir() && !LocalRepository::is_at(path) {
                let zip = zip_folder(path).at(path)?;
                let to = UploadTo {
                    namespace: self.namespace.clone(),
                    folder: Some(source),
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
