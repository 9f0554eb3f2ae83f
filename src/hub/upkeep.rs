//! `check`, `backup` and `restore`. They work on the storage itself, so they take no `--hub`.

use std::path::PathBuf;

use headwater_catalogue::Catalogue;
use headwater_hub::Hub;
use headwater_protocol::Error;
use headwater_store::Store;

use crate::context::{Context, github};
use crate::output::{Exit, Failure, Result, count};

#[derive(clap::Args)]
pub struct Args {
    /// The backup's folder
    folder: PathBuf,
}

async fn store(context: &Context, must_exist: bool) -> Result<Store> {
    if context.hub_url()?.is_some() {
        return Err(Failure::usage("this command works on a hub's storage, not through --hub")
            .hint("Run it where the hub runs, with HEADWATER_HUB unset"));
    }
    // Or a mistyped path would be found sound, or be backed up in the real one's place.
    if must_exist && !context.has_store()? {
        return Err(Failure::new(format!("there is no hub in {}", context.data()?.display()))
            .hint("Give its --data, or set HEADWATER_DATABASE_URL"));
    }
    context.store().await
}

pub async fn check(context: &Context) -> Result<Exit> {
    let checked = Hub::new(store(context, true).await?, github()?).check().await?;
    context.print(&checked, |text| {
        checked.damage.iter().for_each(|damage| text.line(damage));
        let verdict = if checked.damage.is_empty() {
            "no damage"
        } else {
            "damaged; restore a backup, or copy an archive back from one"
        };
        text.line(format!("The database and {}: {verdict}.", count(checked.archives, "archive")));
    })?;
    Ok(if checked.damage.is_empty() { Exit::Done } else { Exit::Failed })
}

impl Args {
    pub async fn back_up(self, context: &Context) -> Result<Exit> {
        let backup = store(context, true).await?.back_up(&self.folder).await.map_err(Error::from)?;
        let done = format!(
            "Backed up the database and {} to {}.",
            count(backup.archives, "archive"),
            self.folder.display()
        );
        context.print(&backup, |text| text.line(done))
    }

    pub async fn restore(self, context: &Context) -> Result<Exit> {
        let store = store(context, false).await?;
        let backup = store.restore(&self.folder).await.map_err(Error::from)?;
        Catalogue::new(store).update_search().await?;
        context
            .print(&backup, |text| text.line(format!("Restored the hub as it was at {}.", backup.taken_at)))
    }
}
