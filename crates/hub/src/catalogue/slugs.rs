//! Which slug a new skill gets.
//!
//! Each package that may yet be published claims its plain name, and the best claim wins. All
//! rivals are weighed, whichever of them are asked about. So approving one changes nothing for the
//! others, and the order of approval does not matter.

use std::collections::{HashMap, HashSet};

use headwater_protocol::Result;
use headwater_protocol::api::NameHolder;
use headwater_skill::{PackageKind, place};
use headwater_store::{Connection, sql, unindexed};
use itertools::Itertools;
use serde::Deserialize;

use super::applicant::{Applicant, Name, SENIORITY};
use super::names::NAMED;
use super::plain_names;
use crate::contents::parts;
use crate::review::item::OPEN;

/// The states of a package that is listed, and still to be verified.
///
/// The index of their claims is partial, and is used only by a query that has these very words.
const ON_ITS_WAY: &str = "('wanted', 'admitted', 'received', 'retry', 'blocked', 'held')";

/// What an item would be published as, if it were approved now.
#[derive(Clone)]
pub(crate) struct Proposal {
    pub slug: String,
    /// For a plugin whose own skill has its name.
    pub plain_name: Option<String>,
    /// An earlier source that is still to be read, and may have the better claim to that slug.
    pub unread_source: Option<String>,
}

#[derive(Deserialize)]
struct UnreadSource {
    name: String,
    named_order: i64,
}

/// A proposal for each of the items that is open and updates no skill, by its id.
///
/// They hold for as long as the caller holds the platform's lock.
pub(crate) async fn propose(db: &mut Connection, items: &[i64]) -> Result<HashMap<i64, Proposal>> {
    let asking = claims_of_items(db, items).await?;
    let mut slugs = assign(db, &asking).await?;
    let mut unread = HashMap::new();
    let namespaces: HashSet<&String> = asking.iter().map(|one| &one.namespace).collect();
    for namespace in namespaces {
        unread.insert(namespace, earliest_unread(db, namespace).await?);
    }
    let mut yielding = HashSet::new();
    for applicant in asking
        .iter()
        .filter(|one| PackageKind::at(&one.path).is_plugin())
    {
        let slug = applicant.item.and_then(|item| slugs.get(&item));
        if slug != Some(&applicant.claim) && yields_to_its_skill(db, applicant).await? {
            yielding.insert(applicant.item);
        }
    }
    let proposals = asking.iter().filter_map(|applicant| {
        let item = applicant.item?;
        let slug = slugs.remove(&item)?;
        let rival = unread.get(&applicant.namespace)?.as_ref();
        let rival =
            rival.filter(|one| slug == applicant.claim && one.named_order < applicant.seniority);
        let proposal = Proposal {
            slug,
            plain_name: yielding
                .contains(&applicant.item)
                .then(|| applicant.claim.clone()),
            unread_source: rival.map(|one| one.name.clone()),
        };
        Some((item, proposal))
    });
    Ok(proposals.collect())
}

/// What keeps an open item from its plain name, if anything does.
pub(crate) async fn holder_of_name(db: &mut Connection, item: i64) -> Result<Option<NameHolder>> {
    let Some(asking) = claims_of_items(db, &[item]).await?.pop() else {
        return Ok(None);
    };
    let holder = holder_against(db, &asking).await?;
    Ok(holder.map(|holder| NameHolder {
        path: place::shown(&holder.path),
        ..holder
    }))
}

/// Whether it is a plugin whose name is held by a skill in it, and is no other plugin's.
async fn yields_to_its_skill(db: &mut Connection, plugin: &Applicant) -> Result<bool> {
    let holder = holder_against(db, plugin).await?;
    let Some((holder, item)) = holder
        .filter(|one| one.source == plugin.source)
        .zip(plugin.item)
    else {
        return Ok(false);
    };
    let is_its_own = parts::places_in(db, item, &plugin.path)
        .await?
        .contains(&holder.path);
    Ok(is_its_own
        && plain_names::slug_for(db, &plugin.namespace, &plugin.claim)
            .await?
            .is_none())
}

async fn holder_against(db: &mut Connection, asking: &Applicant) -> Result<Option<NameHolder>> {
    let published = format!(
        "SELECT CAST($2 AS TEXT) AS name, s.name AS source, k.path, k.slug AS skill,
                CAST(NULL AS BIGINT) AS item
         FROM skills k
         JOIN sources s ON s.id = k.source_id
         WHERE k.id = {NAMED}"
    );
    let published = sql!(published, asking.namespace, asking.claim);
    if let Some(holder) = db.optional(published).await? {
        return Ok(Some(holder));
    }
    let mut rivals = claims_to(db, vec![&asking.claim], asking.seniority).await?;
    rivals.retain(|one| one.namespace == asking.namespace && one.rank() < asking.rank());
    let best = rivals.into_iter().min_by_key(Applicant::rank);
    Ok(best.map(|rival| NameHolder {
        name: rival.claim,
        source: rival.source,
        path: rival.path,
        skill: None,
        item: rival.item,
    }))
}

/// The first of the applicant's alternatives that nobody has had, and that nobody claims.
pub(super) async fn free_alternative(db: &mut Connection, applicant: &Applicant) -> Result<String> {
    let mut attempt = 1;
    loop {
        let choice = applicant.choice(attempt)?;
        let taken = unavailable(db, &HashSet::from([choice.clone()]), attempt).await?;
        if !taken.contains(&choice) {
            return Ok(choice.slug);
        }
        attempt += 1;
    }
}

/// In each round everyone who is left tries its next choice, and the best claims go first.
async fn assign(db: &mut Connection, asking: &[Applicant]) -> Result<HashMap<i64, String>> {
    let items: HashSet<Option<i64>> = asking.iter().map(|one| one.item).collect();
    let is_asking = |applicant: &Applicant| items.contains(&applicant.item);
    let latest = asking.iter().map(|one| one.seniority).max().unwrap_or(0);
    let plain = asking.iter().map(|one| one.claim.as_str());
    let plain = plain.unique().collect_vec();
    let mut waiting = claims_to(db, plain, latest).await?;
    waiting.retain(|rival| !is_asking(rival));
    waiting.extend_from_slice(asking);
    waiting.sort_by_cached_key(Applicant::rank);

    let mut slugs = HashMap::new();
    let mut taken = HashSet::new();
    let mut attempt = 0;
    while waiting.iter().any(is_asking) {
        let asked = waiting.iter().filter(|one| is_asking(one));
        let asked: HashSet<Name> = asked.map(|one| one.choice(attempt)).try_collect()?;
        taken.extend(unavailable(db, &asked, attempt).await?);
        let keepers =
            plain_names::keepers(db, asked.iter().map(|name| &*name.slug).collect()).await?;
        for applicant in std::mem::take(&mut waiting) {
            let choice = applicant.choice(attempt)?;
            if !asked.contains(&choice) {
                // It is a rival with another owner, and is in nobody's way from here on.
                continue;
            }
            let keeper = keepers.get(&choice);
            let is_kept =
                keeper.is_some_and(|one| !one.admits(applicant.source_id, &applicant.path));
            if is_kept || !taken.insert(choice.clone()) {
                waiting.push(applicant);
            } else if let Some(item) = applicant.item {
                slugs.insert(item, choice.slug);
            }
        }
        attempt += 1;
    }
    Ok(slugs)
}

/// Has those of the names that a skill has or had. After the first attempt it also has those that
/// are claimed, so that an alternative never takes another skill's plain name.
async fn unavailable(
    db: &mut Connection,
    names: &HashSet<Name>,
    attempt: usize,
) -> Result<HashSet<Name>> {
    let slugs = names.iter().map(|name| name.slug.as_str());
    let slugs = slugs.unique().collect_vec();
    let query = "
        SELECT namespace, slug
        FROM (
            SELECT namespace, slug FROM skills
            UNION ALL
            SELECT namespace, slug FROM former_slugs
        ) given
        WHERE slug IN ({rows})";
    let mut found: Vec<Name> = db.all(sql!(query).page(slugs.clone())).await?;
    if attempt > 0 {
        for rival in claims_to(db, slugs, i64::MAX).await? {
            found.push(rival.choice(0)?);
        }
    }
    Ok(found.into_iter().collect())
}

async fn claims_of_items(db: &mut Connection, items: &[i64]) -> Result<Vec<Applicant>> {
    let query = format!(
        "SELECT i.id AS item, i.claim, i.path, {source_columns}
         FROM items i
         CROSS JOIN sources s
         WHERE i.id IN ({{rows}}) AND {state} IN {OPEN} AND s.id = i.source_id
           AND (SELECT id FROM skills WHERE source_id = i.source_id AND path = i.path) IS NULL",
        source_columns = Applicant::source_columns(),
        state = unindexed("i.state"),
    );
    Ok(db.all(sql!(query).page(items.into())).await?)
}

/// The claims to these slugs in any namespace, from sources that stand no later than `latest`.
async fn claims_to(db: &mut Connection, slugs: Vec<&str>, latest: i64) -> Result<Vec<Applicant>> {
    let source_columns = Applicant::source_columns();
    let counts = format!(
        "s.id = offer.source_id AND {SENIORITY} <= $1
         AND (SELECT id FROM skills WHERE source_id = s.id AND path = offer.path) IS NULL"
    );
    // A disabled source's items can be approved, but its packages are not collected.
    let query = format!(
        "SELECT offer.id AS item, offer.claim, offer.path, {source_columns}
         FROM items offer
         CROSS JOIN sources s
         WHERE offer.claim IN ({{rows}}) AND offer.state IN {OPEN} AND {counts}
         UNION ALL
         SELECT NULL, offer.claim, offer.path, {source_columns}
         FROM packages offer
         CROSS JOIN sources s
         WHERE offer.claim IN ({{rows}}) AND offer.state IN {ON_ITS_WAY} AND {counts}
           AND s.state = 'enabled'"
    );
    Ok(db.all(sql!(query, latest).page(slugs)).await?)
}

/// Of the namespace's sources that were named and have never been listed.
///
/// One that fails may never be read, and one behind a backlog is read only after some approvals.
/// So neither is waited for.
async fn earliest_unread(db: &mut Connection, namespace: &str) -> Result<Option<UnreadSource>> {
    let query = "
        SELECT s.name, s.named_order
        FROM sources s
        CROSS JOIN tasks t
        WHERE s.namespace = $1 AND s.named_order IS NOT NULL AND s.listed_commit IS NULL
          AND s.state = 'enabled' AND s.kind NOT IN ('folder', 'uploads')
          AND t.source_id = s.id AND t.fault IS NULL AND t.waiting_in IS NULL
        ORDER BY s.named_order
        LIMIT 1";
    Ok(db.optional(sql!(query, namespace)).await?)
}
