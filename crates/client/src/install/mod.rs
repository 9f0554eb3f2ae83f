//! Installs, updates and removes skills. Without `force`, no local edit is ever lost.
//!
//! A command is planned as steps, one for each folder, and the [`Installer`] takes them.
//!
//! | Files | Job |
//! |---|---|
//! | `find`, `select` | What a command means, on the hub and in the lock |
//! | `opening`, `takeover`, `blocked` | What each command first learns of the lock from its hub |
//! | `commands`, `add`, `follow` | Planning the steps |
//! | `installer`, `change` | Taking them |
//! | `inspect`, `listing`, `leftovers` | Whether a folder has been edited |
//! | `references` | Whether what a skill names is there |
//! | `signatures` | What is kept beside the lock, to prove it without a hub |
//! | `project` | Verifying and adopting all that a project holds |

mod add;
mod blocked;
mod change;
mod commands;
mod find;
mod follow;
mod format;
mod goal;
mod history;
mod inspect;
mod installer;
mod leftovers;
mod listing;
mod lock;
mod membership;
mod naming;
mod opening;
mod page;
pub mod project;
mod references;
mod report;
mod select;
mod signatures;
mod staging;
mod takeover;

pub use find::{Offer, Request, Target};
pub use format::is_plain_path;
pub use history::Hubs;
pub use installer::Installer;
pub use lock::{LOCK_FILE, Lock, USERS_LOCK};
pub use report::{Installed, Outcome, Report};
pub use select::{Filter, Selection};
