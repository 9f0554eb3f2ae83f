use std::path::PathBuf;

use bytesize::ByteSize;
use headwater_client::Client;
use headwater_core::Clock;
use headwater_worker::{DEFAULT_DISK_BUDGET, Worker};

use super::process::{log_to_stderr, stop_signal, with_worker};
use crate::context::{Context, github, secret};
use crate::output::{Exit, Failure, Result, remark};

#[derive(clap::Args)]
#[command(after_help = "Needs --hub URL, and the hub's key in HEADWATER_WORKER_KEY.")]
pub struct Args {
    /// Where downloads are kept until they are uploaded [default: the platform's cache directory]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The most disk that one download may take
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(DEFAULT_DISK_BUDGET))]
    disk_budget: ByteSize,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        log_to_stderr(tracing::Level::INFO);
        let stop = stop_signal()?;
        let url = context
            .hub_url()?
            .ok_or_else(|| Failure::usage("a worker needs a hub").hint("Give --hub URL"))?;
        let key = secret("HEADWATER_WORKER_KEY").ok_or_else(|| {
            Failure::usage("HEADWATER_WORKER_KEY is not set")
                .hint("Set it to the same secret for the hub and its workers")
        })?;
        let workspace = self.workspace.or_else(|| Some(dirs::cache_dir()?.join("headwater/workspace")));
        let workspace = workspace
            .ok_or_else(|| Failure::usage("there is no home directory").hint("Give --workspace DIR"))?;
        let hub = Client::remote(url.clone(), Some(key));
        let worker = Worker::join(hub, github()?, Clock::system(), &workspace, self.disk_budget.0).await?;
        remark(format!("Working for {}", url.origin().ascii_serialization()));
        let until_stopped = async {
            stop.await;
            Ok(Exit::Done)
        };
        with_worker(Some(worker), None, until_stopped).await
    }
}
