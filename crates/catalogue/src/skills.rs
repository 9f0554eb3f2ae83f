//! What is offered. Every route that offers a skill asks here.

use std::io;

use bytes::Bytes;
use futures_util::Stream;
use headwater_protocol::api::{Role, Skill, SkillFilter, SkillRef};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_store::sql;

use crate::{Caller, Catalogue};

/// Approved, unyanked versions that the caller may see, as `k`, `v`, `i` and `s`. Add conditions with `AND`.
pub(crate) fn offered_to(caller: &Caller) -> String {
    format!("{} AND i.state = 'approved'", versions_for(caller))
}

pub(crate) fn versions_for(caller: &Caller) -> String {
    format!(
        r#"SELECT k.id, v.item_id AS item, k.namespace, k.slug, v.version, i.name, i.description, k.path,
               CASE WHEN s.kind IN ('github', 'git') OR {0} THEN s.name ELSE 'local' END AS source,
               i.commit_id AS "commit", n.public, i.content_hash, i.archive_digest, i.decided_at AS published_at,
               i.decided_by AS approved_by, i.licence, i.flagged, i.state = 'yanked' AS yanked,
               CASE WHEN s.unreachable OR s.state = 'removed' THEN 'unreachable'
                    WHEN p.state = 'missing' THEN 'missing' ELSE 'present' END AS upstream
           FROM skills k CROSS JOIN namespaces n CROSS JOIN versions v CROSS JOIN review_items i CROSS JOIN sources s
           LEFT JOIN packages p ON p.source_id = k.source_id AND p.path = k.path
           WHERE n.name = k.namespace AND v.skill_id = k.id AND i.id = v.item_id AND s.id = k.source_id AND (n.public OR {0})"#,
        caller.has_in("k.namespace", Role::Member)
    )
}

/// A condition on `k` for a caller and for the namespace `$2` and the source `$3`, where those are given.
pub(crate) fn narrowed(
    caller: &Caller,
    SkillFilter {
        namespace, source, ..
    }: &SkillFilter,
) -> String {
    format!(
        "k.live_item IS NOT NULL AND ({} OR k.namespace || '' IN (SELECT name FROM namespaces WHERE public)) AND {} AND {}",
        caller.has_in("k.namespace || ''", Role::Member),
        if namespace.is_some() {
            "k.namespace = $2"
        } else {
            "$2 IS NULL"
        },
        if source.is_some() {
            "k.source_id IN (SELECT id FROM sources WHERE name = $3)"
        } else {
            "$3 IS NULL"
        },
    )
}

impl Catalogue {
    /// Live versions: the best matches of a query, or else all of them by name.
    pub async fn skills(&self, caller: &Caller, filter: &SkillFilter) -> Result<Vec<Skill>> {
        let filter = &SkillFilter {
            namespace: filter
                .namespace
                .as_ref()
                .map(|name| name.trim_start_matches('@').into()),
            ..filter.clone()
        };
        if let Some(query) = filter.q.as_deref().filter(|query| !query.trim().is_empty()) {
            return self.search(caller, query, filter).await;
        }
        let (namespace, slug) = filter
            .after
            .as_deref()
            .and_then(|after| after.split_once('/'))
            .unwrap_or_default();
        let text = format!(
            "SELECT id FROM skills k WHERE (k.namespace, k.slug) > ($4, $5) AND substr(k.slug, 1, length($6)) = $6 AND {} ORDER BY k.namespace, k.slug LIMIT $1",
            narrowed(caller, filter)
        );
        let page = sql!(
            text,
            filter.limit.unwrap_or(u32::MAX),
            filter.namespace,
            filter.source,
            namespace,
            slug,
            filter.prefix.as_deref().unwrap_or_default()
        );
        let ids: Vec<i64> = self.store.db.read().await?.all(page).await?;
        self.live(caller, &ids).await
    }

    /// In the order of `ids`.
    pub(crate) async fn live(&self, caller: &Caller, ids: &[i64]) -> Result<Vec<Skill>> {
        let query = sql!(format!(
            "{} AND v.item_id = k.live_item AND k.id IN ({{rows}})",
            offered_to(caller)
        ))
        .list(ids);
        let found = self.store.db.read().await?.all::<Skill>(query).await?;
        let mut by_id: std::collections::HashMap<_, _> =
            found.into_iter().map(|skill| (skill.id, skill)).collect();
        Ok(ids.iter().filter_map(|id| by_id.remove(id)).collect())
    }

    /// A skill that the caller may not see gives the same error as one that does not exist.
    pub async fn skill(&self, caller: &Caller, wanted: &SkillRef) -> Result<Skill> {
        let version = if wanted.version.is_some() {
            "v.version = $3"
        } else {
            "$3 IS NULL AND v.item_id = k.live_item"
        };
        let text = format!(
            "{} AND k.namespace = $1 AND k.slug = $2 AND {version}",
            offered_to(caller)
        );
        let query = sql!(text, wanted.namespace, wanted.slug, wanted.version);
        if let Some(skill) = self.store.db.read().await?.optional(query).await? {
            return Ok(skill);
        }
        let versions = self.versions(caller, wanted).await?;
        if versions.iter().any(|one| {
            wanted
                .version
                .as_ref()
                .is_none_or(|version| *version == one.version)
        }) {
            return Err(ErrorKind::NotFound
                .error(format!("{wanted} was yanked"))
                .hint("`headwater skill versions` lists what is left"));
        }
        Err(not_published(caller, wanted))
    }

    /// Without a namespace the slug must be the only one of its name, or a stranger's skill could pass for a team's.
    pub async fn skill_by_slug(
        &self,
        caller: &Caller,
        namespace: Option<&str>,
        slug: &str,
        version: Option<String>,
    ) -> Result<Skill> {
        let namespace = match namespace {
            Some(namespace) => namespace.into(),
            None => {
                let query = sql!(
                    format!(
                        "SELECT DISTINCT namespace FROM ({} AND k.slug = $1) named ORDER BY 1",
                        versions_for(caller)
                    ),
                    slug
                );
                let mut namespaces: Vec<String> = self.store.db.read().await?.all(query).await?;
                if namespaces.len() > 1 {
                    let names: Vec<_> = namespaces
                        .iter()
                        .map(|namespace| format!("@{namespace}/{slug}"))
                        .collect();
                    return Err(ErrorKind::Conflict.error(format!(
                        "several skills are named {slug}; ask for {}",
                        names.join(" or ")
                    )));
                }
                namespaces.pop().ok_or_else(|| {
                    ErrorKind::NotFound.error(format!("no skill named {slug} is published"))
                })?
            }
        };
        self.skill(
            caller,
            &SkillRef {
                namespace,
                slug: slug.into(),
                version,
            },
        )
        .await
    }

    /// The size and the bytes of a version's zip.
    pub async fn archive(
        &self,
        skill: &Skill,
    ) -> Result<(u64, impl Stream<Item = io::Result<Bytes>> + use<>)> {
        let zip = crate::archives::stream_zip(&self.store, skill.archive_digest).await?;
        Ok((zip.size, zip.bytes))
    }
}

pub(crate) fn not_published(caller: &Caller, wanted: &SkillRef) -> Error {
    ErrorKind::NotFound.error(format!("{wanted} is not published")).hint(match caller.name {
        None => "Check the name. For a members-only skill, sign in, or set HEADWATER_HUB and HEADWATER_TOKEN",
        _ => "`headwater skill list` shows what is published, `headwater review list` what awaits approval",
    })
}
