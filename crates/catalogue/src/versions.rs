//! A skill's history. Yanking stops offering a version; rolling back offers an old content under a new number.

use headwater_protocol::api::{Role, Skill, SkillDetail, SkillRef};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::{Tx, sql};

use crate::audit::{self, Event};
use crate::queue::CONTENT_COLUMNS;
use crate::skills::{not_published, versions_for};
use crate::{Caller, Catalogue, Content};

impl Catalogue {
    /// Newest first, with those that were yanked.
    pub async fn versions(&self, caller: &Caller, wanted: &SkillRef) -> Result<Vec<Skill>> {
        let text = format!(
            "{} AND k.namespace = $1 AND k.slug = $2 ORDER BY v.number DESC",
            versions_for(caller)
        );
        let versions: Vec<Skill> = self
            .store
            .db
            .read()
            .await?
            .all(sql!(text, wanted.namespace, wanted.slug))
            .await?;
        if versions.is_empty() {
            Err(not_published(caller, wanted))
        } else {
            Ok(versions)
        }
    }

    /// With the version before it as its base. A yanked one is never shown, not even as removed lines.
    pub async fn version_content(&self, skill: &Skill) -> Result<Content> {
        let before = "SELECT i.id FROM versions v CROSS JOIN review_items i
            WHERE v.skill_id = $1 AND i.id = v.item_id AND i.state = 'approved' AND v.number < (SELECT number FROM versions WHERE item_id = $2)
            ORDER BY v.number DESC LIMIT 1";
        let base = self
            .store
            .db
            .read()
            .await?
            .optional(sql!(before, skill.id, skill.item))
            .await?;
        self.content(skill.item, base).await
    }

    pub async fn skill_detail(&self, caller: &Caller, wanted: &SkillRef) -> Result<SkillDetail> {
        let skill = self.skill(caller, wanted).await?;
        let query = sql!(
            "SELECT files, findings FROM review_items WHERE id = $1",
            skill.item
        );
        let (files, findings) = self.store.db.read().await?.one(query).await?;
        Ok(SkillDetail {
            skill,
            files,
            findings,
        })
    }

    /// The newest version that is left goes live. Yanked content does not come back for review.
    pub async fn yank(
        &self,
        caller: &Caller,
        wanted: &SkillRef,
        reason: Option<&str>,
    ) -> Result<Vec<Skill>> {
        let version = self.version_to_change(caller, wanted).await?;
        let mut tx = self
            .begin_on_version(caller, wanted, "skill.yank", reason)
            .await?;
        tx.execute(sql!(
            "UPDATE review_items SET state = 'yanked' WHERE id = $1",
            version.item
        ))
        .await?;
        self.finish_on_version(tx, caller, wanted, version.id).await
    }

    /// Clients take a lower number for no update, so the old content gets the next one.
    pub async fn roll_back(
        &self,
        caller: &Caller,
        wanted: &SkillRef,
        reason: Option<&str>,
    ) -> Result<Vec<Skill>> {
        let version = self.version_to_change(caller, wanted).await?;
        if version.yanked && reason.is_none_or(|reason| reason.trim().is_empty()) {
            return Err(ErrorKind::Invalid
                .error(format!("{wanted} was yanked"))
                .hint("Say why it is fit to offer again, with --reason"));
        }
        let mut tx = self
            .begin_on_version(caller, wanted, "skill.rollback", reason)
            .await?;
        let is_live = "SELECT 1 FROM skills k JOIN review_items i ON i.id = k.live_item WHERE k.id = $1 AND i.content_hash = $2
                       AND NOT EXISTS (SELECT 1 FROM versions WHERE skill_id = k.id AND number > (SELECT number FROM versions WHERE item_id = i.id))";
        if tx
            .optional::<i64>(sql!(is_live, version.id, version.content_hash))
            .await?
            .is_some()
        {
            return Err(ErrorKind::Conflict.error(format!(
                "the newest version has the content of {wanted} already"
            )));
        }
        let copy = format!(
            "INSERT INTO review_items (source_id, path, state, created_at, decided_at, decided_by, reason, {CONTENT_COLUMNS})
             SELECT (SELECT source_id FROM skills WHERE id = $2), $3, 'approved', $4, $4, $5, $6, {CONTENT_COLUMNS}
             FROM review_items WHERE id = $1 RETURNING id"
        );
        let item: i64 = tx
            .one(sql!(
                copy,
                version.item,
                version.id,
                version.path,
                self.store.clock.now(),
                caller.name,
                reason
            ))
            .await?;
        let number = "INSERT INTO versions (item_id, skill_id, number, version) SELECT $1, $2, COUNT(*), '1.0.' || COUNT(*) FROM versions WHERE skill_id = $2";
        tx.execute(sql!(number, item, version.id)).await?;
        self.finish_on_version(tx, caller, wanted, version.id).await
    }

    async fn version_to_change(&self, caller: &Caller, wanted: &SkillRef) -> Result<Skill> {
        let versions = self.versions(caller, wanted).await?;
        caller.require(&wanted.namespace, Role::Reviewer)?;
        let version = versions
            .into_iter()
            .find(|one| Some(&one.version) == wanted.version.as_ref());
        version.ok_or_else(|| not_published(caller, wanted))
    }

    async fn begin_on_version(
        &self,
        caller: &Caller,
        wanted: &SkillRef,
        action: &str,
        reason: Option<&str>,
    ) -> Result<Tx> {
        let mut tx = self.begin_change().await?;
        let event = Event {
            action,
            namespace: Some(&wanted.namespace),
            subject: wanted.to_string(),
            reason,
        };
        audit::record(&mut tx, caller, self.store.clock.now(), &[event]).await?;
        Ok(tx)
    }

    async fn finish_on_version(
        &self,
        mut tx: Tx,
        caller: &Caller,
        wanted: &SkillRef,
        skill: i64,
    ) -> Result<Vec<Skill>> {
        let go_live = "UPDATE skills SET live_item = (SELECT item_id FROM versions v CROSS JOIN review_items i
                       WHERE v.skill_id = $1 AND i.id = v.item_id AND i.state = 'approved' ORDER BY v.number DESC LIMIT 1) WHERE id = $1";
        tx.execute(sql!(go_live, skill)).await?;
        tx.commit().await?;
        self.update_search().await?;
        self.versions(caller, wanted).await
    }
}
