//! Giving a skill another slug.

use headwater_access::audit::Event;
use headwater_access::{Caller, tokens};
use headwater_core::excerpt;
use headwater_protocol::api::{Holder, Rename, Renamed, SkillRef};
use headwater_protocol::{ErrorKind, NextStep, Result};
use headwater_skill::slug;
use headwater_store::{Store, Tx, platform};

use super::{item, yank};
use crate::catalogue::collections;
use crate::catalogue::names::{change, holders};
use crate::catalogue::plain_names;
use crate::catalogue::publish::LockedSkill;

/// The old slug goes on leading to the skill. Renaming it again to the same changes nothing.
pub async fn rename(
    store: &Store,
    caller: &Caller,
    wanted: &SkillRef,
    request: &Rename,
) -> Result<Renamed> {
    let by = yank::authorise(store, caller, wanted, &request.reason).await?;
    let new = new_name(&wanted.namespace, &request.slug)?;
    let mut tx = platform::begin_visible_change(&store.db).await?;
    let skill = LockedSkill::lock(&mut tx, wanted).await?;
    let old = new.with_slug(&skill.slug);

    let mut taken_from = None;
    let mut still_in = Vec::new();
    if old != new {
        plain_names::require_open_to(&mut tx, &new, &skill).await?;
        let holders = holders::in_turn(&mut tx, caller, &new).await?;
        let mut action = "skill.rename";
        let mut subject = format!("{old} to {new}");
        if let Some(other) = holders.iter().rfind(|one| one.id != skill.id) {
            check_is_forced(request, &new, other)?;
            action = "skill.takeover";
        }
        if let Some(loser) = holders.last().filter(|one| one.id != skill.id) {
            still_in = collections::holding(&mut tx, caller, loser.id).await?;
            let loser = take_from(&mut tx, loser, &new).await?;
            subject += &format!(", taken from {loser}");
            taken_from = Some(loser.slug);
        }
        set_slug(&mut tx, skill.id, &old, &new.slug).await?;
        Event::new(action, subject)
            .in_namespace(&*new.namespace)
            .because(by.reason)
            .record(&mut tx, by.actor)
            .await?;
    }
    let lasting_slug = change::lasting_slug(&mut tx, skill.id, &new.slug).await?;
    tx.commit().await?;
    Ok(Renamed {
        namespace: new.namespace,
        from: old.slug,
        slug: new.slug,
        lasting_slug,
        taken_from,
        still_in,
    })
}

/// `typed` is a slug, with or without the skill's own namespace.
fn new_name(namespace: &str, typed: &str) -> Result<SkillRef> {
    let typed = typed.trim();
    let new = typed.strip_prefix(&format!("@{namespace}/"));
    let new = new.unwrap_or(typed);
    if !slug::is_legal(new) {
        let hint = if new.contains('/') {
            "A skill stays in its namespace; give only the new slug"
        } else {
            "Use 1 to 64 lower-case letters, digits and single hyphens, such as `pdf-tools`"
        };
        let message = format!("`{}` cannot name a skill", excerpt(typed));
        return Err(ErrorKind::Invalid.error(message).hint(hint));
    }
    Ok(SkillRef {
        namespace: namespace.into(),
        slug: new.into(),
        version: None,
    })
}

fn check_is_forced(request: &Rename, name: &SkillRef, other: &Holder) -> Result<()> {
    if request.force {
        return Ok(());
    }
    let message = if other.slug == name.slug {
        format!("{name} is another skill")
    } else {
        format!("{name} was the name of {}", name.with_slug(&other.slug))
    };
    Err(ErrorKind::Conflict
        .error(format!("{message}; nothing was changed"))
        .hint(
            "If it is taken, whoever installed by that name with a client other than `headwater` \
             must install again to get updates",
        )
        .next_step(NextStep::Force))
}

/// Frees `name` from the skill that it leads to, and returns what that one is called then.
async fn take_from(tx: &mut Tx, loser: &Holder, name: &SkillRef) -> Result<SkillRef> {
    // A link was made to open that skill, and must not come to open another.
    tokens::revoke_links(tx, name).await?;
    let lasting = change::keep_a_lasting_slug(tx, loser, &name.slug).await?;
    if loser.slug != name.slug {
        return Ok(name.with_slug(&loser.slug));
    }
    set_slug(tx, loser.id, name, &lasting).await?;
    Ok(name.with_slug(&lasting))
}

async fn set_slug(tx: &mut Tx, skill: i64, old: &SkillRef, new: &str) -> Result<()> {
    change::set_slug(tx, skill, new).await?;
    item::rename_candidate(tx, old, new).await
}
