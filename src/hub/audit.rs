//! `audit`: who decided what, when and why.

use crate::context::Context;
use crate::output::{Exit, Result};

/// The options of `audit`.
#[derive(clap::Args)]
pub struct Args {
    /// Start below this entry
    #[arg(long, value_name = "ID")]
    before: Option<i64>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let entries = context.client().await?.audit(self.before).await?;
        context.print(&entries, |text| {
            text.headings(&["ID", "WHEN", "WHO", "WHAT", "WHERE", "SUBJECT", "WHY"]);
            for entry in &entries {
                text.row(&[
                    &entry.id,
                    &entry.at,
                    &entry.actor,
                    &entry.action,
                    &entry.namespace.as_deref().unwrap_or_default(),
                    &entry.subject,
                    &entry.reason.as_deref().unwrap_or_default(),
                ]);
            }
        })
    }
}
