//! The page to go on to after signing in.

use serde::{Deserialize, Serialize};

use crate::http::in_query;

const LONGEST: usize = 2000;

#[derive(Deserialize, Serialize)]
pub(super) struct Next {
    next: Option<String>,
}

in_query!(Next);

impl Next {
    pub fn path(&self) -> &str {
        let next = self.next.as_deref();
        next.filter(|path| is_on_this_site(path)).unwrap_or("/")
    }
}

/// Browsers read `//host` and `/\host` as another site.
fn is_on_this_site(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && byte != b'\\';
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(is_plain)
        && path.len() <= LONGEST
}
