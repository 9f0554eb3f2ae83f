//! Changes to slugs. The caller holds the platform's lock.

use headwater_protocol::Result;
use headwater_protocol::api::Holder;
use headwater_store::{Tx, sql};

use super::history::History;
use crate::catalogue::applicant::Applicant;
use crate::catalogue::search::changes;
use crate::catalogue::slugs;

/// Gives the skill a slug that no other has now. Its old one goes on leading to it.
pub(crate) async fn set_slug(tx: &mut Tx, skill: i64, slug: &str) -> Result<()> {
    let leave = "
        INSERT INTO former_slugs (namespace, slug, skill_id)
        SELECT namespace, slug, id FROM skills WHERE id = $1";
    tx.execute(sql!(leave, skill)).await?;
    let update = "UPDATE skills SET slug = $2 WHERE id = $1";
    tx.execute(sql!(update, skill, slug)).await?;
    changes::note(tx, &[skill]).await
}

/// Returns a lasting slug for a skill that is about to lose `lost`: the latest that it has had, or
/// else the one that it would get if it were new.
pub(crate) async fn keep_a_lasting_slug(tx: &mut Tx, skill: &Holder, lost: &str) -> Result<String> {
    let history = History::of_skill(tx, skill.id).await?;
    let lasting = history.lasting(skill.id, &skill.slug);
    if let Some(&slug) = lasting.iter().find(|slug| **slug != lost) {
        return Ok(slug.into());
    }
    let query = format!(
        "SELECT NULL AS item, $2 AS claim, k.path, {source_columns}
         FROM skills k
         JOIN sources s ON s.id = k.source_id
         WHERE k.id = $1",
        source_columns = Applicant::source_columns(),
    );
    let applicant: Applicant = tx.one(sql!(query, skill.id, lost)).await?;
    let slug = slugs::free_alternative(tx, &applicant).await?;
    let insert = "INSERT INTO former_slugs (namespace, slug, skill_id) VALUES ($1, $2, $3)";
    tx.execute(sql!(insert, applicant.namespace, slug, skill.id))
        .await?;
    changes::note(tx, &[skill.id]).await?;
    Ok(slug)
}

/// The latest of the skill's slugs that no other has had.
pub(crate) async fn lasting_slug(tx: &mut Tx, skill: i64, current: &str) -> Result<String> {
    let history = History::of_skill(tx, skill).await?;
    Ok(history.lasting_slug(skill, current).into())
}
