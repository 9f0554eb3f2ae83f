//! `skill rescan`.

use headwater_protocol::api::{Rescan, SkillRef};
use serde_json::json;

use crate::context::Context;
use crate::hub::review::describe;
use crate::output::{Exit, Failure, Result, count, explain, remark};

/// The options of `skill rescan`.
#[derive(clap::Args)]
pub struct Args {
    /// Only this skill
    #[arg(value_name = "@NS/SLUG")]
    skill: Option<SkillRef>,
    /// Only this team's [default: all that you review for]
    #[arg(long, value_name = "NAME", conflicts_with = "skill")]
    namespace: Option<String>,
}

impl Args {
    /// If it is interrupted, the hub goes on by itself.
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let request = Rescan {
            namespace: self.namespace,
            skill: self.skill.map(|skill| skill.to_string()),
        };
        let mut progress = client.rescan(&request).await?;
        let contents = progress.waiting;
        remark(format!("Scanning {}.", count(contents as usize, "content")));
        while progress.waiting > 0 {
            context.let_jobs_run().await?;
            progress = client.rescan_progress().await?;
        }

        let alerts = client.alerts().await?;
        let document =
            json!({ "contents": contents, "failed": progress.failing, "alerts": alerts });
        context.print(&document, |text| describe::alerts(text, &alerts))?;
        let Some(error) = progress.error else {
            return Ok(Exit::Done);
        };
        let failed = count(progress.failing as usize, "content");
        let failure = Failure::new(format!("{failed} could not be scanned: {error}"));
        explain(failure.hint("The hub goes on trying, as `headwater status` shows"));
        Ok(Exit::InPart)
    }
}
