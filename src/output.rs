//! Data goes to stdout, everything else to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use headwater_core::one_line;
pub use headwater_core::{Failure, Result, excerpt};
use serde::Serialize;
use tabwriter::TabWriter;

/// The program's exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NoAnswer = 3,
    InPart = 4,
    Interrupted = 130,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

impl From<&Failure> for Exit {
    fn from(failure: &Failure) -> Self {
        if failure.is_usage {
            Self::Usage
        } else {
            Self::Failed
        }
    }
}

pub fn explain(failure: Failure) -> Exit {
    remark(format!("error: {}", one_line(&failure.message)));
    if let Some(hint) = &failure.hint {
        remark(format!("\nhint: {}", one_line(hint)));
    }
    Exit::from(&failure)
}

pub fn warn(warnings: &[String]) {
    for warning in warnings {
        remark(format!("warning: {}", one_line(warning)));
    }
}

/// A remark that goes through the log if the log takes such news, so that a JSON log stays JSON.
pub fn tell(news: impl Display) {
    if tracing::enabled!(tracing::Level::INFO) {
        tracing::info!("{news}");
    } else {
        remark(news);
    }
}

pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// Whether a person is there to answer a question.
pub fn can_ask() -> bool {
    io::stdin().is_terminal()
}

/// Asks on stderr, and returns the line that is typed.
pub fn ask(question: impl Display) -> io::Result<String> {
    write!(io::stderr(), "\n{question} ")?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(answer.trim().into())
}

pub fn confirm(question: impl Display) -> io::Result<bool> {
    let answer = ask(format!("{question} [y/N]"))?;
    Ok(matches!(answer.to_lowercase().as_str(), "y" | "yes"))
}

/// Text for people. Every cell is made safe for a terminal, and adjacent rows are aligned.
#[derive(Default)]
pub struct Text {
    rows: String,
}

impl Text {
    pub fn line(&mut self, text: impl Display) {
        self.row(&[&text]);
    }

    pub fn row(&mut self, cells: &[&dyn Display]) {
        let cells: Vec<_> = cells
            .iter()
            .map(|cell| one_line(&cell.to_string()))
            .collect();
        self.rows += &cells.join("\t");
        self.rows.push('\n');
    }

    pub fn headings(&mut self, names: &[&str]) {
        self.rows += &names.join("\t");
        self.rows.push('\n');
    }

    /// A row, if there is a value.
    pub fn field(&mut self, name: &str, value: Option<impl Display>) {
        if let Some(value) = value {
            self.row(&[&name, &value]);
        }
    }

    pub fn write_to(&self, mut output: impl Write) -> io::Result<()> {
        let mut aligned = Vec::new();
        let mut table = TabWriter::new(&mut aligned).minwidth(0);
        table
            .write_all(self.rows.as_bytes())
            .and_then(|()| table.flush())?;
        // Only now: a row without its empty last cell would start a new table.
        String::from_utf8_lossy(&aligned)
            .lines()
            .try_for_each(|line| writeln!(output, "{}", line.trim_end()))
    }
}

/// Prints `value` as JSON, or as `describe` puts it.
pub fn print<T: Serialize>(
    json: bool,
    value: &T,
    describe: impl FnOnce(&mut Text),
) -> Result<Exit> {
    to_stdout(|stdout| {
        if json {
            serde_json::to_writer_pretty(&mut *stdout, value)?;
            return writeln!(stdout);
        }
        let mut text = Text::default();
        describe(&mut text);
        text.write_to(stdout)
    })
}

/// A reader that stops early, as `head` does, is no error.
pub fn to_stdout(
    write: impl FnOnce(&mut io::BufWriter<io::StdoutLock>) -> io::Result<()>,
) -> Result<Exit> {
    let mut stdout = io::BufWriter::with_capacity(64 << 10, io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(Exit::Done),
    }
}

/// `1 package`, `2 packages`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
