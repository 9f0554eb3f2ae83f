//! Whole commands as their users see them.

use insta::assert_snapshot;
use itertools::Itertools;

use super::Blog;
use crate::snapshot::output::seen;

#[test]
fn a_new_post_from_seed_to_idle() {
    let blog = Blog::unseeded();
    let status = "watch status --consumer wiki";
    let before = seen(&blog.shell, &[status, "watch seed", status]);
    blog.push("docs/notes/b.md", "# B");
    blog.publish(&["/notes/b.html"]);
    let after = seen(
        &blog.shell,
        &[
            status,
            "watch status --consumer wiki --report",
            "watch run --consumer wiki -- false",
            "watch run --consumer wiki -- true",
            status,
        ],
    );
    let without_clock = |line: &str| match line.rsplit_once(' ') {
        Some((start, _)) if line.starts_with("PENDING") => format!("{start} [NOW]"),
        _ => line.to_owned(),
    };
    assert_snapshot!((before + &after).lines().map(without_clock).join("\n"));
}
