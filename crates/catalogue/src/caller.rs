use std::collections::BTreeMap;

use headwater_protocol::api::Role;
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::slug;
use itertools::Itertools;

/// Who a call is made for. Every method that shows or changes something asks it for leave.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// `None` if anonymous.
    pub name: Option<String>,
    pub is_admin: bool,
    pub roles: BTreeMap<String, Role>,
    /// Whether it is the command line on the hub's own machine.
    pub is_local: bool,
}

impl Caller {
    /// Whoever can open the data directory.
    pub fn operator() -> Self {
        Self { name: Some("operator".into()), is_admin: true, roles: BTreeMap::new(), is_local: true }
    }

    pub fn has(&self, namespace: &str, role: Role) -> bool {
        self.is_admin || self.roles.get(namespace).is_some_and(|held| *held >= role)
    }

    pub fn require(&self, namespace: &str, role: Role) -> Result<()> {
        if self.has(namespace, role) {
            Ok(())
        } else {
            Err(self.refuse(&format!("the {role} role in @{namespace}")))
        }
    }

    /// For something that was named by its id. To an outsider it does not exist.
    pub fn require_on(&self, namespace: &str, role: Role, absent: impl FnOnce() -> Error) -> Result<()> {
        self.require_sign_in()?;
        if self.has(namespace, Role::Member) { self.require(namespace, role) } else { Err(absent()) }
    }

    pub fn require_admin(&self) -> Result<()> {
        if self.is_admin { Ok(()) } else { Err(self.refuse("a super admin")) }
    }

    pub fn require_sign_in(&self) -> Result<&str> {
        self.name.as_deref().ok_or_else(|| self.refuse(""))
    }

    fn refuse(&self, needed: &str) -> Error {
        match &self.name {
            None => ErrorKind::Unauthorized
                .error("this needs a credential")
                .hint("Sign in, or set HEADWATER_TOKEN"),
            Some(name) => {
                ErrorKind::Forbidden.error(format!("this needs {needed}, which `{name}` is not or has not"))
            }
        }
    }

    /// SQL that is true where `column` names a namespace in which it has `role`.
    pub fn has_in(&self, column: &str, role: Role) -> String {
        // A legal name is only letters, digits and hyphens, so it can be written into SQL.
        let names = self.roles.keys().filter(|name| self.has(name, role) && slug::is_legal(name));
        if self.is_admin { "TRUE".into() } else { format!("{column} IN ('{}')", names.format("', '")) }
    }
}
