//! The repository that the rules name, and the way to reach it.

use std::path::Path;

use headwater_core::Credentials;
use headwater_upstream::git::{LocalRepository, Remote};
use headwater_upstream::github::Github;
use headwater_upstream::{Address, Place};

use crate::Watch;

pub(crate) struct Repository {
    pub remote: Remote,
    /// As the rules give it, without credentials.
    pub name: String,
    github: Option<Github>,
    local: Option<LocalRepository>,
}

impl Repository {
    /// The repository itself, if it is on this machine and has its whole history.
    pub fn local_history(&self) -> Option<&LocalRepository> {
        self.local.as_ref().filter(|local| !local.is_shallow())
    }
}

impl Watch {
    pub(crate) fn repository(&self) -> Result<Repository, String> {
        let typed = self.rules.sources.tree.repo.trim();
        let beside = self.folder.join(&*shellexpand::tilde(typed));
        // A relative path starts at the rules' folder.
        let is_beside = beside.exists() || (Address::is_path(typed) && !Path::new(typed).exists());
        let text = if is_beside {
            let absolute = std::path::absolute(beside).map_err(|error| error.to_string())?;
            absolute.display().to_string()
        } else {
            typed.into()
        };
        let Address { place, credentials } =
            Address::parse(&text, &self.surroundings.github.server)
                .map_err(|error| error.to_string())?;
        Ok(match place {
            Place::Github(name) => {
                let github = self.surroundings.github.clone().signed_in_with(credentials);
                Repository {
                    remote: github.remote(&name),
                    name: name.to_lowercase(),
                    github: Some(github),
                    local: None,
                }
            }
            Place::Git(url) => {
                let token = self.surroundings.git_token.clone();
                let credentials = credentials.or(token.map(|password| Credentials {
                    user: "git".to_owned().into(),
                    password,
                }));
                let name = url.as_str().trim_end_matches(".git").into();
                Repository {
                    remote: Remote::http(url, credentials),
                    name,
                    github: None,
                    local: None,
                }
            }
            Place::Local(path) => {
                let local = LocalRepository::open(&path).map_err(|error| error.to_string())?;
                let name = typed.trim_end_matches('/').into();
                Repository {
                    remote: Remote::local(local.clone()),
                    name,
                    github: None,
                    local: Some(local),
                }
            }
        })
    }

    /// Git works without the API, so if that is limited or down, the name has to do.
    pub(crate) async fn github_id(&self, repository: &Repository) -> Option<u64> {
        let lookup = repository
            .github
            .as_ref()?
            .repository_named(&repository.name);
        Some(self.within(1, lookup).await.ok()?.id)
    }
}
