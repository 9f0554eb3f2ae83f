//! Whether a command fetches code that can change after the review.

use itertools::Itertools;

use crate::capabilities::packages::installed_by;

/// Only a line that has one of these words can fetch anything that is known here.
const FETCHERS: [&str; 22] = [
    "bun", "bunx", "cargo", "curl", "deno", "docker", "gem", "git", "go", "npm", "npx", "pip",
    "pip3", "pipx", "pnpm", "podman", "python", "python3", "uv", "uvx", "wget", "yarn",
];
const INTERPRETERS: [&str; 7] = ["sh", "bash", "zsh", "python", "python3", "node", "iex"];
/// What a bare `npm install` fetches. A lock file pins it.
pub(super) const DEPENDENCIES: &str = "the npm packages that it depends on";
const MOST_WORDS: usize = 200;

/// What the first such line of a command or a script fetches.
pub(super) fn fetched_by(text: &str) -> Option<String> {
    let is_a_comment = |line: &&str| line.starts_with('#') || line.starts_with("//");
    let lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !is_a_comment(line));
    lines.into_iter().find_map(fetched_by_line)
}

/// In a program only a string can be a command. All else that looks like one is prose.
pub(super) fn fetched_by_program(text: &str) -> Option<String> {
    let quotes_a_fetcher = |line: &&str| {
        let strings = line.split(['"', '\'']).skip(1).step_by(2);
        let mut first_words = strings.filter_map(|string| string.split(' ').next());
        first_words.any(|word| FETCHERS.contains(&program(word)))
    };
    // A list of arguments may go on over several lines, and its command ends where it does.
    let text = text
        .replace(",\r\n", ", ")
        .replace(",\n", ", ")
        .replace(']', ";");
    text.lines().filter(quotes_a_fetcher).find_map(fetched_by)
}

fn fetched_by_line(line: &str) -> Option<String> {
    let is_a_gap = |c: char| c.is_whitespace() || "\"'`,[]()".contains(c);
    let commands = line.split([';', '&', '|']).map(|command| {
        let words = command.split(is_a_gap).filter(|word| !word.is_empty());
        let is_a_redirect = |word: &&str| word.trim_start_matches(['1', '2']).starts_with('>');
        let words = words
            .take(MOST_WORDS)
            .take_while(|word| !is_a_redirect(word));
        words.map(program).collect_vec()
    });
    let mut downloaded = None;
    for words in commands {
        let is_interpreted = words.iter().any(|word| INTERPRETERS.contains(word));
        if downloaded.is_some() && is_interpreted {
            return downloaded;
        }
        for start in words.iter().positions(|word| FETCHERS.contains(word)) {
            let command = &words[start..];
            if matches!(command[0], "curl" | "wget") {
                let address = command.iter().find(|word| word.contains("://"));
                downloaded = Some(address.map_or("a download", |word| word).to_owned());
                if words[..start]
                    .iter()
                    .any(|word| INTERPRETERS.contains(word))
                {
                    return downloaded;
                }
            } else if let Some(what) = fetched_by_command(command) {
                return Some(what);
            }
        }
    }
    None
}

/// A known program's bare name, however it is called. Any other word stays as it is.
fn program(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.trim_end_matches(".cmd").trim_end_matches(".exe");
    let is_known = FETCHERS.contains(&name) || INTERPRETERS.contains(&name);
    if is_known && !word.contains([':', '@']) {
        name
    } else {
        word
    }
}

fn fetched_by_command(words: &[&str]) -> Option<String> {
    let unless_pinned =
        |what: &str| (!words.iter().any(|word| is_pinned(word))).then(|| what.into());
    match words {
        ["npm", "exec" | "x", rest @ ..] | ["bun", "x", rest @ ..] => {
            fetched_by_command(&[&["npx"], rest].concat())
        }
        ["uv", "tool", "run", rest @ ..] => fetched_by_command(&[&["uvx"], rest].concat()),
        ["npx", rest @ ..] if rest.iter().any(|word| word.starts_with("--package=")) => {
            let mut names = rest
                .iter()
                .filter_map(|word| word.strip_prefix("--package="));
            names
                .find(|name| !is_pinned(name))
                .map(|name| format!("npm {name}"))
        }
        ["docker" | "podman", "run", ..] | ["docker" | "podman", "container", "run", ..] => {
            let has_a_digest = words.iter().any(|word| word.contains("@sha256:"));
            (!has_a_digest).then(|| "a container image with no digest".into())
        }
        ["git", "clone" | "pull", ..] => unless_pinned("a git repository"),
        ["deno" | "go", "run", rest @ ..] => {
            let is_remote = |word: &&&str| word.contains([':', '@']) && !word.starts_with('-');
            unless_pinned(rest.iter().find(is_remote)?)
        }
        ["uv", "run", rest @ ..] => {
            let mut extras = rest
                .iter()
                .tuple_windows()
                .filter(|(option, _)| **option == "--with");
            extras
                .find(|(_, name)| !is_pinned(name))
                .map(|(_, name)| format!("pypi {name}"))
        }
        ["npm" | "pnpm" | "bun", "install" | "i", rest @ ..]
            if rest.iter().all(|word| word.starts_with('-')) =>
        {
            let is_frozen = rest.contains(&"--frozen-lockfile");
            (!is_frozen).then(|| DEPENDENCIES.into())
        }
        _ => installed_by(&words.join(" "))
            .into_iter()
            .rfind(|name| !is_pinned(name)),
    }
}

/// Whether it names one version exactly, or a commit.
fn is_pinned(name: &str) -> bool {
    let Some((_, version)) = name.rsplit_once(['@', '#']).or(name.rsplit_once("==")) else {
        return false;
    };
    let is_a_commit = version.len() >= 40 && version.bytes().all(|byte| byte.is_ascii_hexdigit());
    let release = version.trim_start_matches('v').split(['-', '+']).next();
    let numbers = release.unwrap_or_default().split('.').collect_vec();
    let is_a_number = |part: &&str| part.starts_with(|c: char| c.is_ascii_digit());
    // To npm, `1.2` is a range.
    let is_whole = numbers.len() >= 3 || name.contains("==");
    is_a_commit || (is_whole && numbers.iter().all(is_a_number))
}
