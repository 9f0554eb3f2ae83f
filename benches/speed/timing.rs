use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const ROUNDS: usize = 7;

pub fn headwater() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_headwater"));
    command.env_clear().env("PATH", env!("PATH"));
    command
}

pub fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/baselines").join(name)
}

/// On a real disk, as the system's temporary folder may be in memory.
pub fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// The seconds that a command takes. It must end done, or done in part.
pub fn time(command: &mut Command) -> f64 {
    // One side's unwritten files must not slow the other side's flushes.
    Command::new("sync").status().unwrap();
    let start = Instant::now();
    let status = command.stdout(Stdio::null()).status().unwrap();
    assert!(matches!(status.code(), Some(0 | 4)), "{command:?} ended with {status}");
    start.elapsed().as_secs_f64()
}

/// Takes turns between the two sides, and prints their medians as a row of the table.
pub fn compare(work: &str, mut ours: impl FnMut() -> f64, mut baseline: impl FnMut() -> f64) {
    let (ours, baseline): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| (ours(), baseline())).unzip();
    let [ours, baseline] = [ours, baseline].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    });
    println!("| {work} | {ours:.3} s | {baseline:.3} s | {:.1}× |", baseline / ours);
}
