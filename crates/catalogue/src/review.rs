//! What a reviewer sees.

use headwater_core::Time;
use headwater_protocol::api::{Only, ReviewDetail, ReviewFilter, ReviewItem, Role};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::Finding;
use headwater_store::{Connection, containing, sql};
use serde::Deserialize;

use crate::{Caller, Catalogue, Content};

const ITEMS: &str = r#"
    SELECT i.id, i.state, i.namespace, s.name AS source, i.source_id, i.path, i.commit_id AS "commit", i.name, i.description,
           i.content_hash, i.findings, i.candidates, i.licence, i.licence_from, i.created_at, v.version AS updates,
           COALESCE(live.findings, '[]') AS published_findings
    FROM review_items i
    CROSS JOIN sources s
    LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path AND i.state = 'pending'
    LEFT JOIN versions v ON v.item_id = k.live_item
    LEFT JOIN review_items live ON live.id = k.live_item
    WHERE s.id = i.source_id"#;

#[derive(Deserialize)]
struct Published {
    published_findings: Vec<Finding>,
}

impl Catalogue {
    /// Open items, oldest first. With no limit they are all there, by source and path.
    pub async fn pending(&self, caller: &Caller, filter: &ReviewFilter) -> Result<Vec<ReviewItem>> {
        caller.require_sign_in()?;
        let ReviewFilter {
            namespace,
            source,
            name,
            only,
            after,
            limit,
        } = filter;
        let is_update =
            "EXISTS (SELECT 1 FROM skills WHERE source_id = q.source_id AND path = q.path)";
        let only = match only {
            None => "TRUE".into(),
            Some(Only::New) => format!("NOT {is_update}"),
            Some(Only::Updates) => is_update.into(),
            Some(Only::Conflicts) => "state = 'conflict'".into(),
            Some(Only::Flagged) => "flagged".into(),
            Some(Only::Unflagged) => "NOT flagged".into(),
        };
        // Every column here is in the index of open items, and `|| ''` keeps the planner on it.
        let text = format!(
            r"SELECT id FROM review_items q WHERE state IN ('pending', 'conflict') AND id > $1 AND {only} AND {}
                AND (namespace = $2 OR $2 IS NULL) AND ($4 IS NULL OR lower(name) LIKE $4 ESCAPE '\')
                AND ($3 IS NULL OR source_id IN (SELECT id FROM sources WHERE name = $3)) ORDER BY id LIMIT $5",
            caller.has_in("namespace || ''", Role::Member)
        );
        let query = sql!(
            text,
            after.unwrap_or(0),
            namespace,
            source,
            name.as_deref().map(containing),
            limit.unwrap_or(u32::MAX)
        );
        let mut db = self.store.db.read().await?;
        let ids: Vec<i64> = db.all(query).await?;
        let mut items = items(&mut db, &ids).await?;
        if limit.is_none() {
            items.sort_by(|a, b| (&a.source, &a.path, a.id).cmp(&(&b.source, &b.path, b.id)));
        }
        Ok(items)
    }

    pub async fn count_pending(&self, caller: &Caller) -> Result<u64> {
        let own = caller.has_in("namespace", Role::Member);
        let query = sql!(format!(
            "SELECT COUNT(*) FROM review_items WHERE state IN ('pending', 'conflict') AND {own}"
        ));
        Ok(self.store.db.read().await?.one(query).await?)
    }

    /// With the published version as its base, while it is open.
    pub async fn item_content(&self, caller: &Caller, id: i64) -> Result<Content> {
        caller.require_sign_in()?;
        let query = "SELECT i.namespace, live.id FROM review_items i
            LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path AND i.state = 'pending'
            LEFT JOIN review_items live ON live.id = k.live_item WHERE i.id = $1";
        let found: Option<(String, Option<i64>)> = self
            .store
            .db
            .read()
            .await?
            .optional(sql!(query, id))
            .await?;
        let (namespace, base) = found.ok_or_else(|| no_such_item(id))?;
        caller.require_on(&namespace, Role::Member, || no_such_item(id))?;
        self.content(id, base).await
    }

    pub async fn review_item(&self, caller: &Caller, id: i64) -> Result<ReviewDetail> {
        let content = self.item_content(caller, id).await?;
        let manifest = self.manifest(&content).await?;
        let mut db = self.store.db.read().await?;
        let item = items(&mut db, &[id])
            .await?
            .pop()
            .ok_or_else(|| no_such_item(id))?;
        let decision = sql!(
            "SELECT decided_at, decided_by, reason FROM review_items WHERE id = $1",
            id
        );
        let (decided_at, decided_by, reason): (Option<Time>, _, _) = db.one(decision).await?;
        Ok(ReviewDetail {
            item,
            files: content.files,
            manifest,
            decided_at,
            decided_by,
            reason,
        })
    }
}

pub(crate) async fn items(db: &mut Connection, ids: &[i64]) -> Result<Vec<ReviewItem>> {
    let query = sql!(format!("{ITEMS} AND i.id IN ({{rows}}) ORDER BY i.id")).list(ids);
    let rows = db
        .all_with::<ReviewItem, Published>(query)
        .await?
        .into_iter();
    let marked = rows.map(|(mut item, Published { published_findings })| {
        Finding::mark_new(&mut item.findings, published_findings);
        item
    });
    Ok(marked.collect())
}

pub(crate) fn no_such_item(id: i64) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no review item {id}"))
        .hint("Run `headwater review list`")
}
