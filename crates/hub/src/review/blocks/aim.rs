//! What a request means, and whether its caller may ask for it.

use headwater_access::{Caller, teams};
use headwater_core::Digest;
use headwater_protocol::api::{BlockTarget, Role, SkillRef, TakeBack, namespace_name};
use headwater_protocol::{Error, ErrorKind, NextStep, Result};
use headwater_store::{Connection, Store, sql};
use itertools::Itertools;
use serde::Deserialize;

use crate::catalogue::skills;
use crate::review::item::{OPEN, no_such_item};
use crate::sources::source::no_such_source;

/// A target that was found, and where it is to count.
pub(super) struct Aim {
    /// In words.
    pub subject: String,
    /// `None` for the whole hub.
    pub namespace: Option<String>,
    pub thing: Thing,
    /// Whether it belongs to another team than the one that it is to count in.
    pub is_foreign: bool,
}

pub(super) enum Thing {
    Content(Digest),
    Skill(i64),
    Source {
        id: i64,
        /// Of a repository, which is the same in every team and at every ref.
        identity: Option<String>,
    },
    Block(i64),
}

/// A target, before it is known where it is to count.
struct Found {
    subject: String,
    /// The team that it belongs to.
    home: Option<String>,
    thing: Thing,
}

impl Aim {
    pub async fn take(store: &Store, caller: &Caller, request: &TakeBack) -> Result<Self> {
        caller.require_anywhere(Role::Reviewer)?;
        let found = match request.target.parse()? {
            BlockTarget::Skill(name) => find_skill(store, caller, &name).await?,
            BlockTarget::Content(hash) => find_content(store, caller, hash).await?,
            BlockTarget::Source(id) => find_source(store, caller, id).await?,
            BlockTarget::Item(id) => find_item(store, caller, id).await?,
            BlockTarget::Block(id) => find_block(store, caller, id).await?,
        };
        let named = request.namespace.as_deref().map(namespace_name);
        let namespace = match (&found.thing, named) {
            (Thing::Block(_), _) => found.home.clone(),
            (_, Some(team)) => Some(teams::get(store, caller, team).await?.name),
            (_, None) if caller.is_admin() => None,
            (_, None) => Some(own_team(store, caller, &found).await?),
        };
        match &namespace {
            Some(team) => caller.require(team, Role::Reviewer)?,
            None => caller.require_admin()?,
        }
        Ok(Self {
            subject: found.subject,
            is_foreign: namespace.is_some() && found.home.is_some() && namespace != found.home,
            namespace,
            thing: found.thing,
        })
    }

    /// Its namespace, as the tables have it.
    pub fn scope(&self) -> &str {
        self.namespace.as_deref().unwrap_or_default()
    }

    /// The keys of the place where nothing may be approved. The first is the most lasting.
    pub fn places(&self) -> Vec<String> {
        match &self.thing {
            Thing::Skill(id) => vec![format!("skill:{id}")],
            Thing::Source { id, identity } => {
                let names = identity.iter().cloned().chain([id.to_string()]);
                names.map(|name| format!("source:{name}")).collect()
            }
            Thing::Content(_) | Thing::Block(_) => Vec::new(),
        }
    }

    /// The hashes of all that it has held, and then those of the same bytes with other execute
    /// bits. Among them is the hash with none, by which such a twin is known if it arrives later.
    pub async fn contents(&self, db: &mut Connection) -> Result<Vec<Digest>> {
        let own = self.own_contents(db).await?;
        if let Thing::Block(_) = self.thing {
            return Ok(own);
        }
        let bare = "SELECT COALESCE(hash_without_bits, hash) FROM contents WHERE hash IN ({rows})";
        let bare: Vec<Digest> = db.all(sql!(bare).list(&own)).await?;
        let twins = sql!("SELECT hash FROM contents WHERE hash_without_bits IN ({rows})");
        let twins: Vec<Digest> = db.all(twins.list(bare.iter().chain(&own).unique())).await?;
        let others = bare.into_iter().chain(twins).sorted();
        Ok(own.into_iter().chain(others).unique().collect())
    }

    async fn own_contents(&self, db: &mut Connection) -> Result<Vec<Digest>> {
        let query = match &self.thing {
            Thing::Content(hash) => return Ok(vec![*hash]),
            Thing::Skill(id) => {
                // Only its own team may know what awaits review.
                let query = format!(
                    "SELECT c.hash FROM items i
                     CROSS JOIN contents c
                     WHERE c.id = i.content_id AND i.id IN (
                         SELECT item_id FROM versions WHERE skill_id = $1
                         UNION ALL
                         SELECT waiting.id FROM skills k
                         CROSS JOIN items waiting
                         WHERE k.id = $1 AND $2 IN ('', k.namespace) AND waiting.state IN {OPEN}
                           AND waiting.source_id = k.source_id AND waiting.path = k.path
                     )"
                );
                sql!(query, id, self.scope())
            }
            Thing::Source { id, identity } => {
                let query = "
                    SELECT c.hash FROM sources s
                    CROSS JOIN items i
                    CROSS JOIN contents c
                    WHERE (s.id = $1 OR (s.identity = $2 AND $3 IN ('', s.namespace)))
                      AND i.source_id = s.id AND c.id = i.content_id";
                sql!(query, id, identity, self.scope())
            }
            Thing::Block(id) => sql!(
                "SELECT key FROM blocked WHERE block_id = $1 AND key NOT LIKE '%:%'",
                id
            ),
        };
        let hashes: Vec<Digest> = db.all(query).await?;
        Ok(hashes.into_iter().sorted().dedup().collect())
    }
}

/// The team that a reviewer must mean. Any doubt is refused, as they may think that they are
/// blocking it for everyone.
async fn own_team(store: &Store, caller: &Caller, found: &Found) -> Result<String> {
    let visible = teams::list(store, caller).await?.into_iter();
    let names = visible.map(|team| team.name);
    let own = Vec::from_iter(names.filter(|name| caller.has(name, Role::Reviewer)));
    match (&found.home, &own[..]) {
        (Some(home), _) if own.contains(home) => Ok(home.clone()),
        (None, [only]) => Ok(only.clone()),
        _ => Err(ErrorKind::Forbidden
            .error(format!(
                "only a super admin can do that to {} on the whole hub",
                found.subject
            ))
            .hint("You can do it within a team that you review for")
            .next_step(NextStep::ChooseTeam {
                team: own.first().map_or("", String::as_str).into(),
            })),
    }
}

async fn find_skill(store: &Store, caller: &Caller, name: &SkillRef) -> Result<Found> {
    let versions = skills::every_version(store, caller, name).await?;
    let mut versions = versions.into_iter();
    let meant = versions.find(|one| name.version.as_ref().is_none_or(|it| *it == one.version));
    let meant = meant.ok_or_else(|| skills::not_published(caller, name))?;
    Ok(Found {
        subject: name.with_slug(&meant.slug).to_string(),
        thing: match name.version {
            Some(_) => Thing::Content(meant.content_hash),
            None => Thing::Skill(meant.id),
        },
        home: Some(meant.namespace),
    })
}

/// Locks and indexes name a version by its archive's digest, so that is taken too.
async fn find_content(store: &Store, caller: &Caller, typed: Digest) -> Result<Found> {
    let mut db = store.db.read().await?;
    let mut hash = typed;
    let is_a_content = sql!("SELECT 1 FROM contents WHERE hash = $1", typed);
    if !db.any(is_a_content).await? {
        let of_archive = format!(
            "SELECT c.hash FROM items i
             CROSS JOIN contents c
             WHERE i.archive_digest = $1 AND c.id = i.content_id AND ({is_member} OR EXISTS (
                 SELECT 1 FROM namespaces WHERE name = i.namespace AND public
             ))
             LIMIT 1",
            is_member = caller.has_in("i.namespace", Role::Member),
        );
        hash = db.optional(sql!(of_archive, typed)).await?.unwrap_or(typed);
    }
    Ok(Found {
        subject: format!("content {hash}"),
        home: None,
        thing: Thing::Content(hash),
    })
}

async fn find_source(store: &Store, caller: &Caller, id: i64) -> Result<Found> {
    #[derive(Deserialize)]
    struct SourceRow {
        namespace: String,
        name: String,
        identity: Option<String>,
    }
    let query = "
        SELECT namespace, name,
               CASE WHEN kind IN ('folder', 'uploads') THEN NULL ELSE identity END AS identity
        FROM sources
        WHERE id = $1 AND kind <> 'rule'";
    let row: Option<SourceRow> = store.db.read().await?.optional(sql!(query, id)).await?;
    let row = row.ok_or_else(|| no_such_source(id))?;
    caller.require_on(&row.namespace, Role::Member, || no_such_source(id))?;
    Ok(Found {
        subject: format!("source {}", row.name),
        home: Some(row.namespace),
        thing: Thing::Source {
            id,
            identity: row.identity,
        },
    })
}

async fn find_item(store: &Store, caller: &Caller, id: i64) -> Result<Found> {
    #[derive(Deserialize)]
    struct ItemRow {
        namespace: String,
        hash: Digest,
    }
    let query = "
        SELECT i.namespace, c.hash FROM items i
        JOIN contents c ON c.id = i.content_id
        WHERE i.id = $1";
    let row: Option<ItemRow> = store.db.read().await?.optional(sql!(query, id)).await?;
    let row = row.ok_or_else(|| no_such_item(id))?;
    caller.require_on(&row.namespace, Role::Member, || no_such_item(id))?;
    Ok(Found {
        subject: format!("item {id}"),
        home: Some(row.namespace),
        thing: Thing::Content(row.hash),
    })
}

async fn find_block(store: &Store, caller: &Caller, id: i64) -> Result<Found> {
    #[derive(Deserialize)]
    struct BlockRow {
        namespace: Option<String>,
        subject: String,
    }
    let query = "SELECT NULLIF(namespace, '') AS namespace, subject FROM blocks WHERE id = $1";
    let row: Option<BlockRow> = store.db.read().await?.optional(sql!(query, id)).await?;
    let row = row.ok_or_else(|| no_such_block(id))?;
    if let Some(team) = &row.namespace {
        caller.require_on(team, Role::Member, || no_such_block(id))?;
    }
    Ok(Found {
        subject: row.subject,
        home: row.namespace,
        thing: Thing::Block(id),
    })
}

fn no_such_block(id: i64) -> Error {
    ErrorKind::NotFound
        .error(format!("there is no block {id}"))
        .next_step(NextStep::ListBlocks)
}
