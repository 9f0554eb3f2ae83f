//! What an owner can change about a source or a rule.

use headwater_access::audit::Event;
use headwater_access::{ActorId, Caller};
use headwater_core::Reference;
use headwater_protocol::api::{self, ReviewState, Role, SourceChange, SourceState, source_label};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::{InvalidIgnorePath, PackageKind, Selection, place};
use headwater_store::{Store, Tx, platform, sql};
use headwater_upstream::github::Github;
use itertools::Itertools;

use super::locked::LockedSource;
use super::look_up::LookUp;
use super::named::Named;
use super::repository::ssh_is_the_operators;
use super::source::{Kind, no_such_source};
use super::{following, view, wanted};
use crate::collect::interrupt;
use crate::collect::package::{self, State};
use crate::collect::selected::NO_PLUGINS;
use crate::review::item;
use crate::waiting::HOUR;

pub async fn change(
    store: &Store,
    github: &Github,
    caller: &Caller,
    id: i64,
    change: &SourceChange,
) -> Result<api::Source> {
    caller.require_sign_in()?;
    let new_ref = new_ref(store, github, caller, id, change).await?;
    // These two may meet another source of the same repository.
    let may_make_a_twin = new_ref.is_some() || matches!(change, SourceChange::Enable);
    let mut tx = if may_make_a_twin {
        platform::begin(&store.db).await?
    } else {
        store.db.begin().await?
    };
    let mut source = LockedSource::lock(&mut tx, id).await?;
    caller.require_on(&source.namespace, Role::Owner, || no_such_source(id))?;
    let is_buried = sql!(
        "SELECT 1 FROM namespaces WHERE name = $1 AND deleted",
        source.namespace
    );
    if tx.any(is_buried).await? {
        return Err(ErrorKind::Conflict
            .error(format!("the team of source {id} has been deleted"))
            .next_step(NextStep::FollowRepository {
                repository: source.name.as_str().into(),
            }));
    }
    // Removing a source erases its credentials, but the workers keep their keys.
    let is_on_ssh = source
        .repository
        .as_ref()
        .is_some_and(|one| one.ssh_address().is_some());
    if is_on_ssh && source.state == SourceState::Removed && !caller.is_local() {
        return Err(ssh_is_the_operators());
    }
    if outdates_a_run(change) {
        interrupt::cancel(&mut tx, &mut source.task).await?;
    }
    if let Some(repository) = &mut source.repository {
        repository.on_trial = false;
    }
    if let Some(reference) = new_ref {
        following::set_ref(&mut source, reference);
    }
    if may_make_a_twin {
        following::require_alone(&mut tx, &source).await?;
    }
    apply(&mut tx, &mut source, change).await?;
    source.task.request(tx.now());
    source.save(&mut tx).await?;
    record(&mut tx, caller.actor()?, &source, change).await?;

    let changed = view::with_id(&mut tx, id).await?;
    forget_if_removed(&mut tx, source).await?;
    tx.commit().await?;
    Ok(changed)
}

/// The ref that a change gives. Its host may have to be asked, so no transaction is open yet.
async fn new_ref(
    store: &Store,
    github: &Github,
    caller: &Caller,
    id: i64,
    change: &SourceChange,
) -> Result<Option<Reference>> {
    let SourceChange::Set {
        reference: Some(typed),
        ..
    } = change
    else {
        return Ok(None);
    };
    let mut tx = store.db.begin().await?;
    let source = LockedSource::lock(&mut tx, id).await?;
    caller.require_on(&source.namespace, Role::Owner, || no_such_source(id))?;
    let named = Named::of(&mut tx, &source).await?.ok_or_else(|| {
        let name = &source.name;
        ErrorKind::Invalid.error(format!("{name} is not a git repository, so it has no refs"))
    })?;
    drop(tx);
    let look_up = LookUp::new(github, caller);
    Ok(Some(
        look_up.expand(&named, wanted::parse_ref(typed)?).await,
    ))
}

/// Removes a source that a sync added, and that its first run could not read at all.
///
/// Its row stays for a while, as the sync's report is made from it.
pub(crate) async fn give_up_trial(tx: &mut Tx, source: &mut LockedSource) -> Result<()> {
    source.remove(tx).await?;
    source.require_repository()?.note = Some("it was not added as a source".into());
    record(tx, ActorId::AUTOMATIC, source, &SourceChange::Remove).await
}

/// Deletes the sources that were given up. The caller holds the platform's lock.
pub(crate) async fn expire_trials(tx: &mut Tx) -> Result<()> {
    let given_up = "
        SELECT s.id
        FROM repositories r
        CROSS JOIN sources s
        WHERE r.on_trial AND s.id = r.source_id AND s.state = 'removed'
          AND NOT EXISTS (SELECT 1 FROM syncs WHERE source_id = s.id AND started_at > $1)";
    let given_up = sql!(given_up, tx.now().before(HOUR));
    let ids: Vec<i64> = tx.all(given_up).await?;
    for mut source in LockedSource::lock_all(tx, &ids).await? {
        source.require_repository()?.on_trial = false;
        source.save(tx).await?;
        forget_if_removed(tx, source).await?;
    }
    Ok(())
}

/// A run under way was told what to read when it was leased. A mere request merges with it.
fn outdates_a_run(change: &SourceChange) -> bool {
    match change {
        SourceChange::Disable
        | SourceChange::Remove
        | SourceChange::Rescan { adopt: true }
        | SourceChange::Set { .. }
        | SourceChange::Ignore { .. }
        | SourceChange::Unignore { .. } => true,
        SourceChange::Enable
        | SourceChange::Rescan { adopt: false }
        | SourceChange::Retry { .. }
        | SourceChange::AutoApprove { .. } => false,
    }
}

async fn forget_if_removed(tx: &mut Tx, source: LockedSource) -> Result<()> {
    if source.state == SourceState::Removed && !must_be_remembered(&source) {
        source.delete_if_unused(tx).await?;
    }
    Ok(())
}

/// A repository on GitHub that may exist is remembered, or the next hit would bring it back.
fn must_be_remembered(source: &LockedSource) -> bool {
    let may_exist = source.identity.is_some() || source.task.fault.is_none();
    let was_mistyped = !source.git_ref.is_default() && source.listed_commit.is_none();
    source.kind == Kind::Github && may_exist && !was_mistyped
}

async fn apply(tx: &mut Tx, source: &mut LockedSource, change: &SourceChange) -> Result<()> {
    match change {
        SourceChange::Enable => source.state = SourceState::Enabled,
        SourceChange::Disable => source.state = SourceState::Disabled,
        SourceChange::Remove => {
            source.remove(tx).await?;
            set_aside(tx, source.id, |_| Some("its source was removed".into())).await?;
        }
        SourceChange::Rescan { adopt } => {
            if *adopt {
                forget_history(source);
            }
            source.listed_under = None;
            source.task.blocked_on = None;
            package::forget_verdicts(tx, source.id).await?;
        }
        SourceChange::AutoApprove { on } => source.auto_approve = *on,
        SourceChange::Set { only, plugins, .. } => {
            if let Some(paths) = only {
                select(tx, source, paths).await?;
            }
            if let Some(plugins) = plugins {
                set_plugins(tx, source, *plugins).await?;
            }
        }
        SourceChange::Retry { paths } => retry(tx, source, paths).await?,
        SourceChange::Ignore { paths } => {
            for path in paths {
                source.ignored.add(path).map_err(invalid)?;
            }
            source.listed_under = None;
            set_aside(tx, source.id, |path| source.reason_to_skip(path)).await?;
        }
        SourceChange::Unignore { paths } => {
            for path in paths {
                if !source.ignored.remove(path).map_err(invalid)? {
                    return Err(lacks(source, &format!("does not ignore `{path}`")));
                }
            }
        }
    }
    Ok(())
}

async fn select(tx: &mut Tx, source: &mut LockedSource, typed: &[String]) -> Result<()> {
    if matches!(source.kind, Kind::Uploads | Kind::Rule) {
        let message = format!("{} is not a repository or a folder", source.name);
        return Err(ErrorKind::Invalid.error(message));
    }
    source.selection = wanted::parse_paths(typed)?;
    source.listed_under = None;
    let selector = source.selection.selector();
    let why = |path: &str| (!selector.selects(path)).then(|| Selection::OUTSIDE.into());
    set_aside(tx, source.id, why).await
}

async fn set_plugins(tx: &mut Tx, source: &mut LockedSource, plugins: bool) -> Result<()> {
    if plugins && source.repository.is_none() {
        let message = format!(
            "{} is not a git repository, and only one of those yields plugins",
            source.name
        );
        return Err(ErrorKind::Invalid.error(message));
    }
    source.plugins = plugins;
    source.listed_under = None;
    let is_dropped = |path: &str| !plugins && PackageKind::at(path).is_plugin();
    set_aside(tx, source.id, |path| {
        is_dropped(path).then(|| NO_PLUGINS.into())
    })
    .await
}

/// The next run takes whichever repository and branch it finds.
fn forget_history(source: &mut LockedSource) {
    source.listed_commit = None;
    if let Some(repository) = &mut source.repository {
        repository.branch = None;
        repository.root_commit = None;
    }
}

async fn retry(tx: &mut Tx, source: &LockedSource, typed: &[String]) -> Result<()> {
    let paths: Vec<&str> = typed
        .iter()
        .map(|path| path.trim_start_matches("./").trim_end_matches('/'))
        .unique()
        .collect();
    let mut packages = package::all_of(tx, source.id).await?;
    packages.retain(|one| matches!(one.state, State::Failed | State::Retry | State::Blocked));
    packages.retain(|one| paths.contains(&&*place::shown(&one.path)));
    let is_absent = |path: &&&str| packages.iter().all(|one| place::shown(&one.path) != **path);
    if let Some(path) = paths.iter().find(is_absent) {
        return Err(lacks(source, &format!("has no failed package at `{path}`")));
    }
    for package in &mut packages {
        package.want();
    }
    package::save(tx, &packages).await
}

/// Skips packages now, not at the next listing, so that nobody approves them in between.
async fn set_aside(tx: &mut Tx, source: i64, why: impl Fn(&str) -> Option<String>) -> Result<()> {
    let mut skipped = Vec::new();
    for mut package in package::all_of(tx, source).await? {
        if package.state != State::Missing
            && let Some(reason) = why(&package.path)
        {
            package.skip(reason);
            skipped.push(package);
        }
    }
    let paths = package::paths_of(&skipped);
    item::close(tx, source, &paths, ReviewState::Withdrawn).await?;
    package::save(tx, &skipped).await
}

async fn record(
    tx: &mut Tx,
    actor: ActorId,
    source: &LockedSource,
    change: &SourceChange,
) -> Result<()> {
    let is_set = matches!(change, SourceChange::Set { .. });
    let outcome = is_set.then(|| following::describe(source));
    let subject = source_label(&source.name, &source.git_ref);
    Event::new(&format!("source.{change}"), subject)
        .in_namespace(&*source.namespace)
        .because(outcome.as_deref())
        .record(tx, actor)
        .await
}

fn invalid(error: InvalidIgnorePath) -> Error {
    ErrorKind::Invalid.error(error)
}

fn lacks(source: &LockedSource, what: &str) -> Error {
    ErrorKind::NotFound
        .error(format!("{} {what}", source.name))
        .next_step(NextStep::ShowSource { source: source.id })
}
