//! One disturbance for each branch of the detector.

use std::fs;

use headwater_core::Result;

use super::stage::{Note, PAGE, Stage, has_kind, is_error};
use crate::site::without_page_suffix;
use crate::status::State;
use crate::{IfSeeded, JobFailure, Kind, Query, SourceName, Start};

pub(super) async fn run(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    note(
        "a missing cursor is an error",
        is_error(&stage.status().await?, "cursor-not-seeded"),
    );
    stage.watch.seed("all", &Start::Now, IfSeeded::Keep).await?;
    note(
        "idle after a seed",
        stage.status().await?.for_monitor() == "idle\n",
    );
    if stage.consumer.merges(SourceName::Tree) {
        changes(stage, note).await?;
        jobs(stage, note).await?;
        mirror(stage, note).await?;
        guards(stage, note).await?;
    }
    Ok(())
}

async fn changes(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let probe = stage.probe.clone();
    let consumer = stage.consumer.clone();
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
    note("an added page is new", has_kind(&new, &Kind::New));
    note(
        "it is still new when the head has not moved",
        has_kind(&stage.reported().await?, &Kind::New),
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
        has_kind(&modified, &Kind::Modified),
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
    note(
        "a removed page is deleted",
        has_kind(&deleted, &Kind::Deleted),
    );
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
    let probe = stage.probe.clone();
    let name = stage.consumer.name.clone();
    let mut kinds = [Kind::New, Kind::Modified, Kind::Deleted].into_iter();
    let Some(kind) = kinds.find(|kind| stage.consumer.act.contains(kind)) else {
        return Ok(());
    };
    // The probe's content before and after a change of that kind.
    let before = (kind != Kind::New).then_some(PAGE);
    let after = match kind {
        Kind::New => Some(PAGE),
        Kind::Modified => Some("Edited\n"),
        _ => None,
    };
    stage.reset(before).await?;
    stage.put(&probe, after)?;
    stage
        .watch
        .run(&name, |_, _| Err(JobFailure::Failed(String::new())))
        .await?;
    let status = stage.status().await?;
    note(
        "a failed job acks nothing",
        has_kind(&stage.reported().await?, &kind),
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
    let kind = Kind::Missing(mirror.name.clone());
    let path = stage.consumer.mirror_of(&stage.probe);
    note("the mirror's `from` holds a watched page", path.is_some());
    let Some(path) = path else { return Ok(()) };
    stage.reset(Some(PAGE)).await?;
    stage.put(&path, None)?;
    let missing = stage.reported().await?;
    note(
        &format!("a page without its mirror is {kind}"),
        has_kind(&missing, &kind),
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
    stage.reset(Some(PAGE)).await?;
    let file = stage.watch.cursor_file(&stage.consumer)?;
    let name = stage.consumer.name.clone();
    let mut emptied = stage.watch.cursor(&stage.consumer)?;
    let pages = std::mem::take(&mut emptied.entries).len();
    file.lock()?.write(&emptied)?;
    note(
        "an emptied cursor is suspicious",
        is_error(&stage.status().await?, "suspicious-volume"),
    );
    fs::write(file.path(), "{")?;
    note(
        "a damaged cursor is an error",
        is_error(&stage.status().await?, "cursor-unreadable"),
    );

    stage
        .watch
        .seed(&name, &Start::Empty, IfSeeded::Replace)
        .await?;
    note(
        "a backfill is not suspicious",
        stage.status().await?.items.len() == pages,
    );
    stage.set_max_items(1);
    let capped = stage.status().await?;
    note(
        "items past max_items are counted",
        capped.items.len() == 1 && capped.more.values().sum::<usize>() == pages - 1,
    );
    stage.set_max_items(usize::MAX);
    Ok(())
}
