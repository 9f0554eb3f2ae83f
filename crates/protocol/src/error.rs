use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the hub refused or failed a call. This is also the body of every error reply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// The next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    Conflict,
    /// The run's lease has ended, and its worker may write nothing more.
    LeaseLost,
    TooLarge,
    Throttled,
    WrongProtocol,
    /// The hub did not answer, or failed. The call may be repeated.
    Unavailable,
}

impl ErrorKind {
    pub fn error(self, message: impl ToString) -> Error {
        Error {
            kind: self,
            message: message.to_string(),
            hint: None,
        }
    }
}

impl Error {
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self {
            hint: Some(hint.into()),
            ..self
        }
    }
}

impl From<Error> for headwater_core::Failure {
    fn from(
        Error {
            kind,
            message,
            hint,
        }: Error,
    ) -> Self {
        Self {
            message,
            hint,
            is_usage: kind == ErrorKind::Invalid,
        }
    }
}
