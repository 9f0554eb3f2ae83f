//! Opens the repository that a lease names, and makes sure that it is the one meant.

use headwater_protocol::work::{FaultKind, Lease, Location, Next, Pin};
use headwater_upstream::Error;
use headwater_upstream::git::{LocalRepository, Remote};
use headwater_upstream::github::Github;

use crate::Worker;
use crate::stop::Stop;

pub(crate) struct Repository {
    pub remote: Remote,
    pub host: Host,
}

pub(crate) enum Host {
    Github {
        api: Box<Github>,
        name: String,
    },
    Other,
    Local {
        repository: LocalRepository,
        is_known: bool,
    },
}

impl Repository {
    pub async fn open(worker: &Worker, lease: &Lease) -> Result<Self, Stop> {
        match &lease.location {
            Location::Github { host, name, id, .. } => {
                Self::identify(worker, lease, host, name, *id).await
            }
            Location::Rule { .. } => Err(Stop::needs_attention(
                "a discovery rule is not a repository",
            )),
            Location::Git { url } => {
                let url = url.parse().map_err(Stop::needs_attention)?;
                Ok(Self {
                    remote: Remote::http(url, lease.credentials.clone()),
                    host: Host::Other,
                })
            }
            Location::Local { path, landmarks } => {
                let repository = LocalRepository::open(path.as_ref())?;
                let mut is_same = landmarks.is_empty();
                for &commit in landmarks {
                    is_same = is_same || repository.has_commit(commit).await;
                }
                if !is_same {
                    return Err(Stop::needs_attention(
                        "another repository is at this path now; to follow it, run `headwater source rescan --adopt` on it",
                    ));
                }
                let remote = Remote::local(repository.clone());
                Ok(Self {
                    remote,
                    host: Host::Local {
                        repository,
                        is_known: !landmarks.is_empty(),
                    },
                })
            }
        }
    }

    pub fn on_github(api: Github, name: String) -> Self {
        Self {
            remote: api.remote(&name),
            host: Host::Github {
                api: Box::new(api),
                name,
            },
        }
    }

    /// Asks every time: a repository can turn private while the token still reads it.
    async fn identify(
        worker: &Worker,
        lease: &Lease,
        host: &str,
        name: &str,
        id: Option<u64>,
    ) -> Result<Self, Stop> {
        let api = worker
            .github
            .clone()
            .signed_in_with(lease.credentials.clone());
        if api.server.authority() != host {
            let own = api.server.authority();
            return Err(Stop::needs_attention(format!(
                "it is on {host}, but the worker's GITHUB_SERVER_URL is {own}"
            )));
        }

        let found = match id {
            Some(id) => api.repository(id).await?,
            None => api.repository_named(name).await?,
        };
        let identity = crate::check::identity(found);
        if worker.hub.identify(lease.run, &identity).await? == Next::Stop {
            return Err(Stop::Ended);
        }
        Ok(Self::on_github(api, identity.name))
    }

    pub async fn head(&self, number: u32) -> Result<Pin, Stop> {
        let local = async {
            let Host::Local {
                repository,
                is_known,
            } = &self.host
            else {
                return (None, false);
            };
            let root = async {
                if *is_known {
                    None
                } else {
                    repository.root_commit(None).await
                }
            };
            tokio::join!(root, repository.has_uncommitted_edits())
        };
        let (head, (root_commit, has_edits)) = tokio::join!(self.remote.head(None), local);
        let head = head?.ok_or_else(|| {
            Stop::needs_attention("its default branch has no commit; commit something first")
        })?;
        let note =
            has_edits.then(|| "it has uncommitted edits, and only commits are mirrored".into());
        Ok(Pin {
            number,
            commit: head.commit,
            branch: head.branch,
            root_commit,
            note,
        })
    }

    /// Git's refusals are vague. Where more is known, says what one means.
    pub fn explain(&self, stop: Stop) -> Stop {
        match (stop, &self.host) {
            // The API has just shown that the repository is there to be read.
            (Stop::Upstream(Error::Denied(message)), Host::Github { api, .. })
                if api.token.is_none() =>
            {
                Stop::Fault(FaultKind::RateLimited.fault(format!(
                    "{message}; GitHub throttles anonymous fetches, so set GITHUB_TOKEN"
                )))
            }
            (Stop::Upstream(Error::Denied(message)), Host::Other) => Stop::needs_attention(
                format!("{message}; check the URL, or give it as https://USER:TOKEN@host/…"),
            ),
            (stop, _) => stop,
        }
    }
}
