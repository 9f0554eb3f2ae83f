//! On GitHub the id is the repository. Its name is only where it was last seen.

use headwater_catalogue::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{FaultKind, Identity, Next};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use super::Held;
use crate::Hub;
use crate::source::{Kind, Source, github_locator};
use crate::task::Task;

const OUT_OF_REACH: &str =
    "it does not exist, or is private; give a token of your own, as https://TOKEN@host/owner/repo";

impl Held {
    /// The workers' token is the platform's. What only it can read is for the operator to share.
    fn is_barred_from(&self, seen: &Identity) -> bool {
        seen.private && !self.source.may_be_private && self.source.credentials.is_none()
    }
}

impl Hub {
    pub async fn identify(&self, run: i64, seen: &Identity) -> Result<Next> {
        let mut held = self.hold(run).await?;
        if held.source.kind != Kind::Github {
            return Err(ErrorKind::Invalid.error("only a GitHub source has a repository id"));
        }
        if held.source.github_id().map(|(_, id)| id) != Some(seen.id) && !held.is_barred_from(seen)
        {
            // Other sources come into it, so the locks must be taken again, in order.
            drop(held);
            held = self.hold_with_platform(run).await?;
            if self.place(&mut held, seen).await? == Next::Stop {
                return self.hand_over(held).await.map(|()| Next::Stop);
            }
        }
        let next = self.recognise(&mut held, seen).await?;
        self.release(held).await.map(|()| next)
    }

    /// Takes the repository's name as it is today, unless it has turned private.
    pub(super) async fn recognise(&self, held: &mut Held, seen: &Identity) -> Result<Next> {
        let is_public = sql!(
            "SELECT public FROM namespaces WHERE name = $1",
            held.source.namespace
        );
        if held.is_barred_from(seen) {
            return held
                .fail(&FaultKind::Unreadable.fault(OUT_OF_REACH))
                .await
                .map(|()| Next::Stop);
        } else if seen.private && held.tx.one(is_public).await? {
            let reason = format!(
                "the repository is private, and @{} is public; to mirror it for members, add `--namespace local`",
                held.source.namespace
            );
            return held
                .fail(&FaultKind::Unreadable.fault(reason))
                .await
                .map(|()| Next::Stop);
        }
        self.name(&mut held.source, seen);
        Ok(Next::Continue)
    }

    /// Finds or makes the source for a repository that the run did not expect, and stops if it is another.
    async fn place(&self, held: &mut Held, seen: &Identity) -> Result<Next> {
        let Held {
            tx,
            source,
            task,
            now,
            ..
        } = held;
        let identity = self.identity(seen.id);
        let namespace = match source.namespace_chosen {
            true => &source.namespace,
            false if seen.private => PRIVATE_NAMESPACE,
            false => PUBLIC_NAMESPACE,
        };
        let namespace = namespace.to_owned();
        let find =
            "SELECT id FROM sources WHERE identity = $1 AND (namespace = $2 OR NOT $3) ORDER BY id";
        let mut other = match tx
            .optional(sql!(find, identity, namespace, source.namespace_chosen))
            .await?
        {
            Some(id) if id == source.id => return Ok(Next::Continue),
            Some(id) => Source::lock(tx, id).await?,
            None if source.identity.is_none() => {
                (source.identity, source.namespace) = (Some(identity), namespace);
                return Ok(Next::Continue);
            }
            None => Source {
                identity: Some(identity),
                namespace,
                ..self.insert_namesake(tx, source).await?
            },
        };
        self.name(&mut other, seen);
        other.restore();
        other.may_be_private |= source.may_be_private;
        other.credentials = source.credentials.clone().or(other.credentials);
        let mut other_task = Task::of(tx, other.id).await?;
        let ticket = other_task.request(*now);
        other_task.save(tx, &other, *now).await?;

        // Whoever asked for this name now waits for the other source.
        let waiting = "FROM syncs WHERE source_id = $1 AND (by_name OR $2) AND ticket > $3";
        let copy = format!(
            "INSERT INTO syncs (id, source_id, ticket, by_name, started_at)
             SELECT id, $4, $5, FALSE, started_at {waiting} ON CONFLICT DO NOTHING"
        );
        let everyone = source.identity.is_none();
        tx.execute(sql!(
            copy,
            source.id,
            everyone,
            task.answered,
            other.id,
            ticket
        ))
        .await?;
        tx.execute(sql!(
            format!("DELETE {waiting}"),
            source.id,
            everyone,
            task.answered
        ))
        .await?;
        Ok(Next::Stop)
    }

    /// Ends a run whose name led to another source.
    async fn hand_over(&self, mut held: Held) -> Result<()> {
        let Some(identity) = held.source.identity.clone() else {
            held.tx
                .execute(sql!("DELETE FROM sources WHERE id = $1", held.source.id))
                .await?;
            return self.commit(held.tx).await;
        };
        // It no longer answers to the name. It stays due, to be looked up by its id.
        (held.source.locator, held.task.requested_by_name) = (identity, 0);
        held.end(
            RunStatus::Cancelled,
            Some("another repository has its name now".into()),
        );
        self.release(held).await
    }

    fn name(&self, source: &mut Source, seen: &Identity) {
        let url = self.github.web_url(&seen.name);
        (source.locator, source.name, source.url) =
            (github_locator(&url), seen.name.clone(), url.into());
        source.node_id = seen.node_id.clone();
    }
}
