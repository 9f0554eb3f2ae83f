//! `headwater transcript`: chat rows as text, a file a day.

use std::path::PathBuf;

use headwater_snapshot::transcript;

use crate::context::Context;
use crate::output::{Exit, Result, count};

/// The options of `transcript`.
#[derive(clap::Args)]
pub struct Args {
    /// Chat rows; give it again for more. Of a repeated id, the last counts
    #[arg(long, value_name = "FILE", required = true)]
    input: Vec<PathBuf>,
    /// Each day becomes DIR/YYYY-MM-DD.txt, in place of any that is there
    #[arg(long, value_name = "DIR", visible_alias = "output")]
    output_dir: PathBuf,
    /// A name for the heading of each file
    #[arg(long, value_name = "NAME", default_value = "Chat")]
    channel: String,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let days = transcript::write(&self.input, &self.output_dir, &self.channel)?;
        context.print(&days, |text| {
            for day in &days {
                text.row(&[&day.file.display(), &count(day.messages, "message")]);
            }
        })
    }
}
