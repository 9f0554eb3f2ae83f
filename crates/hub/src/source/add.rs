use headwater_core::Credentials;
use headwater_protocol::api::{self, AddSources};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::{Tx, sql};
use headwater_upstream::{Address, Place};
use itertools::Itertools;

use super::{Kind, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE, Source, github_locator};
use crate::Hub;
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

impl Hub {
    /// Follows these sources. A new one is due at once.
    pub async fn add_sources(&self, request: &AddSources) -> Result<Vec<api::Source>> {
        let mut tx = self.store.db.begin().await?;
        let mut ids = Vec::new();
        for Registered { source, .. } in self.register(&mut tx, request).await? {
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
    pub(crate) async fn register(&self, tx: &mut Tx, request: &AddSources) -> Result<Vec<Registered>> {
        let newcomers: Vec<_> =
            request.sources.iter().map(|text| self.newcomer(text.expose())).try_collect()?;
        let chosen = request.namespace.as_deref().map(|name| name.trim().trim_start_matches('@'));
        if let Some(name) = chosen {
            if !slug::is_legal(name) {
                let error = ErrorKind::Invalid.error(format!("`{name}` cannot name a namespace"));
                return Err(
                    error.hint("Use lower-case letters, digits and single hyphens, such as `platform-team`")
                );
            }
            let create = "INSERT INTO namespaces (name, public) VALUES ($1, FALSE) ON CONFLICT DO NOTHING";
            tx.execute(sql!(create, name)).await?;
        }
        lock_registry(tx).await?;
        let mut registered = Vec::new();
        for newcomer in newcomers.into_iter().unique_by(|new| new.locator.clone()).collect_vec() {
            let home = if newcomer.kind == Kind::Github { PUBLIC_NAMESPACE } else { PRIVATE_NAMESPACE };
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
                None => self.insert(tx, &newcomer, chosen.unwrap_or(home), chosen.is_some()).await?,
            };
            let mut source = Source::lock(tx, id).await?;
            source.restore();
            source.credentials = newcomer.credentials.or(source.credentials);
            registered.push(Registered { source, is_new: known.is_none() });
        }
        Ok(registered)
    }

    fn newcomer(&self, text: &str) -> Result<Newcomer> {
        let Address { place, credentials } =
            Address::parse(text, &self.github.server).map_err(|error| ErrorKind::Invalid.error(error))?;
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
        Ok(Newcomer { kind, locator, name, url, credentials })
    }

    async fn insert(&self, tx: &mut Tx, new: &Newcomer, namespace: &str, chosen: bool) -> Result<i64> {
        let identity = (new.kind != Kind::Github).then(|| format!("{}:{}", new.kind, new.locator));
        let insert = "INSERT INTO sources (namespace, namespace_chosen, kind, identity, locator, name, url)
                      VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id";
        let id = tx
            .one(sql!(insert, namespace, chosen, new.kind, identity, new.locator, new.name, new.url))
            .await?;
        let task = "INSERT INTO tasks (source_id, due_at, check_at) VALUES ($1, $2, $2)";
        tx.execute(sql!(task, id, self.store.clock.now())).await?;
        Ok(id)
    }

    /// A new source for the repository that now has `old`'s name. It has no identity yet.
    pub(crate) async fn insert_namesake(&self, tx: &mut Tx, old: &Source) -> Result<Source> {
        let Source { kind, locator, name, url, credentials, .. } = old.clone();
        let namespace = if old.namespace_chosen { &old.namespace } else { PUBLIC_NAMESPACE };
        let newcomer = Newcomer { kind, locator, name, url, credentials };
        let id = self.insert(tx, &newcomer, namespace, old.namespace_chosen).await?;
        Ok(Source { credentials: newcomer.credentials, ..Source::lock(tx, id).await? })
    }
}

/// Takes turns with all else that creates sources or locks several, by holding the first namespace.
pub(crate) async fn lock_registry(tx: &mut Tx) -> Result<()> {
    Ok(tx.lock("namespaces", "name", &[PUBLIC_NAMESPACE]).await?)
}
