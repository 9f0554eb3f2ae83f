//! The packages that a command installs, or that a list of dependencies names.

use headwater_core::path;
use serde_json::Value;

use super::Reach;
use super::collect::Collector;
use crate::markdown::lines;
use crate::text::{Text, is_requirements};

/// Each takes a value, which is no package.
const OPTIONS_WITH_VALUES: [&str; 12] = [
    "-r",
    "-c",
    "-i",
    "-f",
    "-t",
    "-n",
    "--index-url",
    "--extra-index-url",
    "--registry",
    "--python",
    "--version",
    "--prefix",
];

/// A larger `package.json` is not parsed, as that would take many times its size.
const LARGEST_LIST: usize = 256 << 10;

/// Each with its registry before it. `command` has single spaces.
pub(crate) fn installed_by(command: &str) -> Vec<String> {
    let words: Vec<&str> = command.trim_start_matches("sudo ").split(' ').collect();
    let (registry, arguments, most) = match &words[..] {
        ["pip" | "pip3" | "pipx", "install", rest @ ..]
        | ["python" | "python3", "-m", "pip", "install", rest @ ..]
        | ["uv", "pip" | "tool", "install", rest @ ..]
        | ["uv" | "poetry", "add", rest @ ..] => ("pypi", rest, usize::MAX),
        ["uvx", rest @ ..] | ["pipx", "run", rest @ ..] => ("pypi", rest, 1),
        [
            "npm" | "pnpm" | "yarn" | "bun",
            "install" | "i" | "add",
            rest @ ..,
        ]
        | ["yarn", "global", "add", rest @ ..] => ("npm", rest, usize::MAX),
        ["npx" | "bunx", rest @ ..] | ["pnpm" | "yarn", "dlx", rest @ ..] => ("npm", rest, 1),
        ["apt" | "apt-get", "install", rest @ ..] => ("apt", rest, usize::MAX),
        ["dotnet", "add", "package", rest @ ..] => ("nuget", rest, 1),
        [
            tool @ ("apk" | "brew" | "cargo" | "choco" | "composer" | "conda" | "dnf" | "gem"
            | "go" | "winget" | "yum"),
            "install" | "add" | "get" | "require",
            rest @ ..,
        ] => (*tool, rest, usize::MAX),
        _ => return Vec::new(),
    };
    let mut names = Vec::new();
    let mut arguments = arguments
        .iter()
        .take_while(|word| !word.starts_with(['>', '2']));
    while let Some(word) = arguments.next().filter(|_| names.len() < most) {
        if OPTIONS_WITH_VALUES.contains(word) {
            arguments.next();
        } else if !word.starts_with(['-', '.', '<', '$']) {
            names.push(format!("{registry} {}", word.trim_matches(['"', '\''])));
        }
    }
    names
}

pub(super) fn in_a_list(file: &Text<'_>, found: &mut Collector) {
    let name = path::name(file.path).unwrap_or_default();
    if is_requirements(name) {
        for (at, line) in lines(file.text) {
            let wanted = line.split('#').next().unwrap_or_default().trim();
            if !wanted.is_empty() {
                found.add(Reach::Packages, &format!("pypi {wanted}"), file, at);
            }
        }
    } else if name == "package.json" && file.text.len() <= LARGEST_LIST {
        in_package_json(file, found);
    }
}

fn in_package_json(file: &Text<'_>, found: &mut Collector) {
    let json: Value = serde_json::from_str(file.text).unwrap_or_default();
    for section in ["dependencies", "devDependencies", "scripts"] {
        let mut at = file.text.find(&format!("\"{section}\"")).unwrap_or(0);
        for (name, value) in json[section].as_object().into_iter().flatten() {
            // They keep their order, so each is looked for after the one before.
            at += file.text[at..].find(&format!("\"{name}\"")).unwrap_or(0);
            let value = value.as_str().unwrap_or_default();
            match section {
                "scripts" => found.add(Reach::Commands, value, file, at),
                _ => found.add(Reach::Packages, &format!("npm {name}@{value}"), file, at),
            }
        }
    }
}
