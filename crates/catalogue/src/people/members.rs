use headwater_protocol::api::{Member, Membership, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};

use super::{folded, user_named};
use crate::audit::{self, Event};
use crate::{Caller, Catalogue, PUBLIC_NAMESPACE};

impl Catalogue {
    pub async fn members(&self, caller: &Caller, team: &str) -> Result<Vec<Member>> {
        self.team(caller, team).await?;
        caller.require(team, Role::Member)?;
        let query = r#"SELECT u.name AS "user", m.role FROM members m JOIN users u ON u.id = m.user_id WHERE m.namespace = $1 ORDER BY u.name"#;
        Ok(self.store.db.read().await?.all(sql!(query, team)).await?)
    }

    pub async fn set_member(
        &self,
        caller: &Caller,
        team: &str,
        change: &Membership,
    ) -> Result<Vec<Member>> {
        self.require_to_grant(caller, team, change.role).await?;
        let (name, mut tx) = (folded(&change.user), self.begin_change().await?);
        let user = user_named(&mut tx, &name).await?;
        set(&mut tx, team, user, change.role).await?;
        let owner = sql!(
            "SELECT 1 FROM members WHERE namespace = $1 AND role = 'owner' LIMIT 1",
            team
        );
        if !caller.is_admin() && tx.optional::<i64>(owner).await?.is_none() {
            return Err(ErrorKind::Conflict
                .error(format!("@{team} would have no owner"))
                .hint("Make someone else an owner first"));
        }
        // Or someone on the way out could come back through a link made beforehand.
        tx.execute(sql!(
            "DELETE FROM invitations WHERE inviter = $1 AND namespace = $2",
            name,
            team
        ))
        .await?;
        let subject = change
            .role
            .map_or(format!("{name} leaves"), |role| format!("{name} is {role}"));
        let event = Event {
            action: "team.role",
            namespace: Some(team),
            subject,
            reason: change.reason.as_deref(),
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        tx.commit().await?;
        self.members(caller, team).await
    }

    pub(super) async fn require_to_grant(
        &self,
        caller: &Caller,
        team: &str,
        role: Option<Role>,
    ) -> Result<()> {
        self.team(caller, team).await?;
        caller.require(team, Role::Owner)?;
        if team == PUBLIC_NAMESPACE && role == Some(Role::Owner) {
            return Err(ErrorKind::Invalid
                .error("only super admins run @github")
                .hint("Make them a reviewer there, or a super admin"));
        }
        Ok(())
    }
}

pub(super) async fn set(tx: &mut Tx, team: &str, user: i64, role: Option<Role>) -> Result<()> {
    let change = match role {
        Some(role) => sql!(
            "INSERT INTO members (namespace, user_id, role) VALUES ($1, $2, $3) ON CONFLICT (user_id, namespace) DO UPDATE SET role = $3",
            team,
            user,
            role
        ),
        None => sql!(
            "DELETE FROM members WHERE namespace = $1 AND user_id = $2",
            team,
            user
        ),
    };
    Ok(tx.execute(change).await?)
}
