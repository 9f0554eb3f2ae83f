//! Why a call failed, as data. The command line and the pages each word their own next step.

mod command_line;
mod next_step;

use std::time::Duration;

use headwater_core::Busy;
pub use next_step::NextStep;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The result of a call to the hub.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the hub refused or failed a call. This is also the body of every error reply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// Advice that holds in every interface, so it names no command, flag or button.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// What to do, where that differs from one interface to another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<NextStep>,
    /// In how many seconds the same call may succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
}

/// The class of an [`Error`], which decides its HTTP status.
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
    /// The caller has had its share for now, or the hub has none to give.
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
            next_step: None,
            retry_after: None,
        }
    }
}

impl Error {
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub fn next_step(mut self, step: NextStep) -> Self {
        self.next_step = Some(step);
        self
    }

    pub fn retry_after(mut self, wait: Duration) -> Self {
        let seconds = wait.as_millis().div_ceil(1000);
        self.retry_after = Some(seconds.try_into().unwrap_or(u32::MAX));
        self
    }
}

impl From<Busy> for Error {
    fn from(busy: Busy) -> Self {
        ErrorKind::Throttled
            .error(busy)
            .retry_after(Duration::from_secs(5))
    }
}
