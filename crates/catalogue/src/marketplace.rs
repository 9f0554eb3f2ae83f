//! A plugin marketplace: a git repository that is derived from the database.
//!
//! Its one commit has no parent and a fixed date. So every hub makes the same one, and no history
//! keeps what was yanked.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use headwater_core::{Digest, blocking};
use headwater_protocol::api::{Skill, SkillFilter, SkillRef, marketplace_name};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Limits;
use headwater_skill::archive::{self, Inflater};
use headwater_store::{Objects, sql};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{Caller, Catalogue, queue};

const STATE: &str = "headwater.json";
const IMPORTS_BETWEEN_REPACKS: u32 = 40;

/// What the repository held after its last whole import.
#[derive(Default, Serialize, Deserialize)]
struct State {
    tree: Option<String>,
    imports: u32,
    /// A hash of all that goes into each plugin.
    plugins: BTreeMap<String, Digest>,
}

/// A repository on this machine, brought up to date.
pub struct Marketplace(PathBuf);

impl Marketplace {
    /// No setting of the machine's user may change what is made or served.
    pub fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SYSTEMROOT"));
        git.env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", ".")
            .current_dir(&self.0);
        git.args([
            "-c",
            "core.compression=1",
            "-c",
            "core.ignoreCase=false",
            "-c",
            "fastimport.unpackLimit=1",
            "-c",
            "pack.window=0",
        ]);
        git
    }

    fn ask(&self, arguments: &[&str]) -> io::Result<String> {
        let output = self.git().args(arguments).output()?;
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() {
            Ok(text(&output.stdout))
        } else {
            Err(io::Error::other(text(&output.stderr)))
        }
    }
}

impl Catalogue {
    pub async fn marketplace(
        &self,
        caller: &Caller,
        namespace: &str,
        collection: Option<&str>,
    ) -> Result<Marketplace> {
        self.team(caller, namespace).await?;
        let collection = collection.map(|slug| SkillRef {
            namespace: namespace.into(),
            slug: slug.into(),
            version: None,
        });
        if let Some(name) = &collection {
            self.collection(caller, name).await?;
        }
        let name = marketplace_name(namespace, collection.as_ref().map(|name| &name.slug[..]));
        let folder = self.store.cache.join("marketplaces").join(&name);
        let slot = self
            .marketplaces
            .lock()
            .await
            .entry(name.clone())
            .or_default()
            .clone();
        let (catalogue, member, namespace) = (
            self.clone(),
            Caller::member_of(namespace),
            namespace.to_owned(),
        );
        // It goes on if the client gives up, or a large one would never be finished.
        let update = tokio::spawn(async move {
            let mut built_at = slot.lock().await;
            let generation = catalogue.generation().await?;
            if *built_at != Some(generation) || !folder.join(STATE).exists() {
                let skills = match &collection {
                    Some(name) => catalogue.collection(&member, name).await?.skills,
                    None => {
                        catalogue
                            .skills(
                                &member,
                                &SkillFilter {
                                    namespace: Some(namespace),
                                    ..SkillFilter::default()
                                },
                            )
                            .await?
                    }
                };
                catalogue.derive(name, folder.clone(), skills).await?;
                *built_at = Some(generation);
            }
            Ok(Marketplace(folder))
        });
        update
            .await
            .map_err(|error| ErrorKind::Unavailable.error(error))?
    }

    async fn derive(&self, name: String, folder: PathBuf, skills: Vec<Skill>) -> Result<()> {
        let failed = |error| {
            ErrorKind::Unavailable.error(format!(
                "cannot build a marketplace, which needs `git`: {error}"
            ))
        };
        let repository = Marketplace(folder);
        let (repository, _turn, state) =
            blocking(move || open(&repository).map(|(turn, state)| (repository, turn, state)))
                .await
                .map_err(failed)?;
        let stale = skills
            .iter()
            .filter(|skill| state.plugins.get(&skill.slug) != Some(&stamp(skill)));
        let texts = sql!(
            "SELECT id, licence_text FROM review_items WHERE licence_text IS NOT NULL AND id IN ({rows})"
        )
        .list(stale.map(|skill| skill.item));
        let mut db = self.store.db.read().await?;
        let of_item: HashMap<i64, Digest> = db.all(texts).await?.into_iter().collect();
        let texts = queue::licence_texts(&mut db, of_item.values().copied().collect()).await?;
        drop(db);
        let objects = self.store.objects.clone();
        let import = move || {
            import(&repository, &name, state, &skills, &objects, |skill| {
                texts.get(of_item.get(&skill.item)?)
            })
        };
        blocking(import).await.map_err(failed)
    }
}

fn stamp(skill: &Skill) -> Digest {
    Digest::of(format!(
        "{} {} {} {}",
        skill.namespace, skill.item, skill.version, skill.archive_digest
    ))
}

/// Starts afresh if the repository does not hold what its state says.
fn open(repository: &Marketplace) -> io::Result<(File, State)> {
    fs::create_dir_all(&repository.0)?;
    let turn = File::create(repository.0.with_extension("lock"))?;
    turn.lock()?;
    let state: State = fs::read(repository.0.join(STATE))
        .ok()
        .and_then(|json| serde_json::from_slice(&json).ok())
        .unwrap_or_default();
    if state.tree.is_some() && repository.ask(&["rev-parse", "main^{tree}"]).ok() == state.tree {
        return Ok((turn, state));
    }
    fs::remove_dir_all(&repository.0).and_then(|()| fs::create_dir(&repository.0))?;
    repository.ask(&[
        "init",
        "--quiet",
        "--bare",
        "--template=",
        "--initial-branch=main",
        "--object-format=sha1",
    ])?;
    Ok((turn, State::default()))
}

fn import<'a>(
    repository: &Marketplace,
    name: &str,
    old: State,
    skills: &[Skill],
    objects: &Objects,
    licence: impl Fn(&Skill) -> Option<&'a String>,
) -> io::Result<()> {
    let plugins: BTreeMap<_, _> = skills
        .iter()
        .map(|skill| (skill.slug.clone(), stamp(skill)))
        .collect();
    if old.tree.is_some() && plugins == old.plugins {
        return Ok(());
    }
    let mut git = repository
        .git()
        .args(["fast-import", "--quiet", "--force", "--done", "--depth=0"])
        .stdin(Stdio::piped())
        .spawn()?;
    let written = git.stdin.take().map_or(Ok(()), |stdin| {
        let mut stream = BufWriter::with_capacity(256 << 10, stdin);
        writeln!(
            stream,
            "commit refs/heads/main\ncommitter Headwater <> 1700000000 +0000\ndata 15\nApproved skills"
        )?;
        old.tree.iter().try_for_each(|tree| writeln!(stream, "M 040000 {tree} \"\""))?;
        old.plugins
            .iter()
            .filter(|(slug, stamp)| plugins.get(*slug) != Some(stamp))
            .try_for_each(|(slug, _)| writeln!(stream, "D plugins/{slug}"))?;
        for skill in skills.iter().filter(|skill| old.plugins.get(&skill.slug) != plugins.get(&skill.slug)) {
            write_plugin(
                &mut stream,
                skill,
                &objects.read_blocking(skill.archive_digest).map_err(io::Error::other)?,
                licence(skill),
            )?;
        }
        // By bytes, which a database's collation need not be.
        let entries: BTreeMap<_, _> = skills
            .iter()
            .map(|skill| {
                (&skill.slug, Entry { source: Some(format!("./plugins/{}", skill.slug)), ..skill.into() })
            })
            .collect();
        let list = serde_json::to_string(&entries.values().collect::<Vec<_>>())?;
        let index = format!(r#"{{"name":{},"owner":{{"name":"Headwater"}},"plugins":{list}}}"#, json!(name));
        write_file(&mut stream, ".claude-plugin/marketplace.json", false, index.as_bytes())?;
        writeln!(stream, "done").and_then(|()| stream.flush())
    });
    let status = git.wait()?;
    written?;
    if !status.success() {
        return Err(io::Error::other(format!(
            "`git fast-import` ended with {status}"
        )));
    }
    let state = State {
        tree: Some(repository.ask(&["rev-parse", "main^{tree}"])?),
        imports: old.imports + 1,
        plugins,
    };
    if state.imports.is_multiple_of(IMPORTS_BETWEEN_REPACKS) {
        repository.ask(&["repack", "-adq", "--no-write-bitmap-index"])?;
    }
    fs::write(repository.0.join(STATE), serde_json::to_vec(&state)?)
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    version: &'a str,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl<'a> From<&'a Skill> for Entry<'a> {
    fn from(
        Skill {
            slug,
            version,
            description,
            ..
        }: &'a Skill,
    ) -> Self {
        Self {
            name: slug,
            version,
            description: &description[..description.floor_char_boundary(1024)],
            source: None,
        }
    }
}

/// A plugin's root can hold hooks and servers, so nothing of upstream's goes there.
fn write_plugin(
    stream: &mut impl Write,
    skill: &Skill,
    zip: &[u8],
    licence: Option<&String>,
) -> io::Result<()> {
    let (root, mut inflater) = (format!("plugins/{}", skill.slug), Inflater::default());
    write_file(
        stream,
        &format!("{root}/.claude-plugin/plugin.json"),
        false,
        &serde_json::to_vec(&Entry::from(skill))?,
    )?;
    if let Some(text) = licence {
        write_file(
            stream,
            &format!("{root}/skills/LICENSE.txt"),
            false,
            text.as_bytes(),
        )?;
    }
    for entry in archive::read(zip, &Limits::HIGHEST).map_err(io::Error::other)? {
        let content = inflater.inflate(&entry).map_err(io::Error::other)?;
        write_file(
            stream,
            &format!("{root}/skills/{}/{}", skill.slug, entry.path),
            entry.executable,
            content,
        )?;
    }
    Ok(())
}

/// A verified path has no line break, and these never begin with a quote, so none needs quoting.
fn write_file(
    stream: &mut impl Write,
    path: &str,
    executable: bool,
    content: &[u8],
) -> io::Result<()> {
    writeln!(
        stream,
        "M {} inline {path}\ndata {}",
        if executable { "100755" } else { "100644" },
        content.len()
    )?;
    stream.write_all(content).and_then(|()| writeln!(stream))
}
