//! The commands that a script runs, or that prose tells an agent to run.

use std::collections::HashSet;
use std::sync::LazyLock;

use headwater_core::path;

use super::collect::Collector;
use super::{Reach, packages, shell};
use crate::markdown::{self, Part};
use crate::plugin::is_instructions;
use crate::text::{Form, Text};
use crate::{MANIFEST, read_front_matter};

const SHELL_LANGUAGES: [&str; 10] = [
    "bash",
    "sh",
    "shell",
    "zsh",
    "fish",
    "console",
    "terminal",
    "powershell",
    "ps1",
    "cmd",
];

/// Where nothing says that text is a command, it must begin with one of these.
static PROGRAMS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "ansible apk apt apt-get aws az bash brew bun bundle bunx cargo cat chmod choco chown claude \
     codex composer conda cp crontab curl dd defaults deno dig dnf docker dotnet eval ffmpeg gcloud \
     gem gh git go gpg gradle helm iptables java kill killall kubectl launchctl ln make mongosh mv \
     mvn mysql nc ncat netlify node nohup npm npx nslookup openssl osascript pandoc perl php pip \
     pip3 pipx pkill pnpm poetry powershell printenv psql pwsh pytest python python3 redis-cli reg \
     rm rsync ruby schtasks scp security sed sftp sh shred socat sqlite3 ssh sudo systemctl tar \
     terraform unzip uv uvx vercel wget winget yarn yum zip zsh"
        .split(' ')
        .collect()
});

/// What a shell does by itself, which would crowd out the rest.
const BUILT_IN: [&str; 20] = [
    "[", "[[", "break", "case", "cd", "continue", "declare", "echo", "exit", "export", "false",
    "for", "function", "local", "printf", "read", "return", "set", "shift", "true",
];

/// How sure it is that some text is commands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// A script's name or a block's label says so.
    Declared,
    /// It is only set as code.
    Shape,
}

/// Notes the commands of one file, and the packages that they install.
pub(crate) struct Commands<'a> {
    pub file: &'a Text<'a>,
    pub found: &'a mut Collector,
}

impl Commands<'_> {
    pub fn read_file(&mut self) {
        let Text { path, text, .. } = *self.file;
        match self.file.form {
            Form::Shell => self.read(0, text, Evidence::Declared),
            Form::Prose => markdown::parts(text).for_each(|part| self.read_part(&part)),
            Form::Data if matches!(path::name(path), Some("Makefile" | "makefile")) => {
                self.read(0, text, Evidence::Shape);
            }
            Form::Data => packages::in_a_list(self.file, self.found),
            Form::Program => {}
        }
        if path == MANIFEST || is_instructions(path) {
            self.read_grants();
        }
    }

    /// For the arguments with which a program starts another, as a string or as a list.
    pub fn read_call(&mut self, at: usize, arguments: &str) {
        let words = arguments.split(['"', '\'', '`', ',', '[', ']', ' ']);
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        self.add(at, &words.join(" "));
    }

    fn read_part(&mut self, part: &Part<'_>) {
        let is_shell = |language: &str| {
            SHELL_LANGUAGES
                .iter()
                .any(|one| one.eq_ignore_ascii_case(language))
        };
        match part.language {
            Some(language) if is_shell(language) => {
                self.read(part.at, part.text, Evidence::Declared);
            }
            Some("" | "text") => self.read(part.at, part.text, Evidence::Shape),
            Some(_) => {}
            None if part.text.starts_with(['\t', '$']) || part.text.starts_with("    ") => {
                self.read(part.at, part.text, Evidence::Shape);
                self.read_spans(part);
            }
            None => self.read_spans(part),
        }
    }

    fn read_spans(&mut self, line: &Part<'_>) {
        let mut marks = memchr::memchr_iter(b'`', line.text.as_bytes());
        while let Some((open, close)) = marks.next().zip(marks.next()) {
            let code = &line.text[open + 1..close];
            // Claude Code runs such a span before the model sees the skill.
            if line.text[..open].ends_with('!') {
                self.read(line.at + open + 1, code, Evidence::Declared);
            } else if code.contains(' ') {
                self.read(line.at + open + 1, code, Evidence::Shape);
            }
        }
    }

    fn read(&mut self, start: usize, text: &str, evidence: Evidence) {
        shell::each_command(text, |at, command| {
            let Some(program) = shell::program_of(command) else {
                return;
            };
            let is_a_command = match evidence {
                Evidence::Declared => could_be_a_program(program),
                Evidence::Shape => PROGRAMS.contains(program) || is_a_script(program),
            };
            if is_a_command {
                self.add(start + at, command);
            }
        });
    }

    fn add(&mut self, at: usize, command: &str) {
        self.found.add(Reach::Commands, command, self.file, at);
        for package in packages::installed_by(command) {
            self.found.add(Reach::Packages, &package, self.file, at);
        }
    }

    fn read_grants(&mut self) {
        const KEY: &str = "allowed-tools";
        let Some(at) = self.file.text.find(KEY) else {
            return;
        };
        if let ([Some(tools)], _) = read_front_matter(self.file.text, [KEY]) {
            let grant = format!("{KEY}: {}", tools.replace('\n', " "));
            self.found.add(Reach::Commands, &grant, self.file, at);
        }
    }
}

fn is_a_script(word: &str) -> bool {
    word.starts_with("./") || word.starts_with("scripts/")
}

/// A block that is labelled as a shell's often holds output and sentences too.
fn could_be_a_program(word: &str) -> bool {
    let is_in_a_name = |c: char| c.is_ascii_alphanumeric() || "._-/~".contains(c);
    let is_powershell = word.starts_with(char::is_uppercase) && word.contains('-');
    let is_plain = word.starts_with(|c: char| c.is_ascii_lowercase() || "./~".contains(c));
    let is_a_name = (is_plain || is_powershell) && word.chars().all(is_in_a_name);
    (is_a_name && !BUILT_IN.contains(&word)) || (word.contains('$') && word.contains('/'))
}
