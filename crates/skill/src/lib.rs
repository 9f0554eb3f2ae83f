//! What a skill or a plugin is, as a package. Pure: bytes and listings in, verdicts out.

mod additions;
pub mod archive;
pub mod bundle;
mod capabilities;
mod examine;
mod file;
mod finding;
mod front_matter;
pub mod gitignore;
mod heading;
mod identity;
mod ignore;
mod lengths;
mod licence;
mod likeness;
mod limits;
pub mod links;
mod lint;
mod manifest;
mod markdown;
mod package;
pub mod place;
pub mod plugin;
mod problem;
mod references;
mod roots;
mod run;
mod safe_path;
mod scan;
mod selection;
pub mod signature;
pub mod slug;
mod specification;
mod surroundings;
mod text;
mod tree;
mod verify;
mod words;

pub use additions::{Additions, Profile};
pub use capabilities::passages::{Passage, Passages};
pub use capabilities::{Capabilities, Capability, Reach};
pub use examine::{ANALYSER_VERSION, Setting, Verified};
pub use file::File;
pub use finding::{Finding, Findings, Severity, has_high};
pub use front_matter::read_front_matter;
pub use identity::{content_hash, hash_without_bits};
pub use ignore::{IgnoreRules, InvalidIgnorePath};
pub use lengths::{LONGEST_DESCRIPTION, LONGEST_FRONT_MATTER, LONGEST_NAME, LONGEST_PATH};
pub use licence::{LONGEST_LICENCE, Licence, LicenceOrigin, LicenceTerms, is_licence_file};
pub use likeness::Sketch;
pub use limits::Limits;
pub use lint::{Linted, Verdict, lint};
pub use manifest::opens_as_manifest;
pub use package::Package;
pub use place::PackageKind;
pub use problem::{LinkFault, Problem};
pub use references::{InSibling, sibling_of};
pub use run::{Run, RunKind};
pub use safe_path::{are_portable, check_paths, is_git_folder, is_portable};
pub use scan::{is_hidden, prepare_scanner, reveal, scan_file};
pub use selection::{InvalidSelection, Selection, Selector, Unmatched};
pub use specification::conforming_front_matter;
pub use surroundings::Surroundings;
pub use text::{decode, is_binary, is_prose};
pub use tree::{Candidates, Skipped, find_packages};
pub use verify::{Expected, Rejection, analyse_again, verify};

/// The file that makes its folder a package.
pub const MANIFEST: &str = "SKILL.md";

/// Raise this when a package could get another verdict than before, so that old verdicts lapse.
pub const PARSER_VERSION: u32 = 2;
