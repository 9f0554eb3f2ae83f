use headwater_catalogue::Caller;
use headwater_protocol::Result;
use headwater_protocol::api::{Role, Run, RunFilter};
use headwater_store::sql;

use crate::Hub;

impl Hub {
    /// Newest first. Each says what became of its packages in review, apart from how its collecting went.
    pub async fn runs(&self, caller: &Caller, filter: &RunFilter) -> Result<Vec<Run>> {
        caller.require_sign_in()?;
        let items = "SELECT COUNT(*) FROM review_items WHERE run_id = r.id AND state || ''";
        let text = format!(
            r#"SELECT r.id, r.source_id, s.name AS source, s.namespace, r.pinned AS "commit", r.started_at, r.finished_at,
                   r.status, r.reason, r.uploaded, ({items} IN ('pending', 'conflict')) AS pending,
                   ({items} IN ('approved', 'yanked')) AS approved, ({items} = 'rejected') AS rejected
               FROM runs r CROSS JOIN sources s WHERE s.id = r.source_id AND r.id < $1 AND {} AND {} ORDER BY r.id DESC LIMIT $3"#,
            if filter.source.is_some() {
                "r.source_id = $2"
            } else {
                "$2 IS NULL"
            },
            caller.has_in("s.namespace", Role::Member),
        );
        let query = sql!(
            text,
            filter.before.unwrap_or(i64::MAX),
            filter.source,
            filter.limit.unwrap_or(50).min(1000)
        );
        Ok(self.store.db.read().await?.all(query).await?)
    }
}
