//! Reads a request to follow repositories: which ones, at which ref, and which of their paths.

use futures_util::{StreamExt, stream};
use headwater_access::{Caller, teams};
use headwater_core::Reference;
use headwater_protocol::api::{AddSources, Role};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Selection;
use headwater_store::Store;
use headwater_upstream::Pasted;
use headwater_upstream::github::Github;
use itertools::Itertools;

use super::look_up::LookUp;
use super::named::Named;
use crate::operations::settings::values::Settings;

const LOOK_UPS_IN_FLIGHT: usize = 8;

/// One repository of a request.
pub(crate) struct Wanted {
    pub named: Named,
    /// `None` where the request is silent, here and below.
    pub reference: Option<Reference>,
    pub only: Option<Selection>,
    pub plugins: bool,
}

/// An address that the caller may follow, and what was pasted with it.
struct Allowed {
    named: Named,
    pasted: Pasted,
}

/// It may ask hosts what was meant, so the caller holds no transaction.
pub(crate) async fn read(
    store: &Store,
    github: &Github,
    caller: &Caller,
    request: &AddSources,
) -> Result<Vec<Wanted>> {
    match &request.namespace {
        Some(typed) => caller.require(&teams::meant(store, caller, typed).await?, Role::Owner)?,
        None => caller
            .require_admin()
            .map_err(|error| caller.suggest_a_team(error, Role::Owner))?,
    }
    let mut allowed = Vec::new();
    for text in &request.sources {
        let pasted = Pasted::split(text.expose());
        let named = Named::parse(&pasted.repository, github)?;
        allowed.push(Allowed { named, pasted });
    }
    if !caller.is_local() {
        let hosts = Settings::load(&mut store.db.read().await?).await?.hosts;
        for one in &allowed {
            one.named.check_for_remote_caller(&hosts)?;
        }
    }
    let look_up = LookUp::new(github, caller);
    let settled = allowed.into_iter().map(|one| one.settle(request, &look_up));
    let settled = stream::iter(settled.collect_vec()).buffered(LOOK_UPS_IN_FLIGHT);
    settled.collect::<Vec<_>>().await.into_iter().collect()
}

pub(super) fn parse_ref(typed: &str) -> Result<Reference> {
    typed
        .parse()
        .map_err(|error| ErrorKind::Invalid.error(error))
}

pub(crate) fn parse_paths(typed: &[impl AsRef<str>]) -> Result<Selection> {
    Selection::parse(typed).map_err(|error| ErrorKind::Invalid.error(error))
}

impl Allowed {
    async fn settle(self, request: &AddSources, look_up: &LookUp) -> Result<Wanted> {
        let Self { named, mut pasted } = self;
        if let Some(given) = &request.reference {
            pasted.end_ref_after(given.trim());
        }
        if pasted.reference != request.reference {
            look_up.find_end_of_ref(&named, &mut pasted).await;
        }
        let reference = match choose_ref(request, &pasted)? {
            Some(reference) => Some(look_up.expand(&named, reference).await),
            None => None,
        };
        let paths = request.only.iter().chain(&pasted.path).collect_vec();
        let only = (!paths.is_empty()).then(|| parse_paths(&paths));
        Ok(Wanted {
            named,
            reference,
            only: only.transpose()?,
            plugins: request.plugins,
        })
    }
}

/// Every link has some ref in it, so one that is given beside a link takes its place.
fn choose_ref(request: &AddSources, pasted: &Pasted) -> Result<Option<Reference>> {
    let given = request.reference.as_deref().map(parse_ref).transpose()?;
    let in_address = pasted.reference.as_deref().map(parse_ref).transpose()?;
    match (given, in_address) {
        (Some(given), Some(other)) if given != other && !pasted.is_link => Err(ErrorKind::Invalid
            .error(format!(
                "two refs are given, `{other}` in the address and `{given}`"
            ))
            .hint("Leave one out")),
        (given, in_address) => Ok(given.or(in_address)),
    }
}
