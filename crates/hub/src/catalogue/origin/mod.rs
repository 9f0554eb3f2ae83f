//! Finding skills as their authors name them: by repository, and by name or path.
//!
//! Every answer is made only from what `known` gives out, so none tells of anything else.

mod choose;
pub(crate) mod known;
mod question;

use headwater_access::{Caller, teams};
use headwater_core::excerpt;
use headwater_protocol::api::{FromOrigin, OriginFilter};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::Store;
use headwater_upstream::Pasted;
use headwater_upstream::github::Github;
use itertools::Itertools;

use super::visible;
use crate::sources::named::Named;
use choose::Origin;
use known::{Candidate, State};
use question::{Question, named};

/// Each is compared with every skill of the repository.
const MOST_NAMES: usize = 200;

/// The skill that one name means, or why there is none.
type Choice<'a> = Result<&'a Candidate>;

/// The live versions that are meant. One name that cannot be had does not stop the others.
pub async fn find(
    store: &Store,
    github: &Github,
    caller: &Caller,
    filter: &OriginFilter,
) -> Result<FromOrigin> {
    if filter.skill.len() > MOST_NAMES {
        let message = format!("at most {MOST_NAMES} skills can be named at once");
        return Err(ErrorKind::Invalid
            .error(message)
            .hint("Name none to get all"));
    }
    let pasted = Pasted::split(&filter.address);
    let may_be_name = !pasted.is_link && !filter.address.contains('#');
    let repository = Named::parse(&pasted.repository, github)?;
    let namespace = match &filter.namespace {
        Some(typed) => Some(teams::meant(store, caller, typed).await?),
        None => None,
    };
    let namespace = namespace.as_deref();

    let mut db = store.db.read().await?;
    let mut followers = known::followers(&mut db, caller, &repository).await?;
    followers.retain(|one| namespace.is_none_or(|name| name == one.namespace));
    let origin = Origin {
        name: &repository.name,
        caller,
        followers: &followers,
    };
    if followers.is_empty() {
        return Err(origin.is_unknown(namespace, &filter.skill));
    }
    let all = known::candidates(&mut db, caller, &followers).await?;
    let question = Question::new(&filter.address, pasted, &filter.skill, &followers, &all);

    let mut at_ref = all.iter().collect_vec();
    if let Some(reference) = &question.reference {
        let sources = followers.iter().filter(|one| one.is_at(reference));
        let sources = sources.map(|one| one.id).collect_vec();
        if sources.is_empty() {
            return Err(origin.lacks_ref(reference, may_be_name));
        }
        at_ref.retain(|one| sources.contains(&one.source_id));
    }
    let meant = question.at_path(at_ref.clone());
    if meant.is_empty() {
        let at = question
            .path
            .map(|path| format!(" at `{}`", excerpt(&path)));
        return Err(origin.has_no(&format!("skill{}", at.unwrap_or_default()), &at_ref));
    }

    let mut found = FromOrigin::default();
    let choices = if question.names.is_empty() {
        found.warnings.extend(waiting_warning(&origin, &meant));
        every_skill(&origin, &meant)?
    } else {
        let names = question.names.iter();
        names.map(|name| by_name(&origin, name, &meant)).collect()
    };
    let (chosen, refusals): (Vec<_>, _) = choices.into_iter().partition_result();
    if let Some(reference) = &question.reference {
        let warning = |one: &&Candidate| origin.is_not_of_tag(one, reference);
        found.warnings.extend(chosen.iter().filter_map(warning));
    }
    let ids = chosen.iter().map(|one| one.id).unique().collect_vec();
    found.skills = visible::live(&mut db, caller, &ids).await?;
    found.refusals = refusals;
    Ok(found)
}

fn by_name<'a>(origin: &Origin, name: &str, meant: &[&'a Candidate]) -> Choice<'a> {
    let fitting = named(name, meant.iter().copied());
    if fitting.is_empty() {
        return Err(origin.has_no(&format!("skill `{}`", excerpt(name)), meant));
    }
    origin.one_of(fitting)
}

/// One for each name. `meant` is not empty.
fn every_skill<'a>(origin: &Origin, meant: &[&'a Candidate]) -> Result<Vec<Choice<'a>>> {
    let best = meant.iter().copied().min_set_by_key(|one| one.state);
    if best[0].state != State::Live {
        return Err(origin.why_not_offered(best[0]));
    }
    let live = origin.of_one_source(best)?.into_iter();
    let by_name = live.into_group_map_by(|one| one.name.to_lowercase());
    let in_order = by_name.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b));
    Ok(in_order.map(|(_, same)| origin.one_of(same)).collect())
}

fn waiting_warning(origin: &Origin, meant: &[&Candidate]) -> Option<String> {
    let is_waiting = |one: &&&Candidate| matches!(one.state, State::Pending | State::Conflict);
    let waiting = meant.iter().filter(is_waiting).count();
    let name = origin.name;
    match waiting {
        0 => None,
        1 => Some(format!("1 more skill of {name} awaits review")),
        _ => Some(format!("{waiting} more skills of {name} await review")),
    }
}
