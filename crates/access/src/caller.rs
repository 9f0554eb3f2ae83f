//! Who a call is made for, and what they may do.

use std::collections::BTreeMap;

use headwater_protocol::api::{Role, Scope};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_skill::slug;
use itertools::Itertools;

use crate::actor::{ActorId, ActorKind};

/// Every function that shows or changes something asks its caller for leave.
///
/// The default is an anonymous one.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    identity: Option<Identity>,
    is_admin: bool,
    roles: BTreeMap<String, Role>,
    scope: Scope,
    /// Whether its token is for one team only.
    is_confined: bool,
    is_local: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub id: ActorId,
    pub kind: ActorKind,
    pub name: String,
}

impl Caller {
    /// The command line on the hub's own machine.
    pub fn operator() -> Self {
        Self {
            identity: Some(Identity {
                id: ActorId::OPERATOR,
                kind: ActorKind::Operator,
                name: "operator".into(),
            }),
            is_admin: true,
            scope: Scope::Full,
            is_local: true,
            ..Self::default()
        }
    }

    /// Sees what every member of the team sees, and can change nothing.
    pub fn member_of(namespace: &str) -> Self {
        Self {
            roles: [(namespace.into(), Role::Member)].into(),
            ..Self::default()
        }
    }

    pub(crate) fn signed_in(
        identity: Identity,
        is_admin: bool,
        roles: BTreeMap<String, Role>,
        scope: Scope,
    ) -> Self {
        Self {
            identity: Some(identity),
            is_admin,
            roles,
            scope,
            ..Self::default()
        }
    }

    pub(crate) fn confine_to(&mut self, namespace: &str) {
        if self.is_admin {
            self.roles.insert(namespace.into(), Role::Owner);
        }
        self.roles.retain(|own, _| own == namespace);
        self.is_admin = false;
        self.is_confined = true;
    }

    /// `None` if it is anonymous.
    pub fn name(&self) -> Option<&str> {
        Some(&self.identity.as_ref()?.name)
    }

    /// Who its deeds are recorded under. An anonymous caller is refused.
    pub fn actor(&self) -> Result<ActorId> {
        let identity = self.identity.as_ref().ok_or_else(needs_a_credential)?;
        Ok(identity.id)
    }

    /// Whether it is the command line on the hub's own machine.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    pub fn is_a_service(&self) -> bool {
        let identity = self.identity.as_ref();
        identity.is_some_and(|identity| identity.kind == ActorKind::Service)
    }

    /// The teams in which it has been given `role`, or a higher one.
    pub fn teams_as(&self, role: Role) -> impl Iterator<Item = &str> {
        let teams = self.roles.keys().map(String::as_str);
        teams.filter(move |team| self.has(team, role))
    }

    pub fn is_admin(&self) -> bool {
        self.is_admin && self.scope == Scope::Full
    }

    pub fn has(&self, namespace: &str, role: Role) -> bool {
        let held = self.roles.get(namespace);
        self.has_everywhere(role) || (self.scope >= scope_for(role) && held >= Some(&role))
    }

    pub fn has_anywhere(&self, role: Role) -> bool {
        self.has_everywhere(role) || self.teams_as(role).next().is_some()
    }

    fn has_everywhere(&self, role: Role) -> bool {
        self.is_admin && self.scope >= scope_for(role)
    }

    /// SQL that is true where `column` names a namespace in which it has `role`.
    pub fn has_in(&self, column: &str, role: Role) -> String {
        if self.has_everywhere(role) {
            return "TRUE".into();
        }
        // A legal name is only letters, digits and hyphens, so it can be written into SQL.
        let names = self.teams_as(role).filter(|name| slug::is_legal(name));
        format!("{column} IN ('{}')", names.format("', '"))
    }

    pub fn require(&self, namespace: &str, role: Role) -> Result<()> {
        self.require_scope(scope_for(role))?;
        let needed = format!("the {role} role in @{namespace}");
        self.insist(self.has(namespace, role), &needed)
    }

    /// Adds to a refusal a team in which the same would be allowed.
    pub fn suggest_a_team(&self, error: Error, role: Role) -> Error {
        match self.teams_as(role).next() {
            Some(team) if error.kind == ErrorKind::Forbidden => error
                .hint("You can do this in a team of your own")
                .next_step(NextStep::ChooseTeam { team: team.into() }),
            _ => error,
        }
    }

    pub fn require_anywhere(&self, role: Role) -> Result<()> {
        self.require_scope(scope_for(role))?;
        let needed = format!("the {role} role in a team");
        self.insist(self.has_anywhere(role), &needed)
    }

    /// For something that was named by its id. To an outsider it does not exist.
    pub fn require_on(
        &self,
        namespace: &str,
        role: Role,
        absent: impl FnOnce() -> Error,
    ) -> Result<()> {
        self.require_sign_in()?;
        if !self.has(namespace, Role::Member) {
            return Err(absent());
        }
        self.require(namespace, role)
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
        let needed = format!("a token with the scope `{scope}`");
        self.insist(self.identity.is_some() && self.scope >= scope, &needed)
    }

    /// For the account itself, through which a narrow token could otherwise widen itself.
    pub fn require_account(&self) -> Result<()> {
        self.require_scope(Scope::Full)?;
        self.require_a_person()?;
        self.insist(!self.is_confined, "a token that is not limited to one team")
    }

    /// For what would let a service account's token outlast its own end.
    pub(crate) fn require_a_person(&self) -> Result<()> {
        self.insist(!self.is_a_service(), "a person, and not a service account")
    }

    pub fn require_sign_in(&self) -> Result<()> {
        self.actor().map(drop)
    }

    fn insist(&self, is_allowed: bool, needed: &str) -> Result<()> {
        if is_allowed {
            return Ok(());
        }
        let name = self.name().ok_or_else(needs_a_credential)?;
        let token_from = match self.is_a_service() {
            true => "its team's owners",
            false => "your account's page",
        };
        let hint = format!(
            "You are `{name}`. A role comes from an owner or a super admin, \
             and a token from {token_from}"
        );
        let error = ErrorKind::Forbidden.error(format!("this needs {needed}"));
        Err(error.hint(hint))
    }
}

fn needs_a_credential() -> Error {
    ErrorKind::Unauthorized
        .error("this needs a credential")
        .next_step(NextStep::Authenticate)
}

fn scope_for(role: Role) -> Scope {
    match role {
        Role::Member => Scope::Read,
        Role::Reviewer => Scope::Review,
        Role::Owner => Scope::Full,
    }
}
