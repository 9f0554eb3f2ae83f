//! A package that wants a slug: how good its claim is, and which slugs it tries.

use headwater_core::path;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::{PackageKind, place, slug};
use serde::Deserialize;

use crate::sources::source::Kind;

/// SQL for how early the source `s` stands. Those that were named come before all that were found.
pub(super) const SENIORITY: &str = "COALESCE(s.named_order, 1000000000000 + s.id)";

/// A package at a source's path, and the plain slug that it asks for.
#[derive(Clone, Deserialize)]
pub(super) struct Applicant {
    /// Its open item. A package that is not verified yet has none.
    pub item: Option<i64>,
    pub claim: String,
    pub path: String,
    pub namespace: String,
    pub source_id: i64,
    pub seniority: i64,
    is_public: bool,
    kind: Kind,
    pub source: String,
    identity: Option<String>,
}

/// A slug in a namespace.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct Name {
    pub namespace: String,
    pub slug: String,
}

/// The least has the best claim. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    seniority: i64,
    source_id: i64,
    /// A skill comes first, so that following plugins changes no skill's slug.
    kind: PackageKind,
    is_in_another_folder: bool,
    depth: usize,
    /// A folder such as `.claude` mostly holds copies, made for one agent.
    is_hidden: bool,
    path: String,
}

impl Applicant {
    /// SQL for the columns that an applicant takes from its source `s`.
    pub fn source_columns() -> String {
        format!(
            "s.namespace, s.id AS source_id, {SENIORITY} AS seniority,
             (SELECT public FROM namespaces WHERE name = s.namespace) AS is_public,
             s.kind, s.name AS source, s.identity"
        )
    }

    pub fn rank(&self) -> Rank {
        let folder = place::folder(&self.path);
        let folders = folder.split('/').filter(|_| folder != path::ROOT);
        Rank {
            seniority: self.seniority,
            source_id: self.source_id,
            kind: PackageKind::at(&self.path),
            is_in_another_folder: slug::of_folder(&self.source, &self.path) != self.claim,
            depth: folders.clone().count(),
            is_hidden: folders.clone().any(|folder| folder.starts_with('.')),
            path: self.path.clone(),
        }
    }

    /// First its plain name, then that with its owner, and then with a hash of where it comes from.
    /// A plugin tries `NAME-plugin` before those two.
    pub fn choice(&self, attempt: usize) -> Result<Name> {
        let slug = match attempt.checked_sub(1) {
            None => Some(self.claim.clone()),
            Some(alternative) => {
                let identity = self.identity.as_deref().unwrap_or_default();
                let origin = format!("{identity}\0{}", self.path);
                let as_a_plugin = Some(format!("{}-plugin", self.claim))
                    .filter(|slug| PackageKind::at(&self.path).is_plugin() && slug::is_legal(slug));
                let others = slug::alternatives(&self.claim, self.owner(), &origin);
                as_a_plugin.into_iter().chain(others).nth(alternative)
            }
        };
        let none_left =
            || ErrorKind::Conflict.error(format!("no slug is free for `{}`", self.claim));
        Ok(Name {
            namespace: self.namespace.clone(),
            slug: slug.ok_or_else(none_left)?,
        })
    }

    fn owner(&self) -> &str {
        match self.kind {
            Kind::Github => self.source.split('/').next().unwrap_or_default(),
            Kind::Git => owner_in_address(&self.source),
            // Only the team may know a path on the hub's machine.
            Kind::Local | Kind::Folder if self.is_public => "local",
            Kind::Local | Kind::Folder => slug::last_folder(&self.source),
            Kind::Uploads | Kind::Rule => &self.namespace,
        }
    }
}

/// The user, group or project that the repository lies in, or else its host.
fn owner_in_address(address: &str) -> &str {
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').unwrap_or((address, "")),
    };
    // Azure DevOps puts `_git` between a project and its repositories.
    let mut folders = path.rsplit('/').filter(|one| !matches!(*one, "" | "_git"));
    folders.nth(1).unwrap_or_else(|| {
        let host = authority.rsplit('@').next().unwrap_or_default();
        host.split(':').next().unwrap_or_default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_names_its_owner() {
        for (address, owner) in [
            ("https://gitlab.com/acme/skills", "acme"),
            ("https://gitlab.com/acme/platform/skills/", "platform"),
            ("https://git.example:8443/scm/tools/skills", "tools"),
            ("https://dev.azure.com/acme/tools/_git/skills", "tools"),
            ("ssh://git@git.example:2222/skills", "git.example"),
            ("git@git.example:acme/skills", "acme"),
            ("https://git.example", "git.example"),
        ] {
            assert_eq!(owner_in_address(address), owner, "{address}");
        }
    }
}
