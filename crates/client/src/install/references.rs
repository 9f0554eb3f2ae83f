//! Warns of the files that an installed skill names, and that are not there.

use std::path::Path;

use headwater_protocol::api::{Reference, SkillRef};
use headwater_skill::{sibling_of, slug};
use itertools::Itertools;

use super::history::{History, Needs};

/// How many warnings of one folder are printed, besides those that name a skill to install.
const MOST_TOLD: usize = 5;

/// What a version names outside itself. Another skill of the same command may still bring that.
pub(super) struct Expectations {
    version: SkillRef,
    /// Or why the hub did not say.
    references: Result<Needs, String>,
}

impl Expectations {
    /// The skill is installed already, so a call that fails is only a warning.
    pub async fn ask(history: &mut History, version: &SkillRef) -> Self {
        let references = history.references(version).await;
        Self {
            version: version.clone(),
            references: references.map_err(|failure| failure.message),
        }
    }

    /// Call it once every folder is written. `key` is what the lock calls `folder`.
    pub fn warnings(&self, key: &str, folder: &Path) -> Vec<String> {
        let version = &self.version;
        let needs = match &self.references {
            Ok(needs) => needs,
            Err(cause) => return vec![format!("cannot ask which files {version} needs: {cause}")],
        };
        let mut warnings =
            Vec::from_iter(needs.plugin.iter().map(|lack| format!("{version} {lack}")));
        let mut others = Vec::new();
        let unmet = needs.files.iter().filter(|one| !is_met(one, folder));
        // One skill to install answers all the references to it.
        let unmet = unmet.unique_by(|one| one.sibling.as_ref().map_or(&one.target, |it| &it.skill));
        for reference in unmet {
            let place = format!("{key}/{}:{}", reference.file, reference.line);
            match advice(reference, folder) {
                Some(advice) => {
                    let target = &reference.target;
                    warnings.push(format!(
                        "{place} names `{target}`, which is not there; {advice}"
                    ));
                }
                None => others.push(format!("{place} {}", reference.message)),
            }
        }
        if others.len() > MOST_TOLD {
            let more = others.split_off(MOST_TOLD).len();
            others.push(format!(
                "{key} names {more} more such files; `headwater skill show {version}` lists them"
            ));
        }
        warnings.append(&mut others);
        warnings
    }
}

fn is_met(reference: &Reference, folder: &Path) -> bool {
    reference.target.starts_with("../") && folder.join(&reference.target).exists()
}

/// What to do about a sibling's file, if the hub has a skill that holds it.
fn advice(reference: &Reference, folder: &Path) -> Option<String> {
    let sibling = reference.sibling.as_ref()?;
    let expected = sibling_of(&reference.target)?.folder;
    let skill = &sibling.skill;
    let own_name = slug::plain(&sibling.name);
    let advice = if sibling.name != expected && own_name != expected {
        format!("{skill} holds it, but is installed as `{own_name}`")
    } else if folder.with_file_name(expected).exists() {
        format!("the live version of {skill} holds it, but `{expected}` here does not")
    } else {
        format!("install {skill} too")
    };
    Some(advice)
}
