//! A skill as a plugin, written in the language of `git fast-import`.

use std::io::{self, Read, Write};

use headwater_core::Digest;
use headwater_skill::archive::{Archive, Content, Member};
use headwater_skill::is_portable;
use headwater_store::Object;
use serde::Serialize;
use serde_json::{Value, json};

use super::offer::Renames;
use crate::catalogue::visible::Plugin;

const LONGEST_DESCRIPTION: usize = 1024;

/// A plugin in its own manifest, or in the marketplace's.
#[derive(Serialize)]
struct Manifest<'a> {
    name: &'a str,
    version: String,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

/// The marketplace's own manifest.
#[derive(Serialize)]
struct Index<'a> {
    name: &'a str,
    owner: Value,
    plugins: Vec<Manifest<'a>>,
    #[serde(skip_serializing_if = "Renames::is_empty")]
    renames: &'a Renames,
}

impl Plugin {
    /// Changes whenever the plugin's files would.
    pub(super) fn stamp(&self) -> Digest {
        let parts = json!([
            self.served_version(),
            self.description,
            self.archive,
            self.licence
        ]);
        Digest::of(parts.to_string())
    }

    /// A whole plugin may have the name that its skill had, so their versions must never be equal.
    pub(super) fn served_version(&self) -> String {
        match self.is_whole {
            true => format!("{}+plugin", self.version),
            false => self.version.clone(),
        }
    }

    pub(super) fn short_description(&self) -> &str {
        &self.description[..self.description.floor_char_boundary(LONGEST_DESCRIPTION)]
    }

    fn manifest(&self) -> Manifest<'_> {
        Manifest {
            name: &self.slug,
            version: self.served_version(),
            description: self.short_description(),
            source: None,
        }
    }

    /// Where a file of the skill is in the repository.
    pub(super) fn path_of(&self, member: &Member) -> String {
        let slug = &self.slug;
        match self.is_whole {
            true => format!("plugins/{slug}/{}", member.path),
            false => format!("plugins/{slug}/skills/{slug}/{}", member.path),
        }
    }

    /// A plugin's root can hold hooks and servers, so nothing of a skill's goes there.
    pub(super) fn write(
        &self,
        stream: &mut impl Write,
        zip: &Archive<Object>,
        members: &[Member],
        licence: Option<&String>,
    ) -> io::Result<()> {
        if self.is_whole {
            return self.write_whole(stream, zip, members, licence);
        }
        let root = format!("plugins/{}", self.slug);
        let manifest = serde_json::to_string(&self.manifest())?;
        write_text(
            stream,
            &format!("{root}/.claude-plugin/plugin.json"),
            &manifest,
        )?;
        if let Some(text) = licence {
            write_text(stream, &format!("{root}/skills/LICENSE.txt"), text)?;
        }
        members
            .iter()
            .try_for_each(|member| self.write_member(stream, zip, member))
    }

    pub(super) fn write_member(
        &self,
        stream: &mut impl Write,
        zip: &Archive<Object>,
        member: &Member,
    ) -> io::Result<()> {
        let mode = if member.executable {
            "100755"
        } else {
            "100644"
        };
        write_file(
            stream,
            &self.path_of(member),
            mode,
            member.size,
            Content::of(zip, member)?,
        )
    }
}

/// Writes the list of `plugins` that clients read first.
pub(super) fn write_index(
    stream: &mut impl Write,
    name: &str,
    plugins: &[&Plugin],
    bundle: Option<&str>,
    renames: &Renames,
) -> io::Result<()> {
    let entries = plugins.iter().map(|plugin| Manifest {
        source: Some(format!("./plugins/{}", plugin.slug)),
        ..plugin.manifest()
    });
    let mut entries = Vec::from_iter(entries);
    if let Some(bundle) = bundle {
        let skills = Vec::from_iter(plugins.iter().copied().filter(|one| !one.is_whole));
        entries.push(write_bundle(stream, bundle, &skills)?);
    }
    let index = Index {
        name,
        owner: json!({ "name": "Headwater" }),
        plugins: entries,
        renames,
    };
    let text = serde_json::to_string(&index)?;
    write_text(stream, ".claude-plugin/marketplace.json", &text)?;
    write_index_for_codex(stream, index)
}

/// Clients take any other version for an update.
fn version_of_bundle(plugins: &[&Plugin]) -> String {
    let stamps = plugins.iter().map(|plugin| (&plugin.slug, plugin.stamp()));
    let digest = Digest::of(json!(Vec::from_iter(stamps)).to_string());
    format!("1.0.0-c{digest:.12}")
}

/// Managed settings name plugins one by one, and some clients keep one that is no longer offered.
/// So only a single plugin of all the skills can follow a collection as it gains and loses them.
fn write_bundle<'a>(
    stream: &mut impl Write,
    name: &'a str,
    plugins: &[&Plugin],
) -> io::Result<Manifest<'a>> {
    writeln!(stream, "D collection")?;
    for Plugin { slug, licence, .. } in plugins {
        writeln!(
            stream,
            "C plugins/{slug}/skills/{slug} collection/skills/{slug}"
        )?;
        if licence.is_some() {
            writeln!(
                stream,
                "C plugins/{slug}/skills/LICENSE.txt collection/licences/{slug}.txt"
            )?;
        }
    }
    let mut manifest = Manifest {
        name,
        version: version_of_bundle(plugins),
        description: "All of this collection's skills. It follows the collection as that changes.",
        source: None,
    };
    let text = serde_json::to_string(&manifest)?;
    write_text(stream, "collection/.claude-plugin/plugin.json", &text)?;
    manifest.source = Some("./collection".into());
    Ok(manifest)
}

/// Claude Code drops a plugin that is no longer listed, and ignores `renames` for one that is.
/// Codex keeps whatever is no longer listed, and reads a list of its own first. So only that one
/// has each blocked plugin, with nothing in it.
fn write_index_for_codex(stream: &mut impl Write, mut index: Index) -> io::Result<()> {
    writeln!(stream, "D .agents\nD blocked")?;
    let retired = index.renames.iter().filter(|(_, new)| new.is_none());
    let slugs = Vec::from_iter(
        retired
            .map(|(slug, _)| slug)
            .filter(|slug| is_portable(slug)),
    );
    if slugs.is_empty() {
        return Ok(());
    }
    for slug in slugs {
        let mut manifest = Manifest {
            name: slug,
            version: "0.0.0-blocked".into(),
            description: "Blocked or withdrawn on the hub. This plugin is empty.",
            source: None,
        };
        let path = format!("blocked/{slug}/.claude-plugin/plugin.json");
        write_text(stream, &path, &serde_json::to_string(&manifest)?)?;
        manifest.source = Some(format!("./blocked/{slug}"));
        index.plugins.push(manifest);
    }
    let text = serde_json::to_string(&index)?;
    write_text(stream, ".agents/plugins/marketplace.json", &text)
}

pub(super) fn write_text(stream: &mut impl Write, path: &str, text: &str) -> io::Result<()> {
    write_file(stream, path, "100644", text.len() as u64, text.as_bytes())
}

/// A portable path has no line break, and these never begin with a quote, so none needs quoting.
fn write_file(
    stream: &mut impl Write,
    path: &str,
    mode: &str,
    size: u64,
    mut content: impl Read,
) -> io::Result<()> {
    writeln!(stream, "M {mode} inline {path}\ndata {size}")?;
    io::copy(&mut content, stream)?;
    writeln!(stream)
}
