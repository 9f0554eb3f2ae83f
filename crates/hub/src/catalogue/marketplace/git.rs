//! Runs git in a marketplace's repository.

use std::io;
use std::path::PathBuf;
use std::process::Command;

const SETTINGS: [&str; 5] = [
    "core.compression=1",
    "core.ignoreCase=false",
    // Git streams a file that is larger, and holds a smaller one whole.
    "core.bigFileThreshold=1m",
    "fastimport.unpackLimit=1",
    "pack.window=0",
];

/// A marketplace's bare repository on this machine.
pub struct Marketplace {
    pub(super) folder: PathBuf,
}

impl Marketplace {
    /// No setting of the machine's user may change what is made or served.
    pub fn git(&self) -> Command {
        let inherited =
            std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SYSTEMROOT");
        let mut git = Command::new("git");
        git.env_clear()
            .envs(inherited)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", ".")
            .current_dir(&self.folder);
        for setting in SETTINGS {
            git.args(["-c", setting]);
        }
        git
    }

    /// Runs a command to its end, and returns what it printed.
    pub(super) fn run(&self, arguments: &[&str]) -> io::Result<String> {
        let output = self.git().args(arguments).output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(io::Error::other(text(&output.stderr)))
        }
    }

    pub(super) fn tree(&self) -> io::Result<String> {
        self.run(&["rev-parse", "main^{tree}"])
    }
}
