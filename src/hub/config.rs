//! `config`: the hub's settings.

use headwater_protocol::api::SetSetting;

use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result};

/// The commands under `config`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// List every setting
    List,
    /// Print one setting's value
    Get { key: String },
    /// Change a setting; it takes effect at once
    Set {
        key: String,
        #[arg(allow_hyphen_values = true)]
        value: String,
        /// Kept in the audit log
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

impl Command {
    pub fn if_absent(&self) -> IfAbsent {
        match self {
            Self::Set { .. } => IfAbsent::Create,
            Self::List | Self::Get { .. } => IfAbsent::Fail,
        }
    }

    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        match self {
            Self::List => {
                let settings = client.settings().await?;
                context.print(&settings, |text| {
                    text.headings(&["KEY", "VALUE", "DEFAULT", "ABOUT"]);
                    for one in &settings {
                        text.row(&[&one.key, &one.value, &one.default, &one.about]);
                    }
                })
            }
            Self::Get { key } => {
                let setting = client.setting(&key).await?;
                context.print(&setting, |text| text.line(&setting.value))
            }
            Self::Set { key, value, reason } => {
                let setting = client.set(&key, &SetSetting { value, reason }).await?;
                context.print(&setting, |text| {
                    text.line(format!("{} = {}", setting.key, setting.value))
                })
            }
        }
    }
}
