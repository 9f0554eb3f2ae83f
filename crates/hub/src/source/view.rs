use headwater_catalogue::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Source, SourceDetail};
use headwater_store::{Connection, sql};

use crate::Hub;
use crate::package::Package;

const SOURCES: &str = r#"
    SELECT s.id, s.name AS source, s.url, s.namespace, s.state, s.branch, s.listed_commit AS "commit",
           s.ignored AS "ignore", t.due_at, t.reason
    FROM sources s JOIN tasks t ON t.source_id = s.id"#;

impl Hub {
    /// Without leads and rules.
    pub async fn sources(&self, caller: &Caller) -> Result<Vec<Source>> {
        caller.require_sign_in()?;
        let query = sql!(format!(
            "{SOURCES} WHERE s.state <> 'removed' AND t.work IN ('github', 'git', 'local') AND {} ORDER BY s.id",
            caller.has_in("s.namespace", Role::Member)
        ));
        Ok(self.store.db.read().await?.all(query).await?)
    }

    pub async fn source(&self, caller: &Caller, id: i64) -> Result<SourceDetail> {
        caller.require_sign_in()?;
        let mut db = self.store.db.read().await?;
        let source = with_id(&mut db, id).await?;
        caller.require_on(&source.namespace, Role::Member, || super::no_such_source(id))?;
        let runs = r#"SELECT id, pinned AS "commit", started_at, finished_at, status, reason FROM runs
                      WHERE source_id = $1 ORDER BY id DESC LIMIT 10"#;
        Ok(SourceDetail {
            source,
            packages: Package::all_of(&mut db, id).await?.into_iter().map(Package::result).collect(),
            runs: db.all(sql!(runs, id)).await?,
        })
    }
}

pub(super) async fn with_ids(db: &mut Connection, ids: &[i64]) -> Result<Vec<Source>> {
    Ok(db.all(sql!(format!("{SOURCES} WHERE s.id IN ({{rows}}) ORDER BY s.id")).list(ids)).await?)
}

pub(super) async fn with_id(db: &mut Connection, id: i64) -> Result<Source> {
    with_ids(db, &[id]).await?.pop().ok_or_else(|| super::no_such_source(id))
}
