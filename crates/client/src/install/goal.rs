//! Which version a folder that is in the lock should hold.

use headwater_core::{Failure, Result};
use headwater_protocol::api::Skill;

use super::format::Entry;
use super::report::{approval_warnings, upstream_warning};

/// What restoring or updating aims at.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// The version that the lock names.
    Locked,
    /// The live version, unless the lock pins another.
    Live,
}

/// The version that `goal` means for `entry`; `None` if it is not on offer and has no successor.
pub(super) fn choose_version<'a>(
    entry: &Entry,
    published: &'a [Skill],
    goal: Goal,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a Skill>> {
    let name = &entry.skill;
    let keeps_version = goal == Goal::Locked || entry.pinned;
    let locked = published
        .iter()
        .find(|one| Some(&one.version) == name.version.as_ref());
    let agrees_with_lock = match locked {
        Some(locked) => locked.archive_digest == entry.archive,
        None => !keeps_version,
    };
    if !agrees_with_lock {
        return Err(
            Failure::new(format!("the hub's {name} is not the one in the lock file"))
                .hint("Is it the same hub? Install the skill by name to take this hub's"),
        );
    }

    let live = published.iter().find(|version| version.is_offered());
    warnings.extend(published.first().and_then(upstream_warning));
    let newer = live.filter(|live| Some(&live.version) != name.version.as_ref());
    if let Some(live) = newer.filter(|_| goal == Goal::Live) {
        if entry.pinned {
            warnings.push(format!("{name} is pinned; {} is live", live.version));
        } else {
            warnings.extend(approval_warnings(live));
        }
    }
    let why_not = locked.and_then(Skill::why_not_offered);
    warnings.extend(why_not.map(|why| format!("{name} {why}")));
    if keeps_version {
        Ok(locked.filter(|locked| locked.is_offered()))
    } else {
        Ok(live)
    }
}
