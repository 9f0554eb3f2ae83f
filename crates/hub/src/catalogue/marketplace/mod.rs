//! A plugin marketplace: a git repository that is derived from the database.

mod git;
mod offer;
mod plugin;
mod repository;
mod whole;

use std::collections::HashMap;
use std::sync::Arc;

use headwater_access::{Caller, teams};

use headwater_protocol::api::{SkillRef, bundle_name, marketplace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, platform};

use tokio::sync::Mutex;

pub use self::git::Marketplace;
pub(crate) use self::repository::forget_purged;

use self::offer::Offer;
use self::repository::Repository;
use super::collections;
use super::names::history::History;
use super::visible::{self, PluginsOf};
use crate::contents::licences;

/// The marketplaces that this process has brought up to date, by name.
#[derive(Default)]
pub struct Marketplaces(Mutex<HashMap<String, BuiltAt>>);

/// The generation that one was last built at. Whoever holds it has the turn to build.
type BuiltAt = Arc<Mutex<Option<i64>>>;

/// What a marketplace offers: a namespace's skills, or those of one of its collections.
struct Scope {
    namespace: String,
    /// By the name that it was asked for by.
    collection: Option<SkillRef>,
}

impl Marketplaces {
    /// The marketplace, brought up to date.
    pub async fn get(
        &self,
        store: &Store,
        caller: &Caller,
        namespace: &str,
        collection: Option<&str>,
    ) -> Result<Marketplace> {
        // Clients know it by its name, so under a name that its team has left it keeps that one.
        let name = marketplace_name(namespace, collection);
        let scope = Scope {
            namespace: teams::follow(store, caller, namespace).await?.name,
            collection: collection.map(|slug| SkillRef {
                namespace: namespace.into(),
                slug: slug.into(),
                version: None,
            }),
        };
        if let Some(collection) = &scope.collection {
            collections::get(store, caller, collection).await?;
        }
        let built_at = self.0.lock().await.entry(name.clone()).or_default().clone();
        // It goes on if the client gives up, or a large one would never be finished.
        let update = tokio::spawn(update(store.clone(), name, scope, built_at));
        update
            .await
            .map_err(|error| ErrorKind::Unavailable.error(error))?
    }
}

async fn update(
    store: Store,
    name: String,
    scope: Scope,
    built_at: BuiltAt,
) -> Result<Marketplace> {
    let marketplace = repository::locate(&store, &name);
    let mut built_at = built_at.lock().await;
    let generation = platform::generation(&store.db).await?;
    if *built_at != Some(generation) || !marketplace.is_built() {
        // The skills are read in its turn, or another process could put back an older list.
        let repository = Repository::open(&store, &name).await?;
        let offer = scope.offer(&store).await?;
        let needed = repository.licences_needed(&offer.plugins);
        let texts = licences::texts(&mut store.db.read().await?, needed).await?;
        repository.update(offer, texts).await?;
        *built_at = Some(generation);
    }
    Ok(marketplace)
}

impl Scope {
    /// The same for everyone who may see it.
    async fn offer(&self, store: &Store) -> Result<Offer> {
        let Some(name) = &self.collection else {
            let mut db = store.db.read().await?;
            let live = visible::plugins(&mut db, PluginsOf::Namespace(&self.namespace)).await?;
            let retired = visible::retired(&mut db, &self.namespace).await?;
            // It is read last, so that it knows of every slug among them that is shared.
            let history = History::of_namespace(&mut db, &self.namespace).await?;
            return Ok(Offer::of_namespace(live, &retired, &history));
        };
        let any_member = Caller::member_of(&self.namespace);
        let collection = collections::get(store, &any_member, name).await?;
        let members = [&collection.skills[..], &collection.plugins].concat();
        let skills = PluginsOf::Skills(&members);
        let live = visible::plugins(&mut store.db.read().await?, skills).await?;
        let bundle = bundle_name(&name.namespace, &name.slug);
        let id = collection.collection.id;
        let withdrawn = collections::withdrawn_from(&mut store.db.read().await?, id).await?;
        Ok(Offer::of_collection(live, &collection, withdrawn, bundle))
    }
}
