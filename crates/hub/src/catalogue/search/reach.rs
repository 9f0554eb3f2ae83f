//! Which documents one search may look at.

use foldhash::{HashMap, HashSet};
use headwater_access::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{PackageKind, Role, namespace_name};
use headwater_search::{Entry, key_of};
use headwater_store::{Connection, sql};
use serde::Deserialize;

use crate::catalogue::visible::may_name_source_sql;

pub(in crate::catalogue) struct Reach {
    /// By the key of each namespace that is searched, whether the caller is a member.
    namespaces: HashMap<u64, bool>,
    sources: Option<HashSet<i64>>,
    ids: Option<HashSet<i64>>,
}

#[derive(Deserialize)]
struct Team {
    name: String,
    public: bool,
}

/// Live plugins have a namespace of their own in the index, so they sway no search for skills.
pub(super) fn indexed_under(namespace: &str, kind: PackageKind) -> String {
    match kind {
        PackageKind::Skill => namespace.into(),
        PackageKind::Plugin => format!("{namespace}/plugins"),
    }
}

impl Reach {
    /// What the caller may see of this namespace and of the sources with this name, or else of all.
    pub async fn of(
        db: &mut Connection,
        caller: &Caller,
        kind: PackageKind,
        namespace: Option<&str>,
        source: Option<&str>,
    ) -> Result<Self> {
        let teams = "SELECT name, public FROM namespaces WHERE name = $1 OR $1 IS NULL";
        let teams: Vec<Team> = db.all(sql!(teams, namespace.map(namespace_name))).await?;
        let namespaces = teams.iter().filter_map(|team| {
            let is_member = caller.has(&team.name, Role::Member);
            (is_member || team.public)
                .then(|| (key_of(&indexed_under(&team.name, kind)), is_member))
        });
        let mut reach = Self {
            namespaces: namespaces.collect(),
            sources: None,
            ids: None,
        };
        if let Some(name) = source {
            let may_name = may_name_source_sql(caller);
            let query = format!("SELECT id FROM sources WHERE name = $1 AND {may_name}");
            reach.sources = Some(db.all(sql!(query, name)).await?.into_iter().collect());
        }
        Ok(reach)
    }

    pub fn narrow_to(&mut self, ids: impl IntoIterator<Item = i64>) {
        self.ids = Some(ids.into_iter().collect());
    }

    pub fn includes(&self, entry: &Entry) -> bool {
        let has =
            |only: &Option<HashSet<i64>>, id| only.as_ref().is_none_or(|ids| ids.contains(id));
        let is_member = self.namespaces.get(&entry.namespace);
        is_member.is_some_and(|is_member| *is_member || !entry.is_confidential)
            && has(&self.sources, &entry.source)
            && has(&self.ids, &entry.id)
    }
}
