//! All that can be learnt of a package from its files, wherever they come from.

use std::cmp::Reverse;

use headwater_core::{Digest, path};

use crate::front_matter::FrontMatter;
use crate::heading::Heading;
use crate::licence::{LONGEST_LICENCE, Licence, is_licence_file};
use crate::manifest::{inner_manifest_warning, manifest_folder};
use crate::package::check_folder_path;
use crate::plugin::reading::Reading;
use crate::plugin::{ENTRY, Part, parts_of, runs};
use crate::references::References;
use crate::run::Run;
use crate::scan::Scanner;
use crate::scan::context::Context;
use crate::{
    Capabilities, File, Finding, Findings, IgnoreRules, MANIFEST, PackageKind, Passages, Problem,
    Severity, Sketch, Surroundings, decode, identity, place, safe_path, specification,
};

/// Raise this when a change to the code gives the same bytes other findings, capabilities or
/// another sketch.
const CODE_VERSION: u32 = 2;

/// Differs whenever the code or the scanner's rules do, so that a hub analyses what it has again.
pub const ANALYSER_VERSION: u32 = checksum(
    checksum(CODE_VERSION, include_bytes!("scan/rules.toml")),
    include_bytes!("scan/signs.toml"),
);

/// FNV-1a, which is simple enough to run in the compiler.
const fn checksum(mut sum: u32, mut bytes: &[u8]) -> u32 {
    while let [byte, rest @ ..] = bytes {
        sum = (sum ^ *byte as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    sum
}

/// Where a package was found.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The package's place in its repository.
    pub path: &'a str,
    pub ignore: &'a IgnoreRules,
    /// The licence at its repository's root.
    pub licence: Option<&'a Licence>,
    /// Only its sender knows these. They change findings, and never the content.
    pub surroundings: &'a Surroundings,
}

/// What a package turned out to hold.
#[derive(Debug)]
pub struct Verified {
    pub content_hash: Digest,
    pub name: Option<String>,
    pub description: String,
    pub files: Vec<File>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub capabilities: Capabilities,
    pub passages: Passages,
    /// Of its `SKILL.md`.
    pub sketch: Sketch,
    pub licence: Licence,
    /// The skills in it, if it has a plugin's manifest.
    pub parts: Vec<Part>,
}

/// Takes a package's files one at a time, in the order of their paths.
///
/// The same bytes can be a skill and a plugin. So all that is said of the content depends on the
/// files alone, and only verdicts, the name and references depend on the kind.
pub(crate) struct Examination<'a> {
    setting: Setting<'a>,
    files: Vec<File>,
    front_matter: Result<FrontMatter, Problem>,
    problem: Option<Problem>,
    findings: Findings,
    scanner: Scanner,
    references: References<'a>,
    /// The text of `SKILL.md`.
    manifest: String,
    licence: Option<String>,
    /// `None` unless it has a plugin's manifest.
    plugin: Option<Reading>,
}

impl<'a> Examination<'a> {
    pub fn new(paths: impl Iterator<Item = &'a str> + Clone, setting: Setting<'a>) -> Self {
        Self {
            plugin: Reading::of(paths.clone()),
            setting,
            files: Vec::new(),
            front_matter: Err(Problem::NoManifest),
            problem: check_folder_path(setting.path).err(),
            findings: Findings::default(),
            scanner: Scanner::default(),
            references: References::new(paths, setting.surroundings),
            manifest: String::new(),
            licence: None,
        }
    }

    pub fn read(&mut self, path: &str, executable: bool, content: &[u8]) {
        let file = File {
            path: path.into(),
            size: content.len() as u64,
            executable,
            sha256: Digest::of(content),
        };
        if path == MANIFEST {
            self.front_matter = FrontMatter::parse(content);
            self.manifest = decode(content).into();
        }
        if is_licence_file(path.as_bytes()) && file.size <= LONGEST_LICENCE {
            self.licence.get_or_insert_with(|| decode(content).into());
        }
        self.findings.extend(self.scanner.read(&file, content));
        self.findings.extend(safe_path::portability_warning(path));
        match &mut self.plugin {
            Some(plugin) => plugin.read(&file, content),
            None => self.findings.extend(inner_manifest_warning(path)),
        }
        let is_a_skill = self.kind().is_skill();
        if is_a_skill {
            self.references.read(path, content);
        }
        if is_lfs_pointer(content) {
            self.problem.get_or_insert(Problem::LfsPointer(path.into()));
        } else if is_a_skill && self.roots_another_package(path) {
            self.problem
                .get_or_insert(Problem::NestedPackage(path.into()));
        }
        self.files.push(file);
    }

    pub fn finish(mut self) -> Result<Verified, Problem> {
        if let Some(problem) = self.problem.take() {
            return Err(problem);
        }
        let Heading {
            name,
            description,
            licence,
        } = self.heading()?;
        let kind = self.kind();
        let instructions = self
            .plugin
            .as_ref()
            .map_or(&self.manifest, |one| &one.skills);
        let mut whole = self.scanner.finish(instructions);
        self.findings.extend(whole.findings);
        // These few are always listed, so that none that depends on the place is folded into another.
        let mut findings = self.findings.into_vec();
        let context = Context::new(&whole.capabilities, instructions);
        for finding in &mut findings {
            context.soften(finding);
        }
        if let Ok(front_matter) = &self.front_matter {
            let folder = place::name(self.setting.path).filter(|_| kind.is_skill());
            findings.extend(specification::departures(front_matter, folder));
        }
        findings.extend(self.setting.surroundings.link_findings());
        findings.extend(self.references.into_findings(name.as_deref()));
        let mut parts = Vec::new();
        if let Some(plugin) = &self.plugin {
            whole.capabilities.runs = runs::find(plugin, &self.files);
            findings.extend(whole.capabilities.runs.iter().filter_map(Run::finding));
            parts = parts_of(&self.files);
            findings.extend(
                self.files
                    .iter()
                    .find(|file| file.path == ENTRY)
                    .map(entry_warning),
            );
        }
        findings.sort_by_key(|finding| Reverse(finding.severity));
        Ok(Verified {
            content_hash: identity::content_hash(&self.files),
            findings,
            capabilities: whole.capabilities,
            passages: whole.passages,
            sketch: Sketch::of(&self.manifest),
            licence: Licence::choose(self.licence, licence.as_deref(), self.setting.licence),
            name,
            description,
            files: self.files,
            parts,
        })
    }

    fn kind(&self) -> PackageKind {
        PackageKind::at(self.setting.path)
    }

    fn heading(&self) -> Result<Heading, Problem> {
        let of_skill = self.front_matter.as_ref().map_err(Problem::clone);
        if self.kind().is_skill() {
            return of_skill.map(|own| Heading {
                name: own.name.clone(),
                description: own.description.clone(),
                licence: own.licence.clone(),
            });
        }
        let plugin = self.plugin.as_ref().ok_or(Problem::NoPluginManifest)?;
        let mut heading = plugin.heading(&self.files)?;
        if let Ok(own) = of_skill {
            heading.description.clone_from(&own.description);
        }
        Ok(heading)
    }

    fn roots_another_package(&self, file: &str) -> bool {
        match manifest_folder(file.as_bytes()) {
            None | Some([]) => false,
            Some(folder) => {
                let folder = path::join(self.setting.path, &path::from_bytes(folder));
                self.setting.ignore.reason_to_skip(&folder).is_none()
            }
        }
    }
}

fn entry_warning(file: &File) -> Finding {
    let message = "is the plugin's entry in its repository's marketplace, and no file upstream";
    Finding::new("plugin/entry", Severity::Warning, &file.path, 1, message)
}

/// By content: `.gitattributes` can mark files that are not pointers, and miss some that are.
fn is_lfs_pointer(content: &[u8]) -> bool {
    const VERSIONS: [&str; 2] = [
        "version https://git-lfs.github.com/spec/v1",
        "version https://hawser.github.com/spec/v1",
    ];
    content.len() < 1024
        && str::from_utf8(content).is_ok_and(|text| {
            VERSIONS.iter().any(|version| text.starts_with(version))
                && text.contains("\noid sha256:")
        })
}
