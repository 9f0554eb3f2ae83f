//! Keeps each folder with its own skill when a slug passes to another.
//!
//! The rest of the installer takes a name in the lock for its skill.

use headwater_core::{Failure, Result};
use headwater_protocol::api::{Holder, SharedSlug, SkillRef};
use url::Url;

use super::format::Entry;
use super::installer::Installer;
use crate::Client;

impl Installer {
    /// Makes each name that the lock has for the hub at `address` lead to the skill that it meant.
    pub(super) async fn follow_takeovers(
        &mut self,
        hub: &Client,
        address: &Option<Url>,
        shared: &[SharedSlug],
    ) -> Result<()> {
        self.shared_names
            .extend(shared.iter().map(|one| one.name().to_string()));
        let contents = &mut self.lock.contents;
        for (key, entry) in &mut contents.skills {
            let name = entry.name();
            let slug = shared.iter().find(|one| one.name() == name);
            let Some(slug) = slug.filter(|_| entry.hub == *address) else {
                continue;
            };
            let Some(own) = own_skill(hub, entry, slug).await? else {
                continue;
            };
            if slug.holders.last().is_some_and(|last| last.id != own.id) {
                let new = checked(&name, &own.slug)?;
                entry.skill = entry.skill.with_slug(&new.slug);
                self.report.warnings.push(format!(
                    "{name} is another skill's name now; {key} stays with its own, which is {new}"
                ));
            }
            entry.id = Some(own.id);
        }

        // A collection's member that was uninstalled stays out, whichever of them it was.
        for followed in contents
            .collections
            .iter_mut()
            .filter(|one| one.hub == *address)
        {
            for slug in shared {
                let name = slug.name();
                if followed.without.contains(&name.to_string()) {
                    for holder in &slug.holders {
                        followed
                            .without
                            .insert(checked(&name, &holder.slug)?.to_string());
                    }
                }
            }
        }
        Ok(())
    }
}

/// An entry with no id was written before its slug was shared, or by an older program. So its
/// skill is the earliest that has the locked archive.
async fn own_skill<'a>(
    hub: &Client,
    entry: &Entry,
    slug: &'a SharedSlug,
) -> Result<Option<&'a Holder>> {
    if let Some(holder) = slug.holders.iter().find(|one| Some(one.id) == entry.id) {
        return Ok(Some(holder));
    }
    for holder in &slug.holders {
        let versions = hub.versions(&checked(&entry.skill, &holder.slug)?).await?;
        let is_locked = versions.iter().any(|one| {
            Some(&one.version) == entry.skill.version.as_ref()
                && one.archive_digest == entry.archive
        });
        if is_locked {
            return Ok(Some(holder));
        }
    }
    Ok(None)
}

/// `slug` in the namespace of `name`. It is checked, as it goes into an address and into the lock.
fn checked(name: &SkillRef, slug: &str) -> Result<SkillRef> {
    if !headwater_skill::slug::is_legal(slug) {
        return Err(Failure::new("the hub gave a malformed name"));
    }
    Ok(name.with_slug(slug))
}
