//! A package that leaves one path and appears, unchanged, at one other is the same skill.

use std::collections::HashMap;

use headwater_core::Digest;
use headwater_protocol::Result;
use headwater_skill::PackageKind;
use headwater_store::Tx;
use itertools::Itertools;

use super::compare::Unjudged;
use super::package::{self, Package};
use crate::catalogue::publish::Move;
use crate::review::{item, known};

/// A package that is gone, and a new path that has the same content.
#[derive(Clone, Copy)]
struct Match<'a> {
    old: &'a Package,
    new: &'a str,
}

/// Carries over each skill that has exactly one match. Returns its old package, by its new path.
///
/// `gone` is every path that the listing lacks, now or since earlier. The intake makes conflicts of
/// those with several matches.
pub(super) async fn carry_over(
    tx: &mut Tx,
    source: i64,
    gone: &[Package],
    unjudged: &[Unjudged],
) -> Result<HashMap<String, Package>> {
    let packages = unjudged.iter().map(|one| &one.package);
    let newcomers = packages
        .filter(|package| !package.ever_verified)
        .collect_vec();
    if gone.is_empty() || newcomers.is_empty() {
        return Ok(HashMap::new());
    }
    let known = known::at(tx, source, &package::paths_of(gone)).await?;
    let mut gone_by_content: HashMap<(PackageKind, Digest), Vec<&Package>> = HashMap::new();
    for package in gone.iter().filter(|one| !known.at(&one.path).is_empty()) {
        let reviewed = known.at(&package.path).iter().map(|one| one.fingerprint);
        for fingerprint in reviewed.chain(package.fingerprint).unique() {
            gone_by_content
                .entry((PackageKind::at(&package.path), fingerprint))
                .or_default()
                .push(package);
        }
    }

    // An old path can match by each content that it has had, so its matches are counted over all.
    let mut matches = Vec::new();
    let mut matches_of_old: HashMap<&str, usize> = HashMap::new();
    for (content, same) in newcomers
        .into_iter()
        .into_group_map_by(|one| Some((PackageKind::at(&one.path), one.fingerprint?)))
    {
        let olds = content.and_then(|content| gone_by_content.get(&content));
        let olds = olds.map_or(&[][..], Vec::as_slice);
        for old in olds {
            *matches_of_old.entry(&old.path).or_default() += same.len();
        }
        if let ([old], [new]) = (olds, &same[..]) {
            matches.push(Match {
                old,
                new: &new.path,
            });
        }
    }
    matches.retain(|one| matches_of_old.get(&*one.old.path) == Some(&1));

    let moves = matches.iter().map(|one| Move {
        from: &one.old.path,
        to: one.new,
    });
    item::carry_over(tx, source, source, &moves.collect_vec()).await?;
    let by_new_path = matches.iter().map(|one| (one.new.into(), one.old.clone()));
    Ok(by_new_path.collect())
}
