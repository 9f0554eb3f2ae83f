use std::fmt;

use headwater_core::random_id;
use serde::Deserialize;

/// Names a staged object. Only hex digits, so it cannot name any other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct UploadId(String);

impl UploadId {
    pub fn generate() -> Self {
        Self(random_id())
    }
}

impl TryFrom<String> for UploadId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_id = text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_id {
            Ok(Self(text))
        } else {
            Err("not an upload id")
        }
    }
}

impl fmt::Display for UploadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
