//! A second opinion from a scanner of the operator's choice, which reads a folder and prints SARIF.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use headwater_core::{blocking, one_line};
use headwater_skill::{Finding, MANIFEST, Severity, archive};
use serde_json::Value;
use tokio::process::Command;

const FOLDER: &str = "skill";
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_FINDINGS: usize = 200;

/// A failure is itself a high finding, so it is never taken for a clean result.
pub(crate) async fn scan(command: &str, zip: bytes::Bytes) -> Vec<Finding> {
    run(command, zip).await.unwrap_or_else(|why| {
        let finding = Finding::new(
            Finding::SCAN_FAILED,
            Severity::High,
            MANIFEST,
            1,
            "the external scanner failed, and has not judged this package",
        );
        vec![Finding {
            excerpt: format!("{:.300}", one_line(&why)),
            ..finding
        }]
    })
}

async fn run(command: &str, zip: bytes::Bytes) -> Result<Vec<Finding>, String> {
    let scratch = tempfile::tempdir().map_err(|error| error.to_string())?;
    let folder = scratch.path().join(FOLDER);
    let target = folder.clone();
    blocking(move || archive::unpack(&zip, &target))
        .await
        .map_err(|error| error.to_string())?;
    // It runs beside the package and not in it, where an interpreter would import the package's modules.
    let mut shell = Command::new("sh");
    shell
        .args(["-c", command, "sh"])
        .arg(&folder)
        .current_dir(scratch.path())
        .stdin(Stdio::null())
        .kill_on_drop(true);
    for (name, _) in std::env::vars_os() {
        if ["HEADWATER_", "AWS_", "GITHUB_", "GH_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
        {
            shell.env_remove(name);
        }
    }
    let output = tokio::time::timeout(PATIENCE, shell.output())
        .await
        .map_err(|_| "it took over two minutes")?;
    let output = output.map_err(|error| format!("cannot run `sh`: {error}"))?;
    // Some scanners exit with 1 when they find something, so a report with findings counts whatever the status.
    let findings = serde_json::from_slice(&output.stdout)
        .ok()
        .and_then(|report| read_sarif(&report, &folder));
    findings
        .filter(|found| output.status.success() || !found.is_empty())
        .ok_or_else(|| {
            let complaint = String::from_utf8_lossy(&output.stderr);
            format!(
                "it printed no complete SARIF report ({}). {}",
                output.status,
                complaint.trim().lines().last().unwrap_or_default()
            )
        })
}

fn read_sarif(report: &Value, folder: &Path) -> Option<Vec<Finding>> {
    let mut findings = Vec::new();
    for run in report["runs"].as_array().filter(|runs| !runs.is_empty())? {
        if run["invocations"][0]["executionSuccessful"] == false {
            return None;
        }
        for result in run["results"].as_array()? {
            let text = |value: &Value| format!("{:.300}", value.as_str().unwrap_or_default());
            let severity = match result["level"].as_str() {
                Some("error") => Severity::High,
                Some("note" | "none") => Severity::Warning,
                _ => Severity::Medium,
            };
            let place = &result["locations"][0]["physicalLocation"];
            let file = place["artifactLocation"]["uri"]
                .as_str()
                .unwrap_or(MANIFEST)
                .trim_start_matches("file://");
            let file = Path::new(file)
                .strip_prefix(folder)
                .or(Path::new(file).strip_prefix(FOLDER))
                .ok()
                .and_then(Path::to_str)
                .unwrap_or(file);
            let line = place["region"]["startLine"].as_u64().unwrap_or(1) as usize;
            let finding = Finding::new(
                &format!("external/{}", text(&result["ruleId"])),
                severity,
                file,
                line,
                text(&result["message"]["text"]),
            );
            findings.push(Finding {
                excerpt: text(&place["region"]["snippet"]["text"]),
                ..finding
            });
        }
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings.truncate(MOST_FINDINGS);
    Some(findings)
}
