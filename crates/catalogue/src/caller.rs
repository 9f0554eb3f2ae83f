use std::collections::BTreeMap;

use headwater_protocol::api::{Role, Scope};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_skill::slug;
use itertools::Itertools;

/// Who a call is made for. Every method that shows or changes something asks it for leave.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// `None` if anonymous.
    pub name: Option<String>,
    /// `None` for the operator.
    pub(crate) user: Option<i64>,
    pub(crate) is_admin: bool,
    pub(crate) roles: BTreeMap<String, Role>,
    pub(crate) scope: Scope,
    /// Whether its token is for one team only.
    pub(crate) is_confined: bool,
    /// Whether it is the command line on the hub's own machine.
    pub is_local: bool,
}

impl Caller {
    /// Whoever can open the data directory.
    pub fn operator() -> Self {
        Self {
            name: Some("operator".into()),
            is_admin: true,
            scope: Scope::Full,
            is_local: true,
            ..Self::default()
        }
    }

    /// Sees what every member of the team sees.
    pub(crate) fn member_of(namespace: &str) -> Self {
        Self {
            roles: [(namespace.into(), Role::Member)].into(),
            ..Self::default()
        }
    }

    pub(crate) fn confine_to(&mut self, namespace: String) {
        let role = if self.is_admin {
            Some(Role::Owner)
        } else {
            self.roles.get(&namespace).copied()
        };
        (self.roles, self.is_admin, self.is_confined) = (
            role.map(|role| (namespace, role)).into_iter().collect(),
            false,
            true,
        );
    }

    pub fn is_admin(&self) -> bool {
        self.is_admin && self.scope == Scope::Full
    }

    pub fn has(&self, namespace: &str, role: Role) -> bool {
        self.scope >= scope_for(role)
            && (self.is_admin || self.roles.get(namespace).is_some_and(|held| *held >= role))
    }

    pub fn has_anywhere(&self, role: Role) -> bool {
        self.has("", role) || self.roles.keys().any(|namespace| self.has(namespace, role))
    }

    pub fn require(&self, namespace: &str, role: Role) -> Result<()> {
        self.require_scope(scope_for(role))?;
        self.insist(
            self.has(namespace, role),
            &format!("the {role} role in @{namespace}"),
        )
    }

    pub fn require_anywhere(&self, role: Role) -> Result<()> {
        self.require_scope(scope_for(role))?;
        self.insist(
            self.has_anywhere(role),
            &format!("the {role} role in a team"),
        )
    }

    /// For something that was named by its id. To an outsider it does not exist.
    pub fn require_on(
        &self,
        namespace: &str,
        role: Role,
        absent: impl FnOnce() -> Error,
    ) -> Result<()> {
        self.require_sign_in()?;
        if self.has(namespace, Role::Member) {
            self.require(namespace, role)
        } else {
            Err(absent())
        }
    }

    pub fn require_admin(&self) -> Result<()> {
        self.require_scope(Scope::Full)?;
        self.insist(self.is_admin, "a super admin")
    }

    /// For looking at the whole platform, which a super admin's read-only token may do.
    pub fn require_overview(&self) -> Result<()> {
        self.insist(self.is_admin, "a super admin")
    }

    pub fn require_scope(&self, scope: Scope) -> Result<()> {
        self.insist(
            self.name.is_some() && self.scope >= scope,
            &format!("a token with the scope `{scope}`"),
        )
    }

    /// For the account itself, through which a narrow token could otherwise widen itself.
    pub fn require_account(&self) -> Result<()> {
        self.require_scope(Scope::Full)?;
        self.insist(!self.is_confined, "a token that is not limited to one team")
    }

    pub fn require_sign_in(&self) -> Result<()> {
        self.require_scope(Scope::Read)
    }

    fn insist(&self, is_allowed: bool, needed: &str) -> Result<()> {
        match &self.name {
            _ if is_allowed => Ok(()),
            None => Err(ErrorKind::Unauthorized
                .error("this needs a credential")
                .hint("Set HEADWATER_TOKEN to a token from your account's page")),
            Some(name) => Err(ErrorKind::Forbidden
                .error(format!("this needs {needed}"))
                .hint(format!("You are `{name}`. A role comes from an owner or a super admin; a token from your account's page"))),
        }
    }

    /// SQL that is true where `column` names a namespace in which it has `role`.
    pub fn has_in(&self, column: &str, role: Role) -> String {
        // A legal name is only letters, digits and hyphens, so it can be written into SQL.
        let names = self
            .roles
            .keys()
            .filter(|name| self.has(name, role) && slug::is_legal(name));
        if self.has("", role) {
            "TRUE".into()
        } else {
            format!("{column} IN ('{}')", names.format("', '"))
        }
    }
}

fn scope_for(role: Role) -> Scope {
    match role {
        Role::Member => Scope::Read,
        Role::Reviewer => Scope::Review,
        Role::Owner => Scope::Full,
    }
}
