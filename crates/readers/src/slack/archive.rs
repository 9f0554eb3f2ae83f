//! The files of an export, zipped or unpacked.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::{Instant, files};
use itertools::Itertools;
use rawzip::{CompressionMethod, FileReader, ZipArchive, ZipArchiveEntryWayfinder};
use serde::de::DeserializeOwned;

pub(super) const CHANNEL_LISTS: [&str; 4] =
    ["channels.json", "groups.json", "mpims.json", "dms.json"];
const LARGEST_FILE: u64 = 512 << 20;

pub(super) struct Archive {
    path: PathBuf,
    zip: Option<ZipArchive<FileReader>>,
    /// By path from the export's root.
    members: BTreeMap<String, Member>,
    pub written_at: Option<Instant>,
}

enum Member {
    File(PathBuf),
    Zipped(ZipArchiveEntryWayfinder, CompressionMethod),
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let mut archive = Self {
            path: path.into(),
            zip: None,
            members: BTreeMap::new(),
            written_at: None,
        };
        let hint = |failure: Failure| {
            failure.hint("Give a Slack workspace export: its zip, or the folder that it unpacks to")
        };
        let listed = if path.is_dir() {
            archive.list_folder()
        } else {
            archive.list_zip()
        };
        listed.map_err(hint)?;
        archive.members.retain(|name, _| {
            name.ends_with(".json") && !name.split('/').any(|part| part.starts_with("._"))
        });

        // People often zip the folder, not its content.
        let lists = archive.members.keys().filter_map(|name| {
            CHANNEL_LISTS
                .iter()
                .find_map(|list| name.strip_suffix(list))
        });
        let roots = lists
            .filter(|root| root.is_empty() || root.ends_with('/'))
            .min_set_by_key(|root| root.matches('/').count());
        let root = roots
            .into_iter()
            .all_equal_value()
            .map_err(|_| "there is no `channels.json`, or several")
            .at(path)
            .map_err(hint)?
            .to_owned();
        let members = std::mem::take(&mut archive.members).into_iter();
        archive.members = members
            .filter_map(|(name, member)| Some((name.strip_prefix(&root)?.into(), member)))
            .collect();
        Ok(archive)
    }

    fn list_folder(&mut self) -> Result<()> {
        for entry in walkdir::WalkDir::new(&self.path)
            .follow_links(true)
            .max_depth(3)
        {
            let path = entry.at(&self.path)?.into_path();
            let name = path
                .strip_prefix(&self.path)
                .unwrap_or(&path)
                .iter()
                .map(|part| part.to_string_lossy())
                .join("/");
            if name.ends_with(".json") && (is_day(&name) || name.ends_with("channels.json")) {
                self.written_at = self.written_at.max(files::modified(&path));
            }
            self.members.insert(name, Member::File(path));
        }
        Ok(())
    }

    fn list_zip(&mut self) -> Result<()> {
        let mut buffer = vec![0; rawzip::RECOMMENDED_BUFFER_SIZE];
        let zip = ZipArchive::from_file(File::open(&self.path).at(&self.path)?, &mut buffer)
            .at(&self.path)?;
        let mut entries = zip.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().at(&self.path)? {
            let name = String::from_utf8_lossy(entry.file_path().as_bytes()).replace('\\', "/");
            self.members.insert(
                name,
                Member::Zipped(entry.wayfinder(), entry.compression_method()),
            );
            // Unlike the zip's own time, this survives copying.
            // A tool that records none writes 1980.
            let at = Some(entry.last_modified())
                .filter(|at| at.year() > 1980)
                .map(|at| {
                    format!(
                        "{}-{:02}-{:02}T{:02}:{:02}:{:02}Z",
                        at.year(),
                        at.month(),
                        at.day(),
                        at.hour(),
                        at.minute(),
                        at.second()
                    )
                });
            self.written_at = self.written_at.max(at.and_then(|at| at.parse().ok()));
        }
        // A zip has local times, which can seem to lie ahead; nothing in it is newer than it is.
        self.written_at = self
            .written_at
            .into_iter()
            .chain(files::modified(&self.path))
            .min();
        self.zip = Some(zip);
        Ok(())
    }

    /// The JSON files in a channel's folder.
    fn files_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{folder}/");
        self.members
            .range(prefix.clone()..)
            .map(|(name, _)| &name[..])
            .take_while(move |name| name.starts_with(&prefix))
    }

    pub fn days_of(&self, folder: &str) -> Vec<&str> {
        self.files_in(folder).filter(|name| is_day(name)).collect()
    }

    /// The files in a channel's folder that hold messages, but are not named after a day.
    pub fn misnamed_days_of(&self, folder: &str) -> impl Iterator<Item = &str> {
        let is_message = |value: &serde_json::Value| value.get("ts").is_some();
        self.files_in(folder)
            .filter(|name| !is_day(name))
            .filter(move |name| {
                self.list(name)
                    .is_ok_and(|values| values.iter().any(is_message))
            })
    }

    /// Those that hold messages. Slack files comments on canvases under `FC:…`.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.members
            .keys()
            .filter(|name| is_day(name))
            .filter_map(|name| name.split('/').next())
            .dedup()
            .filter(|folder| !folder.starts_with("FC:") && !folder.starts_with("FC_"))
    }

    /// The JSON array in a file; empty if there is no such file.
    pub fn list<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let shown = self.path.join(name);
        let text = match (self.members.get(name), &self.zip) {
            (Some(Member::File(path)), _) => {
                headwater_core::read_text(File::open(path).at(&shown)?)
            }
            (Some(Member::Zipped(place, method)), Some(zip)) => {
                if place.uncompressed_size_hint() > LARGEST_FILE {
                    return Err("it is over 512 MiB").at(&shown);
                }
                let entry = zip.get_entry(*place).at(&shown)?;
                let unpacked: Box<dyn Read> = match *method {
                    CompressionMethod::STORE => Box::new(entry.reader()),
                    _ => Box::new(flate2::read::DeflateDecoder::new(entry.reader())),
                };
                headwater_core::read_text(entry.verifying_reader(unpacked).take(LARGEST_FILE + 1))
            }
            _ => return Ok(Vec::new()),
        };
        serde_json::from_str(&text.at(&shown)?)
            .at(&shown)
            .map_err(|failure| failure.hint("Download or unpack the export again"))
    }
}

/// `FOLDER/2026-09-01.json`.
fn is_day(name: &str) -> bool {
    let day = name
        .rsplit_once('/')
        .and_then(|(_, file)| file.strip_suffix(".json"));
    day.is_some_and(|day| {
        day.len() == 10
            && day
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'-')
    })
}
