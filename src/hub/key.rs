//! `key`: what the hub signs versions with.

use headwater_protocol::api::RotateKey;

use crate::context::Context;
use crate::output::{Exit, Result, remark};

/// The commands under `key`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the public key in PEM; with --json, the earlier ones too
    Show,
    /// Sign every version with a new key, and forget the secret of the old one
    Rotate {
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let keys = match self {
            Self::Show => client.keys().await?,
            Self::Rotate { reason } => {
                let request = RotateKey {
                    reason,
                    replaces: None,
                };
                let keys = client.rotate_key(&request).await?;
                remark(
                    "Pin this key wherever the old one is pinned. \
                     In each project, `headwater install` renews the signatures.",
                );
                keys
            }
        };
        context.print(&keys, |text| {
            let in_use = keys.iter().take(1);
            in_use
                .flat_map(|key| key.pem.lines())
                .for_each(|line| text.line(line));
        })
    }
}
