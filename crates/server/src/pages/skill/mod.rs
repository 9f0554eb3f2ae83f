//! A published skill: what it says, what changed in it, and its versions.

mod about;
mod diff;
mod heading;
mod installs;
mod rename;
mod versions;

use crate::http::{Needs, REVIEWER, Routes};

pub(super) fn routes(routes: &mut Routes) {
    let skill = "/skills/{namespace}/{slug}";
    let versions = format!("{skill}/versions");
    let version = format!("{versions}/{{version}}");
    let diff = format!("{version}/diff");
    routes.page(skill, Needs::Anyone, "A skill", about::show);
    routes.page(&versions, Needs::Anyone, "Its versions", versions::list);
    routes.page(&version, Needs::Anyone, "One version", about::show);
    routes.page(&diff, Needs::Anyone, "What changed in it", diff::show);
    let installs = format!("{skill}/installs");
    routes.page(&installs, REVIEWER, "Who has fetched it", installs::show);
    routes.form(
        &format!("{skill}/rename"),
        REVIEWER,
        "Rename it",
        rename::rename,
    );
    routes.form(
        &version,
        REVIEWER,
        "Yank it, or roll back to it",
        versions::change,
    );
}
