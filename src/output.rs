//! Data goes to stdout, everything else to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use headwater_core::one_line;
pub use headwater_core::{Failure, Result};
use serde::Serialize;
use tabwriter::TabWriter;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    InPart = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

pub fn explain(failure: Failure) -> Exit {
    remark(format!("error: {}", one_line(&failure.message)));
    if let Some(hint) = failure.hint {
        remark(format!("\nhint: {}", one_line(&hint)));
    }
    if failure.is_usage { Exit::Usage } else { Exit::Failed }
}

pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Text for people. Every cell is made safe for a terminal, and adjacent rows are aligned.
#[derive(Default)]
pub struct Text(String);

impl Text {
    pub fn line(&mut self, text: impl Display) {
        self.row(&[&text]);
    }

    pub fn row(&mut self, cells: &[&dyn Display]) {
        let cells: Vec<_> = cells.iter().map(|cell| one_line(&cell.to_string())).collect();
        self.0 += cells.join("\t").trim_end();
        self.0.push('\n');
    }

    /// A row, if there is a value.
    pub fn field(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.row(&[&name, &value]);
        }
    }

    pub fn write_to(&self, output: impl Write) -> io::Result<()> {
        let mut aligned = TabWriter::new(output).minwidth(0);
        aligned.write_all(self.0.as_bytes())?;
        aligned.flush()
    }
}

/// Prints `value` as JSON, or as `describe` puts it.
pub fn print<T: Serialize>(json: bool, value: &T, describe: impl FnOnce(&mut Text)) -> Result<Exit> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    let written = if json {
        serde_json::to_writer_pretty(&mut stdout, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(stdout))
    } else {
        let mut text = Text::default();
        describe(&mut text);
        text.write_to(&mut stdout)
    };
    match written.and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Done),
    }
}

/// `1 package`, `2 packages`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The start of `text`, for a column of a table.
pub fn excerpt(text: &str) -> String {
    text.char_indices().nth(60).map_or(text.into(), |(end, _)| format!("{}…", text[..end].trim_end()))
}
