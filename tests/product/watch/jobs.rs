use super::Blog;
use crate::program::Ran;

fn run(blog: &Blog, consumer: &str, script: &str) -> Ran {
    blog.shell.write("job.sh", script);
    blog.shell
        .run(&format!("watch run --consumer {consumer} -- sh job.sh"))
}

const LOG: &str = "echo \"$HEADWATER_KIND $HEADWATER_PATH $(cat \"$HEADWATER_FILE\")\" >> log";

#[test]
fn only_success_acks_and_a_failure_blocks_nothing_else() {
    let blog = Blog::new();
    blog.edit_rules(|rules| rules["consumers"]["wiki"]["max_items"] = 1.into());
    blog.repo
        .file("docs/notes/$(b).md", "bad")
        .file("docs/notes/c.md", "good")
        .file("docs/notes/a.md", "edit")
        .commit();
    run(
        &blog,
        "wiki",
        &format!("{LOG}; grep -q good \"$HEADWATER_FILE\""),
    )
    .exits(4)
    .says("failed");
    assert_eq!(
        blog.shell.read("log"),
        "new docs/notes/$(b).md bad\nnew docs/notes/c.md good\n"
    );
    assert_eq!(blog.gist("wiki --act-only"), "pending: new $(b).md");
    run(&blog, "wiki", "false").exits(1);
    run(&blog, "wiki", "true").exits(0);
    assert_eq!(
        [blog.gist("wiki --act-only"), blog.gist("en")],
        ["idle", "pending: new $(b).md, modified a.md, new c.md"]
    );
}

#[test]
fn an_item_that_was_killed_half_way_outlasts_a_revert() {
    let blog = Blog::new();
    blog.push("docs/notes/a.md", "edit");
    blog.shell.write("job.sh", "kill -9 $PPID");
    blog.shell
        .start("watch run --consumer en -- sh job.sh")
        .0
        .wait()
        .unwrap();
    blog.push("docs/notes/a.md", "# A");
    assert_eq!(blog.gist("en"), "pending: modified a.md");
    run(&blog, "en", LOG).exits(0);
    assert_eq!(
        (blog.shell.read("log"), blog.gist("en")),
        ("modified docs/notes/a.md # A\n".into(), "idle".into())
    );
}

#[test]
fn a_job_that_cannot_start_has_started_nothing() {
    let blog = Blog::new();
    blog.push("docs/diary/e.md", "");
    blog.shell
        .run("watch run --consumer wiki -- ./ingets.sh")
        .exits(3)
        .says("ERROR job-not-started");
    blog.repo.remove("docs/diary/e.md").commit();
    assert_eq!(blog.shell.ok("watch status --consumer wiki"), "idle\n");
}

#[test]
fn a_started_page_that_is_deleted_is_still_work() {
    let blog = Blog::new();
    blog.push("docs/diary/e.md", "");
    run(&blog, "wiki", "false").exits(1);
    blog.repo.remove("docs/diary/e.md").commit();
    assert_eq!(blog.gist("wiki"), "pending: deleted e.md");
    blog.take_tree_down();
    run(&blog, "en", "true").exits(4).says("WARN tree");
}

#[test]
fn an_item_without_content_is_neither_run_nor_acked() {
    let blog = Blog::new();
    blog.repo
        .file("docs/diary/e.md", "lost")
        .file("docs/diary/f.md", "there")
        .commit();
    let _repair = blog.repo.damage("docs/diary/e.md");
    run(&blog, "wiki", LOG).exits(4).says("cannot be read");
    blog.publish(&["/diary/g.html"]);
    blog.take_tree_down();
    run(&blog, "wiki", LOG)
        .exits(1)
        .says("WARN tree")
        .says("no content");
    assert_eq!(blog.shell.read("log"), "new docs/diary/f.md there\n");
}

#[test]
fn a_run_holds_its_own_consumers_lock_and_no_other() {
    let blog = Blog::new();
    blog.push("docs/notes/b.md", "");
    let headwater = env!("CARGO_BIN_EXE_headwater");
    let script = format!(
        "{headwater} watch run --consumer wiki -- true; {headwater} watch run --consumer en -- true"
    );
    run(&blog, "wiki", &script)
        .exits(0)
        .says("ERROR consumer-busy");
    assert_eq!(
        [blog.gist("wiki"), blog.gist("en --kinds new")],
        ["idle"; 2]
    );
}
