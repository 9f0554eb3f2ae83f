//! All the skills that a project's agents can load, whether or not its lock names them.

mod adopt;
mod compare;
mod skills_lock;
mod survey;
mod verify;

pub use adopt::{Adoption, Fate, adopt};
pub use survey::{Project, survey};
pub use verify::{Finding, Status, Trust, verify};
