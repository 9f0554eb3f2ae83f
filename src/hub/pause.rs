//! `pause` and `resume`.

use headwater_protocol::api::Pause;

use super::status;
use crate::context::Context;
use crate::output::{Exit, Result};

/// Which of the two commands it is.
#[derive(PartialEq, Eq)]
pub enum Switch {
    Pause,
    Resume,
}

/// The options of `pause` and `resume`.
#[derive(clap::Args)]
pub struct Args {
    /// Kept in the audit log
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Count an unconfirmed run as stopped; give it again for more
    #[arg(long, value_name = "RUN", requires = "reason")]
    close: Vec<i64>,
}

impl Args {
    pub async fn run(self, context: &Context, switch: Switch) -> Result<Exit> {
        let request = Pause {
            reason: self.reason,
            close: self.close,
        };
        let client = context.client().await?;
        let status = match switch {
            Switch::Pause => client.pause(&request).await?,
            Switch::Resume => client.resume(&request).await?,
        };
        status::print(context, &status)
    }
}
