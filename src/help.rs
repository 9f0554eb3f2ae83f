//! Examples at the end of each `--help`, and completions for shells.

use clap::Command;
use clap_complete::Shell;
use itertools::Itertools;

use crate::output::{self, Exit, Result};

/// One a line. A backslash marks where a long one is broken.
const EXAMPLES: &str = include_str!("examples.txt");
const FIRST_STEPS: [&str; 4] = ["sync", "review list", "install", "serve"];

pub fn with_examples(program: Command) -> Command {
    let examples = FIRST_STEPS
        .iter()
        .filter_map(|path| examples_of(path).next())
        .collect();
    append(program, examples).mut_subcommands(|command| illustrate(command, ""))
}

/// A group shows the first example of each of its commands.
fn illustrate(command: Command, parent: &str) -> Command {
    let path = format!("{parent}{}", command.get_name());
    let examples = if command.has_subcommands() {
        examples_of(&path)
            .unique_by(|line| line.split(' ').nth(1))
            .collect()
    } else {
        examples_of(&path).collect()
    };
    append(command, examples).mut_subcommands(|child| illustrate(child, &format!("{path} ")))
}

fn examples_of(path: &str) -> impl Iterator<Item = &'static str> {
    EXAMPLES.lines().filter(move |line| {
        line.strip_prefix(path)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    })
}

fn append(command: Command, examples: Vec<&str>) -> Command {
    let notes = command
        .get_after_help()
        .map(|notes| format!("{notes}\n\n"))
        .unwrap_or_default();
    let heading = command.get_styles().get_header();
    let text = format!(
        "{notes}{heading}Examples:{heading:#}\n  headwater {}",
        examples.join("\n  headwater ")
    );
    command.after_help(text.replace(" \\ ", " \\\n    "))
}

pub fn completions(shell: Shell, mut program: Command) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, "headwater", &mut script);
    output::to_stdout(|stdout| std::io::Write::write_all(stdout, &script))
}
