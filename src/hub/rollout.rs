//! `rollout`: an agent's managed settings.

use std::io::Write;
use std::path::{Path, PathBuf};

use headwater_core::AtPath;
use headwater_protocol::api::{ManagedAgent, ManagedFile, Rollout, RolloutFilter};

use crate::choice::one_of;
use crate::context::Context;
use crate::output::{self, Exit, Result, remark};

/// The options of `rollout`.
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_parser = one_of::<ManagedAgent>())]
    agent: ManagedAgent,
    /// Install this collection for everyone; it can be repeated
    #[arg(long, value_name = "@NS/NAME")]
    collection: Vec<String>,
    /// Let people choose among this team's skills too; it can be repeated [default: github]
    #[arg(long, value_name = "NAME")]
    namespace: Vec<String>,
    /// Allow no source but this hub
    #[arg(long)]
    strict: bool,
    /// Write the files into this folder instead of printing them
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let filter = RolloutFilter {
            agent: self.agent,
            collection: self.collection,
            namespace: self.namespace,
            strict: self.strict,
        };
        let rollout = context.client().await?.rollout(&filter).await?;
        if let Some(folder) = &self.output {
            write(&rollout.files, folder)?;
            let of_a_strict_run = folder.join("requirements.toml");
            if filter.agent == ManagedAgent::Codex && !filter.strict && of_a_strict_run.exists() {
                output::warn(&[format!(
                    "{} still allows no other source; delete it, here and on each machine",
                    of_a_strict_run.display()
                )]);
            }
        }
        if context.json {
            return context.print(&rollout, |_| {});
        }
        if self.output.is_none() {
            print(&rollout.files)?;
        }
        advise(&rollout)
    }
}

fn write(files: &[ManagedFile], folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).at(folder)?;
    for file in files {
        let path = folder.join(Path::new(&file.path).file_name().unwrap_or_default());
        std::fs::write(&path, &file.text).at(&path)?;
        remark(format!("Wrote {}.", path.display()));
    }
    Ok(())
}

/// Only Codex has several, and they can hold comments.
fn print(files: &[ManagedFile]) -> Result<Exit> {
    output::to_stdout(|stdout| match files {
        [only] => stdout.write_all(only.text.as_bytes()),
        _ => files
            .iter()
            .try_for_each(|file| writeln!(stdout, "# This part is {}\n{}", file.path, file.text)),
    })
}

fn advise(rollout: &Rollout) -> Result<Exit> {
    let mut text = output::Text::default();
    text.line("");
    for file in &rollout.files {
        text.line(format!("Each machine needs {}.", file.path));
    }
    for note in &rollout.notes {
        text.line(note);
    }
    text.line("");
    text.line(format!("What {} does not enforce:", rollout.agent.title()));
    for limit in &rollout.limits {
        text.line(format!("- {limit}"));
    }
    text.write_to(std::io::stderr())?;
    Ok(Exit::Done)
}
