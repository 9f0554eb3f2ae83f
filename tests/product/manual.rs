//! The commands that the manual and `--help` show.

use std::fs;

use headwater_testkit::{Github, skill_md};
use itertools::Itertools;

use crate::program::{Shell, case};
use crate::snapshot::vectors::discrawl_archive;

/// These never end, or need a fault to act on. Here they are only parsed, and their own tests run
/// them.
const ONLY_PARSED: [&str; 5] = [
    "serve",
    "login",
    "worker",
    "review resolve",
    "pause --close",
];
const OTHER_PROGRAMS: &str = "cargo() { :; }; claude() { :; }; npx() { :; }; pip() { :; }";

/// A home with what the manual takes for granted.
struct Reader {
    shell: Shell,
    github: Github,
}

impl Reader {
    fn new() -> Self {
        let mut shell = Shell::new();
        let github = Github::start();
        shell.variables.extend([
            ("GITHUB_SERVER_URL", github.url()),
            ("GITHUB_TOKEN", Github::TOKEN.into()),
        ]);
        shell.variables.insert("HEADWATER_DATA", "data".into());
        shell.write("my-skills/mine/SKILL.md", skill_md("mine", "Mine"));
        shell.write("my-skill/SKILL.md", skill_md("deploy", "Deploy"));
        shell.write(
            "inbox.mbox",
            fs::read(case("15-mbox-from-line/in.mbox")).unwrap(),
        );
        shell.write(
            "rss.xml",
            fs::read(case("12-feed-relative-links/feed.xml")).unwrap(),
        );
        shell.write("ingest.sh", "#!/bin/sh\n");
        shell.bash("chmod +x ingest.sh").exits(0);
        github
            .create("owner/blog")
            .copy_of(&case("12-feed-relative-links/repo"))
            .commit();
        Self { shell, github }
    }

    /// `@github/pdf`, at 1.0.2.
    fn with_pdf() -> Self {
        let reader = Self::new();
        let repo = reader.github.create("acme/skills");
        for edition in ["First", "Second", "Third"] {
            repo.skill("drafts/idea", "Later")
                .skill("pdf", edition)
                .commit();
            reader
                .shell
                .bash("headwater sync acme/skills; headwater review approve --all --reason ok")
                .exits(0);
        }
        reader
    }

    fn run(&self, script: &str) -> crate::program::Ran {
        let script = script
            .replace("https://blog.example/", "")
            .replace(" /backups/", " ")
            .replace(" /srv/", " ");
        let lines = script
            .lines()
            .filter(|line| !line.starts_with("export "))
            .map(|line| {
                if ONLY_PARSED
                    .iter()
                    .any(|command| line.starts_with(&format!("headwater {command} ")))
                {
                    format!(
                        "{} --help",
                        line.split(['#', '&']).next().unwrap().replace("RUN", "1")
                    )
                } else {
                    line.to_owned()
                }
            });
        self.shell
            .bash(&format!("{OTHER_PROGRAMS}\n{}", lines.format("\n")))
    }

    #[track_caller]
    fn follow(&self, page: &str) {
        let text = fs::read_to_string(format!("{}/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let blocks = text
            .split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        self.run(&blocks.format("").to_string().replace(" NAME", " reader"))
            .exits(0)
            .says("+ headwater");
    }
}

#[test]
fn the_readme_works() {
    let reader = Reader::new();
    reader
        .github
        .create("anthropics/skills")
        .skill("skills/pdf", "Forms")
        .commit();
    reader.follow("README.md");
    assert!(
        reader
            .shell
            .read(".claude/skills/pdf/SKILL.md")
            .contains("Forms")
    );
}

#[test]
fn the_page_on_following_works() {
    let reader = Reader::new();
    let repo = reader.github.create("acme/skills");
    repo.skill("pdf", "Forms").skill("docx", "Letters").commit();
    repo.git(&["tag", "v1"]);
    repo.git(&["branch", "stable"]);
    reader.follow("docs/following.md");
    let report = reader.shell.json("sync");
    assert_eq!(report["sources"][0]["ref"], "stable");
    assert_eq!(report["sources"][0]["packages"][0]["outcome"], "new");
}

#[test]
fn the_hubs_pages_work() {
    let reader = Reader::with_pdf();
    let many = reader.github.create("acme/many");
    (0..12)
        .fold(&many, |repo, number| {
            repo.skill(&format!("skill-{number}"), "Waits")
        })
        .commit();
    reader
        .github
        .create("anthropics/skills")
        .skill("docx", "Documents")
        .skill("pdf", "Forms")
        .commit();
    reader
        .github
        .create("blader/humanizer")
        .skill("humanizer", "Prose")
        .commit();
    reader.shell.ok("sync acme/many");
    let sign_up = "
        INSERT INTO actors (kind, name) VALUES ('user', 'reader');
        INSERT INTO users (id, password, admin, created_at)
        VALUES (last_insert_rowid(), '', FALSE, 0)";
    let database = rusqlite::Connection::open(reader.shell.path("data/hub.db")).unwrap();
    database.execute_batch(sign_up).unwrap();
    reader.follow("docs/teams.md");
    reader.follow("docs/hub.md");
    reader
        .shell
        .ok("review approve --all --namespace platform --reason ours");
    for page in [
        "clients",
        "sign-on",
        "rollout",
        "search",
        "review",
        "scanner",
        "requests",
        "policy",
        "staying-current",
        "operations",
    ] {
        reader.follow(&format!("docs/{page}.md"));
    }
}

#[test]
fn the_pages_on_verifying_and_incidents_work() {
    let reader = Reader::with_pdf();
    reader.shell.ok("install @github/pdf");
    reader.follow("docs/verify.md");
    reader.follow("docs/incidents.md");
    reader.shell.run("skill blocks").exits(0).says("purged");
}

#[test]
fn the_pages_on_watching_and_snapshots_work() {
    let reader = Reader::new();
    reader.follow("docs/watch.md");
    discrawl_archive(&reader.shell);
    reader
        .shell
        .write(".discrawl/config.toml", "db_path = \"~/archive.db\"");
    let earlier = "normalize discrawl --channel general --since 2026-09-21T00:00:00Z \
        --before 2026-09-24T00:00:00Z";
    reader.shell.ok(&format!("{earlier} --output old.jsonl"));
    reader
        .shell
        .ok("manifest snapshot --input old.jsonl --output old.jsonl.gz");
    reader.follow("docs/snapshots.md");
    assert_eq!(reader.shell.read("work.tsv").lines().count(), 4);
    assert_eq!(reader.shell.ok("journal pending --consumer ingest"), "");
}

/// The lines under a heading of `--help`, without their indent.
fn section<'a>(help: &'a str, heading: &str) -> impl Iterator<Item = &'a str> {
    let lines = help
        .lines()
        .skip_while(move |line| *line != heading)
        .skip(1);
    lines
        .take_while(|line| !line.is_empty())
        .map(|line| &line[2..])
}

#[test]
fn every_command_has_examples_that_parse() {
    let reader = Reader::new();
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = reader
            .shell
            .ok(&format!("{command} --help"))
            .replace("\\\n", "");
        let names = section(&help, "Commands:").filter_map(|line| line.split(' ').next());
        let children = names
            .filter(|name| !["", "help"].contains(name))
            .collect_vec();
        let examples = section(&help, "Examples:").collect_vec();
        assert!(
            examples
                .first()
                .is_some_and(|line| line.starts_with(&format!("headwater{command}"))),
            "{help}"
        );
        for example in examples.iter().filter(|_| children.is_empty()) {
            let ran = reader.run(example.split(['<', '>']).next().unwrap());
            assert!(!ran.stderr.contains("try '--help'"), "{ran:#?}");
        }
        commands.extend(children.iter().map(|child| format!("{command} {child}")));
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let complete = |words: &str| {
        let script = format!(
            "source <(headwater completions bash)
             COMP_WORDS=({words})
             COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _headwater headwater ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        Shell::new().bash(&script).exits(0).stdout
    };
    assert_eq!(complete("headwater review app"), "approve\n");
    assert_eq!(complete("headwater watch run --cons"), "--consumer\n");
}
