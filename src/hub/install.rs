use std::path::PathBuf;

use headwater_protocol::api::SkillRef;

use crate::context::Context;
use crate::output::{self, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "@NS/SLUG[@VERSION]", required = true)]
    skills: Vec<SkillRef>,
    /// Each skill becomes DIR/SLUG
    #[arg(long, default_value = ".agents/skills")]
    dir: PathBuf,
    /// Replace a folder that has been edited, or holds something else
    #[arg(long)]
    force: bool,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let client = context.client().await?;
        let mut installed = Vec::new();
        for skill in &self.skills {
            match client.install(skill, &self.dir, self.force).await {
                Ok(one) => installed.push(one),
                Err(error) => _ = output::explain(error.into()),
            }
        }
        context.print(&installed, |text| {
            for one in &installed {
                text.line(format!(
                    "Installed @{}/{}@{} in {}",
                    one.namespace,
                    one.slug,
                    one.version,
                    one.path.display()
                ));
            }
        })?;
        Ok(match installed.len() {
            0 => Exit::Failed,
            some if some < self.skills.len() => Exit::InPart,
            _ => Exit::Done,
        })
    }
}
