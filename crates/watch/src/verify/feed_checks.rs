//! One disturbance for each way in which the feed is used.

use headwater_core::Result;

use super::stage::{Note, PAGE, Stage, has_kind, is_error};
use crate::status::State;
use crate::{Kind, SourceName};

pub(super) async fn run(stage: &mut Stage, note: Note<'_>) -> Result<()> {
    let probe = stage.probe.clone();
    let address = stage.address_of(&probe);
    note("the feed's `root` holds a watched page", address.is_some());
    let Some(address) = address else {
        return Ok(());
    };
    let html = format!("{address}.html");
    stage.reset(None).await?;
    note(
        "with no source to read, it is an error",
        is_error(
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

    stage.reset(None).await?;
    stage.publish(&[&html])?;
    let early = stage.status_without(&["repo"]).await?.items.pop();
    if !stage.consumer.merges(SourceName::Rss) {
        note("a cross-check finds no new post by itself", early.is_none());
        return Ok(());
    }
    note(
        "with the tree down, the feed finds a new post",
        has_kind(&early, &Kind::New),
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
