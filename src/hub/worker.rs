//! `worker`: collects for a hub on another machine.

use headwater_client::Client;

use super::process::{Disk, Log, stop_signal, with_worker};
use crate::context::{Context, secret};
use crate::output::{Exit, Failure, Result};

/// The options of `worker`.
#[derive(clap::Args)]
#[command(after_help = "Needs --hub URL, and the hub's key in HEADWATER_WORKER_KEY.")]
pub struct Args {
    #[command(flatten)]
    log: Log,
    #[command(flatten)]
    disk: Disk,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        self.log.start(tracing::Level::INFO);
        self.log.close(self.work(context).await)
    }

    async fn work(&self, context: &Context) -> Result<Exit> {
        let stop = stop_signal()?;
        let url = context
            .named_hub()?
            .ok_or_else(|| Failure::usage("a worker needs a hub").hint("Give --hub URL"))?;
        let key = secret("HEADWATER_WORKER_KEY").ok_or_else(|| {
            Failure::usage("HEADWATER_WORKER_KEY is not set")
                .hint("Set it to the same secret for the hub and its workers")
        })?;
        let worker = self
            .disk
            .worker(Client::remote(url.clone(), Some(key)), url.as_str())
            .await?;
        tracing::info!("Working for {}", url.origin().ascii_serialization());
        let until_stopped = async {
            stop.await;
            Ok(Exit::Done)
        };
        with_worker(Some(worker), None, until_stopped).await
    }
}
