//! What the long-running commands have in common.

use std::io;
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use headwater_client::Client;
use headwater_core::{Clock, Digest};
use headwater_server::App;
use headwater_worker::{Capacity, Worker};
use tracing::Level;

use crate::context::{Context, github};
use crate::output::{Exit, Result};

/// The options that bound a worker.
#[derive(clap::Args)]
#[command(next_help_heading = "The worker's disk")]
pub struct Disk {
    /// Where downloads are kept until they are uploaded [default: the platform's cache directory]
    #[arg(long, value_name = "DIR", env = "HEADWATER_WORKSPACE")]
    workspace: Option<PathBuf>,
    /// The most that all downloads may take together
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Capacity::default().total))]
    disk_budget: ByteSize,
    /// The most that one repository may take
    #[arg(long, value_name = "SIZE")]
    #[arg(default_value_t = ByteSize(Capacity::default().per_repository))]
    repository_budget: ByteSize,
    /// The free space to leave on the workspace's disk
    #[arg(long, value_name = "SIZE", default_value_t = ByteSize(Capacity::default().min_free))]
    min_free: ByteSize,
    /// How many repositories are read at once
    #[arg(long, value_name = "N", default_value = "32")]
    max_workspaces: NonZeroU16,
}

/// The options of the log.
#[derive(clap::Args, Clone, Default)]
pub struct Log {
    /// How the log on stderr is written
    #[arg(long, value_name = "FORMAT", env = "HEADWATER_LOG_FORMAT")]
    #[arg(default_value = "text", value_parser = ["text", "json"])]
    log_format: String,
}

impl Log {
    pub fn is_json(&self) -> bool {
        self.log_format == "json"
    }

    pub fn start(&self, level: Level) {
        let log = tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_max_level(level)
            .with_target(false);
        if self.is_json() {
            log.json().flatten_event(true).init()
        } else {
            log.init()
        }
    }

    /// A JSON log stays JSON to its last line.
    pub fn close(&self, ended: Result<Exit>) -> Result<Exit> {
        match ended {
            Err(failure) if self.is_json() => {
                tracing::error!(hint = failure.hint, "{}", failure.message);
                Ok(Exit::from(&failure))
            }
            ended => ended,
        }
    }
}

/// Listens from now on for Ctrl-C and for a service manager's request to stop.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    use tokio::signal::unix::{SignalKind, signal};

    #[cfg(unix)]
    let mut interrupt = signal(SignalKind::interrupt())?;
    #[cfg(unix)]
    let mut terminate = signal(SignalKind::terminate())?;
    #[cfg(windows)]
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

impl Disk {
    /// Each hub, named by its `address`, has its own folder: only it can take back a dead worker's
    /// leases.
    pub async fn worker(&self, hub: Client, address: &str) -> Result<Arc<Worker>> {
        let cache = || {
            dirs::cache_dir()
                .unwrap_or_else(std::env::temp_dir)
                .join("headwater/workspace")
        };
        let workspace = self
            .workspace
            .clone()
            .unwrap_or_else(cache)
            .join(format!("{:.16}", Digest::of(address)));
        let capacity = Capacity {
            total: self.disk_budget.as_u64(),
            per_repository: self.repository_budget.as_u64(),
            min_free: self.min_free.as_u64(),
            workspaces: self.max_workspaces.get().into(),
        };
        Ok(Worker::join(hub, github()?, Clock::system(), &workspace, capacity).await?)
    }

    pub async fn embedded_worker(&self, context: &Context, app: &App) -> Result<Arc<Worker>> {
        let data = std::fs::canonicalize(context.data()?)?;
        self.worker(
            Client::in_process(app.in_process_router()),
            &data.to_string_lossy(),
        )
        .await
    }
}

/// Lets the worker work until `job` ends, and then gives back its leases.
pub async fn with_worker(
    worker: Option<Arc<Worker>>,
    sync: Option<String>,
    job: impl Future<Output = Result<Exit>>,
) -> Result<Exit> {
    let Some(worker) = worker else {
        return job.await;
    };
    let exit = tokio::select! {
        exit = job => exit,
        refusal = worker.clone().work(sync) => Err(refusal.into()),
    };
    // If the hub cannot be told, the leases run out by themselves.
    let _ = tokio::time::timeout(Duration::from_secs(5), worker.leave()).await;
    exit
}
