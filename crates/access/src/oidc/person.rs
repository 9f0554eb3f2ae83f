//! What the provider says of a person.

use headwater_skill::slug;
use itertools::Itertools;
use serde_json::{Map, Value};

use crate::actor::{LONGEST_NAME, new_name};

/// The claims of an ID token or of the user-info endpoint, once they have been verified.
pub(super) type Claims = Map<String, Value>;

pub(super) struct Person {
    pub subject: String,
    /// What a new account is to be called. It decides nothing else.
    pub name: Option<String>,
    /// `None` if the provider did not say.
    pub groups: Option<Vec<String>>,
    /// Whether the groups were left out for being too many, as Entra ID does past 200.
    pub has_too_many_groups: bool,
}

impl Person {
    pub fn new(subject: &str) -> Self {
        Self {
            subject: subject.into(),
            name: None,
            groups: None,
            has_too_many_groups: false,
        }
    }

    /// Fills in what is not known yet.
    pub fn learn_from(&mut self, claims: &Claims, groups_claim: &str) {
        self.name = self.name.take().or_else(|| name_in(claims));
        self.groups = self
            .groups
            .take()
            .or_else(|| groups_in(claims, groups_claim));
        let elsewhere = claims.get("_claim_names");
        self.has_too_many_groups |=
            elsewhere.is_some_and(|names| names.get(groups_claim).is_some());
    }

    /// Whether it is worth asking elsewhere for them.
    pub fn lacks_groups(&self) -> bool {
        self.groups.is_none() && !self.has_too_many_groups
    }

    /// The names to try for a new account, in turn.
    pub fn possible_names(&self) -> impl Iterator<Item = String> {
        let wanted = self.name.clone().unwrap_or_else(|| "user".into());
        let numbered = (2u32..).map({
            let wanted = wanted.clone();
            move |number| format!("{wanted}-{number}")
        });
        let names = std::iter::once(wanted).chain(numbered);
        names.filter_map(|name| new_name(&name).ok())
    }
}

fn name_in(claims: &Claims) -> Option<String> {
    let text = |claim: &str| {
        claims
            .get(claim)?
            .as_str()
            .filter(|text| !text.trim().is_empty())
    };
    // Owners add people by name, so nobody may pass under an address that is not theirs.
    let email = text("email").filter(|_| claims.get("email_verified") == Some(&true.into()));
    let name = match text("preferred_username").or(email) {
        Some(given) => new_name(given).unwrap_or_else(|_| slug::plain(given)),
        None => slug::plain(text("name")?),
    };
    let room = LONGEST_NAME - "-4294967295".len();
    Some(format!("{name:.room$}")).filter(|name| !name.is_empty())
}

/// A claim with a dot in its name may lie within another, as `realm_access.roles` does.
fn groups_in(claims: &Claims, claim: &str) -> Option<Vec<String>> {
    let within = || {
        let mut path = claim.split('.');
        let outer = claims.get(path.next()?)?;
        path.try_fold(outer, |value, name| value.get(name))
    };
    match claims.get(claim).or_else(within)? {
        Value::String(one) => Some(vec![one.clone()]),
        Value::Array(all) => {
            let names = all.iter().filter_map(Value::as_str);
            Some(names.map(String::from).sorted().collect())
        }
        _ => None,
    }
}
