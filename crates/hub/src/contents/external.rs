//! A second opinion from a scanner of the operator's choice, which reads a folder and prints SARIF.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use headwater_core::{Digest, blocking, one_line};
use headwater_protocol::Result;
use headwater_skill::{Finding, MANIFEST, Severity, archive};
use headwater_store::Store;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
use tokio::process::Command;

use super::sarif;

const PATIENCE: Duration = Duration::from_secs(120);
const LARGEST_REPORT: u64 = 16 << 20;
/// How much is kept of the end of what a scanner complains of.
const LONGEST_COMPLAINT: usize = 4096;
/// Bounds how many scanners run at once. What one of them takes is the operator's choice.
const PROCESS_MEMORY: u64 = 8 << 20;
const MEMORY_PER_REPORT_BYTE: u64 = 4;
const PRIVATE_VARIABLES: [&str; 4] = ["HEADWATER_", "AWS_", "GITHUB_", "GH_"];

/// What a scanner left when it ended.
struct Output {
    status: ExitStatus,
    report: File,
    report_size: u64,
    complaint: String,
}

/// Scans a stored archive. It takes a share, so the caller must hold none.
///
/// A scanner's failure is itself a high finding, so it is never taken for a clean result. An error
/// means that the store cannot be reached.
pub(crate) async fn scan(store: &Store, command: &str, archive: Digest) -> Result<Vec<Finding>> {
    let objects = store.objects.clone();
    let object = blocking(move || objects.fetch(archive)).await?;
    let judged = judge(store, command, object).await;
    Ok(judged.unwrap_or_else(|why| vec![failure(&why)]))
}

fn failure(why: &io::Error) -> Finding {
    let message = "the external scanner failed, and has not judged this package";
    Finding {
        excerpt: format!("{:.300}", one_line(&why.to_string())),
        ..Finding::new(Finding::SCAN_FAILED, Severity::High, MANIFEST, 1, message)
    }
}

async fn judge(
    store: &Store,
    command: &str,
    object: headwater_store::Object,
) -> io::Result<Vec<Finding>> {
    let share = store.budget.wait_for(PROCESS_MEMORY).await;
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join(sarif::FOLDER);
    let target = folder.clone();
    blocking(move || archive::unpack_archive(&object.as_archive()?, &target)).await?;
    let output = tokio::time::timeout(PATIENCE, run(command, scratch.path(), &folder)).await;
    let output = output.map_err(|_| io::Error::other("it took over two minutes"))??;
    drop(share);

    let memory = output.report_size * MEMORY_PER_REPORT_BYTE;
    let share = store.budget.wait_for(memory).await;
    let findings = blocking(move || {
        let _share = share;
        sarif::read(BufReader::new(output.report), &folder)
    });
    // Some scanners exit with 1 when they find something, so findings count whatever the status.
    match findings.await {
        Some(findings) if output.status.success() || !findings.is_empty() => Ok(findings),
        _ => Err(io::Error::other(format!(
            "it printed no complete SARIF report ({}). {}",
            output.status, output.complaint
        ))),
    }
}

/// It runs beside the package and not in it, where an interpreter would import the package's code.
async fn run(command: &str, scratch: &Path, folder: &Path) -> io::Result<Output> {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", command, "sh"])
        .arg(folder)
        .current_dir(scratch)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if PRIVATE_VARIABLES
            .iter()
            .any(|start| text.starts_with(start))
        {
            shell.env_remove(name);
        }
    }
    let mut child = shell
        .spawn()
        .map_err(|error| io::Error::other(format!("cannot run `sh`: {error}")))?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut report = tokio::fs::File::from(tempfile::tempfile_in(scratch)?);
    let (report_size, complaint) = tokio::try_join!(save(stdout, &mut report), last_line(stderr))?;
    Ok(Output {
        status: child.wait().await?,
        report: report.into_std().await,
        report_size,
        complaint,
    })
}

/// Leaves `file` ready to be read, and returns its size.
async fn save(report: impl AsyncRead + Unpin, file: &mut tokio::fs::File) -> io::Result<u64> {
    let size = tokio::io::copy(&mut report.take(LARGEST_REPORT + 1), file).await?;
    if size > LARGEST_REPORT {
        return Err(io::Error::other("its report is over 16 MiB"));
    }
    file.flush().await?;
    file.rewind().await?;
    Ok(size)
}

async fn last_line(mut output: impl AsyncRead + Unpin) -> io::Result<String> {
    let mut end = Vec::with_capacity(2 * LONGEST_COMPLAINT);
    while output.read_buf(&mut end).await? > 0 {
        end.drain(..end.len().saturating_sub(LONGEST_COMPLAINT));
    }
    let text = String::from_utf8_lossy(&end);
    Ok(text.trim().lines().last().unwrap_or_default().into())
}
