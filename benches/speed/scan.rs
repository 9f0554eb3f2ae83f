//! The scanner on one core, and how many packages it flags.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use headwater_skill::archive::Archive;
use headwater_skill::bundle::Bundle;
use headwater_skill::{IgnoreRules, Limits, Severity, find_packages, scan_file};
use headwater_testkit::{corpus, git};

pub fn run(repositories: Option<&Path>) {
    let generated = corpus::skills(5, 2000, 0);
    let mut folders = repositories.map_or(vec![generated.path()], |all| {
        all.read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    });
    folders.sort();
    println!("\n| Repository | Packages | With a high finding | Speed |\n|---|--:|--:|--:|");
    for folder in folders {
        let zip = git(&folder, &["archive", "--format=zip", "-1", "HEAD"], b"");
        let bundle = Bundle::read(Archive::in_memory(&zip).unwrap(), &Limits::HIGHEST).unwrap();
        let packages = find_packages(&bundle.leaves, &[], &IgnoreRules::default()).packages;
        let (mut flagged, mut bytes, mut took) = (HashSet::new(), 0, Duration::ZERO);
        for (package, file) in packages
            .iter()
            .flat_map(|package| package.files.iter().map(move |file| (package, file)))
        {
            let (content, start) = (bundle.start_of(file, u64::MAX).unwrap(), Instant::now());
            let findings = scan_file(&String::from_utf8_lossy(&file.path), false, &content);
            (bytes, took) = (bytes + content.len(), took + start.elapsed());
            flagged.extend(
                findings
                    .iter()
                    .any(|finding| finding.severity == Severity::High)
                    .then_some(&package.path),
            );
        }
        let name = folder.file_name().unwrap().display();
        println!(
            "| {name} | {} | {} | {:.0} MB/s |",
            packages.len(),
            flagged.len(),
            bytes as f64 / 1e6 / took.as_secs_f64()
        );
    }
}
