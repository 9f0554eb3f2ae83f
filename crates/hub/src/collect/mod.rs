//! Getting a source's packages: the calls that a worker makes in a run, and the intake.
//!
//! ```text
//! claim → identify → pin → list → admit → upload → report → complete     a worker, under a lease
//!                                                     └→ verify → submit     the intake
//! ```
//!
//! A worker's call is safe to replay, and checks its lease in the transaction it writes in.

mod admit;
mod by_hand;
mod claim;
mod compare;
pub(crate) mod delivery;
mod earlier;
mod ending;
mod finish;
mod found;
mod heartbeat;
pub mod history;
mod identify;
pub mod intake;
pub(crate) mod interrupt;
mod leased;
mod listing;
mod moves;
pub(crate) mod package;
mod pin;
mod relatives;
mod report;
pub(crate) mod run;
pub(crate) mod selected;
mod settle;
mod tags;
mod verify;

pub use admit::{admit, upload};
pub use claim::claim;
pub use earlier::{earlier_archive, marketplaces};
pub use finish::{complete, fail};
pub use found::found;
pub use heartbeat::{heartbeat, leave, renew};
pub use identify::identify;
pub use listing::list;
pub use pin::{checked, pin};
pub use relatives::{merge, relatives};
pub use report::report;
