mod changes;
mod feed;
mod guards;
mod jobs;
mod output;
mod setup;

use headwater_testkit::{Github, Repo};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::program::Shell;

/// A blog with a wiki that takes new posts, and a translation that takes edits too.
struct Blog {
    shell: Shell,
    github: Github,
    repo: Repo,
}

fn rules() -> Value {
    json!({
        "sources": {
            "tree": { "repo": "acme/blog" },
            "rss": { "feed": "rss.xml", "site": "https://blog.example/", "root": "docs/" },
        },
        "consumers": {
            "wiki": {
                "include": ["docs/{notes,diary}/**/*.md"],
                "merge": ["tree", "rss"],
                "act": ["new"],
            },
            "en": {
                "include": ["docs/notes/**/*.md"],
                "merge": ["tree"],
                "cross_check": ["rss"],
                "act": ["new", "modified", "missing_en"],
                "mirror": { "name": "en", "from": "docs/", "to": "docs/en/" },
            },
        },
    })
}

impl Blog {
    fn unseeded() -> Self {
        let mut shell = Shell::new();
        let github = Github::start();
        shell.variables.insert("GITHUB_SERVER_URL", github.url());
        shell.write("rules.json", rules().to_string());
        let repo = github.create("acme/blog");
        repo.file("docs/notes/a.md", "# A")
            .file("docs/en/notes/a.md", "# A")
            .file("docs/diary/d.md", "# D")
            .commit();
        let blog = Self {
            shell,
            github,
            repo,
        };
        blog.publish(&["/notes/a.html"]);
        blog
    }

    fn new() -> Self {
        let blog = Self::unseeded();
        blog.shell.ok("watch seed --consumer all");
        blog
    }

    fn edit_rules(&self, edit: impl FnOnce(&mut Value)) {
        let mut rules = rules();
        edit(&mut rules);
        self.shell.write("rules.json", rules.to_string());
    }

    fn push(&self, path: &str, content: &str) {
        self.repo.file(path, content).commit();
    }

    fn publish(&self, links: &[&str]) {
        let item = |link| {
            format!(
                "<item><title>Post</title><link>{link}</link>\
                 <pubDate>Mon, 21 Sep 2026 08:00:00 GMT</pubDate></item>"
            )
        };
        let channel = format!(
            "<link>https://blog.example/</link>{}",
            links.iter().map(item).join("")
        );
        self.shell.write(
            "rss.xml",
            format!("<rss version=\"2.0\"><channel>{channel}</channel></rss>"),
        );
    }

    fn take_tree_down(&self) {
        self.github
            .intercept(|_| Some(headwater_testkit::status(502, "Bad Gateway")));
    }

    /// `pending: new a.md, (deleted b.md)`, with advisories in brackets.
    #[track_caller]
    fn gist(&self, consumer: &str) -> String {
        let status = self
            .shell
            .json(&format!("watch status --consumer {consumer}"));
        let describe = |item: &Value| {
            let text = format!(
                "{} {}",
                item["kind"],
                item["path"].as_str().unwrap().rsplit('/').next().unwrap()
            );
            if item["actionable"] == true {
                text
            } else {
                format!("({text})")
            }
        };
        let items = status["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .join(", ");
        format!("{}: {items}", status["status"])
            .replace('"', "")
            .trim_end_matches([':', ' '])
            .into()
    }

    #[track_caller]
    fn ack_all(&self, consumer: &str) {
        let lines = self
            .shell
            .ok(&format!("watch status --consumer {consumer}"));
        self.shell
            .pipe(&lines, &format!("watch ack --consumer {consumer}"))
            .exits(0);
    }
}
