//! The error that a command ends with.

use std::fmt::Display;
use std::path::Path;

/// The result of a command, or of a step of one.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a command failed, and the next step.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
    /// Whether the fault is in how the command was called.
    pub is_usage: bool,
}

impl Failure {
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            hint: None,
            is_usage: false,
        }
    }

    pub fn usage(message: impl Display) -> Self {
        Self {
            is_usage: true,
            ..Self::new(message)
        }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self {
            hint: Some(hint.to_string()),
            ..self
        }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::new(error)
    }
}

/// Puts the file's name before an error.
pub trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> AtPath<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Failure::new(format!("{}: {cause}", path.display())))
    }
}
