//! Requests and replies under `/api/v1`.

mod alert;
mod block;
mod collection;
mod copy;
mod decision;
mod diff;
mod discovery;
mod installs;
mod key;
mod login;
mod mcp;
mod origin;
mod people;
mod policy;
mod remark;
mod rename;
mod request;
mod review;
mod rollout;
mod search;
mod skill;
mod source;
mod standing;
mod state;
mod status;
mod sync;
mod team;
mod token;

pub use alert::*;
pub use block::*;
pub use collection::*;
pub use copy::*;
pub use decision::*;
pub use diff::*;
pub use discovery::*;
pub use headwater_skill::PackageKind;
pub use installs::*;
pub use key::*;
pub use login::*;
pub use mcp::*;
pub use origin::*;
pub use people::*;
pub use policy::*;
pub use remark::*;
pub use rename::*;
pub use request::*;
pub use review::*;
pub use rollout::*;
use schemars::JsonSchema;
pub use search::*;
use serde::{Deserialize, Serialize};
pub use skill::*;
pub use source::*;
pub use standing::*;
pub use state::*;
pub use status::*;
pub use sync::*;
pub use team::*;
pub use token::*;

/// One of the hub's settings, with its value as it was typed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: String,
    pub value: String,
    pub default: String,
    pub about: String,
    /// In the reply to a change: what it has done, or what else it takes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A request to change a setting.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SetSetting {
    pub value: String,
    pub reason: Option<String>,
}
