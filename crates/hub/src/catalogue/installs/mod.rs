//! Who has fetched what. A fetch is the download of a version's archive, or of a marketplace.

mod recorder;
mod view;

pub(crate) use recorder::expire;
pub use recorder::{Fetched, Program, Recorder};
pub use view::of_skill;
