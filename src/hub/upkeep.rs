//! `check`, `backup` and `restore`. They work on the storage itself, so they take no `--hub`.

use std::path::PathBuf;

use headwater_hub::catalogue::signing;
use headwater_hub::operations::check;
use headwater_protocol::Error;
use headwater_store::{Backup, back_up, restore};

use crate::context::Context;
use crate::output::{Exit, Failure, Result, count, warn};

/// The options of `backup` and `restore`.
#[derive(clap::Args)]
pub struct Args {
    /// The backup's folder
    folder: PathBuf,
}

fn locally(context: &Context) -> Result<&Context> {
    if context.named_hub()?.is_some() {
        return Err(
            Failure::usage("this command works on a hub's storage, not through --hub")
                .hint("Run it where the hub runs, with HEADWATER_HUB unset"),
        );
    }
    Ok(context)
}

fn report(context: &Context, backup: &Backup, done: String) -> Result<Exit> {
    context.print(backup, |text| {
        text.line(done);
        for digest in &backup.lost {
            text.line(format!(
                "Left out objects/{digest}, which is missing or damaged."
            ));
        }
    })?;
    Ok(if backup.lost.is_empty() {
        Exit::Done
    } else {
        Exit::InPart
    })
}

pub async fn check(context: &Context) -> Result<Exit> {
    let checked = check::check(&locally(context)?.store().await?).await?;
    warn(&checked.warnings);
    context.print(&checked, |text| {
        for damage in &checked.damage {
            text.line(damage);
        }
        let verdict = if checked.damage.is_empty() {
            "no damage"
        } else {
            "damaged; restore a backup, or copy an archive back from one"
        };
        text.line(format!(
            "The database and {}: {verdict}.",
            count(checked.archives, "archive")
        ));
    })?;
    Ok(if checked.damage.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    })
}

impl Args {
    pub async fn back_up(self, context: &Context) -> Result<Exit> {
        let store = locally(context)?.store().await?;
        // A hub that has not needed its key yet makes it now, so that no backup lacks it.
        signing::keys(&store).await?;
        let backup = back_up(&store, &self.folder).await.map_err(Error::from)?;
        let done = format!(
            "Backed up the database and {} to {}.",
            count(backup.archives, "archive"),
            self.folder.display()
        );
        report(context, &backup, done)
    }

    pub async fn restore(self, context: &Context) -> Result<Exit> {
        let store = locally(context)?.store().await?;
        let backup = restore(&store, &self.folder).await.map_err(Error::from)?;
        context.do_jobs_on_exit(&store);
        report(
            context,
            &backup,
            format!("Restored the hub as it was at {}.", backup.taken_at),
        )
    }
}
