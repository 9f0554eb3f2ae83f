//! Requests and replies under `/api/v1`.

mod review;
mod skill;
mod source;
mod sync;

pub use review::*;
use serde::{Deserialize, Serialize};
pub use skill::*;
pub use source::*;
pub use sync::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub default: String,
    pub about: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetSetting {
    pub value: String,
}
