//! All the skills that a project's agents can load, whether or not its lock names them.

mod adopt;
mod agents;
mod compare;
mod skills_lock;
mod survey;
mod tracked;
mod verify;

pub use adopt::{Adoption, Fate, adopt};
pub use survey::{Project, survey, survey_folders};
pub use verify::{Finding, Status, Trust, verify};
