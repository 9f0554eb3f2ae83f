//! One disturbance for each branch of the detector.

use std::fs;

use headwater_core::Result;

use super::mirror_of;
use super::stage::Stage;
use crate::JobFailure;
use crate::site::without_page_suffix;
use crate::status::State;
use crate::{Item, Kind, Query, SourceName, Start, Status};

type Note<'a> = &'a mut dyn FnMut(&str, bool);

const PAGE: &str = "---\ntitle: From the page\n---\n";

pub(super) async fn run(mut stage: Stage, note: Note<'_>) -> Result<()> {
    note(
        "a missing cursor is an error",
        begins(&stage.status().await?, "cursor-not-seeded"),
    );
    stage.watch.seed("all", &Start::Now, false).await?;
    note(
        "idle after a seed",
        stage.status().await?.for_monitor() == "idle\n",
    );
    if stage.consumer.merges(SourceName::Tree) {
        changes(&mut stage, note).await?;
        jobs(&mut stage, note).await?;
        mirror(&mut stage, note).await?;
        guards(&mut stage, note).await?;
    }
    if stage.consumer.reads(SourceName::Rss) {
        feed(&mut stage, note).await?;
    }
    Ok(())
}

fn begins(status: &Status, error: &str) -> bool {
    status.for_monitor().starts_with(&format!("ERROR {error}"))
}

fn is(item: &Option<Item>, kind: &Kind) -> bool {
    item.as_ref().is_some_and(|item| item.kind == *kind)
}

/// Starts again from now, with the probe as `content`.
async fn reset(stage: &mut Stage, content: Option<&str>) -> Result<()> {
    stage.put(&stage.probe.clone(), content)?;
    stage.watch.seed("all", &Start::Now, true).await.map(drop)
}

async fn changes(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let (probe, consumer) = (stage.probe.clone(), stage.consumer.clone());
    if let Some(outsider) = stage.outsider.clone() {
        stage.put(&outsider, Some("Changed\n"))?;
        note(
            "a path outside the rules is ignored",
            stage.status().await?.status == State::Idle,
        );
    }
    let cursor = stage.watch.cursor_file(&consumer)?;
    let before = fs::read(cursor.path())?;
    stage.put(&probe, Some(PAGE))?;
    let new = stage.reported().await?;
    note("an added page is new", is(&new, &Kind::New));
    note(
        "it is still new when the head has not moved",
        is(&stage.reported().await?, &Kind::New),
    );
    note(
        "status leaves the cursor as it was",
        fs::read(cursor.path())? == before,
    );
    if without_page_suffix(&probe).is_some() {
        note(
            "its title comes from its front matter",
            new.as_ref()
                .is_some_and(|item| item.title == "From the page"),
        );
    }

    stage.put(&probe, Some("Edited\n"))?;
    let shown = stage
        .watch
        .show(&probe, new.as_ref().map(|item| &item.version))
        .await;
    note(
        "show gives the version that was reported",
        shown.is_ok_and(|content| content == PAGE.as_bytes()),
    );
    stage.ack(new.as_ref())?;
    let modified = stage.reported().await?;
    note(
        "an edit between report and ack is modified",
        is(&modified, &Kind::Modified),
    );
    stage.ack(modified.as_ref())?;
    note(
        "an ack takes effect",
        stage.status().await?.status == State::Idle,
    );
    let others = stage.watch.status(&Query::default()).await?.items;
    note(
        "an ack moves no other consumer",
        others
            .iter()
            .any(|item| item.path == probe && item.kind == Kind::New),
    );

    let blind = stage.status_without(&["repo"]).await?;
    note(
        "an unreadable tree is neither idle nor a deletion",
        blind.needs_attention() && blind.items.is_empty(),
    );
    stage.put(&probe, None)?;
    let deleted = stage.reported().await?;
    note("a removed page is deleted", is(&deleted, &Kind::Deleted));
    let reported = [&new, &modified, &deleted].into_iter().flatten();
    note(
        "only the kinds in `act` are actionable",
        reported
            .into_iter()
            .all(|item| item.actionable == consumer.act.contains(&item.kind)),
    );
    stage.watch.ack_advisories(&consumer.name).await?;
    note(
        "ack --advisory clears advisories, and no work",
        stage.reported().await?.is_some() == consumer.act.contains(&Kind::Deleted),
    );
    Ok(())
}

async fn jobs(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let (probe, name) = (stage.probe.clone(), stage.consumer.name.clone());
    let disturbances = [
        (Kind::New, None, Some(PAGE)),
        (Kind::Modified, Some(PAGE), Some("Edited\n")),
        (Kind::Deleted, Some(PAGE), None),
    ];
    let Some((kind, before, after)) = disturbances
        .into_iter()
        .find(|(kind, ..)| stage.consumer.act.contains(kind))
    else {
        return Ok(());
    };
    reset(stage, before).await?;
    stage.put(&probe, after)?;
    stage
        .watch
        .run(&name, |_, _| Err(JobFailure::Failed(String::new())))
        .await?;
    let status = stage.status().await?;
    note(
        "a failed job acks nothing",
        is(&stage.reported().await?, &kind),
    );
    note(
        "waiting work ends in a PENDING line",
        status
            .for_monitor()
            .lines()
            .next_back()
            .is_some_and(|line| line.starts_with("PENDING 1 ")),
    );
    stage.put(&probe, before)?;
    note(
        "a started item outlasts a revert",
        stage.reported().await?.is_some(),
    );
    stage.put(&probe, after)?;
    let mut given = None;
    stage
        .watch
        .run(&name, |_, file| {
            given = fs::read_to_string(file).ok();
            Ok(())
        })
        .await?;
    note(
        "a job gets the content, and success acks it",
        given.as_deref() == Some(after.unwrap_or_default()) && stage.reported().await?.is_none(),
    );
    Ok(())
}

async fn mirror(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let Some(mirror) = &stage.consumer.mirror else {
        return Ok(());
    };
    let (kind, path) = (
        Kind::Missing(mirror.name.clone()),
        mirror_of(&stage.consumer, &stage.probe),
    );
    note("the mirror's `from` holds a watched page", path.is_some());
    let Some(path) = path else { return Ok(()) };
    reset(stage, Some(PAGE)).await?;
    stage.put(&path, None)?;
    let missing = stage.reported().await?;
    note(
        &format!("a page without its mirror is {kind}"),
        is(&missing, &kind),
    );
    stage.ack(missing.as_ref())?;
    note(
        "once acked, that is advisory",
        stage.reported().await?.is_some_and(|item| !item.actionable),
    );
    stage.put(&path, Some("Text\n"))?;
    note(
        "it ends when the mirror exists",
        stage.reported().await?.is_none(),
    );
    Ok(())
}

async fn guards(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    reset(stage, Some(PAGE)).await?;
    let (file, name) = (
        stage.watch.cursor_file(&stage.consumer)?,
        stage.consumer.name.clone(),
    );
    let mut emptied = stage.watch.cursor(&stage.consumer)?;
    let pages = std::mem::take(&mut emptied.entries).len();
    file.lock()?.write(&emptied)?;
    note(
        "an emptied cursor is suspicious",
        begins(&stage.status().await?, "suspicious-volume"),
    );
    fs::write(file.path(), "{")?;
    note(
        "a damaged cursor is an error",
        begins(&stage.status().await?, "cursor-unreadable"),
    );

    stage.watch.seed(&name, &Start::Empty, true).await?;
    note(
        "a backfill is not suspicious",
        stage.status().await?.items.len() == pages,
    );
    let cap = |stage: &mut Stage, most| {
        stage
            .watch
            .rules
            .consumers
            .values_mut()
            .for_each(|consumer| consumer.max_items = most)
    };
    cap(stage, 1);
    let capped = stage.status().await?;
    note(
        "items past max_items are counted",
        capped.items.len() == 1 && capped.more.values().sum::<usize>() == pages - 1,
    );
    cap(stage, usize::MAX);
    Ok(())
}

async fn feed(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let (probe, address) = (stage.probe.clone(), stage.address_of(&stage.probe));
    note("the feed's `root` holds a watched page", address.is_some());
    let Some(address) = address else {
        return Ok(());
    };
    let html = format!("{address}.html");
    reset(stage, None).await?;
    note(
        "with no source to read, it is an error",
        begins(
            &stage.status_without(&["repo", "feed.json"]).await?,
            "no-source",
        ),
    );
    if stage.consumer.merges(SourceName::Tree) {
        note(
            "an unreadable feed is a warning",
            stage
                .status_without(&["feed.json"])
                .await?
                .for_monitor()
                .starts_with("WARN rss"),
        );
        url_forms(stage, &address, note).await?;
    }

    reset(stage, None).await?;
    stage.publish(&[&html])?;
    let early = stage.status_without(&["repo"]).await?.items.pop();
    if !stage.consumer.merges(SourceName::Rss) {
        note("a cross-check finds no new post by itself", early.is_none());
        return Ok(());
    }
    note(
        "with the tree down, the feed finds a new post",
        is(&early, &Kind::New),
    );
    stage.put(&probe, Some(PAGE))?;
    note(
        "the feed gives a page its title",
        stage
            .status()
            .await?
            .items
            .iter()
            .any(|item| item.title == "From the feed"),
    );
    if early.as_ref().is_some_and(|item| item.actionable) {
        stage.ack(early.as_ref())?;
        note(
            "a post acked by its URL is not new again",
            stage.status().await?.status == State::Idle,
        );
        stage.put(&probe, None)?;
        note(
            "nor is it ever deleted",
            stage.status().await?.status == State::Idle,
        );
    }
    Ok(())
}

/// Each form must be `rss_only` while the page is absent, and match it once it is there.
async fn url_forms(stage: &mut Stage, address: &str, note: Note<'_>) -> Result<()> {
    let relative = url::Url::parse(address)
        .map(|url| format!("{}.html", url.path()))
        .unwrap_or_default();
    let forms = [
        ("with .html", format!("{address}.html")),
        ("with no suffix", address.into()),
        ("of a folder", format!("{address}/")),
        ("that is relative", relative),
    ];
    let mut unmatched = Vec::new();
    for (_, link) in &forms {
        stage.publish(&[link])?;
        unmatched.push(
            stage
                .status()
                .await?
                .items
                .iter()
                .any(|item| item.kind == Kind::RssOnly),
        );
    }
    note("a post that the tree lacks is rss_only", unmatched[0]);
    stage.put(&stage.probe.clone(), Some(PAGE))?;
    for ((name, link), was_unmatched) in forms.iter().zip(unmatched) {
        stage.publish(&[link])?;
        note(
            &format!("a link {name} meets its file"),
            was_unmatched
                && stage
                    .status()
                    .await?
                    .items
                    .iter()
                    .all(|item| item.kind != Kind::RssOnly),
        );
    }
    Ok(())
}
