//! Review items and decisions, for a terminal.

use headwater_protocol::api::{
    Alert, Approved, NewDecision, ReviewDetail, ReviewItem, ReviewState,
};
use headwater_skill::reveal;
use itertools::Itertools;

use crate::hub::changes;
use crate::output::{Text, count, excerpt};

/// What `--base` takes for an item that was shown whole, against no version.
pub const NO_BASE: &str = "none";

pub fn queue(text: &mut Text, items: &[ReviewItem]) {
    if items.is_empty() {
        return text.line("Nothing awaits review. `headwater sync` looks for new content.");
    }
    table(text, items);
    text.line("");
    text.line("Next: `headwater review show ID`, then `headwater review approve ID` (or --all)");
}

pub fn table(text: &mut Text, items: &[ReviewItem]) {
    text.headings(&[
        "ID", "NAME", "SLUG", "SOURCE", "PATH", "CHANGE", "LICENCE", "FINDINGS", "NOTES",
    ]);
    for item in items {
        let mut change = match &item.updates {
            _ if item.state == ReviewState::Conflict => "conflict".into(),
            Some(version) => format!("updates {version}"),
            None => "new".into(),
        };
        if let Some(caution) = item.caution() {
            change += &format!(", {caution}");
        }
        let findings = item
            .findings
            .iter()
            .map(|finding| finding.severity)
            .dedup_with_count();
        let findings = findings
            .map(|(number, severity)| format!("{number} {severity}"))
            .join(", ");
        let requests = (item.requests > 0).then(|| count(item.requests as usize, "request"));
        text.row(&[
            &item.id,
            &excerpt(&item.name),
            &item.slug.as_deref().unwrap_or_default(),
            &item.origin(),
            &item.path,
            &change,
            &item.licence_label(),
            &findings,
            &requests.into_iter().chain(item.remarks()).join("; "),
        ]);
    }
}

/// Unless it is shown `whole`, an update lists only the capabilities that it adds.
pub fn item(text: &mut Text, detail: &ReviewDetail, whole: bool) {
    let item = &detail.item;
    let id = item.id;
    let kind = if item.kind.is_plugin() {
        "plugin, "
    } else {
        ""
    };
    text.line(format!(
        "{} ({kind}item {id}, for @{}), {}",
        item.name, item.namespace, item.state
    ));
    if item.kind.is_plugin() || !item.capabilities.runs.is_empty() {
        changes::runs(
            text,
            item.kind,
            &item.capabilities.runs,
            item.updates.is_some(),
        );
        text.line("");
    }
    let origin = format!("{}, {}, at {}", item.origin(), item.path, item.commit);
    text.field("slug", item.slug.as_ref());
    text.field("name", detail.name_holder.as_ref());
    let served_as = item
        .plain_name
        .as_ref()
        .map(|name| format!("{name}, in place of its skill of that name"));
    text.field("served as", served_as);
    text.row(&[&"from", &origin]);
    text.row(&[&"content", &item.content_hash]);
    text.row(&[&"licence", &item.licence_label()]);
    text.field("updates", item.updates.as_ref());
    text.field(
        "shown against",
        detail.base.as_ref().filter(|_| !item.state.is_open()),
    );
    for candidate in &item.candidates {
        let skill = format!("{}, last seen at {}", candidate.slug, candidate.path);
        text.row(&[&"may be", &skill]);
    }
    if item.state == ReviewState::Conflict {
        let command = format!("`headwater review resolve {id} --same-as SLUG`, or --keep-both");
        text.row(&[&"next", &command]);
    }
    if item.base_changed {
        let base = item.updates.as_deref().unwrap_or(NO_BASE);
        let next = format!(
            "its base has changed since it arrived; read the diff, \
             then `headwater review approve {id} --base {base}`"
        );
        text.row(&[&"next", &next]);
    }
    if let (Some(source), Some(slug)) = (&item.unread_source, &item.slug) {
        let next = format!(
            "its name may belong to {source}, which has not been read yet; run `headwater sync`, \
             or take it with `headwater review approve {id} --expect-slug {slug}`"
        );
        text.row(&[&"next", &next]);
    }
    text.field("submitted by", item.submitted_by.as_ref());
    text.field(
        "closed",
        detail.decided_at.filter(|_| detail.decided_by.is_none()),
    );
    standing(text, detail);
    additions(text, item);
    changes::findings(text, &item.findings, item.updates.as_deref());
    changes::inner_skills(text, &detail.skills);
    offer_skills(text, detail);
    changes::capabilities(
        text,
        &item.capabilities,
        item.updates.as_deref().filter(|_| !whole),
    );
    changes::history(text, detail.decisions.iter());
    if !detail.refusals.is_empty() {
        text.line("");
        text.line("It may hold what was refused before. Automatic approval waits for a person.");
        changes::history(text, detail.refusals.iter());
    }
}

/// Says how to approve the skills of a plugin that still await review.
pub fn offer_skills(text: &mut Text, plugin: &ReviewDetail) {
    if !plugin.with_skills.is_empty() {
        text.line(format!(
            "`headwater review approve {} --with-skills` also approves {} in it.",
            plugin.item.id,
            count(plugin.with_skills.len(), "pending skill"),
        ));
    }
}

/// Who wants it, what it is like, and what a rule says of it.
fn standing(text: &mut Text, detail: &ReviewDetail) {
    let item = &detail.item;
    for wish in &detail.wishes {
        text.row(&[
            &"requested",
            &format!(
                "by {} (request {}), who will see your reason: {}",
                wish.by, wish.request, wish.reason
            ),
        ]);
    }
    for copy in &item.copies {
        let verdict = copy
            .decided
            .as_ref()
            .map(|verdict| format!(" {verdict}"))
            .unwrap_or_default();
        let (closeness, team, state) = (copy.closeness(), &copy.namespace, copy.state);
        text.row(&[
            &"copy",
            &format!("{closeness}: {copy}, for @{team}; {state}{verdict}"),
        ]);
    }
    let block = if item.purged { "purged" } else { "blocked" };
    text.field(block, item.block_reason.as_ref());
    text.field("flagged", item.likeness_warning().map(str::to_lowercase));
    let equal = detail.equal.iter().join(", ");
    let equal =
        (!equal.is_empty()).then(|| format!("its equals ({equal}), unless you add --alone"));
    text.field("decided with", equal);
    text.field("policy", item.ruling.as_ref());
    let people = item.endorsed_by.join(", ");
    text.field(
        "approved so far by",
        Some(people).filter(|people| !people.is_empty()),
    );
}

fn additions(text: &mut Text, item: &ReviewItem) {
    let Some(adds) = &item.adds else {
        return;
    };
    text.row(&[&"adds", adds]);
    for file in &adds.scripts {
        text.row(&[
            &"",
            &format!("{} is not prose, and is new or changed", reveal(file)),
        ]);
    }
    for one in &adds.passages {
        text.row(&[
            &"",
            &format!("{}:{} {}", reveal(&one.file), one.line, one.meaning()),
        ]);
    }
}

pub fn rejected(text: &mut Text, rejected: &[ReviewItem], decision: &NewDecision) {
    let verb = if decision.duplicate {
        "Dismissed"
    } else {
        "Rejected"
    };
    text.line(format!("{verb} {}.", count(rejected.len(), "item")));
    for item in rejected
        .iter()
        .filter(|item| !decision.alone && !decision.ids.contains(&item.id))
    {
        text.line(format!(
            "Item {} of {}, at {}, is equal, and went with it.",
            item.id, item.source, item.path
        ));
    }
}

pub fn approved(text: &mut Text, approved: &[Approved], decision: &NewDecision) {
    let waiting = decision.describe_waiting(approved);
    let Some(first) = approved.first() else {
        return text.line(waiting.as_deref().unwrap_or("Nothing was approved."));
    };
    let name = |one: &Approved| format!("@{}/{}", one.namespace, one.slug);
    for one in approved {
        let is_named = decision.alone || decision.ids.contains(&one.id);
        let why = if one.kind.is_plugin() {
            " (a plugin)".into()
        } else if is_named || decision.with_skills {
            String::new()
        } else {
            format!(" (item {}, which is equal)", one.id)
        };
        text.line(format!("Published {}@{}{why}", name(one), one.version));
    }
    if let Some(waiting) = waiting {
        text.line(waiting);
    }
    text.line("");
    text.line(
        match approved
            .iter()
            .find(|one| one.kind.is_plugin() && decision.ids.contains(&one.id))
        {
            Some(plugin) => format!("Next: `headwater plugin show {}`", name(plugin)),
            None => format!(
                "Next: `headwater install {} --agent claude-code`",
                name(first)
            ),
        },
    );
}

pub fn alerts(text: &mut Text, alerts: &[Alert]) {
    let Some(first) = alerts.first() else {
        return text.line("No alert is open.");
    };
    text.headings(&["ALERT", "VERSION", "ITEM", "WHAT CAME TO LIGHT"]);
    for one in alerts {
        text.row(&[&one.id, &one.skill, &one.item, &one.message]);
    }
    text.line("");
    text.line(format!(
        "They stay on offer. Next: `headwater review show {} --whole`, \
         then `headwater review clear {}` if it is harmless, or `headwater skill block`",
        first.item, first.id
    ));
}

pub fn resolved(text: &mut Text, item: &ReviewItem) {
    let ReviewItem { id, path, .. } = item;
    if item.state == ReviewState::Pending {
        text.line(format!(
            "Item {id} is pending. Next: `headwater review approve {id}`"
        ));
    } else {
        text.line(format!(
            "The skill is now at `{path}`. It has had this content, so nothing needs review."
        ));
    }
}

pub fn reopened(text: &mut Text, pending: &[ReviewItem]) {
    if pending.is_empty() {
        text.line("The rejection is lifted, and made no new item.");
        text.line("`headwater review list` shows the queue.");
    } else {
        table(text, pending);
    }
}
