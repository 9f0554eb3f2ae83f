//! Following a repository that someone names.

use headwater_access::Caller;
use headwater_access::audit::Event;
use headwater_access::teams::{self, PRIVATE_NAMESPACE, PUBLIC_NAMESPACE};
use headwater_core::Reference;
use headwater_protocol::Result;
use headwater_protocol::api::{self, AddSources, Role, SourceState, source_label};
use headwater_store::{Store, Tracked, Tx, platform, sql};
use headwater_upstream::github::Github;

use super::locked::LockedSource;
use super::look_up::USUAL_BRANCHES;
use super::named::Named;
use super::repository::{Repository, have_one_origin};
use super::source::{Kind, NewSource};
use super::wanted::{self, Wanted};
use super::{credentials, following, view};
use crate::schedule::lane::Work;

/// Why a repository is named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// To follow it. With no ref, that is at its default branch.
    Add,
    /// To read it now. With no ref, that is at each ref that is followed. A new source stays only
    /// if it can be read, or a mistyped address would fail every later sync too.
    Sync,
}

/// A source that was found or created, and has been asked to check its head.
pub(crate) struct Registered {
    pub id: i64,
    pub ticket: i64,
    pub is_new: bool,
    /// Where it differs from what the request may have meant.
    pub notes: Vec<String>,
}

/// Whether a source was there before the request. One that was removed counts as new.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Age {
    New,
    Known,
}

/// What holds for all the repositories of one request.
struct Asked<'a> {
    caller: &'a Caller,
    namespace: Option<&'a str>,
    purpose: Purpose,
}

/// Follows these repositories. Each is due at once.
pub async fn add(
    store: &Store,
    github: &Github,
    caller: &Caller,
    request: &AddSources,
) -> Result<Vec<api::Source>> {
    let wanted = wanted::read(store, github, caller, request).await?;
    let namespace = request.namespace.as_deref();
    let mut tx = platform::begin(&store.db).await?;
    let registered = register(&mut tx, caller, &wanted, namespace, Purpose::Add).await?;
    let ids: Vec<i64> = registered.iter().map(|one| one.id).collect();
    let mut sources = view::with_ids(&mut tx, &ids).await?;
    tx.commit().await?;
    // Both are in the order of their ids.
    for (source, registered) in sources.iter_mut().zip(registered) {
        source.notes = registered.notes;
    }
    Ok(sources)
}

/// Returns each source once, by id. The caller holds the platform's lock.
pub(crate) async fn register(
    tx: &mut Tx,
    caller: &Caller,
    all: &[Wanted],
    namespace: Option<&str>,
    purpose: Purpose,
) -> Result<Vec<Registered>> {
    let team = match namespace {
        Some(typed) => Some(teams::ensure(tx, caller, typed, Role::Owner).await?),
        None => None,
    };
    let asked = Asked {
        caller,
        namespace: team.as_ref().map(|team| &*team.name),
        purpose,
    };
    let mut registered = Vec::new();
    for wanted in all {
        registered.extend(register_one(tx, &asked, wanted).await?);
    }
    registered.sort_by_key(|one| one.id);
    registered.dedup_by(|later, first| {
        let is_same = later.id == first.id;
        if is_same {
            first.ticket = later.ticket;
            // A source that this request made is no surprise to whoever sent it.
            if !first.is_new {
                first.notes.append(&mut later.notes);
            }
        }
        is_same
    });
    if let Some(first) = registered.first_mut() {
        first.notes.extend(team.and_then(|team| team.note));
    }
    Ok(registered)
}

async fn register_one(tx: &mut Tx, asked: &Asked<'_>, wanted: &Wanted) -> Result<Vec<Registered>> {
    let mut known = find(tx, &wanted.named, asked.namespace).await?;
    let meant = match (&wanted.reference, asked.purpose) {
        (None, Purpose::Sync) => take_every_ref(&mut known),
        (None, Purpose::Add) => Vec::from_iter(take_default(&mut known)),
        (Some(reference), _) => Vec::from_iter(take_at(&mut known, reference.clone())),
    };
    if meant.is_empty() {
        return Ok(vec![follow_new(tx, asked, wanted, known).await?]);
    }
    let mut registered = Vec::new();
    for source in meant {
        registered.push(follow(tx, asked, wanted, source, Age::Known).await?);
    }
    Ok(registered)
}

/// The followed sources of the likeliest namespace, or else a lead.
fn take_every_ref(known: &mut Vec<LockedSource>) -> Vec<LockedSource> {
    let first = known.first().map(|first| first.namespace.clone());
    let is_meant =
        |one: &mut LockedSource| one.is_followed() && Some(&one.namespace) == first.as_ref();
    let followed: Vec<_> = known.extract_if(.., is_meant).collect();
    if followed.is_empty() {
        return Vec::from_iter(take_at(known, Reference::DefaultBranch));
    }
    followed
}

/// A source that came from a link names its branch, though it was meant as the default one.
fn take_default(known: &mut Vec<LockedSource>) -> Option<LockedSource> {
    let usual = USUAL_BRANCHES.map(|name| Reference::Named(name.into()));
    let mut likeliest_first = [Reference::DefaultBranch].into_iter().chain(usual);
    likeliest_first.find_map(|reference| take_at(known, reference))
}

/// The source that follows this ref, or else one that follows it by another name.
fn take_at(known: &mut Vec<LockedSource>, reference: Reference) -> Option<LockedSource> {
    let position = |is_meant: &dyn Fn(&LockedSource) -> bool| {
        let mut all = known.iter();
        all.position(|one| one.state != SourceState::Removed && is_meant(one))
    };
    let exact = position(&|one| one.git_ref == reference);
    let index = exact.or_else(|| position(&|one| following::is_also_called(one, &reference)))?;
    let mut source = known.remove(index);
    // Once its branch is named, a work tree is read at that branch, whatever is checked out.
    if source.kind == Kind::Local && source.git_ref.is_default() {
        following::set_ref(&mut source, reference);
    }
    Some(source)
}

/// `known` are the repository's other sources, of which none follows the wanted ref.
async fn follow_new(
    tx: &mut Tx,
    asked: &Asked<'_>,
    wanted: &Wanted,
    known: Vec<LockedSource>,
) -> Result<Registered> {
    let reference = wanted.reference.clone().unwrap_or_default();
    let is_removed = |one: &LockedSource| one.state == SourceState::Removed;
    let (removed, others): (Vec<_>, Vec<_>) = known.into_iter().partition(is_removed);
    // A source that was removed still has its skills, which keep their names if it comes back.
    let earlier = removed
        .into_iter()
        .min_by_key(|one| (one.git_ref != reference, one.listed_commit.is_none()));
    let mut source = match earlier {
        Some(mut earlier) => {
            following::set_ref(&mut earlier, reference);
            earlier
        }
        None => create(tx, &wanted.named, asked.namespace, reference).await?,
    };

    borrow_from_former_holder(tx, asked, &mut source).await?;
    let is_beside = |other: &&LockedSource| {
        other.is_followed() && (asked.namespace.is_some() || !other.is_in_a_chosen_namespace())
    };
    let beside = others.iter().find(is_beside);
    if let Some(repository) = beside.and_then(|other| other.repository.as_ref()) {
        credentials::share(tx, repository, source.require_repository()?).await?;
    }
    let mut registered = follow(tx, asked, wanted, source, Age::New).await?;
    if let Some(other) = beside {
        registered.notes.push(format!(
            "source {} follows {} already, and this is a second source with skills of its own; \
             to move that one instead, remove this one and set the other's ref",
            other.id,
            source_label(&other.name, &other.git_ref),
        ));
    }
    Ok(registered)
}

/// An old name needs the credentials that it had, to find out whether it leads to the same source.
async fn borrow_from_former_holder(
    tx: &mut Tx,
    asked: &Asked<'_>,
    source: &mut LockedSource,
) -> Result<()> {
    let repository = source.require_repository()?;
    let query = "
        SELECT s.id
        FROM repositories r
        CROSS JOIN sources s
        WHERE r.former_locator = $1 AND r.has_credentials
          AND s.id = r.source_id AND s.kind = 'git' AND (s.namespace = $2 OR $2 IS NULL)";
    let query = sql!(query, repository.locator, asked.namespace);
    for id in tx.all::<i64>(query).await? {
        let mut holder = LockedSource::lock(tx, id).await?;
        let may_lend = asked.namespace.is_some() || !holder.is_a_teams_own();
        let theirs = holder.require_repository()?;
        if may_lend
            && have_one_origin(&theirs.url, &repository.url)
            && let Some(lent) = credentials::of(tx, theirs).await?
        {
            return credentials::set(tx, repository, &lent).await;
        }
    }
    Ok(())
}

async fn follow(
    tx: &mut Tx,
    asked: &Asked<'_>,
    wanted: &Wanted,
    mut source: LockedSource,
    age: Age,
) -> Result<Registered> {
    let caller = asked.caller;
    let is_new = age == Age::New;
    let mut notes = Vec::new();
    if is_new || source.is_lead() {
        source.selection = wanted.only.clone().unwrap_or_default();
        let subject = source_label(&source.name, &source.git_ref);
        let event = Event::new("source.add", subject).in_namespace(&*source.namespace);
        event.record(tx, caller.actor()?).await?;
    } else if wanted.only.is_some() || asked.purpose == Purpose::Add {
        notes.extend(following::widen(tx, caller, &mut source, wanted.only.as_ref()).await?);
    }
    if wanted.plugins {
        following::add_plugins(tx, caller, &mut source).await?;
    }
    source.follow();

    // What only the caller could read must not reach a team that the caller did not name.
    let may_grant = asked.namespace.is_some() || !source.is_a_teams_own();
    let repository = source.require_repository()?;
    repository.added_by_operator |= may_grant && caller.is_local();
    if let Some(given) = wanted.named.credentials.as_ref().filter(|_| may_grant) {
        credentials::set(tx, repository, given).await?;
    }
    if is_new {
        repository.note = None;
        // A core is idle while its host is first asked.
        tokio::task::spawn_blocking(headwater_skill::prepare_scanner);
    }
    repository.on_trial = asked.purpose == Purpose::Sync && (is_new || repository.on_trial);

    let ticket = source.task.request(tx.now());
    source.task.requested_by_name = ticket;
    source.save(tx).await?;
    Ok(Registered {
        id: source.id,
        ticket,
        is_new,
        notes,
    })
}

/// The repository's sources at any ref, the likeliest first.
///
/// With no namespace given, a repository that is followed anywhere is not followed a second time.
/// A team's own source counts only if the team can read it without the caller's help.
async fn find(tx: &mut Tx, named: &Named, namespace: Option<&str>) -> Result<Vec<LockedSource>> {
    let query = "
        SELECT s.id
        FROM repositories r
        CROSS JOIN sources s
        WHERE r.locator = $1 AND s.id = r.source_id AND (s.namespace = $2 OR $2 IS NULL)
        ORDER BY s.state = 'removed', r.namespace_chosen, s.id DESC";
    let mut found = Vec::new();
    for id in tx.all::<i64>(sql!(query, named.locator, namespace)).await? {
        let source = LockedSource::lock(tx, id).await?;
        let needs_no_help = source.state != SourceState::Removed
            && source.listed_commit.is_some()
            && source.task.fault.is_none()
            && named.credentials.is_none();
        if namespace.is_some() || !source.is_a_teams_own() || needs_no_help {
            found.push(source);
        }
    }
    Ok(found)
}

/// A source for the repository, with none of its credentials yet.
pub(crate) async fn create(
    tx: &mut Tx,
    named: &Named,
    namespace: Option<&str>,
    git_ref: Reference,
) -> Result<LockedSource> {
    let is_on_github = named.kind == Kind::Github;
    let default_namespace = if is_on_github {
        PUBLIC_NAMESPACE
    } else {
        PRIVATE_NAMESPACE
    };
    let new = NewSource {
        namespace: namespace.unwrap_or(default_namespace).into(),
        kind: named.kind,
        identity: named.identity(),
        name: named.name.clone(),
        git_ref,
    };
    // Saving it puts it in its right lane.
    let mut source = LockedSource::create(tx, new, Work::Github).await?;
    let mut repository = Repository::new(source.id, named.locator.clone(), named.url.clone());
    repository.namespace_chosen = namespace.is_some();
    source.repository = Some(Tracked::unsaved(repository));
    Ok(source)
}
