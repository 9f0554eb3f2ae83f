//! A plugin marketplace: a git repository that is derived from the database.

mod git;
mod plugin;
mod repository;

use std::collections::HashMap;

use headwater_core::Digest;
use headwater_protocol::api::{Skill, SkillFilter, SkillRef, marketplace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use self::git::Marketplace;
use self::plugin::Plugin;
use self::repository::Repository;
use crate::{Caller, Catalogue, queue};

impl Catalogue {
    pub async fn marketplace(
        &self,
        caller: &Caller,
        namespace: &str,
        collection: Option<&str>,
    ) -> Result<Marketplace> {
        self.team(caller, namespace).await?;
        let collection = collection.map(|slug| SkillRef {
            namespace: namespace.into(),
            slug: slug.into(),
            version: None,
        });
        if let Some(name) = &collection {
            self.collection(caller, name).await?;
        }
        let name = marketplace_name(namespace, collection.as_ref().map(|name| &name.slug[..]));
        let marketplace = repository::locate(&self.store, &name);
        let slot = self
            .marketplaces
            .lock()
            .await
            .entry(name.clone())
            .or_default()
            .clone();
        let (catalogue, member, namespace) = (
            self.clone(),
            Caller::member_of(namespace),
            namespace.to_owned(),
        );
        // It goes on if the client gives up, or a large one would never be finished.
        let update = tokio::spawn(async move {
            let mut built_at = slot.lock().await;
            let generation = catalogue.generation().await?;
            if *built_at != Some(generation) || !marketplace.is_built() {
                let skills = match &collection {
                    Some(name) => catalogue.collection(&member, name).await?.skills,
                    None => {
                        catalogue
                            .skills(
                                &member,
                                &SkillFilter {
                                    namespace: Some(namespace),
                                    ..SkillFilter::default()
                                },
                            )
                            .await?
                    }
                };
                catalogue.derive(&name, skills).await?;
                *built_at = Some(generation);
            }
            Ok(marketplace)
        });
        update
            .await
            .map_err(|error| ErrorKind::Unavailable.error(error))?
    }

    async fn derive(&self, name: &str, skills: Vec<Skill>) -> Result<()> {
        let repository = Repository::open(&self.store, name).await?;
        let query = "SELECT id, licence_text FROM review_items
                     WHERE licence_text IS NOT NULL AND id IN ({rows})";
        let query = sql!(query).list(skills.iter().map(|skill| skill.item));
        let mut db = self.store.db.read().await?;
        let licences: HashMap<i64, Digest> = db.all(query).await?.into_iter().collect();
        let plugins = skills.into_iter().map(|skill| Plugin {
            licence: licences.get(&skill.item).copied(),
            slug: skill.slug,
            version: skill.version,
            description: skill.description,
            archive: skill.archive_digest,
        });
        let plugins: Vec<_> = plugins.collect();
        let texts = queue::licence_texts(&mut db, repository.licences_needed(&plugins)).await?;
        drop(db);
        repository.update(plugins, texts).await
    }
}
