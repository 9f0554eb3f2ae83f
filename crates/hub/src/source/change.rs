use headwater_catalogue::audit::{self, Event};
use headwater_catalogue::{Caller, queue};
use headwater_core::Time;
use headwater_protocol::api::{self, ReviewState, Role, SourceChange, SourceState};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::InvalidIgnorePath;
use headwater_store::{Tx, sql};
use itertools::Itertools;

use super::{Source, view};
use crate::package::{Package, State};
use crate::task::Task;
use crate::{Hub, run};

impl Hub {
    pub async fn change_source(
        &self,
        caller: &Caller,
        id: i64,
        change: &SourceChange,
    ) -> Result<api::Source> {
        caller.require_sign_in()?;
        let now = self.store.clock.now();
        let mut tx = self.store.db.begin().await?;
        let mut source = Source::lock(&mut tx, id).await?;
        caller.require_on(&source.namespace, Role::Owner, || super::no_such_source(id))?;
        let mut task = Task::of(&mut tx, id).await?;
        let invalid = |error: InvalidIgnorePath| ErrorKind::Invalid.error(error);
        // A run under way was leased on the old terms. A mere request merges with it.
        if !matches!(
            change,
            SourceChange::Enable
                | SourceChange::Rescan { adopt: false }
                | SourceChange::Retry { .. }
                | SourceChange::AutoApprove { .. }
        ) {
            run::cancel(&mut tx, &mut task, now).await?;
        }
        match change {
            SourceChange::Enable => source.state = SourceState::Enabled,
            SourceChange::Disable => source.state = SourceState::Disabled,
            SourceChange::Remove => {
                (source.state, source.credentials, source.listed_under) =
                    (SourceState::Removed, None, None);
                set_aside(&mut tx, id, now, |_| Some("its source was removed".into())).await?;
            }
            SourceChange::Rescan { adopt } => {
                (source.listed_under, task.blocked_on) = (None, None);
                if *adopt {
                    (source.branch, source.root_commit, source.listed_commit) = (None, None, None);
                }
                tx.execute(sql!(
                    "UPDATE packages SET judged_under = NULL WHERE source_id = $1",
                    id
                ))
                .await?;
            }
            SourceChange::AutoApprove { on } => source.auto_approve = *on,
            SourceChange::Retry { paths } => retry(&mut tx, &source, paths).await?,
            SourceChange::Ignore { paths } => {
                paths
                    .iter()
                    .try_for_each(|path| source.ignored.add(path))
                    .map_err(invalid)?;
                set_aside(&mut tx, id, now, |path| source.ignored.reason_to_skip(path)).await?;
                source.listed_under = None;
            }
            SourceChange::Unignore { paths } => {
                for path in paths {
                    if !source.ignored.remove(path).map_err(invalid)? {
                        let error = ErrorKind::NotFound
                            .error(format!("{} does not ignore `{path}`", source.name));
                        return Err(error.hint(format!(
                            "`headwater source show {id}` lists what it ignores"
                        )));
                    }
                }
            }
        }
        task.request(now);
        task.save(&mut tx, &source, now).await?;
        let changed = view::with_id(&mut tx, id).await?;
        let (action, namespace) = (&format!("source.{change}"), Some(&source.namespace[..]));
        audit::record(
            &mut tx,
            caller,
            now,
            &[Event {
                action,
                namespace,
                subject: source.name.clone(),
                reason: None,
            }],
        )
        .await?;
        // A GitHub repository is remembered, or the next hit would bring it back.
        let unused = "DELETE FROM sources WHERE id = $1 AND state = 'removed' AND (kind <> 'github' OR (identity IS NULL AND $2))
                      AND NOT EXISTS (SELECT 1 FROM review_items WHERE source_id = $1)";
        tx.execute(sql!(unused, id, task.fault.is_some())).await?;
        self.commit(tx).await?;
        Ok(changed)
    }
}

async fn retry(tx: &mut Tx, source: &Source, paths: &[String]) -> Result<()> {
    let paths = paths
        .iter()
        .map(|path| path.trim_start_matches("./").trim_end_matches('/'))
        .unique()
        .collect_vec();
    let mut packages = Package::at(tx, source.id, &paths).await?;
    packages
        .retain(|package| matches!(package.state, State::Failed | State::Retry | State::Blocked));
    if let Some(path) = paths
        .iter()
        .find(|path| packages.iter().all(|package| package.path != **path))
    {
        let error =
            ErrorKind::NotFound.error(format!("{} has no failed package at `{path}`", source.name));
        return Err(error.hint(format!(
            "`headwater source show {}` lists its paths",
            source.id
        )));
    }
    packages.iter_mut().for_each(Package::want);
    Ok(tx.save(&packages).await?)
}

/// Skips packages now, not at the next listing, so that nobody approves them in between.
async fn set_aside(
    tx: &mut Tx,
    source: i64,
    now: Time,
    why: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    let mut packages = Package::all_of(tx, source).await?;
    packages.retain_mut(|package| {
        package.state != State::Missing
            && why(&package.path)
                .map(|reason| package.skip(reason))
                .is_some()
    });
    let paths = packages
        .iter()
        .map(|package| &package.path[..])
        .collect_vec();
    queue::close(tx, source, &paths, ReviewState::Withdrawn, now).await?;
    Ok(tx.save(&packages).await?)
}
