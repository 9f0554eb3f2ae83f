//! `lint`: the hub's verdict on skills, without a hub.

mod report;
mod sarif;

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use headwater_core::AtPath;
use headwater_skill::bundle::LARGEST_BUNDLE;
use headwater_skill::{Limits, MANIFEST};

pub use self::report::{Report, describe};
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result};

/// The options of `lint`.
#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a skill would fail, or has a high finding.")]
pub struct Args {
    /// A skill's folder or its SKILL.md, a folder of skills, or a zip
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The hub's `limits.files`
    #[arg(long, value_name = "N", default_value_t = Limits::default().files)]
    files: usize,
    /// The hub's `limits.file_size`
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().file_size))]
    file_size: ByteSize,
    /// The hub's `limits.package_size`
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Limits::default().package_size))]
    package_size: ByteSize,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let limits = Limits {
            files: self.files,
            file_size: self.file_size.0,
            package_size: self.package_size.0,
            ..Limits::default()
        };
        let mut reports = Vec::new();
        for path in &self.paths {
            let path = folder_of_manifest(path);
            let judged = zip_of(path).and_then(|zip| Report::of_zip(&zip, path, &limits));
            // One path that cannot be read must not hide the verdicts on the others.
            reports
                .extend(judged.unwrap_or_else(|failure| vec![Report::unreadable(path, failure)]));
        }
        match self.format {
            Format::Sarif => output::print(true, &sarif::log(&reports), |_| {})?,
            Format::Text => context.print(&reports, |text| describe(text, &reports))?,
        };
        Ok(if reports.iter().any(Report::is_stopped) {
            Exit::Failed
        } else {
            Exit::Done
        })
    }
}

/// A folder's skills as a zip, or the zip that is named.
pub fn zip_of(path: &Path) -> Result<Vec<u8>> {
    let about = std::fs::metadata(path).at(path)?;
    if about.is_dir() {
        return headwater_client::zip_to_publish(path).at(path);
    } else if about.len() > LARGEST_BUNDLE {
        return Err(Failure::new(format!("{} is over 200 MiB", path.display()))
            .hint("Give fewer skills at once"));
    }
    std::fs::read(path).at(path)
}

/// An editor or a hook names the file that has changed.
fn folder_of_manifest(path: &Path) -> &Path {
    match path
        .parent()
        .filter(|_| path.ends_with(MANIFEST) && path.is_file())
    {
        Some(folder) if folder.as_os_str().is_empty() => Path::new("."),
        Some(folder) => folder,
        None => path,
    }
}
