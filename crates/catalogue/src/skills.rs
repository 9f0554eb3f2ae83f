//! Published versions. Every route that offers a skill asks here.

use std::io;

use bytes::Bytes;
use futures_util::Stream;
use headwater_protocol::api::{Role, Skill, SkillRef};
use headwater_protocol::{ErrorKind, Result};
use headwater_store::sql;

use crate::{Caller, Catalogue};

const VERSIONS: &str = r#"
    SELECT k.namespace, k.slug, v.version, i.name, i.description, s.name AS source, k.path,
           i.commit_id AS "commit", n.public, i.content_hash, i.archive_digest, i.decided_at AS published_at,
           CASE WHEN s.unreachable OR s.state = 'removed' THEN 'unreachable'
                WHEN p.state = 'missing' THEN 'missing' ELSE 'present' END AS upstream
    FROM skills k
    JOIN namespaces n ON n.name = k.namespace
    JOIN versions v ON v.skill_id = k.id
    JOIN review_items i ON i.id = v.item_id
    JOIN sources s ON s.id = k.source_id
    LEFT JOIN packages p ON p.source_id = k.source_id AND p.path = k.path"#;

fn visible_to(caller: &Caller) -> String {
    format!("{VERSIONS} WHERE (n.public OR {})", caller.has_in("k.namespace", Role::Member))
}

impl Catalogue {
    /// The live version of every skill that the caller may see.
    pub async fn skills(&self, caller: &Caller) -> Result<Vec<Skill>> {
        let query = sql!(format!("{} AND v.item_id = k.live_item", visible_to(caller)));
        let mut skills: Vec<Skill> = self.store.db.read().await?.all(query).await?;
        skills.sort_by(|a, b| (&a.namespace, &a.slug).cmp(&(&b.namespace, &b.slug)));
        Ok(skills)
    }

    /// A skill that the caller may not see gives the same error as one that does not exist.
    pub async fn skill(&self, caller: &Caller, wanted: &SkillRef) -> Result<Skill> {
        let text = format!(
            "{} AND k.namespace = $1 AND k.slug = $2
             AND (v.version = $3 OR ($3 IS NULL AND v.item_id = k.live_item))",
            visible_to(caller)
        );
        let query = sql!(text, wanted.namespace, wanted.slug, wanted.version);
        self.store.db.read().await?.optional(query).await?.ok_or_else(|| {
            ErrorKind::NotFound.error(format!("{wanted} is not published")).hint(match caller.name {
                None => "Check the name. A members-only skill needs a token, in HEADWATER_TOKEN",
                _ => "`headwater skill list` shows what is published, `headwater review list` what awaits approval",
            })
        })
    }

    /// The size and the bytes of a version's zip.
    pub async fn archive(
        &self,
        skill: &Skill,
    ) -> Result<(u64, impl Stream<Item = io::Result<Bytes>> + use<>)> {
        Ok(self.store.objects.stream(skill.archive_digest).await?)
    }
}
