//! The value of the setting `search.model`.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum ModelName {
    /// As `owner/name`. It is safe in a path and in a URL.
    OnHub(String),
    Folder(PathBuf),
}

impl ModelName {
    pub fn parse(text: &str) -> Option<Self> {
        if Path::new(text).is_absolute() {
            return Some(Self::Folder(text.into()));
        }
        let name = text.strip_prefix("https://huggingface.co/").unwrap_or(text);
        let name = name.trim_end_matches('/');
        let is_plain = |part: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
            part.starts_with(|c: char| c.is_ascii_alphanumeric()) && part.chars().all(is_allowed)
        };
        let (owner, model) = name.split_once('/')?;
        (is_plain(owner) && is_plain(model)).then(|| Self::OnHub(name.into()))
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnHub(name) => f.write_str(name),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}
