//! The built binary, run as a user runs it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A home and a working directory of its own, and none of the caller's settings.
pub struct Shell {
    folder: TempDir,
    pub variables: BTreeMap<&'static str, String>,
}

/// How a command ended, and what it printed.
#[derive(Debug)]
pub struct Ran {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Killed when dropped.
pub struct Running(pub Child);

impl Shell {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: BTreeMap::new(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn use_bucket(&mut self, url: String) {
        self.variables.insert("HEADWATER_OBJECTS_URL", url);
        self.variables.extend(
            [
                "AWS_ENDPOINT_URL",
                "AWS_ACCESS_KEY_ID",
                "AWS_SECRET_ACCESS_KEY",
            ]
            .map(|name| (name, std::env::var(name).unwrap())),
        );
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_headwater"));
        command.args(line.split_whitespace());
        command
    }

    fn program(&self, name: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_headwater")).with_file_name("");
        let mut command = Command::new(name);
        command
            .env_clear()
            .env("PATH", format!("{}:{}", ours.display(), env!("PATH")));
        command
            .env("HOME", self.folder.path())
            .envs(&self.variables)
            .current_dir(self.folder.path());
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Stops at the first command that fails.
    pub fn bash(&self, script: &str) -> Ran {
        self.program("bash")
            .args(["-exc", script])
            .output()
            .unwrap()
            .into()
    }

    pub fn run(&self, line: &str) -> Ran {
        self.pipe("", line)
    }

    pub fn pipe(&self, input: &str, line: &str) -> Ran {
        let mut child = self.command(line).spawn().unwrap();
        // A command that does not read its input closes the pipe.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.run(line).exits(0).stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(&format!("{line} --json")).exits(0).json()
    }

    pub fn start(&self, line: &str) -> Running {
        Running(self.command(line).spawn().unwrap())
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            exit: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.exit, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:#?}"
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Running {
    /// Waits for the JSON document that it prints.
    pub fn json(&mut self) -> Value {
        let mut documents =
            serde_json::Deserializer::from_reader(self.0.stdout.as_mut().unwrap()).into_iter();
        documents.next().unwrap().unwrap()
    }

    pub fn wait_until_it_says(&mut self, text: &str) -> String {
        let mut lines = BufReader::new(self.0.stderr.as_mut().unwrap()).lines();
        lines
            .find_map(|line| line.ok().filter(|line| line.contains(text)))
            .unwrap_or_else(|| panic!("it ended without saying {text:?}"))
    }

    /// Sends a signal, and returns the exit code.
    pub fn signal(mut self, name: &str) -> Option<i32> {
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {}", self.0.id())])
            .status()
            .unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Each file beneath `folder`, with its execute bit and its bytes.
pub fn files_in(folder: &Path) -> BTreeMap<String, (bool, Vec<u8>)> {
    let mut files = BTreeMap::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_symlink() {
            continue;
        } else if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            let executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
            let name = path
                .strip_prefix(folder)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned();
            files.insert(name, (executable, fs::read(path).unwrap()));
        }
    }
    files
}

pub fn case(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(path)
}

#[track_caller]
pub fn assert_has(text: impl std::fmt::Debug, part: &str) {
    assert!(
        format!("{text:?}").contains(part),
        "no {part:?} in {text:#?}"
    );
}
