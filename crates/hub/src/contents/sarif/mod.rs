//! Reads a SARIF 2.1.0 report as findings.

mod format;

use std::io::Read;
use std::path::Path;

use headwater_skill::{Finding, Findings, MANIFEST, Severity};
use percent_encoding::percent_decode_str;

use self::format::{Component, Outcome, PhysicalLocation, Reference, Report, Rule, Run};

/// The name of the package's folder, in the folder where the scanner runs.
pub(crate) const FOLDER: &str = "skill";

/// The gravest first, or `None` unless every run is complete. `folder` is the one that was scanned.
pub(crate) fn read(json: impl Read, folder: &Path) -> Option<Vec<Finding>> {
    let report: Report = serde_json::from_reader(json).ok()?;
    if report.runs.is_empty() || report.runs.iter().any(Run::has_failed) {
        return None;
    }
    let mut findings = Findings::default();
    for run in &report.runs {
        let results = run.results.iter();
        findings.extend(results.filter_map(|result| run.finding(result, folder)));
    }
    Some(findings.into_vec())
}

impl Run {
    fn has_failed(&self) -> bool {
        let mut invocations = self.invocations.iter().flatten();
        invocations.any(|invocation| invocation.execution_successful == Some(false))
    }

    fn finding(&self, result: &Outcome, folder: &Path) -> Option<Finding> {
        let mut reference = result.rule.as_deref().cloned().unwrap_or_default();
        reference.id = reference.id.or(result.rule_id.clone());
        reference.index = reference.index.max(result.rule_index);
        let rule = self.rule(&reference);
        let id = reference.id.as_deref().or_else(|| rule?.id.as_deref());
        let level = self.level(result, id, rule);
        let severity = match level {
            "none" if matches!(result.kind.as_deref(), Some("pass" | "notApplicable")) => {
                return None;
            }
            "error" => Severity::High,
            "note" | "none" => Severity::Warning,
            _ => Severity::Medium,
        };
        let location = result.locations.iter().flatten().next();
        let place = location.and_then(|location| location.physical_location.as_ref());
        let region = place.and_then(|place| place.region.as_ref());
        let line = region.and_then(|region| usize::try_from(region.start_line?).ok());
        let snippet = region.and_then(|region| region.snippet.as_ref()?.text.as_deref());
        let uri = place.and_then(|place| self.uri(place));
        let finding = Finding::new(
            &format!("external/{}", shortened(id)),
            severity,
            &path_in_package(uri.unwrap_or(MANIFEST), folder),
            line.unwrap_or(1).max(1),
            shortened(message(result, rule).as_deref()),
        );
        Some(Finding {
            excerpt: shortened(snippet),
            ..finding
        })
    }

    /// The result's own, else the invocation's for its rule, else the rule's default.
    fn level<'a>(
        &'a self,
        result: &'a Outcome,
        id: Option<&str>,
        rule: Option<&'a Rule>,
    ) -> &'a str {
        let is_failure = result.kind.as_deref().is_none_or(|kind| kind == "fail");
        result
            .level
            .as_deref()
            .or((!is_failure).then_some("none"))
            .or_else(|| self.overridden_level(result, id, rule))
            .or_else(|| rule?.default_configuration.as_ref()?.level.as_deref())
            .unwrap_or("warning")
    }

    fn overridden_level(
        &self,
        result: &Outcome,
        id: Option<&str>,
        rule: Option<&Rule>,
    ) -> Option<&str> {
        let invocations = self.invocations.as_deref()?;
        let provenance = result.provenance.as_ref();
        let index = provenance.and_then(|provenance| provenance.invocation_index);
        let invocation = at(invocations, index.or((invocations.len() == 1).then_some(0)))?;
        let is_meant = |descriptor: &Reference| match self.rule(descriptor).zip(rule) {
            Some((meant, rule)) => std::ptr::eq(meant, rule),
            None => id.is_some() && descriptor.id.as_deref() == id,
        };
        let overrides = invocation.rule_configuration_overrides.iter().flatten();
        overrides
            .filter(|one| one.descriptor.as_ref().is_some_and(is_meant))
            .find_map(|one| one.configuration.as_ref()?.level.as_deref())
    }

    fn rule(&self, reference: &Reference) -> Option<&Rule> {
        let tool = self.tool.as_ref()?;
        let extensions = tool.extensions.as_deref().unwrap_or_default();
        let mut components = tool.driver.iter().chain(extensions);
        if let Some(wanted) = &reference.tool_component {
            let component = at(extensions, wanted.index)
                .or_else(|| {
                    components
                        .clone()
                        .find(|one| is_same(&one.guid, &wanted.guid))
                })
                .or_else(|| components.find(|one| is_same(&one.name, &wanted.name)))
                .or(tool.driver.as_ref())?;
            return component
                .at_index(reference)
                .or_else(|| component.named(reference));
        }
        // Some tools give only an id, for a rule of an extension too.
        let indexed = tool
            .driver
            .as_ref()
            .and_then(|driver| driver.at_index(reference));
        indexed.or_else(|| components.find_map(|component| component.named(reference)))
    }

    fn uri<'a>(&'a self, place: &'a PhysicalLocation) -> Option<&'a str> {
        let location = place.artifact_location.as_ref()?;
        location.uri.as_deref().or_else(|| {
            let artifact = at(self.artifacts.as_deref()?, location.index)?;
            artifact.location.as_ref()?.uri.as_deref()
        })
    }
}

impl Component {
    fn at_index(&self, reference: &Reference) -> Option<&Rule> {
        at(self.rules.as_deref()?, reference.index)
    }

    /// A result's id may add one part to its rule's, as `crypto/md5` does to `crypto`.
    fn named(&self, reference: &Reference) -> Option<&Rule> {
        let rules = || self.rules.iter().flatten();
        let with_id = |id: &str| rules().find(|rule| rule.id.as_deref() == Some(id));
        rules()
            .find(|rule| is_same(&rule.guid, &reference.guid))
            .or_else(|| with_id(reference.id.as_deref()?))
            .or_else(|| {
                let (parent, _) = reference.id.as_deref()?.rsplit_once('/')?;
                with_id(parent)
            })
    }
}

/// A message may be only the id of one of its rule's, with arguments for `{0}`, `{1}` and so on.
fn message(result: &Outcome, rule: Option<&Rule>) -> Option<String> {
    let message = result.message.as_ref()?;
    let template = message.text.as_deref().or_else(|| {
        let strings = rule?.message_strings.as_ref()?;
        strings.get(message.id.as_ref()?)?.text.as_deref()
    });
    let mut text = shortened(template);
    for (place, argument) in message.arguments.iter().flatten().enumerate() {
        let filled = text.replace(&format!("{{{place}}}"), &shortened(Some(argument)));
        text = shortened(Some(&filled));
    }
    Some(text)
}

fn path_in_package(uri: &str, folder: &Path) -> String {
    let decoded = percent_decode_str(uri.trim_start_matches("file://")).decode_utf8_lossy();
    let path = Path::new(decoded.trim_start_matches("./"));
    let within = path.strip_prefix(folder).or(path.strip_prefix(FOLDER));
    format!("{:.1024}", within.unwrap_or(path).to_string_lossy())
}

fn at<T>(list: &[T], index: Option<i64>) -> Option<&T> {
    list.get(usize::try_from(index?).ok()?)
}

fn is_same(one: &Option<String>, other: &Option<String>) -> bool {
    one.is_some() && one == other
}

fn shortened(text: Option<&str>) -> String {
    format!("{:.300}", text.unwrap_or_default())
}
