//! Downloads a model's files from Hugging Face, or from the mirror in `HF_ENDPOINT`.

use std::env;
use std::path::Path;

use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;
use url::Url;

use crate::http::{send, transport_error};
use crate::{Error, Result};

const USUAL_HUB: &str = "https://huggingface.co";
/// A model that is larger would be too slow to ask with each search.
const LARGEST_FILE: u64 = 1 << 30;

/// The file is in `folder` only once it is whole. The caller keeps other writers out.
pub async fn download(model: &str, file: &str, folder: &Path) -> Result<()> {
    let hub = variable("HF_ENDPOINT").unwrap_or_else(|| USUAL_HUB.into());
    let url = format!("{}/{model}/resolve/main/{file}", hub.trim_end_matches('/'));
    let url = Url::parse(&url).map_err(|_| Error::Unusable("HF_ENDPOINT is not a URL".into()))?;
    let token = variable("HF_TOKEN");
    let mut response = send(url, |client, place, is_the_hub| match &token {
        Some(token) if is_the_hub => client.get(place).bearer_auth(token),
        _ => client.get(place),
    })
    .await?;
    if !response.status().is_success() {
        let status = response.status();
        return Err(Error::Unusable(format!(
            "the model hub answered {status} for its {file}"
        )));
    }

    let unfinished = folder.join("unfinished");
    let mut saved = File::create(&unfinished).await.map_err(not_saved)?;
    let mut size = 0;
    while let Some(chunk) = response.chunk().await.map_err(transport_error)? {
        size += chunk.len() as u64;
        if size.max(response.content_length().unwrap_or(0)) > LARGEST_FILE {
            return Err(Error::TooLarge(LARGEST_FILE));
        }
        saved.write_all(&chunk).await.map_err(not_saved)?;
    }
    saved.flush().await.map_err(not_saved)?;
    saved.sync_all().await.map_err(not_saved)?;
    let whole = folder.join(file);
    fs::rename(unfinished, whole).await.map_err(not_saved)
}

pub fn not_saved(cause: std::io::Error) -> Error {
    Error::Unusable(format!("cannot save it: {cause}"))
}

fn variable(name: &str) -> Option<String> {
    let value = env::var(name).ok()?;
    (!value.trim().is_empty()).then(|| value.trim().into())
}
