//! Runs a command that is async.

use tokio::runtime::Builder;

use crate::output::Result;

pub fn on_every_core<T>(job: impl Future<Output = Result<T>>) -> Result<T> {
    finish(Builder::new_multi_thread(), job)
}

/// For a few calls, one after another, which need no threads of their own.
pub fn on_one_thread<T>(job: impl Future<Output = Result<T>>) -> Result<T> {
    finish(Builder::new_current_thread(), job)
}

fn finish<T>(mut runtime: Builder, job: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(job);
    // All that matters is durable by now. A download that was given up on need not finish.
    runtime.shutdown_background();
    result
}
