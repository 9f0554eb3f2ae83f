//! What each index holds, as the database has it.

use foldhash::HashSet;
use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_search::{Document, Snapshot, key_of};
use headwater_skill::plugin::README;
use headwater_skill::{MANIFEST, PackageKind, Sketch, archive};
use headwater_store::{Connection, Store, sql, unindexed};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::changes;
use super::reach::indexed_under;
use crate::catalogue::visible::NEEDS_NO_CREDENTIALS;
use crate::contents::archives::unreadable;
use crate::review::item::OPEN;

/// How much of a `SKILL.md` is indexed.
const MOST_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Shelf {
    /// Each skill's live version.
    Live,
    /// The name and the description of each item that awaits review.
    Open,
}

/// How far the database has come. An index is current if it is labelled with the same.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Position {
    pub change: i64,
    pub mark: String,
    pub purges: u64,
    /// Items open and close under no common lock, so their changes cannot be numbered. This is how
    /// many there are, with the sums of their ids and their sources', and the last team's renaming.
    open: String,
}

/// A document, before its text is read.
#[derive(Deserialize)]
pub(super) struct Row {
    id: i64,
    content: i64,
    namespace: String,
    /// The place of a live version.
    path: Option<String>,
    source_id: i64,
    is_confidential: bool,
    slug: String,
    /// Separated by spaces.
    former_slugs: Option<String>,
    name: String,
    description: String,
    sketch: Sketch,
    archive: Option<Digest>,
}

#[derive(Deserialize)]
struct OpenItem {
    id: i64,
    source_id: i64,
    namespace: String,
}

impl Shelf {
    pub(super) async fn position(self, db: &mut Connection) -> Result<Position> {
        let open = match self {
            Self::Live => "''".into(),
            Self::Open => format!(
                "(SELECT COUNT(*) || ' ' || COALESCE(SUM(id) || ' ' || SUM(source_id), '')
                         || COALESCE(' ' || (SELECT MAX(id) FROM former_namespaces), '')
                  FROM items WHERE state IN {OPEN})"
            ),
        };
        let query = format!(
            "SELECT id AS change, mark, {open} AS open,
                    (SELECT COUNT(*) FROM contents WHERE purged) AS purges
             FROM skill_changes
             ORDER BY id DESC
             LIMIT 1"
        );
        Ok(db.one(sql!(query)).await?)
    }

    pub(super) async fn all(self, db: &mut Connection) -> Result<Vec<i64>> {
        let query = match self {
            Self::Live => "SELECT id FROM skills WHERE live_item IS NOT NULL".into(),
            Self::Open => format!("SELECT id FROM items WHERE state IN {OPEN}"),
        };
        Ok(db.all(sql!(query)).await?)
    }

    /// The ids that an index has wrongly, or lacks.
    pub(super) async fn stale(
        self,
        db: &mut Connection,
        index: &Snapshot,
        reached: &Position,
    ) -> Result<Vec<i64>> {
        if self == Self::Live {
            return changes::after(db, reached.change).await;
        }
        let open = format!("SELECT id, source_id, namespace FROM items WHERE state IN {OPEN}");
        let open = db.all::<OpenItem>(sql!(open)).await?.into_iter();
        let open = open.map(|item| (item.id, item.source_id, key_of(&item.namespace)));
        let indexed = index
            .entries()
            .map(|entry| (entry.id, entry.source, entry.namespace));
        let (open, indexed): (HashSet<_>, _) = (open.collect(), indexed.collect());
        let differing = open.symmetric_difference(&indexed);
        Ok(differing.map(|(id, ..)| *id).unique().collect())
    }

    /// Those of the ids that belong in the index now.
    pub(super) async fn rows(self, db: &mut Connection, ids: &[i64]) -> Result<Vec<Row>> {
        let query = match self {
            Self::Live => "
                SELECT k.id, k.namespace, k.path, k.source_id, k.slug, FALSE AS is_confidential,
                       i.name, i.archive_digest AS archive, c.id AS content, c.description, c.sketch,
                       (SELECT string_agg(slug, ' ') FROM former_slugs WHERE skill_id = k.id)
                           AS former_slugs
                FROM skills k
                CROSS JOIN items i
                CROSS JOIN contents c
                WHERE k.id IN ({rows}) AND i.id = k.live_item AND c.id = i.content_id"
                .into(),
            Self::Open => format!(
                "SELECT i.id, i.namespace, i.source_id, COALESCE(i.claim, '') AS slug,
                        NOT ({NEEDS_NO_CREDENTIALS}) AS is_confidential,
                        i.name, NULL AS archive, c.id AS content, c.description, '' AS sketch,
                        NULL AS former_slugs, NULL AS path
                 FROM items i
                 CROSS JOIN sources
                 CROSS JOIN contents c
                 WHERE i.id IN ({{rows}}) AND {state} IN {OPEN}
                   AND sources.id = i.source_id AND c.id = i.content_id",
                state = unindexed("i.state"),
            ),
        };
        Ok(db.all(sql!(query).list(ids)).await?)
    }
}

impl Row {
    /// It blocks.
    pub fn with_text(self, store: &Store) -> Result<Document> {
        let text = self.archive.map(|archive| manifest_of(store, archive));
        let text = text.transpose()?.unwrap_or_default();
        let former_slugs = self.former_slugs.unwrap_or_default();
        Ok(Document {
            id: self.id,
            content: self.content,
            namespace: indexed_under(
                &self.namespace,
                PackageKind::at(&self.path.unwrap_or_default()),
            ),
            source: self.source_id,
            is_confidential: self.is_confidential,
            slug: self.slug,
            former_slugs: former_slugs.split_whitespace().map(Into::into).collect(),
            name: self.name,
            description: self.description,
            likeness: likeness(&self.sketch, &text),
            text,
        })
    }
}

/// A lost or damaged archive is for `check` to report, and its name can still be found. A store that
/// does not answer is an error, or the text would be missing for good.
fn manifest_of(store: &Store, archive: Digest) -> Result<String> {
    let object = match store.objects.open(archive) {
        Err(headwater_store::Error::ObjectLost(_)) => return Ok(String::new()),
        opened => opened?,
    };
    let zip = object.as_archive();
    match zip.and_then(|zip| {
        zip.start_of(
            &zip.member(MANIFEST).or_else(|_| zip.member(README))?,
            MOST_BYTES,
        )
    }) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error @ archive::Error::Io(_)) => Err(unreadable(error)),
        Err(_) => Ok(String::new()),
    }
}

/// A content that was migrated has no sketch until it is analysed. A short text never has one, and
/// is like only what equals it.
fn likeness(stored: &Sketch, text: &str) -> Vec<u32> {
    let mut keys = stored.keys().to_vec();
    if keys.is_empty() {
        keys = Sketch::of(text).keys().to_vec();
    }
    if keys.is_empty() && !text.is_empty() {
        keys.push(key_of(text) as u32);
    }
    keys
}
