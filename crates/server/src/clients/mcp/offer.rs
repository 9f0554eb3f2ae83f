//! The skills that one message may be about.

use headwater_access::teams;
use headwater_hub::catalogue::installs::Fetched;
use headwater_hub::catalogue::{collections, skills};
use headwater_protocol::api::{McpFilter, Skill, SkillFilter, SkillRef, namespace_name};
use headwater_protocol::{ErrorKind, Result};
use serde_json::Value;

use crate::http::Call;

/// What the caller may see, narrowed as the address says.
pub(super) struct Offer<'a> {
    pub call: &'a Call,
    pub filter: McpFilter,
    /// A collection's skills, in the order of their names.
    members: Option<Vec<Skill>>,
}

/// The result of a request, and the install that it counts as.
pub(super) struct Answer {
    pub result: Value,
    pub fetched: Option<Fetched>,
}

impl From<Value> for Answer {
    fn from(result: Value) -> Self {
        Self {
            result,
            fetched: None,
        }
    }
}

impl<'a> Offer<'a> {
    /// A mistyped name is an error, so that it does not pass for an empty catalogue.
    pub async fn of(call: &'a Call) -> Result<Self> {
        let mut filter: McpFilter = call.params()?;
        if let Some(namespace) = &mut filter.namespace {
            let team = teams::follow(&call.store, &call.who, namespace_name(namespace)).await?;
            *namespace = team.name;
        }
        let mut members = None;
        if let Some(typed) = &filter.collection {
            let collection = collections::get_typed(&call.store, &call.who, typed).await?;
            let mut skills = collection.skills;
            skills.sort_by_cached_key(cursor_of);
            members = Some(skills);
        }
        Ok(Self {
            call,
            filter,
            members,
        })
    }

    /// Live versions by name, from after the one that `cursor` is the [`cursor_of`].
    pub async fn list(&self, cursor: Option<String>, limit: u32) -> Result<Vec<Skill>> {
        if let Some(members) = &self.members {
            let is_after = |skill: &&Skill| Some(cursor_of(skill)) > cursor;
            let rest = members.iter().filter(is_after);
            let rest = rest.filter(|skill| self.includes(skill));
            return Ok(rest.take(limit as usize).cloned().collect());
        }
        let filter = SkillFilter {
            namespace: self.filter.namespace.clone(),
            after: cursor,
            limit: Some(limit),
            ..SkillFilter::default()
        };
        skills::list(&self.call.store, &self.call.who, &filter).await
    }

    pub async fn get(&self, wanted: &SkillRef) -> Result<Skill> {
        let skill = skills::get(&self.call.store, &self.call.who, wanted).await?;
        if self.includes(&skill) {
            return skill.require_a_skill();
        }
        Err(ErrorKind::NotFound.error(format!(
            "this connection is narrowed to {}, which does not offer {wanted}",
            self.narrowed_to().unwrap_or_default(),
        )))
    }

    pub fn narrowed_to(&self) -> Option<&str> {
        let collection = self.filter.collection.as_deref();
        collection.or(self.filter.namespace.as_deref())
    }

    /// The same, for a name as an agent gives it. A slug alone will do if only one skill has it.
    pub async fn get_typed(&self, typed: &str) -> Result<Skill> {
        let typed = typed.trim();
        let mut name = typed.to_owned();
        if headwater_skill::slug::is_legal(typed) {
            name = format!("{}/{typed}", self.namespace_of(typed).await?);
        }
        let wanted = name.parse().map_err(|how| {
            ErrorKind::Invalid
                .error(format!("`{typed:.200}` is not a skill's name; {how}"))
                .hint("search_skills finds names")
        })?;
        self.get(&wanted).await
    }

    async fn namespace_of(&self, slug: &str) -> Result<String> {
        let mut members = self.members.iter().flatten();
        let member = members.find(|skill| skill.slug == slug);
        let known = member.map(|skill| &skill.namespace);
        match known.or(self.filter.namespace.as_ref()) {
            Some(namespace) => Ok(namespace.clone()),
            None => skills::namespace_of(&self.call.store, &self.call.who, slug).await,
        }
    }

    /// A collection holds only live versions.
    fn includes(&self, skill: &Skill) -> bool {
        let is_same = |member: &Skill| member.id == skill.id && member.version == skill.version;
        let (namespace, members) = (self.filter.namespace.as_ref(), self.members.as_ref());
        namespace.is_none_or(|only| *only == skill.namespace)
            && members.is_none_or(|members| members.iter().any(is_same))
    }
}

pub(super) fn cursor_of(skill: &Skill) -> String {
    format!("{}/{}", skill.namespace, skill.slug)
}

/// Reading a version's `SKILL.md` counts as installing it.
pub(super) fn fetch_of(skill: &Skill, path: &str) -> Option<Fetched> {
    (path == headwater_skill::MANIFEST).then(|| Fetched::version_of(skill))
}
