use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Skill, SkillRef};

/// A named set of skills that a team curates.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Collection {
    pub id: i64,
    pub namespace: String,
    pub slug: String,
    pub description: String,
    pub public: bool,
}

/// A collection with its skills.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CollectionDetail {
    #[serde(flatten)]
    pub collection: Collection,
    /// Their live versions.
    pub skills: Vec<Skill>,
    /// The live versions of its plugins. Only its marketplace gives these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Skill>,
    /// The ids of the members that it offers no version of.
    #[serde(default)]
    pub yanked: Vec<i64>,
    /// Those of them that a block keeps out, by the slugs that they were added by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<String>,
    /// By a skill's id, the slug that it was added by, if it has another now.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub added_as: BTreeMap<i64, String>,
}

impl CollectionDetail {
    /// Its skills, under the slugs that they were added by. Clients that know a collection's skills
    /// only by those would take a rename for a removal.
    pub fn as_added(&self) -> Vec<Skill> {
        self.under_added_slugs(&self.skills)
    }

    /// Its plugins, under the names that they have in its marketplace.
    pub fn plugins_as_added(&self) -> Vec<Skill> {
        self.under_added_slugs(&self.plugins)
    }

    fn under_added_slugs(&self, members: &[Skill]) -> Vec<Skill> {
        let as_added = |skill: &Skill| Skill {
            slug: self.added_as.get(&skill.id).unwrap_or(&skill.slug).clone(),
            ..skill.clone()
        };
        members.iter().map(as_added).collect()
    }
}

/// A request to create or change a collection.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionChange {
    pub description: Option<String>,
    /// As `@namespace/slug`: the team's own skills and plugins, or public ones.
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// Refuse if there is a collection of that name already.
    pub only_if_new: bool,
}

impl Collection {
    pub fn name(&self) -> SkillRef {
        SkillRef {
            namespace: self.namespace.clone(),
            slug: self.slug.clone(),
            version: None,
        }
    }

    pub fn path(&self) -> String {
        format!("/collections/{}/{}", self.namespace, self.slug)
    }
}

/// What Claude Code and Codex call the marketplace of a namespace, or of one of its collections.
pub fn marketplace_name(namespace: &str, collection: Option<&str>) -> String {
    format!(
        "headwater-{namespace}{}",
        collection
            .map(|name| format!("--{name}"))
            .unwrap_or_default()
    )
}

/// The plugin that holds all of a collection's skills. No slug has two hyphens in a row.
pub fn bundle_name(namespace: &str, collection: &str) -> String {
    format!("{namespace}--{collection}")
}

/// Where on a hub the marketplace of a namespace is, or that of one of its collections.
pub fn marketplace_path(namespace: &str, collection: Option<&str>) -> String {
    match collection {
        Some(collection) => format!("/marketplace/{namespace}/{collection}.git"),
        None => format!("/marketplace/{namespace}.git"),
    }
}
