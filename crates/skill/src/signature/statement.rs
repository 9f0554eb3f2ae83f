//! What is signed: an in-toto statement of a name and its files.

use headwater_core::{Digest, Hasher, path};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::File;

/// The format's verifiers pass over these, and fail if they are listed with the rest.
const IGNORED_PATHS: [&str; 4] = [".git", ".gitattributes", ".github", ".gitignore"];

/// What a true signature says.
pub struct Signed {
    /// `@namespace/slug@version`.
    pub name: String,
    /// Sorted by path. The format has neither sizes nor execute bits.
    pub files: Vec<File>,
}

#[derive(Deserialize)]
struct Statement {
    subject: [Subject; 1],
    predicate: Predicate,
}

#[derive(Deserialize)]
struct Subject {
    name: String,
}

#[derive(Deserialize)]
struct Predicate {
    resources: Vec<Resource>,
    /// Our addition, so that nothing can hide under [`IGNORED_PATHS`].
    ignored_resources: Vec<Resource>,
}

#[derive(Serialize, Deserialize)]
struct Resource {
    name: String,
    algorithm: String,
    digest: Digest,
}

pub(super) fn write(name: &str, files: &[File]) -> String {
    let resource = |file: &File| Resource {
        name: file.path.clone(),
        algorithm: "sha256".into(),
        digest: file.sha256,
    };
    let mut all = Vec::from_iter(files.iter().map(resource));
    all.sort_by(|a, b| a.name.split('/').cmp(b.name.split('/')));
    let (ignored, resources): (Vec<_>, Vec<_>) = all.into_iter().partition(Resource::is_ignored);

    let mut root = Hasher::default();
    for resource in &resources {
        root.update(resource.digest.as_bytes());
    }
    let statement = json!({
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{ "name": name, "digest": { "sha256": root.finish() } }],
        "predicateType": "https://model_signing/signature/v1.0",
        "predicate": {
            "serialization": {
                "method": "files",
                "hash_type": "sha256",
                "allow_symlinks": false,
                "ignore_paths": IGNORED_PATHS,
            },
            "resources": resources,
            "ignored_resources": ignored,
        },
    });
    statement.to_string()
}

pub(super) fn read(payload: &[u8]) -> Option<Signed> {
    let Statement {
        subject: [Subject { name }],
        predicate,
    } = serde_json::from_slice(payload).ok()?;
    let resources = predicate.resources.into_iter();
    let files = resources
        .chain(predicate.ignored_resources)
        .map(|one| File {
            path: one.name,
            size: 0,
            executable: false,
            sha256: one.digest,
        });
    let mut files = Vec::from_iter(files);
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Some(Signed { name, files })
}

impl Resource {
    fn is_ignored(&self) -> bool {
        let mut ignored = IGNORED_PATHS.iter();
        ignored.any(|ignored| path::is_within(&self.name, ignored))
    }
}
