//! What a reviewer sees.

use headwater_core::{Digest, Time};
use headwater_protocol::api::{ReviewDetail, ReviewItem, Role};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::archive::{self, Inflater};
use headwater_skill::{File, Limits, MANIFEST};
use headwater_store::{Connection, sql};

use crate::{Caller, Catalogue};

const ITEMS: &str = r#"
    SELECT i.id, i.state, s.namespace, s.name AS source, i.path, i.commit_id AS "commit", i.name,
           i.description, i.content_hash, i.findings, i.candidates, i.created_at, live.version AS updates
    FROM review_items i
    JOIN sources s ON s.id = i.source_id
    LEFT JOIN skills k ON k.source_id = i.source_id AND k.path = i.path AND i.state = 'pending'
    LEFT JOIN versions live ON live.item_id = k.live_item"#;

impl Catalogue {
    pub async fn pending(&self, caller: &Caller) -> Result<Vec<ReviewItem>> {
        caller.require_sign_in()?;
        let own = caller.has_in("i.namespace", Role::Member);
        let query = sql!(format!("{ITEMS} WHERE i.state IN ('pending', 'conflict') AND {own}"));
        let mut items: Vec<ReviewItem> = self.store.db.read().await?.all(query).await?;
        items.sort_by(|a, b| (&a.source, &a.path, a.id).cmp(&(&b.source, &b.path, b.id)));
        Ok(items)
    }

    pub async fn review_item(&self, caller: &Caller, id: i64) -> Result<ReviewDetail> {
        caller.require_sign_in()?;
        let mut db = self.store.db.read().await?;
        let item = items(&mut db, &[id]).await?.pop().ok_or_else(|| no_such_item(id))?;
        caller.require_on(&item.namespace, Role::Member, || no_such_item(id))?;
        let rest =
            sql!("SELECT files, archive_digest, decided_at, reason FROM review_items WHERE id = $1", id);
        let (files, digest, decided_at, reason): (Vec<File>, Digest, Option<Time>, _) = db.one(rest).await?;
        let manifest = manifest_in(&self.store.objects.read(digest).await?);
        let manifest = manifest.map_err(|error| ErrorKind::Unavailable.error(error))?;
        Ok(ReviewDetail { item, files, manifest, decided_at, reason })
    }
}

pub(crate) async fn items(db: &mut Connection, ids: &[i64]) -> Result<Vec<ReviewItem>> {
    Ok(db.all(sql!(format!("{ITEMS} WHERE i.id IN ({{rows}}) ORDER BY i.id")).list(ids)).await?)
}

pub(crate) fn no_such_item(id: i64) -> Error {
    ErrorKind::NotFound.error(format!("there is no review item {id}")).hint("Run `headwater review list`")
}

fn manifest_in(zip: &[u8]) -> Result<String, archive::Error> {
    let entries = archive::read(zip, &Limits::HIGHEST)?;
    let entry =
        entries.iter().find(|entry| entry.path == MANIFEST).ok_or(headwater_skill::Problem::NoManifest)?;
    Ok(String::from_utf8_lossy(Inflater::default().inflate(entry)?).into_owned())
}
