use headwater_catalogue::audit::{self, Event};
use headwater_catalogue::{Caller, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, ensure_namespace};
use headwater_core::Credentials;
use headwater_protocol::api::{self, AddSources, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};
use headwater_upstream::{Address, Place};
use itertools::Itertools;

use super::{Kind, Source, github_locator};
use crate::Hub;
use crate::settings::Settings;
use crate::task::Task;

pub(crate) struct Registered {
    pub source: Source,
    pub is_new: bool,
}

struct Newcomer {
    kind: Kind,
    locator: String,
    name: String,
    url: String,
    credentials: Option<Credentials>,
}

impl Newcomer {
    /// Or anyone with a team could make the workers read the hub's disk, or call into its network.
    fn check_remote(&self, allowed: &[String]) -> Result<()> {
        let refused = |why: String| ErrorKind::Forbidden.error(why);
        match (self.kind, url::Url::parse(&self.url)) {
            (Kind::Github, _) => Ok(()),
            (Kind::Git, Ok(url)) if allowed.iter().any(|host| host == url.authority()) => Ok(()),
            (Kind::Git, Ok(url)) => Err(refused(format!("sources on {} are not allowed", url.authority()))
                .hint("A super admin can add the host to the setting `sources.hosts`")),
            _ => Err(refused("a local path can be added only on the hub's own machine".into()).hint(
                "Run the command there without --hub, or send the files with `headwater skill publish`",
            )),
        }
    }
}

impl Hub {
    /// Follows these sources. A new one is due at once.
    pub async fn add_sources(
        &self,
        caller: &Caller,
        request: &AddSources,
    ) -> Result<Vec<api::Source>> {
        let mut tx = self.store.db.begin().await?;
        let mut ids = Vec::new();
        for Registered { source, .. } in self.register(&mut tx, caller, request).await? {
            let mut task = Task::of(&mut tx, source.id).await?;
            task.requested_by_name = task.request(self.store.clock.now());
            task.save(&mut tx, &source, self.store.clock.now()).await?;
            ids.push(source.id);
        }
        let sources = super::view::with_ids(&mut tx, &ids).await?;
        self.commit(tx).await?;
        Ok(sources)
    }

    /// Finds or creates each source, and locks it. The caller saves them.
    pub(crate) async fn register(
        &self,
        tx: &mut Tx,
        caller: &Caller,
        request: &AddSources,
    ) -> Result<Vec<Registered>> {
        let now = self.store.clock.now();
        tx.lock_platform().await?;
        let chosen = match &request.namespace {
            Some(typed) => Some(ensure_namespace(tx, caller, typed, Role::Owner, now).await?),
            None => caller.require_admin().map(|()| None)?,
        };
        let chosen = chosen.as_deref();
        let newcomers: Vec<_> = request
            .sources
            .iter()
            .map(|text| self.newcomer(text.expose()))
            .try_collect()?;
        if !caller.is_local {
            let hosts = Settings::load(tx).await?.hosts;
            newcomers
                .iter()
                .try_for_each(|newcomer| newcomer.check_remote(&hosts))?;
        }
        let mut registered = Vec::new();
        for newcomer in newcomers
            .into_iter()
            .unique_by(|new| new.locator.clone())
            .collect_vec()
        {
            let home = if newcomer.kind == Kind::Github {
                PUBLIC_NAMESPACE
            } else {
                PRIVATE_NAMESPACE
            };
            // With no namespace given, a repository that is followed anywhere is not followed a second time.
            let find = sql!(
                "SELECT id FROM sources WHERE locator = $1 AND (namespace = $2 OR $2 IS NULL)
                 ORDER BY state = 'removed', namespace_chosen, id DESC",
                newcomer.locator,
                chosen,
            );
            let known: Option<i64> = tx.optional(find).await?;
            let id = match known {
                Some(id) => id,
                None => {
                    self.insert(tx, &newcomer, chosen.unwrap_or(home), chosen.is_some())
                        .await?
                }
            };
            let mut source = Source::lock(tx, id).await?;
            if known.is_none() || source.lead.is_some() || source.state == api::SourceState::Removed
            {
                let (namespace, subject) = (Some(&source.namespace[..]), source.name.clone());
                audit::record(
                    tx,
                    caller,
                    now,
                    &[Event {
                        action: "source.add",
                        namespace,
                        subject,
                        reason: None,
                    }],
                )
                .await?;
            }
            let is_new = known.is_none() || source.state == api::SourceState::Removed;
            source.restore();
            source.may_be_private |= caller.is_local && source.kind == Kind::Github;
            source.credentials = newcomer.credentials.or(source.credentials);
            registered.push(Registered { source, is_new });
        }
        Ok(registered)
    }

    fn newcomer(&self, text: &str) -> Result<Newcomer> {
        let Address { place, credentials } = Address::parse(text, &self.github.server)
            .map_err(|error| ErrorKind::Invalid.error(error))?;
        let (kind, locator, name, url) = match place {
            Place::Github(name) => {
                let url = self.github.web_url(&name);
                (Kind::Github, github_locator(&url), name, url.into())
            }
            Place::Git(url) => {
                let name = url.as_str().trim_end_matches(".git").to_owned();
                (Kind::Git, name.clone(), name, url.into())
            }
            Place::Local(path) => {
                let path = path.components().as_path().display().to_string();
                (Kind::Local, path.clone(), path.clone(), path)
            }
        };
        Ok(Newcomer {
            kind,
            locator,
            name,
            url,
            credentials,
        })
    }

    async fn insert(
        &self,
        tx: &mut Tx,
        new: &Newcomer,
        namespace: &str,
        chosen: bool,
    ) -> Result<i64> {
        let identity = (new.kind != Kind::Github).then(|| format!("{}:{}", new.kind, new.locator));
        let insert =
            "INSERT INTO sources (namespace, namespace_chosen, kind, identity, locator, name, url)
                      VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *";
        let source: Source = tx
            .one(sql!(
                insert,
                namespace,
                chosen,
                new.kind,
                identity,
                new.locator,
                new.name,
                new.url
            ))
            .await?;
        tx.save(&[Task::new(&source, self.store.clock.now())])
            .await?;
        Ok(source.id)
    }

    /// A new source for the repository that now has `old`'s name. It has no identity yet.
    pub(crate) async fn insert_namesake(&self, tx: &mut Tx, old: &Source) -> Result<Source> {
        let Source {
            kind,
            locator,
            name,
            url,
            credentials,
            ..
        } = old.clone();
        let namespace = if old.namespace_chosen {
            &old.namespace
        } else {
            PUBLIC_NAMESPACE
        };
        let newcomer = Newcomer {
            kind,
            locator,
            name,
            url,
            credentials,
        };
        let id = self
            .insert(tx, &newcomer, namespace, old.namespace_chosen)
            .await?;
        Ok(Source {
            credentials: newcomer.credentials,
            may_be_private: old.may_be_private,
            ..Source::lock(tx, id).await?
        })
    }
}
