//! On GitHub the id is the repository. Its name is only where it was last seen.

use headwater_access::teams::{PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_protocol::api::RunStatus;
use headwater_protocol::work::{FaultKind, Identity, Next};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, platform, sql};
use headwater_upstream::github::Github;

use super::leased::LeasedRun;
use crate::schedule::sync::tickets::{self, Waiters};
use crate::sources::locked::LockedSource;
use crate::sources::named::Named;
use crate::sources::repository::github_identity;
use crate::sources::source::Kind;
use crate::sources::{add, credentials, following};

/// Takes what GitHub says the run's repository is today.
pub async fn identify(store: &Store, github: &Github, run: i64, seen: &Identity) -> Result<Next> {
    let mut tx = store.db.begin().await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    if leased.source.kind != Kind::Github {
        return Err(ErrorKind::Invalid.error("only a GitHub source has a repository id"));
    }
    if !is_expected(&leased.source, seen) && !is_barred(&leased.source, seen) {
        // Other sources come into it, so the locks must be taken again, in order.
        drop(tx);
        return identify_stranger(store, github, run, seen).await;
    }
    let next = recognise(&mut leased, github, seen).await?;
    leased.save().await?;
    tx.commit().await?;
    Ok(next)
}

pub(super) fn is_expected(source: &LockedSource, seen: &Identity) -> bool {
    source.github_id().is_some_and(|known| known.id == seen.id)
}

/// Takes the repository's name as it is today, unless it has turned private.
pub(super) async fn recognise(
    leased: &mut LeasedRun<'_>,
    github: &Github,
    seen: &Identity,
) -> Result<Next> {
    let namespace = &leased.source.namespace;
    let is_public = sql!("SELECT public FROM namespaces WHERE name = $1", namespace);
    let refusal = if is_barred(&leased.source, seen) {
        "it does not exist, or is private; \
         give a token of your own, as https://TOKEN@host/owner/repo"
            .to_string()
    } else if seen.private && leased.tx.one(is_public).await? {
        format!(
            "the repository is private, and @{namespace} is public; \
             to mirror it for members, add `--namespace local`"
        )
    } else {
        rename(&mut leased.source, github, seen)?;
        return Ok(Next::Continue);
    };
    leased.fail(&FaultKind::Unreadable.fault(refusal)).await?;
    Ok(Next::Stop)
}

/// The workers' token is the platform's. What only it can read is for the operator to share.
fn is_barred(source: &LockedSource, seen: &Identity) -> bool {
    let repository = source.repository.as_ref();
    seen.private && !repository.is_some_and(|one| one.added_by_operator || one.has_credentials)
}

/// For a source's first run, or when its name has passed to another repository.
async fn identify_stranger(
    store: &Store,
    github: &Github,
    run: i64,
    seen: &Identity,
) -> Result<Next> {
    let mut tx = platform::begin(&store.db).await?;
    let mut leased = LeasedRun::lock(&mut tx, run).await?;
    let next = match other_source_for(&mut leased, github, seen).await? {
        Some(other) => {
            hand_over(leased, other, github, seen).await?;
            Next::Stop
        }
        None => {
            let next = recognise(&mut leased, github, seen).await?;
            leased.save().await?;
            next
        }
    };
    tx.commit().await?;
    Ok(next)
}

/// Finds or makes the source of the repository. `None` if that is the run's own.
async fn other_source_for(
    leased: &mut LeasedRun<'_>,
    github: &Github,
    seen: &Identity,
) -> Result<Option<LockedSource>> {
    let identity = github_identity(github, seen.id);
    if leased.source.identity.as_ref() == Some(&identity) {
        return Ok(None);
    }
    let is_chosen = leased.source.require_repository()?.namespace_chosen;
    let chosen = is_chosen.then(|| leased.source.namespace.clone());
    let known = "
        SELECT id FROM sources
        WHERE identity = $1 AND (namespace = $2 OR $2 IS NULL) AND git_ref = $3
        ORDER BY state = 'removed', id";
    let git_ref = leased.source.git_ref.clone();
    let known = sql!(known, identity, chosen, git_ref);
    for id in leased.tx.all::<i64>(known).await? {
        let other = LockedSource::lock(leased.tx, id).await?;
        // A private repository goes to a team only if someone named that team.
        if is_chosen || !seen.private || !other.is_a_teams_own() {
            return Ok(Some(other));
        }
    }

    let namespace = match &chosen {
        Some(namespace) => namespace.as_str(),
        None if seen.private => PRIVATE_NAMESPACE,
        None => PUBLIC_NAMESPACE,
    };
    if leased.source.identity.is_none() {
        leased.source.identity = Some(identity);
        leased.source.namespace = namespace.into();
        return Ok(None);
    }
    let named = Named::on_github(github, seen.name.clone());
    let mut namesake = add::create(leased.tx, &named, chosen.as_deref(), git_ref).await?;
    namesake.selection = leased.source.selection.clone();
    namesake.plugins = leased.source.plugins;
    namesake.identity = Some(identity);
    namesake.namespace = namespace.into();
    Ok(Some(namesake))
}

/// Ends a run whose name led to another source, which does the work instead.
async fn hand_over(
    mut leased: LeasedRun<'_>,
    mut other: LockedSource,
    github: &Github,
    seen: &Identity,
) -> Result<()> {
    rename(&mut other, github, seen)?;
    pass_request_on(&mut leased, &mut other).await?;
    other.save(leased.tx).await?;

    let Some(identity) = leased.source.identity.clone() else {
        // It was only ever a name for the other.
        tickets::transfer(leased.tx, &leased.source.task, &other.task, Waiters::All).await?;
        return leased.source.delete_if_unused(leased.tx).await;
    };
    let who = Waiters::ThoseThatNamedIt;
    tickets::transfer(leased.tx, &leased.source.task, &other.task, who).await?;
    // It no longer answers to the name. It stays due, to be looked up by its id.
    leased.source.require_repository()?.locator = identity;
    leased.source.task.requested_by_name = 0;
    let reason = "another repository has its name now";
    leased.end(RunStatus::Cancelled, Some(reason.into()));
    leased.save().await
}

/// Gives `other` what was asked of the run's source, and makes it due. The caller saves it.
pub(super) async fn pass_request_on(
    leased: &mut LeasedRun<'_>,
    other: &mut LockedSource,
) -> Result<()> {
    if !other.is_followed() {
        other.selection = leased.source.selection.clone();
    } else if !leased.source.selection.is_everything() {
        following::add_paths(other, &leased.source.selection)?;
    }
    other.plugins |= leased.source.plugins;
    other.follow();
    let own = leased.source.require_repository()?;
    if own.namespace_chosen || !other.is_a_teams_own() {
        credentials::share(leased.tx, own, other.require_repository()?).await?;
    }
    other.task.request(leased.tx.now());
    Ok(())
}

fn rename(source: &mut LockedSource, github: &Github, seen: &Identity) -> Result<()> {
    let named = Named::on_github(github, seen.name.clone());
    source.name = named.name;
    let repository = source.require_repository()?;
    repository.move_to(named.locator);
    repository.url = named.url;
    repository.node_id = seen.node_id.clone();
    Ok(())
}
