//! The job that does what policy says.

use std::collections::{BTreeMap, HashMap};

use headwater_access::ActorId;
use headwater_core::Time;
use headwater_protocol::Result;
use headwater_protocol::api::{Hold, NewDecision, Ruling, Then};
use headwater_store::{Store, Topic, Tx, platform};
use itertools::Itertools;

use super::decisions::Decider;
use super::policy::rulebook::Rulebook;
use super::policy::{judge, trigger};
use super::subject::{self, Subject};
use super::{approve, dossier, reject};
use crate::jobs::queue::{self, Job};
use crate::sources::locked::LockedSource;

/// The items that are to be treated in each way.
#[derive(Default)]
struct Agenda {
    /// By the name of the rule, here and below.
    approve: BTreeMap<String, Vec<Subject>>,
    reject: BTreeMap<String, Vec<Subject>>,
    look_again: Vec<(i64, Time)>,
    /// The sources of those whose wait is over, if upstream still holds them.
    to_check: Vec<i64>,
}

/// Whatever it does not decide waits for a person.
///
/// The facts are read under the locks that a yank takes, so none can come between them and this.
pub(crate) async fn apply_policy(store: &Store, items: &[i64]) -> Result<()> {
    let mut tx = platform::begin(&store.db).await?;
    let mut subjects = subject::lock(&mut tx, items).await?;
    subjects.retain(|subject| subject.state.is_open());
    let dossiers = dossier::load(&mut tx, &subjects.iter().map(|one| one.id).collect_vec()).await?;
    let book = Rulebook::load(&mut tx, subjects.iter().map(|one| &*one.namespace)).await?;
    let cases = dossiers.iter().map(|one| one.case.clone()).collect();
    let mut agenda = Agenda::default();
    for (subject, ruling) in subjects.into_iter().zip(judge::rule_on_all(&book, cases)) {
        if let Some(ruling) = ruling {
            agenda.add(subject, ruling, tx.now());
        }
    }

    for (rule, subjects) in &agenda.reject {
        let reason = reason_of(rule);
        reject::reject_all(&mut tx, by_rule(&reason), subjects, &NewDecision::default()).await?;
    }
    let proposals = dossiers
        .into_iter()
        .filter_map(|one| Some((one.row.id, one.proposal?)));
    let proposals: HashMap<_, _> = proposals.collect();
    for (rule, subjects) in &agenda.approve {
        platform::note_visible_change(&mut tx).await?;
        let reason = reason_of(rule);
        approve::publish_all(&mut tx, by_rule(&reason), subjects, &proposals).await?;
    }
    queue::put_off(&mut tx, Job::ApplyPolicy, &agenda.look_again).await?;
    ask_upstream(&mut tx, agenda.to_check).await?;
    tx.wake(Topic::Progress);
    tx.commit().await?;
    Ok(())
}

impl Agenda {
    fn add(&mut self, subject: Subject, Ruling { rule, then }: Ruling, now: Time) {
        match then {
            Then::Approve => self.approve.entry(rule).or_default().push(subject),
            Then::Reject { .. } => self.reject.entry(rule).or_default().push(subject),
            Then::Wait { until } if until > now => self.look_again.push((subject.id, until)),
            Then::Wait { .. } => self.to_check.push(subject.source_id),
            Then::Hold {
                because: Hold::NameInDoubt,
            } => {
                self.look_again
                    .push((subject.id, now + trigger::WHILE_A_NAME_IS_IN_DOUBT));
            }
            Then::Hold { .. } | Then::Review { .. } => {}
        }
    }
}

/// The run that answers queues this job again.
async fn ask_upstream(tx: &mut Tx, sources: Vec<i64>) -> Result<()> {
    let sources = sources.into_iter().sorted().dedup().collect_vec();
    for mut source in LockedSource::lock_all(tx, &sources).await? {
        source.task.holds_up_a_rule = true;
        source.task.request(tx.now());
        source.save(tx).await?;
    }
    Ok(())
}

fn reason_of(rule: &str) -> String {
    format!("rule “{rule}”")
}

fn by_rule(reason: &str) -> Decider<'_> {
    Decider {
        actor: ActorId::AUTOMATIC,
        reason: Some(reason),
    }
}
