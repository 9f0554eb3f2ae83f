use headwater_catalogue::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, RunFilter, Source, SourceDetail, SourceFilter};
use headwater_store::{Connection, containing, sql};

use crate::gate::Gate;
use crate::lane::Lane;
use crate::package::Package;
use crate::task::Task;
use crate::{Hub, workers};

const SOURCES: &str = r#"
    SELECT s.id, s.name AS source, s.url, s.namespace, s.state, s.branch, s.listed_commit AS "commit",
           s.ignored AS "ignore", s.auto_approve, t.due_at, t.reason
    FROM sources s JOIN tasks t ON t.source_id = s.id"#;

impl Hub {
    /// Without leads and rules.
    pub async fn sources(&self, caller: &Caller, filter: &SourceFilter) -> Result<Vec<Source>> {
        caller.require_sign_in()?;
        let text = format!(
            r"{SOURCES} WHERE s.state <> 'removed' AND s.lead IS NULL AND s.kind IN ('github', 'git', 'local', 'upload')
              AND {0}.{1} > $1 AND ($2 IS NULL OR lower(s.name) LIKE $2 ESCAPE '\') AND {2} AND {3} ORDER BY {0}.{1} LIMIT $3",
            if filter.troubled { "t" } else { "s" },
            if filter.troubled { "source_id" } else { "id" },
            if filter.troubled {
                "t.reason IS NOT NULL"
            } else {
                "TRUE"
            },
            caller.has_in("s.namespace", Role::Member)
        );
        let query = sql!(
            text,
            filter.after.unwrap_or(0),
            filter.name.as_deref().map(containing),
            filter.limit.unwrap_or(u32::MAX)
        );
        Ok(self.store.db.read().await?.all(query).await?)
    }

    pub async fn source(&self, caller: &Caller, id: i64) -> Result<SourceDetail> {
        caller.require_sign_in()?;
        let mut db = self.store.db.read().await?;
        let source = with_id(&mut db, id).await?;
        caller.require_on(&source.namespace, Role::Member, || {
            super::no_such_source(id)
        })?;
        let packages = Package::all_of(&mut db, id)
            .await?
            .into_iter()
            .map(Package::result)
            .collect();
        let (now, task) = (self.store.clock.now(), Task::of(&mut db, id).await?);
        let lane = Lane {
            work: task.work,
            is_platform: task.is_platform,
        };
        let obstacle = Gate::load(&mut db, now)
            .await?
            .obstacle(lane, &workers::live(&mut db, now).await?);
        let waits_for = obstacle
            .filter(|_| task.due_at.is_some_and(|due| due <= now))
            .map(|obstacle| {
                obstacle.reason
                    + &obstacle
                        .until
                        .map(|time| format!("; until {time}"))
                        .unwrap_or_default()
            });
        drop(db);
        let runs = self
            .runs(
                caller,
                &RunFilter {
                    source: Some(id),
                    before: None,
                    limit: Some(10),
                },
            )
            .await?;
        Ok(SourceDetail {
            source,
            waits_for,
            packages,
            runs,
        })
    }
}

pub(super) async fn with_ids(db: &mut Connection, ids: &[i64]) -> Result<Vec<Source>> {
    Ok(db
        .all(sql!(format!("{SOURCES} WHERE s.id IN ({{rows}}) ORDER BY s.id")).list(ids))
        .await?)
}

pub(super) async fn with_id(db: &mut Connection, id: i64) -> Result<Source> {
    with_ids(db, &[id])
        .await?
        .pop()
        .ok_or_else(|| super::no_such_source(id))
}
