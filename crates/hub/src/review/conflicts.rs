//! A conflict is a newcomer that may be a skill which is published already.

use headwater_protocol::Result;
use headwater_protocol::api::Candidate;
use headwater_skill::{PackageKind, place};
use headwater_store::{Connection, sql};
use serde::Deserialize;

use crate::sources::source::{Kind, Source};

const PREDECESSORS: &str = "SELECT k.slug, k.path, i.name, i.content_id";
/// A blocked skill counts too, or a move would let it in again as a new one.
const LATEST_ITEM: &str = "COALESCE(
    k.live_item,
    (SELECT MAX(item_id) FROM versions WHERE skill_id = k.id AND block_id IS NOT NULL)
)";

/// A published skill that a newcomer could turn out to be.
#[derive(Deserialize)]
struct Predecessor {
    slug: String,
    path: String,
    name: String,
    content_id: i64,
}

/// All that a source's newcomers could turn out to be.
#[derive(Default)]
pub(super) struct Predecessors(Vec<Predecessor>);

impl Predecessors {
    /// `paths` are those of the newcomers.
    pub async fn load(db: &mut Connection, source: &Source, paths: &[&str]) -> Result<Self> {
        if paths.is_empty() {
            return Ok(Self::default());
        }
        let mut all = gone_from(db, source).await?;
        if source.kind == Kind::Uploads {
            all.extend(with_slugs(db, source, paths).await?);
        } else {
            all.extend(sent_to_the_hub(db, source).await?);
        }
        all.sort_by(|a, b| a.slug.cmp(&b.slug));
        all.dedup_by(|a, b| a.slug == b.slug);
        Ok(Self(all))
    }

    /// Those of a newcomer's kind, with its name or its content.
    pub fn like(&self, kind: PackageKind, name: &str, content_id: i64) -> Vec<Candidate> {
        let is_alike = |one: &&Predecessor| {
            PackageKind::at(&one.path) == kind && (one.content_id == content_id || one.name == name)
        };
        let alike = self.0.iter().filter(is_alike).map(|one| Candidate {
            slug: one.slug.clone(),
            path: place::shown(&one.path),
        });
        alike.collect()
    }
}

/// The source's own skills whose paths are missing. One of them may have moved and changed.
async fn gone_from(db: &mut Connection, source: &Source) -> Result<Vec<Predecessor>> {
    let query = format!(
        "{PREDECESSORS}
         FROM packages p
         JOIN skills k ON k.source_id = p.source_id AND k.path = p.path
         JOIN items i ON i.id = {LATEST_ITEM}
         WHERE p.state = 'missing' AND p.source_id = $1"
    );
    Ok(db.all(sql!(query, source.id)).await?)
}

/// The team's skills that were uploaded. One of them may have been put into this source since.
async fn sent_to_the_hub(db: &mut Connection, source: &Source) -> Result<Vec<Predecessor>> {
    let query = format!(
        "{PREDECESSORS}
         FROM sources s
         JOIN skills k ON k.source_id = s.id
         JOIN items i ON i.id = {LATEST_ITEM}
         WHERE s.kind IN ('folder', 'uploads') AND s.namespace = $2 AND s.id <> $1"
    );
    Ok(db.all(sql!(query, source.id, source.namespace)).await?)
}

/// The team's skills from other sources that have or had these slugs. An upload's path is its slug.
async fn with_slugs(
    db: &mut Connection,
    source: &Source,
    slugs: &[&str],
) -> Result<Vec<Predecessor>> {
    let query = format!(
        "{PREDECESSORS}
         FROM skills k
         JOIN items i ON i.id = {LATEST_ITEM}
         WHERE k.source_id <> $1 AND k.id IN (
             SELECT id FROM skills WHERE namespace = $2 AND slug IN ({{rows}})
             UNION ALL
             SELECT skill_id FROM former_slugs WHERE namespace = $2 AND slug IN ({{rows}})
         )"
    );
    let query = sql!(query, source.id, source.namespace).list(slugs);
    Ok(db.all(query).await?)
}
