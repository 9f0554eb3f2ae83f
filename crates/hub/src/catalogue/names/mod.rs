//! The slugs that skills have had.
//!
//! A slug leads to the skill that had it last. One that several skills have had is *shared*: a
//! client that remembers only the slug cannot say which of them it installed. So every skill keeps
//! a *lasting* slug, which no other has had.

pub(crate) mod change;
pub(super) mod history;
pub mod holders;

use headwater_access::team_names;

/// The same as [`NAMED`], where `$1` may also be a name that the team has left.
pub(super) fn named_by_any_team_name() -> String {
    NAMED.replace("$1", &team_names::current_sql("$1"))
}

/// SQL for the id of the skill that the slug `$2` leads to in the namespace `$1`.
pub(crate) const NAMED: &str = "COALESCE(
    (SELECT id FROM skills WHERE namespace = $1 AND slug = $2),
    (SELECT skill_id FROM former_slugs WHERE namespace = $1 AND slug = $2 ORDER BY id DESC LIMIT 1)
)";
