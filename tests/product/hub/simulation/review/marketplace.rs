//! A marketplace holds the live versions, and no object with a line of any other.

use std::collections::BTreeSet;

use headwater_testkit::git;

use super::Review;
use super::people::COLLECTION;
use super::text::{Mark, Text, marks_in};

impl Review {
    /// The namespace's own, or its collection's.
    pub(super) async fn check_marketplace(&mut self, namespace: &str) {
        let address = if self.sampler.bool() {
            format!("/marketplace/{namespace}.git")
        } else {
            format!("/marketplace/{namespace}/{COLLECTION}.git")
        };
        let objects = objects_in(&self.fetch_pack(&address).await);
        let live: BTreeSet<Mark> = self.live_texts(namespace).flat_map(Text::marks).collect();
        assert_eq!(marks_in(&objects), live, "{address} served other lines");
        for text in self.live_texts(namespace) {
            assert!(
                objects.contains(&text.to_string()),
                "{address} lacks {text:?}"
            );
        }
    }

    /// All that a clone gets.
    async fn fetch_pack(&self, address: &str) -> Vec<u8> {
        let stranger = &self.people.stranger;
        let refs = format!("{address}/info/refs?service=git-upload-pack");
        let refs = stranger.get(&refs).await.text();
        let (before_head, _) = refs.split_once(" HEAD").expect(&refs);
        let head = &before_head[before_head.len() - 40..];
        let line = format!("POST {address}/git-upload-pack");
        let wants = format!("0032want {head}\n00000009done\n");
        let reply = stranger.send(&line, &[], &wants).await;
        reply.body.strip_prefix(b"0008NAK\n").unwrap().into()
    }
}

/// The contents of all its objects, one after another.
fn objects_in(pack: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let clone = folder.path();
    git(clone, &["init", "--bare", "--template="], b"");
    git(clone, &["unpack-objects"], pack);
    let objects = git(clone, &["cat-file", "--batch-all-objects", "--batch"], b"");
    String::from_utf8_lossy(&objects).into()
}
