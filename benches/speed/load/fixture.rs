//! What every round starts from. It is made first, so that making it slows no hub.

use std::path::Path;
use std::process::Command;

use headwater_skill::archive::{self, Entry};
use headwater_skill::bundle::deflate;
use headwater_testkit::{Github, Repo, skill_md};
use tempfile::TempDir;

use crate::timing::{headwater, scratch, time};

/// Ten of these are just within the limits on a package.
const FILE_BYTES: usize = 9_990_000;

pub struct Fixture {
    pub github: Github,
    pub postgres: Option<String>,
    /// Zips of two skills each.
    pub uploads: Vec<Vec<u8>>,
    /// A hub that has published `@github/large` and two versions of `@github/lines`.
    pub backup: TempDir,
}

impl Fixture {
    pub fn new(postgres: Option<&str>, shrink: usize) -> Self {
        let file_bytes = FILE_BYTES / shrink;
        let fixture = Self {
            github: Github::start(),
            postgres: postgres.map(Into::into),
            uploads: (0..4).map(|number| upload(number, file_bytes)).collect(),
            backup: scratch(),
        };
        fixture.publish(file_bytes);
        for name in ["beside-long-name", "beside-trickle"] {
            fixture.host(name).skill(name, "Healthy").commit();
        }
        let long_name = format!(
            "---\nname: {}\ndescription: Long\n---\n",
            noise_as_text(4000)
        );
        fixture
            .host("long-name")
            .file("a/SKILL.md", long_name)
            .commit();
        let blank = "\n".repeat((10 << 20) - 100);
        let front_matter = format!("---\nname: blank\ndescription: Blank\n{blank}---\n");
        fixture
            .host("blank")
            .file("a/SKILL.md", front_matter)
            .commit();
        fixture
    }

    /// The program, on `data` and with the stand-in as its GitHub.
    pub fn command(&self, data: &Path) -> Command {
        let mut command = headwater();
        command
            .env("HEADWATER_DATA", data)
            .env("GITHUB_SERVER_URL", self.github.url())
            .env("GITHUB_TOKEN", Github::TOKEN);
        command
    }

    fn host(&self, name: &str) -> Repo {
        self.github.create(&format!("load/{name}"))
    }

    fn publish(&self, file_bytes: usize) {
        let data = scratch();
        let run = |line: &str| time(self.command(data.path()).args(line.split(' ')));
        let repo = self.host("published");
        repo.skill("large", "Large").skill("lines", "Lines");
        for number in 0..9 {
            repo.file(format!("large/{number}.bin"), noise(number, file_bytes));
        }
        for first_line in ["old", "new"] {
            let lines = format!("{first_line}{}", "\n".repeat(4_000_000));
            repo.file("lines/empty.txt", lines).commit();
            run("sync load/published");
            run("review approve --all --include-flagged --reason load");
        }
        let backup = self.backup.path().join("backup");
        time(self.command(data.path()).arg("backup").arg(backup));
    }
}

fn upload(number: u64, file_bytes: usize) -> Vec<u8> {
    let mut files = Vec::new();
    let content = noise(100 + number, file_bytes);
    for skill in ["a", "b"] {
        for file in 0..10 {
            files.push((format!("{skill}/{file}.bin"), content.clone()));
        }
        let manifest = skill_md(&format!("upload-{number}-{skill}"), "Uploaded");
        files.push((format!("{skill}/SKILL.md"), manifest.into_bytes()));
    }
    let deflated_content = deflate(&content);
    let entries = files.iter().map(|(path, bytes)| Entry {
        path,
        executable: false,
        size: bytes.len() as u64,
        crc32: crc32fast::hash(bytes),
        deflated: if *bytes == content {
            deflated_content[..].into()
        } else {
            deflate(bytes).into()
        },
    });
    archive::write(&entries.collect::<Vec<_>>()).unwrap()
}

fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// PostgreSQL compresses what it indexes, so a name of one repeated letter would fit.
fn noise_as_text(length: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(0);
    (0..length).map(|_| rng.alphabetic()).collect()
}
