//! What the long-running commands have in common.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use headwater_client::Client;
use headwater_core::Clock;
use headwater_server::App;
use headwater_worker::{DEFAULT_DISK_BUDGET, Worker};
use tracing::Level;

use crate::context::{Context, github};
use crate::output::{Exit, Result};

pub fn log_to_stderr(level: Level) {
    tracing_subscriber::fmt().with_writer(io::stderr).with_max_level(level).with_target(false).init();
}

/// Listens from now on for Ctrl-C and for a service manager's request to stop.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let (mut one, mut other) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut one, mut other) = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    Ok(async move {
        tokio::select! { _ = one.recv() => {}, _ = other.recv() => {} }
    })
}

pub async fn embedded_worker(context: &Context, app: &App) -> Result<Arc<Worker>> {
    let (hub, workspace) = (Client::in_process(app.in_process_router()), context.data()?.join("workspace"));
    Ok(Worker::join(hub, github()?, Clock::system(), &workspace, DEFAULT_DISK_BUDGET).await?)
}

/// Lets the worker work until `job` ends, and then gives back its leases.
pub async fn with_worker(
    worker: Option<Arc<Worker>>,
    sync: Option<String>,
    job: impl Future<Output = Result<Exit>>,
) -> Result<Exit> {
    let Some(worker) = worker else { return job.await };
    let exit = tokio::select! {
        exit = job => exit,
        refusal = worker.clone().work(sync) => Err(refusal.into()),
    };
    // If the hub cannot be told, the leases run out by themselves.
    let _ = tokio::time::timeout(Duration::from_secs(5), worker.leave()).await;
    exit
}
