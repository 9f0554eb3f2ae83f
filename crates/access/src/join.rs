//! Using an invitation.

use headwater_core::Secret;
use headwater_protocol::api::OpenInvitation;
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Store, Tx, platform, sql};

use crate::actor::{self, ActorId, ActorKind, new_name, user_named};
use crate::audit::Event;
use crate::oidc::identities;
use crate::{invitations, members, passwords, sessions};

/// Makes the account, or sets its password, and returns a session's key.
pub async fn accept(store: &Store, key: &str, name: &str, password: &Secret) -> Result<Secret> {
    // A wrong link or name is refused before the costly hash.
    let name = match invitations::get(store, key).await?.reset {
        Some(existing) => existing,
        None => new_name(name)?,
    };
    let hash = passwords::hash(store, password).await?;

    let mut tx = platform::begin_visible_change(&store.db).await?;
    let invitation = invitations::with_key(&mut tx, key).await?;
    invitations::delete(&mut tx, invitation.id).await?;
    let user = match invitation.reset {
        Some(_) => user_named(&mut tx, &name).await?,
        None => create_user(&mut tx, &name, &invitation).await?,
    };
    sessions::set_password(&mut tx, user, &hash).await?;
    identities::do_without_provider(&mut tx, user).await?;
    if invitation.admin {
        invitations::withdraw_first_links(&mut tx).await?;
    }
    if let Some(team) = &invitation.team {
        members::set_role(&mut tx, team, user, invitation.role).await?;
    }
    record(&mut tx, user, &name, &invitation).await?;
    let session = sessions::start(&mut tx, user).await?;
    tx.commit().await?;
    Ok(session)
}

async fn create_user(tx: &mut Tx, name: &str, invitation: &OpenInvitation) -> Result<ActorId> {
    let Some(id) = actor::create(tx, ActorKind::Person, name).await? else {
        return Err(ErrorKind::Conflict
            .error(format!("the name `{name}` is taken"))
            .hint("Choose another. If it is yours, ask to be added to the team by name"));
    };
    let update = "UPDATE users SET admin = $2 WHERE id = $1";
    tx.execute(sql!(update, id, invitation.admin)).await?;
    Ok(id)
}

async fn record(tx: &mut Tx, user: ActorId, name: &str, invitation: &OpenInvitation) -> Result<()> {
    let action = match invitation.reset {
        Some(_) => "user.password",
        None => "user.join",
    };
    let subject = match invitation.role {
        Some(role) => format!("{name}, as {role}"),
        None if invitation.admin => format!("{name}, as a super admin"),
        None => name.into(),
    };
    let inviter = invitation.inviter.as_ref();
    let reason = inviter.map(|inviter| format!("invited by {inviter}"));
    Event::new(action, subject)
        .in_namespace(invitation.team.as_deref())
        .because(reason.as_deref())
        .record(tx, user)
        .await
}
