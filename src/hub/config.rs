//! `config`: the hub's settings.

use headwater_protocol::api::SetSetting;

use crate::context::{Context, IfAbsent};
use crate::output::{Exit, Result, remark};

const EMBEDDING: &str = "Loading the model, and making a vector for each skill. \
                         If you stop this, `headwater serve` goes on with it.";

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
                let is_a_model = key == "search.model" && !value.trim().is_empty();
                let is_here = client.address().is_none();
                let value = match is_a_model && is_here {
                    true => whole_path_if_a_folder(value),
                    false => value,
                };
                let setting = client.set(&key, &SetSetting { value, reason }).await?;
                if is_a_model && is_here {
                    remark(EMBEDDING);
                }
                context.print(&setting, |text| {
                    text.line(format!("{} = {}", setting.key, setting.value));
                    if let Some(note) = &setting.note {
                        text.line(note);
                    }
                })
            }
        }
    }
}

/// The hub may later run in another directory.
fn whole_path_if_a_folder(typed: String) -> String {
    match std::path::absolute(typed.trim()) {
        Ok(path) if path.is_dir() => path.display().to_string(),
        _ => typed,
    }
}
