//! Changing what a source follows: its ref, and its paths.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_core::Reference;
use headwater_core::reference::BRANCHES;
use headwater_protocol::api::source_label;
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::Selection;
use headwater_store::{Tx, sql};

use super::locked::LockedSource;

/// Whether this ref names the branch that it was last read at, or abbreviates its commit.
pub(super) fn is_also_called(source: &LockedSource, reference: &Reference) -> bool {
    if let Reference::Commit(commit) = source.git_ref {
        let digits = reference.as_abbreviation();
        return digits.is_some_and(|digits| commit.to_string().starts_with(digits));
    }
    let (Some(repository), Reference::Named(name)) = (&source.repository, reference) else {
        return false;
    };
    repository.branch.as_deref() == Some(name.strip_prefix(BRANCHES).unwrap_or(name))
}

/// Its packages stay, so the next listing is compared with them as any later commit is.
pub(super) fn set_ref(source: &mut LockedSource, reference: Reference) {
    if source.git_ref == reference {
        return;
    }
    source.git_ref = reference;
    source.listed_under = None;
    // Its commit says nothing of the new ref, and must not be read again as if it did.
    source.listed_commit = None;
    if let Some(repository) = &mut source.repository {
        repository.branch = None;
        repository.tag = None;
    }
}

/// Refuses a source that would be the twin of another. The caller holds the platform's lock.
pub(super) async fn require_alone(tx: &mut Tx, source: &LockedSource) -> Result<()> {
    let Some(repository) = &source.repository else {
        return Ok(());
    };
    let twin = "
        SELECT id FROM sources
        WHERE id <> $1 AND namespace = $2 AND git_ref = $3 AND state <> 'removed' AND id IN (
            SELECT source_id FROM repositories WHERE locator = $4
            UNION
            SELECT id FROM sources WHERE identity = $5
        )";
    let twin = sql!(
        twin,
        source.id,
        source.namespace,
        source.git_ref,
        repository.locator,
        source.identity,
    );
    let Some(&twin) = tx.all::<i64>(twin).await?.first() else {
        return Ok(());
    };
    let name = &source.name;
    let reference = &source.git_ref;
    Err(ErrorKind::Conflict
        .error(format!(
            "source {twin} follows {name} at `{reference}` already"
        ))
        .hint("Remove that one first, or choose another ref")
        .next_step(NextStep::ShowSource { source: twin }))
}

/// Adds paths to a source that is followed already, and says what it follows if that is not them.
///
/// It never takes any away, or one person's request would end the updates of another's skills.
pub(super) async fn widen(
    tx: &mut Tx,
    caller: &Caller,
    source: &mut LockedSource,
    asked: Option<&Selection>,
) -> Result<Option<String>> {
    let label = source_label(&source.name, &source.git_ref);
    if let Some(asked) = asked
        && add_paths(source, asked)?
    {
        let reason = describe(source);
        let event = Event::new("source.set", &label).in_namespace(&*source.namespace);
        event
            .because(Some(&reason))
            .record(tx, caller.actor()?)
            .await?;
    }
    let is_as_asked = source.selection == asked.cloned().unwrap_or_default();
    Ok((!is_as_asked).then(|| {
        format!(
            "{label} is source {} already, and follows {}; to choose otherwise, set its paths",
            source.id,
            describe_paths(&source.selection),
        )
    }))
}

/// Makes the source yield its plugins too, if it does not.
pub(super) async fn add_plugins(
    tx: &mut Tx,
    caller: &Caller,
    source: &mut LockedSource,
) -> Result<()> {
    if source.plugins {
        return Ok(());
    }
    source.plugins = true;
    let reason = describe(source);
    Event::new("source.set", source_label(&source.name, &source.git_ref))
        .in_namespace(&*source.namespace)
        .because(Some(&reason))
        .record(tx, caller.actor()?)
        .await
}

/// Says whether that changed anything.
pub(crate) fn add_paths(source: &mut LockedSource, more: &Selection) -> Result<bool> {
    let wider = source.selection.widened(more, &source.unmatched);
    let wider = wider.map_err(|error| ErrorKind::Invalid.error(error))?;
    let has_changed = wider != source.selection;
    source.selection = wider;
    Ok(has_changed)
}

/// For the audit log.
pub(super) fn describe(source: &LockedSource) -> String {
    let paths = describe_paths(&source.selection);
    let plugins = if source.plugins { ", with plugins" } else { "" };
    format!("it follows {paths} at `{}`{plugins}", source.git_ref)
}

fn describe_paths(selection: &Selection) -> String {
    const MOST_NAMED: usize = 10;
    match selection.patterns() {
        [] => "every path".into(),
        few if few.len() <= MOST_NAMED => format!("`{}`", few.join("`, `")),
        many => format!("{} paths", many.len()),
    }
}
