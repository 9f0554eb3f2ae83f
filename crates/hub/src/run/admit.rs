//! Leave to fetch a package, and the upload that follows from it.

use bytes::Bytes;
use futures_util::Stream;
use headwater_protocol::work::{Admission, Paths, Rules};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{UploadId, sql};
use itertools::Itertools;

use super::Hold;
use crate::Hub;
use crate::backlog::Backlogs;
use crate::package::{Package, State};
use crate::settings::Settings;

impl Hub {
    /// Admits those of the paths that are still wanted, as far as the backlog allows. A replay gets the same upload ids.
    pub async fn admit(&self, run: i64, request: &Paths) -> Result<Vec<Admission>> {
        let mut held = self.hold_with_platform(run).await?;
        held.at(request.commit)?;
        let paths = request
            .paths
            .iter()
            .map(String::as_str)
            .unique()
            .collect_vec();
        let mut packages = Package::at(&mut held.tx, held.source.id, &paths).await?;
        packages.sort_by(|a, b| a.path.cmp(&b.path));
        let mut wanted = packages
            .extract_if(.., |package| package.state == State::Wanted)
            .collect_vec();
        packages.retain(|package| package.state == State::Admitted);
        let (granted, hold) = if held.is_paused().await? {
            (0, Hold::Pause)
        } else {
            let settings = Settings::load(&mut held.tx).await?;
            let mut backlogs = Backlogs::count(&mut held.tx, &settings, held.now).await?;
            let granted = backlogs.take(&held.source.namespace, wanted.len());
            backlogs.save(&mut held.tx).await?;
            (granted, Hold::Backlog)
        };
        if granted < wanted.len() {
            held.run.held_back = Some(hold);
        }
        packages.extend(wanted.drain(..granted));
        let mut granted = Vec::new();
        for package in &mut packages {
            package.state = State::Admitted;
            granted.push((
                package.path.clone(),
                package
                    .upload_id
                    .get_or_insert_with(UploadId::generate)
                    .clone(),
            ));
        }
        held.tx.save(&packages).await?;
        held.save().await?.commit().await?;
        let mut admissions = Vec::new();
        for (path, id) in granted {
            admissions.push(Admission {
                path,
                upload_id: id.to_string(),
                url: self.store.objects.upload_url(&id).await?.map(Into::into),
            });
        }
        Ok(admissions)
    }

    /// Stages a zip. Nothing comes of it until it is reported.
    pub async fn upload<E: std::fmt::Display>(
        &self,
        run: i64,
        id: &UploadId,
        body: impl Stream<Item = Result<Bytes, E>> + Unpin,
    ) -> Result<()> {
        let query = sql!(
            "SELECT r.rules, (SELECT state FROM packages WHERE upload_id = $3 AND +source_id = r.source_id)
             FROM runs r JOIN tasks t ON t.source_id = r.source_id
             WHERE r.id = $1 AND r.status = 'running' AND t.due_at > $2",
            run,
            self.store.clock.now(),
            id,
        );
        let found: Option<(Rules, Option<State>)> =
            self.store.db.read().await?.optional(query).await?;
        match found.ok_or_else(|| super::lease_lost(run))? {
            (rules, Some(State::Admitted)) => Ok(self
                .store
                .objects
                .stage(id, body, rules.limits.packed_size())
                .await?),
            _ => Err(ErrorKind::NotFound.error(format!("run {run} has no admission {id}"))),
        }
    }
}
