//! A skill's files as `skill://NAMESPACE/SLUG/FILE`.
//!
//! The folder that holds `SKILL.md` must have the name in its front matter. Where the slug is another,
//! that name follows it: `skill://NAMESPACE/SLUG/NAME/FILE`.

use headwater_protocol::api::{Skill, SkillRef};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::slug;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::offer::Offer;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_')
    .remove(b'~');

/// A skill, under one of the slugs that lead to it.
pub(super) struct Root {
    pub skill: Skill,
    uri: String,
}

impl Root {
    pub fn of(skill: Skill) -> Self {
        let slug = skill.slug.clone();
        Self::under(&slug, skill)
    }

    fn under(slug: &str, skill: Skill) -> Self {
        let mut uri = format!("skill://{}/{slug}", skill.namespace);
        if skill.name != slug && slug::is_legal(&skill.name) {
            uri.extend(["/", &skill.name]);
        }
        Self { skill, uri }
    }

    /// The live skill that `uri` is in, and the path in it. The path of its own folder is empty.
    pub async fn find(offer: &Offer<'_>, uri: &str) -> Result<(Self, String)> {
        let mut parts = uri.strip_prefix("skill://").unwrap_or_default().split('/');
        let (namespace, slug) = parts.next().zip(parts.next()).ok_or_else(not_a_uri)?;
        let wanted: SkillRef = format!("{namespace}/{slug}")
            .parse()
            .map_err(|_| not_a_uri())?;
        let root = Self::under(slug, offer.get(&wanted).await?);
        let rest = uri.strip_prefix(&root.uri);
        let path = rest.and_then(|rest| rest.strip_prefix('/').or(rest.is_empty().then_some("")));
        let Some(path) = path else {
            let message = format!("the files of {wanted} are under {}/", root.uri);
            return Err(ErrorKind::NotFound.error(message));
        };
        let path = percent_decode_str(path).decode_utf8_lossy().into_owned();
        Ok((root, path))
    }

    pub fn uri_of(&self, path: &str) -> String {
        format!("{}/{}", self.uri, utf8_percent_encode(path, ESCAPED))
    }
}

fn not_a_uri() -> Error {
    ErrorKind::NotFound.error("a resource here is named as skill://NAMESPACE/SLUG/FILE")
}
