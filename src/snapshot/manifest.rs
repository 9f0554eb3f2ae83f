//! `headwater manifest`: snapshots and plans in the interchange format.

use std::io::Write;
use std::path::PathBuf;

use headwater_core::AtPath;
use headwater_snapshot::files::{self, Output};
use headwater_snapshot::{Declared, Observation, Plan};
use serde_json::json;

use super::{Rows, now, warn};
use crate::output::{self, Exit, Result, remark};

/// The commands under `manifest`.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Hash rows into a manifest, and print its summary
    Snapshot {
        #[command(flatten)]
        rows: Rows,
        /// The manifest; `-` is stdout, and a name ending in .gz is compressed
        #[arg(long, value_name = "FILE")]
        output: PathBuf,
        /// Write the summary here too
        #[arg(long, value_name = "FILE")]
        summary: Option<PathBuf>,
    },
    /// Say what was added, changed or deleted since earlier manifests
    Plan {
        /// The newest manifest
        #[arg(long, value_name = "FILE")]
        current: PathBuf,
        /// An earlier one; give it once for each
        #[arg(long, value_name = "FILE")]
        previous: Vec<PathBuf>,
        #[arg(long, value_name = "FILE", default_value = "-")]
        output: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Snapshot {
                rows,
                output,
                summary,
            } => snapshot(&rows.into(), output, summary),
            Self::Plan {
                current,
                previous,
                output,
            } => {
                files::keep_apart(
                    &output,
                    previous.iter().chain([&current]).map(PathBuf::as_path),
                )?;
                let plan = Plan::between(&current, &previous)?;
                let mut file = Output::create(&output)?;
                plan.write(&mut file).at(&output)?;
                file.commit().map(|()| Exit::Done)
            }
        }
    }
}

fn snapshot(declared: &Declared, output: PathBuf, summary_file: Option<PathBuf>) -> Result<Exit> {
    files::keep_apart(&output, [declared.input.as_path()])?;
    if let Some(file) = &summary_file {
        files::keep_apart(file, [declared.input.as_path(), &output])?;
    }
    let observation = Observation::of(declared, now())?;
    let mut file = Output::create(&output)?;
    let written = observation.write(&mut file, &output)?;
    file.commit()?;
    warn(&observation.warnings);

    let mut summary = json!(observation.header);
    summary["manifest_sha256"] = json!(written.file);
    summary["output"] = json!(output.display().to_string());
    if let Some(file) = &summary_file {
        headwater_cursor::replace(file, format!("{summary:#}\n"))?;
    }
    if files::is_standard(&output) {
        remark(summary);
        return Ok(Exit::Done);
    }
    output::to_stdout(|stdout| writeln!(stdout, "{summary}"))
}
