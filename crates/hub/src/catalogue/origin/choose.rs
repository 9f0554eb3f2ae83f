//! Picks the one skill that is meant, or says why there is none.
//!
//! Where several might be meant none is picked, or one team's skill could pass for another's.

use headwater_access::Caller;
use headwater_core::excerpt;
use headwater_protocol::api::{Role, with_reason};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::slug;
use itertools::Itertools;

use super::known::{Candidate, Follower, State};

const MOST_NAMED: usize = 10;

/// A repository as one caller sees it.
pub(super) struct Origin<'a> {
    /// As the hub spells its address.
    pub name: &'a str,
    pub caller: &'a Caller,
    pub followers: &'a [Follower],
}

impl Origin<'_> {
    /// Those of the one source that is meant. `live` is not empty.
    pub fn of_one_source<'a>(&self, mut live: Vec<&'a Candidate>) -> Result<Vec<&'a Candidate>> {
        self.prefer(&mut live, |source| !source.is_removed);
        let sources = self.sources_of(&live);
        let teams = sources.iter().map(|one| &one.namespace).dedup();
        if let [first, _, ..] = teams.clone().collect_vec()[..] {
            let teams = teams.map(|team| format!("@{team}")).join(", ");
            let message = format!("{} is offered by several teams: {teams}", self.name);
            let team = first.as_str().into();
            return Err(ErrorKind::Conflict
                .error(message)
                .next_step(NextStep::ChooseTeam { team }));
        }
        // An address without a ref means the default branch.
        self.prefer(&mut live, |source| source.git_ref.is_default());
        let sources = self.sources_of(&live);
        if sources.len() == 1 {
            return Ok(live);
        }
        let (how, hint) = if sources.iter().map(|one| &one.git_ref).all_equal() {
            ("by several sources", "Give one of those names instead")
        } else {
            let hint = "Put `#REF` after the repository, or give one of those names instead";
            ("at several refs", hint)
        };
        let message = format!("{} is offered {how}: {}", self.name, self.list(&live));
        Err(ErrorKind::Conflict.error(message).hint(hint))
    }

    /// A warning for someone who named a release, and gets what was approved before it.
    pub fn is_not_of_tag(&self, chosen: &Candidate, tag: &str) -> Option<String> {
        let is_tag = self.source_of(chosen)?.tag.as_deref() == Some(tag);
        (is_tag && chosen.is_behind).then(|| {
            let skill = self.name_on_hub(chosen);
            format!("{skill} is the hub's approved version, which is not what `{tag}` holds")
        })
    }

    /// `fitting` is not empty, and all have one name.
    pub fn one_of<'a>(&self, fitting: Vec<&'a Candidate>) -> Result<&'a Candidate> {
        let best = fitting.iter().min_set_by_key(|one| one.state);
        if best[0].state != State::Live {
            return Err(self.why_not_offered(best[0]));
        }
        let mut live = self.of_one_source(best.into_iter().copied().collect())?;
        // Many repositories hold the same files once for each agent.
        if live.iter().map(|one| one.content_id).all_equal() {
            live.sort_by_key(|one| (one.path.matches('/').count(), &one.path));
            return Ok(live[0]);
        }
        let message = format!(
            "{} has several skills named `{}`: {}",
            self.name,
            live[0].name,
            self.list(&live)
        );
        Err(ErrorKind::Conflict
            .error(message)
            .hint("Put the skill's path after the repository, or give one of those names instead"))
    }

    pub fn why_not_offered(&self, candidate: &Candidate) -> Error {
        let item = candidate.id;
        let source = self.source_of(candidate);
        let may_decide = source.is_some_and(|one| self.caller.has(&one.namespace, Role::Reviewer));
        let name = slug::plain(&candidate.name);
        let (why, step) = match candidate.state {
            State::Pending | State::Conflict if !may_decide => (
                "awaits review, and is not approved".into(),
                self.request(Some(&name)),
            ),
            State::Pending => (
                format!("awaits review, as item {item}"),
                NextStep::ListItems,
            ),
            State::Conflict => (
                format!("awaits review, as item {item}"),
                NextStep::ResolveItem { item },
            ),
            State::Rejected => ("was rejected".into(), NextStep::ReopenItem { item }),
            State::Blocked | State::Yanked | State::Live => {
                let what = match candidate.state {
                    State::Blocked => "is blocked",
                    _ => "was yanked",
                };
                let skill = self.name_on_hub(candidate).into();
                let why = with_reason(what, candidate.reason.as_deref());
                (why, NextStep::ListVersions { skill })
            }
        };
        let message = format!("`{name}` of {} {why}", self.name);
        ErrorKind::NotFound.error(message).next_step(step)
    }

    /// `what` is `skill`, perhaps with its name or path. `others` are in sight, and were not meant.
    pub fn has_no(&self, what: &str, others: &[&Candidate]) -> Error {
        let message = format!("the hub offers no {what} from {}", self.name);
        let mut error = ErrorKind::NotFound.error(message);
        let live = others.iter().filter(|one| one.state == State::Live);
        let names = live.map(|one| excerpt(&one.name)).sorted().dedup();
        let names = names.collect_vec();
        let own = self.followers.iter().find(|one| self.is_own(one));
        let mut hints = Vec::new();
        if !names.is_empty() {
            hints.push(format!("It offers {}", first_few(&names)));
        }
        if let Some(source) = own {
            hints.push(
                "A package may not have been read yet, or have failed or been skipped".into(),
            );
            error = error.next_step(NextStep::ShowSource { source: source.id });
        } else {
            hints.push("A skill is offered once a reviewer has approved it".into());
        }
        error.hint(hints.join(". "))
    }

    /// The same for a repository that nobody follows as for one that the caller may not know of.
    pub fn is_unknown(&self, namespace: Option<&str>, skills: &[String]) -> Error {
        let place = namespace.map(|name| format!(" in @{name}"));
        let place = place.unwrap_or_default();
        let name = self.name;
        let follow = NextStep::FollowRepository {
            repository: name.into(),
        };
        if self.caller.require_overview().is_ok() {
            let message = format!("the hub does not follow {name}{place}");
            return ErrorKind::NotFound.error(message).next_step(follow);
        }
        let error =
            ErrorKind::NotFound.error(format!("the hub offers you nothing from {name}{place}"));
        let step = match skills {
            _ if self.caller.has_anywhere(Role::Owner) => follow,
            [only] => self.request(Some(&slug::plain(only))),
            _ => self.request(None),
        };
        match self.caller.name() {
            Some(_) => error
                .hint("No team of yours follows it, and nothing of it is approved in public")
                .next_step(step),
            None => error
                .hint(
                    "Ask the hub's operator to follow it, and to have it reviewed. \
                     A members-only skill needs a credential",
                )
                .next_step(NextStep::Authenticate),
        }
    }

    pub fn lacks_ref(&self, reference: &str, may_be_name: bool) -> Error {
        let reference = excerpt(reference);
        let mut message = format!("the hub offers nothing from {} at `{reference}`", self.name);
        if may_be_name {
            message += ", and no skill of that name";
        }
        let own = self.followers.iter().filter(|one| self.is_own(one));
        let refs = own.map(|one| format!("`{}`", one.git_ref)).unique();
        let refs = refs.collect_vec();
        if !refs.is_empty() {
            message += &format!("; it is followed at {}", first_few(&refs));
        }
        let hint = "Leave that out to take what the hub has, or have an owner follow that ref too";
        ErrorKind::NotFound.error(message).hint(hint)
    }

    fn request(&self, skill: Option<&str>) -> NextStep {
        NextStep::Request {
            repository: self.name.into(),
            skill: skill.map(Into::into),
        }
    }

    /// Keeps only those from such a source, if there are any.
    fn prefer(&self, live: &mut Vec<&Candidate>, is_better: impl Fn(&Follower) -> bool) {
        let is_better = |one: &&Candidate| self.source_of(one).is_some_and(&is_better);
        if live.iter().any(is_better) {
            live.retain(is_better);
        }
    }

    fn source_of(&self, candidate: &Candidate) -> Option<&Follower> {
        let mut followers = self.followers.iter();
        followers.find(|source| source.id == candidate.source_id)
    }

    fn sources_of(&self, live: &[&Candidate]) -> Vec<&Follower> {
        let has_one = |source: &&Follower| live.iter().any(|one| one.source_id == source.id);
        self.followers.iter().filter(has_one).collect()
    }

    fn is_own(&self, source: &Follower) -> bool {
        !source.is_removed && self.caller.has(&source.namespace, Role::Member)
    }

    fn name_on_hub(&self, candidate: &Candidate) -> String {
        let namespace = self.source_of(candidate).map(|source| &*source.namespace);
        format!("@{}/{}", namespace.unwrap_or_default(), candidate.slug)
    }

    /// `@github/pdf (skills/pdf at v1)`. Only a source's team is told its ref.
    fn list(&self, live: &[&Candidate]) -> String {
        let describe = |one: &&Candidate| {
            let source = self.source_of(one);
            let source = source.filter(|own| self.is_own(own) && !own.git_ref.is_default());
            let at = source.map(|source| format!(" at {}", source.git_ref));
            let at = at.unwrap_or_default();
            format!("{} ({}{at})", self.name_on_hub(one), one.path)
        };
        let in_order = live.iter().sorted_by_key(|one| (&one.path, one.source_id));
        first_few(&in_order.map(describe).collect_vec())
    }
}

fn first_few(words: &[String]) -> String {
    let first = words.iter().take(MOST_NAMED).join(", ");
    match words.len().saturating_sub(MOST_NAMED) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
