//! Skills and their versions, for a terminal.

use bytesize::ByteSize;
use headwater_protocol::api::{Fetches, Installs, Skill, SkillDetail, SkillFilter};
use itertools::Itertools;

use crate::hub::changes;
use crate::hub::phrases::NAMES;
use crate::output::{Text, excerpt};

pub fn list(text: &mut Text, skills: &[Skill], filter: &SkillFilter) {
    let is_narrowed = filter.namespace.is_some() || filter.source.is_some();
    if !skills.is_empty() {
        text.headings(&["SKILL", "VERSION", "UPSTREAM", "DESCRIPTION"]);
    } else if is_narrowed {
        text.line(format!("No skill matches. {NAMES}"));
    } else {
        text.line("Nothing is published yet. `headwater review list` shows what awaits approval.");
    }
    for skill in skills {
        text.row(&[
            &skill.name(),
            &skill.version_and_tag(),
            &skill.upstream,
            &excerpt(&skill.description),
        ]);
    }
}

pub fn versions(text: &mut Text, versions: &[Skill]) {
    text.headings(&["VERSION", "APPROVED", "BY", "COMMIT", "STATE"]);
    for one in versions {
        let state = one.state();
        let commit = format!("{:.8}", one.commit);
        text.row(&[
            &one.version_and_tag(),
            &one.published_at,
            &one.approved_by,
            &commit,
            &state,
        ]);
    }
    let decisions = versions.iter().flat_map(|one| &one.decisions);
    changes::history(text, decisions.sorted_by_key(|decision| decision.id));
    // Outside the team, the history has no reasons.
    let is_told = |one: &&Skill| one.decisions.iter().any(|told| told.reason == one.reason);
    for one in versions.iter().filter(|one| !is_told(one)) {
        if let Some(why) = one.why_not_offered() {
            text.line(format!("{} {why}", one.version));
        }
    }
}

pub fn installs(text: &mut Text, found: &Installs) {
    let headings = |what| [what, "WHO", "CLIENT", "FETCHES", "FIRST", "LAST"];
    let row = |text: &mut Text, what: &str, one: &Fetches| {
        text.row(&[
            &what,
            &one.who(),
            &one.client,
            &one.count,
            &one.first_at,
            &one.last_at,
        ]);
    };
    if found.installs.is_empty() {
        text.line(format!(
            "Nobody has fetched {} since {}.",
            found.skill, found.since
        ));
    } else {
        text.headings(&headings("VERSION"));
    }
    for one in &found.installs {
        row(text, &one.version, &one.fetches);
    }
    if !found.marketplaces.is_empty() {
        text.line("");
        text.line("Whoever fetched a marketplace that holds it may or may not have installed it.");
        text.headings(&headings("MARKETPLACE"));
    }
    for one in &found.marketplaces {
        row(text, &one.marketplace, &one.fetches);
    }
}

pub fn detail(text: &mut Text, detail: &SkillDetail) {
    let skill = &detail.skill;
    text.line(skill.pinned());
    text.row(&[&"name", &skill.name]);
    if !detail.aliases.is_empty() {
        text.row(&[&"also known as", &detail.aliases.join(", ")]);
    }
    text.row(&[&"description", &skill.description]);
    text.row(&[
        &"from",
        &format!("{}, {}, at {}", skill.source, skill.path, skill.commit),
    ]);
    text.field("tag", skill.tag.as_ref());
    text.row(&[&"upstream", &skill.upstream]);
    text.row(&[&"licence", &skill.terms.label(skill.licence.as_deref())]);
    text.row(&[&"content", &skill.content_hash]);
    text.row(&[
        &"approved",
        &format!("{}, by {}", skill.published_at, skill.approved_by),
    ]);
    text.row(&[&"installs", &skill.installs]);
    changes::findings(text, &detail.findings, None);
    changes::capabilities(text, &detail.capabilities, None);
    text.line("");
    for file in &detail.files {
        let mode = if file.executable { "executable" } else { "" };
        text.row(&[&file.path, &ByteSize(file.size), &mode]);
    }
}
