//! A slug is a skill's name in a namespace. It is given once, and never changes.

use std::collections::HashSet;

use headwater_protocol::{ErrorKind, Result};
use headwater_skill::slug;
use headwater_store::{Connection, sql};
use itertools::Itertools;

/// A new skill that wants a slug.
pub(super) struct Applicant<'a> {
    pub name: &'a str,
    pub source_identity: &'a str,
    pub path: &'a str,
}

/// A free slug for each, in order. The caller holds the platform's lock.
///
/// The same skills get the same slugs, whatever order they are given in.
pub(super) async fn assign(
    db: &mut Connection,
    namespace: &str,
    applicants: &[Applicant<'_>],
) -> Result<Vec<String>> {
    let mut slugs = vec![String::new(); applicants.len()];
    let mut waiting = (0..applicants.len()).collect_vec();
    waiting.sort_by_key(|&index| applicants[index].rank());
    let mut taken = HashSet::new();
    let mut attempt = 0;
    while !waiting.is_empty() {
        for &index in &waiting {
            slugs[index] = applicants[index].choice(attempt)?;
        }
        let in_use = "SELECT slug FROM skills WHERE namespace = $1 AND slug IN ({rows})";
        let in_use = sql!(in_use, namespace).list(waiting.iter().map(|&index| &slugs[index]));
        taken.extend(db.all::<String>(in_use).await?);
        waiting.retain(|&index| !taken.insert(slugs[index].clone()));
        attempt += 1;
    }
    Ok(slugs)
}

impl Applicant<'_> {
    /// Within a source, the shallowest path has the best claim.
    fn rank(&self) -> impl Ord {
        let depth = self.path.matches('/').count();
        (self.source_identity, depth, self.path)
    }

    /// First its plain name, and then that name with a hash of where it comes from.
    fn choice(&self, attempt: usize) -> Result<String> {
        let plain = slug::plain(self.name);
        let Some(alternative) = attempt.checked_sub(1) else {
            return Ok(plain);
        };
        let origin = format!("{}\0{}", self.source_identity, self.path);
        let choice = slug::alternatives(&plain, &origin).nth(alternative);
        choice.ok_or_else(|| ErrorKind::Conflict.error(format!("no slug is free for `{plain}`")))
    }
}
