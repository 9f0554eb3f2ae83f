//! Each distinct `SKILL.md` of some repositories, as a package of its own.

use std::collections::HashSet;
use std::path::Path;

use headwater_skill::read_front_matter;
use headwater_testkit::git;

use crate::timing::folders_in;

pub struct Member {
    pub folder: String,
    pub name: String,
    pub description: String,
    pub text: String,
    /// The text without its front matter.
    pub body: String,
}

pub fn read(repositories: &Path) -> Vec<Member> {
    let mut seen = HashSet::new();
    let mut pool = Vec::new();
    for repository in folders_in(repositories) {
        for path in files_of(&repository) {
            let Some(folder) = path.strip_suffix("/SKILL.md") else {
                continue;
            };
            let text = text_of(&repository, &path);
            let ([name, description], lines) = read_front_matter(&text, ["name", "description"]);
            let folder = folder.rsplit('/').next().unwrap().to_owned();
            if let Some(description) = description.filter(|_| seen.insert(text.clone())) {
                pool.push(Member {
                    name: name.unwrap_or_else(|| folder.clone()),
                    body: text.split_inclusive('\n').skip(lines).collect(),
                    folder,
                    description,
                    text,
                });
            }
        }
    }
    pool
}

pub fn files_of(repository: &Path) -> Vec<String> {
    let listing = git(repository, &["ls-tree", "-rz", "--name-only", "HEAD"], b"");
    let listing = String::from_utf8_lossy(&listing);
    listing.split_terminator('\0').map(Into::into).collect()
}

pub fn text_of(repository: &Path, path: &str) -> String {
    let bytes = git(repository, &["show", &format!("HEAD:{path}")], b"");
    String::from_utf8_lossy(&bytes).into_owned()
}
