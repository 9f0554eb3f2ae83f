//! Gets the search model into this process. A search loads it, but never waits for a download.

use std::fmt::Display;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use headwater_core::{Time, blocking};
use headwater_protocol::{Error, ErrorKind, Result};
use headwater_search::{MODEL_FILES, Model};
use headwater_store::{Store, sql};
use headwater_upstream::model_hub;
use tokio::sync::Mutex;

use super::model_name::ModelName;
use crate::jobs::queue::Job;
use crate::waiting::MINUTE;

/// This process's last try at loading one.
#[derive(Default)]
struct LastTry(Mutex<Option<Try>>);

struct Try {
    name: ModelName,
    at: Time,
    outcome: Result<Arc<Model>>,
}

/// The model, if its files are here. A failure is remembered for a minute.
pub(super) async fn if_ready(store: &Store, name: &ModelName) -> Result<Arc<Model>> {
    let last = store.kept::<LastTry>();
    let mut last = last.0.lock().await;
    let now = store.clock.now();
    if let Some(last) = last.as_ref().filter(|last| last.name == *name)
        && (last.outcome.is_ok() || now < last.at + MINUTE)
    {
        return last.outcome.clone();
    }
    let folder = folder_of(store, name);
    if matches!(name, ModelName::OnHub(_)) && !is_complete(&folder) {
        return Err(why_absent(store, name).await?);
    }
    let loaded = blocking(move || Model::load(&folder)).await;
    let this = last.insert(Try {
        name: name.clone(),
        at: now,
        outcome: loaded
            .map(Arc::new)
            .map_err(|cause| cannot("load", name, cause)),
    });
    this.outcome.clone()
}

/// Downloads it if need be, and tries to load it even if that has just failed.
pub(crate) async fn prepare(store: &Store, name: &ModelName) -> Result<Arc<Model>> {
    let folder = folder_of(store, name);
    if let ModelName::OnHub(on_hub) = name
        && !is_complete(&folder)
    {
        let downloaded = download(on_hub, folder).await;
        downloaded.map_err(|cause| cannot("download", name, cause))?;
    }
    let last = store.kept::<LastTry>();
    last.0.lock().await.take_if(|last| last.outcome.is_err());
    if_ready(store, name).await
}

/// Gives back its memory.
pub(crate) async fn unload(store: &Store) {
    store.kept::<LastTry>().0.lock().await.take();
}

fn folder_of(store: &Store, name: &ModelName) -> PathBuf {
    match name {
        ModelName::OnHub(name) => store.cache.join("models").join(name),
        ModelName::Folder(path) => path.clone(),
    }
}

fn is_complete(folder: &Path) -> bool {
    MODEL_FILES.iter().all(|file| folder.join(file).exists())
}

async fn download(name: &str, folder: PathBuf) -> headwater_upstream::Result<()> {
    let lock = folder.join("download.lock");
    let take_turn = move || {
        lock.parent().map(fs::create_dir_all).transpose()?;
        let turn = File::create(lock)?;
        turn.lock().map(|()| turn)
    };
    let _turn = blocking(take_turn).await.map_err(model_hub::not_saved)?;
    for file in MODEL_FILES {
        if !folder.join(file).exists() {
            model_hub::download(name, file, &folder).await?;
        }
    }
    Ok(())
}

/// The job that downloads it may have run in another process.
async fn why_absent(store: &Store, name: &ModelName) -> Result<Error> {
    let failure = "SELECT error FROM jobs WHERE kind = $1 AND error IS NOT NULL";
    let failure = sql!(failure, Job::Embed);
    let failure: Option<String> = store.db.read().await?.optional(failure).await?;
    let message =
        failure.unwrap_or_else(|| format!("the search model {name} is not downloaded yet"));
    Ok(ErrorKind::Unavailable.error(message))
}

fn cannot(verb: &str, name: &ModelName, cause: impl Display) -> Error {
    ErrorKind::Unavailable
        .error(format!("cannot {verb} the search model {name}: {cause}"))
        .hint("Mend that, and set `search.model` again. An empty value turns it off")
}

pub(super) fn failed(cause: impl Display) -> Error {
    ErrorKind::Unavailable.error(format!("the search model failed: {cause}"))
}
