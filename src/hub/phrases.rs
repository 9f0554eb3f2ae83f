//! What several commands say.

/// Said when a filter finds nothing, as a mistyped one does.
pub const NAMES: &str = "--source and --namespace take the names in `headwater source list`.";

pub const NO_SOURCES: &str =
    "There are no sources yet. Add one with `headwater sync OWNER/REPO`, a URL or a path.";
