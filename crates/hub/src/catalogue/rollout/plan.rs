//! What a rollout comes to, whichever agent it is for.

use std::collections::BTreeMap;

use headwater_access::teams::{self, PUBLIC_NAMESPACE};
use headwater_access::{Caller, team_names};
use headwater_protocol::api::{
    RolloutFilter, bundle_name, marketplace_name, marketplace_path, namespace_name,
};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::Store;
use itertools::Itertools;
use url::Url;

use crate::catalogue::collections;

pub(super) struct Plan {
    pub hub: String,
    pub is_on_loopback: bool,
    pub marketplaces: Vec<Marketplace>,
    pub allowed: Allowed,
}

pub(super) struct Marketplace {
    pub name: String,
    pub url: String,
    pub team: String,
    collection: Option<String>,
    pub public: bool,
    /// The plugins that everyone gets, each as `PLUGIN@MARKETPLACE`. The first has all the skills.
    pub enabled: Vec<String>,
}

/// The marketplaces that people may use.
pub(super) enum Allowed {
    Any,
    /// Every one whose host matches this regular expression.
    OnHost(String),
    /// URLs, by their marketplaces' names. No agent's pattern can tell one port from another.
    Listed(BTreeMap<String, String>),
}

impl Plan {
    pub async fn make(
        store: &Store,
        caller: &Caller,
        hub: &str,
        filter: &RolloutFilter,
    ) -> Result<Self> {
        let address = Url::parse(hub)
            .map_err(|error| ErrorKind::Invalid.error(format!("`{hub}` is no address: {error}")))?;
        let mut marketplaces = Vec::new();
        for typed in &filter.collection {
            let detail = collections::get_typed(store, caller, typed).await?;
            let plugins = detail.plugins_as_added().into_iter().map(|one| one.slug);
            let collection = detail.collection;
            let (team, slug) = (collection.namespace, collection.slug);
            let name = marketplace_name(&team, Some(&slug));
            let enabled = [bundle_name(&team, &slug)].into_iter().chain(plugins);
            marketplaces.push(Marketplace {
                enabled: enabled.map(|plugin| format!("{plugin}@{name}")).collect(),
                url: format!("{hub}{}", marketplace_path(&team, Some(&slug))),
                public: collection.public,
                name,
                team,
                collection: Some(slug),
            });
        }
        let mut teams = Vec::new();
        for typed in &filter.namespace {
            teams.push(teams::follow(store, caller, namespace_name(typed)).await?);
        }
        if teams.is_empty() {
            teams = teams::list(store, caller).await?;
            teams.retain(|team| team.name == PUBLIC_NAMESPACE);
        }
        marketplaces.extend(teams.into_iter().map(|team| Marketplace {
            name: marketplace_name(&team.name, None),
            url: format!("{hub}{}", marketplace_path(&team.name, None)),
            team: team.name,
            collection: None,
            public: team.public,
            enabled: Vec::new(),
        }));
        let host = address.host_str().unwrap_or_default();
        let allowed = match address.domain().filter(|_| address.port().is_none()) {
            _ if !filter.strict => Allowed::Any,
            Some(name) => Allowed::OnHost(format!("^{}$", name.replace('.', r"\."))),
            None => Allowed::Listed(related(store, hub, &marketplaces).await?),
        };
        Ok(Self {
            hub: hub.into(),
            is_on_loopback: matches!(host, "localhost" | "127.0.0.1" | "[::1]"),
            marketplaces: marketplaces
                .into_iter()
                .unique_by(|one| one.name.clone())
                .collect(),
            allowed,
        })
    }

    pub fn is_strict(&self) -> bool {
        !matches!(self.allowed, Allowed::Any)
    }

    pub fn enabled(&self) -> impl Iterator<Item = &String> {
        self.marketplaces.iter().flat_map(|one| &one.enabled)
    }
}

/// The marketplaces and their teams' own, which skills' pages name. People may have installed from
/// them under any name that the team has had.
async fn related(
    store: &Store,
    hub: &str,
    marketplaces: &[Marketplace],
) -> Result<BTreeMap<String, String>> {
    let mut db = store.db.read().await?;
    let mut urls = BTreeMap::new();
    for one in marketplaces {
        for team in team_names::all_of(&mut db, &one.team).await? {
            for collection in [one.collection.as_deref(), None] {
                let url = format!("{hub}{}", marketplace_path(&team, collection));
                urls.insert(marketplace_name(&team, collection), url);
            }
        }
    }
    Ok(urls)
}
