//! What goes with a change of the settings that say how people sign in.

use headwater_access::oidc::groups::{self, Effect};
use headwater_access::oidc::identities;
use headwater_access::{ActorId, Caller};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};

use super::values::Settings;

const NOBODY_RUNS_IT: &str = "No super admin is linked to the identity provider, so none can \
    sign in. Promote someone who uses single sign-on, or turn passwords on and link an account.";
const TO_FINISH: &str = "Single sign-on is on. At the provider, the redirect address is this hub's \
    `/sign-in/oidc/callback`. Each `serve` needs the secret in HEADWATER_OIDC_CLIENT_SECRET.";

/// The operator needs no way in, and so can always mend this.
pub(super) async fn check_a_way_in(
    tx: &mut Tx,
    caller: &Caller,
    before: &Settings,
    after: &Settings,
) -> Result<()> {
    if after.has_passwords {
        return Ok(());
    }
    let Some(oidc) = &after.oidc else {
        return Err(ErrorKind::Conflict
            .error("with no passwords and no single sign-on, nobody could sign in")
            .hint("`sign_in.passwords` can be off only while `oidc.issuer` and `oidc.client_id` are set"));
    };
    if caller.actor()? == ActorId::OPERATOR || only_way_in(before) == only_way_in(after) {
        return Ok(());
    }
    let is_linked = "SELECT 1 FROM identities WHERE user_id = $1 AND issuer = $2";
    if tx
        .any(sql!(is_linked, caller.actor()?, oidc.issuer))
        .await?
    {
        return Ok(());
    }
    Err(ErrorKind::Conflict
        .error("this would lock you out, as your account is not linked to that identity provider")
        .hint("Link it on your account's page, while passwords are on"))
}

/// The issuer, if passwords are off.
fn only_way_in(settings: &Settings) -> Option<&str> {
    let oidc = settings.oidc.as_ref().filter(|_| !settings.has_passwords)?;
    Some(&oidc.issuer)
}

/// Makes the change count for everyone, and returns what whoever made it should know.
/// `replaced` is the text that the setting had.
pub(super) async fn follow_up(
    tx: &mut Tx,
    before: &Settings,
    after: &Settings,
    replaced: &str,
) -> Result<Option<String>> {
    if after.oidc_trust < before.oidc_trust {
        identities::trust_for_at_most(tx, after.oidc_trust).await?;
    }
    if after.oidc_groups != before.oidc_groups {
        let effect = groups::remap(tx, &after.oidc_groups).await?;
        return Ok(tell(&effect, replaced));
    }
    if let Some(issuer) = only_way_in(after).filter(|new| Some(*new) != only_way_in(before)) {
        let admins = "
            SELECT 1 FROM identities i
            JOIN users u ON u.id = i.user_id
            WHERE i.issuer = $1 AND u.admin AND NOT u.disabled
            LIMIT 1";
        let has_an_admin = tx.any(sql!(admins, issuer)).await?;
        return Ok((!has_an_admin).then(|| NOBODY_RUNS_IT.into()));
    }
    Ok((before.oidc.is_none() && after.oidc.is_some()).then(|| TO_FINISH.into()))
}

fn tell(&Effect { raised, lowered }: &Effect, replaced: &str) -> Option<String> {
    let counts = format!("People who gained a role: {raised}. Who lost one: {lowered}.");
    match (raised, lowered) {
        (0, 0) => None,
        (_, 0) => Some(counts),
        _ => Some(format!("{counts} The setting was `{replaced}`.")),
    }
}
