//! Where skills are installed: which lock, and which skills folders beneath it.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use headwater_client::install::{LOCK_FILE, Lock, USERS_LOCK, is_plain_path};
use headwater_core::AtPath;
use itertools::Itertools;

use crate::output::{Failure, Result};

pub const EVERY_AGENT: &str = "*";

/// The options that choose a [`Place`].
#[derive(clap::Args)]
#[group(id = "place")]
pub struct Args {
    /// Whose folders to use, or '*' for all [default: .agents/skills]
    #[arg(long, short, num_args = 1.., value_parser = AnyWord)]
    pub agent: Vec<String>,
    /// For this project, or for all of yours
    #[arg(long, default_value = "project", conflicts_with = "dir")]
    scope: Scope,
    /// Short for --scope user
    #[arg(long, short, conflicts_with_all = ["scope", "dir"])]
    global: bool,
    /// Any other folder; each skill is DIR/NAME
    #[arg(long, conflicts_with = "agent")]
    dir: Option<PathBuf>,
}

/// The lock that the arguments choose, and the skills folders beneath its root.
pub struct Place {
    pub lock: Lock,
    /// Each is empty or ends with `/`. There are none if the arguments name none.
    pub folders: Vec<String>,
}

/// Offers the agents in help and completions, but takes any word: a skill's name may follow them.
#[derive(Clone)]
struct AnyWord;

#[derive(Clone, Copy, ValueEnum)]
enum Agent {
    ClaudeCode,
    Codex,
    Cursor,
    Openclaw,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scope {
    Project,
    User,
}

impl Args {
    /// A folder outside the project holds its own lock, so it must be there to be locked.
    pub fn create_dir(&self) -> Result<()> {
        if let Some(dir) = &self.dir
            && inside_project(dir)?.is_none()
        {
            std::fs::create_dir_all(dir).at(dir)?;
        }
        Ok(())
    }

    pub fn open(&self) -> Result<Place> {
        if let Some(dir) = &self.dir {
            return place_of_dir(dir);
        }
        let scope = if self.global { Scope::User } else { self.scope };
        let mut folders = Vec::new();
        for typed in &self.agent {
            let agents = Agent::parse(typed)?.into_iter();
            folders.extend(agents.map(|agent| format!("{}/", agent.folder(scope))));
        }
        let lock = match scope {
            Scope::Project => lock_in(std::env::current_dir()?)?,
            Scope::User => users_lock()?,
        };
        Ok(Place {
            lock,
            folders: folders.into_iter().unique().collect(),
        })
    }
}

impl Agent {
    fn parse(typed: &str) -> Result<Vec<Self>> {
        if typed == EVERY_AGENT {
            return Ok(Self::value_variants().to_vec());
        }
        let agent = Self::from_str(&typed.to_lowercase(), false).map_err(|_| {
            let known = Self::names()
                .map(|one| one.get_name().to_owned())
                .join(", ");
            Failure::usage(format!("`{typed}` is not one of the agents {known}")).hint(
                "Leave --agent out for .agents/skills, which most agents read, \
                 or name its folder with --dir DIR",
            )
        })?;
        Ok(vec![agent])
    }

    fn names() -> impl Iterator<Item = PossibleValue> {
        let agents = Self::value_variants().iter();
        agents.filter_map(Self::to_possible_value)
    }

    fn folder(self, scope: Scope) -> &'static str {
        match (self, scope) {
            (Self::ClaudeCode, _) => ".claude/skills",
            (Self::Codex, _) | (Self::Cursor, Scope::Project) => ".agents/skills",
            (Self::Cursor, Scope::User) => ".cursor/skills",
            (Self::Openclaw, Scope::Project) => "skills",
            (Self::Openclaw, Scope::User) => ".openclaw/skills",
        }
    }
}

impl TypedValueParser for AnyWord {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(Agent::names()))
    }
}

/// A folder outside the project has a lock of its own.
fn place_of_dir(dir: &Path) -> Result<Place> {
    Ok(match inside_project(dir)? {
        Some(folder) => Place {
            folders: vec![folder],
            lock: lock_in(std::env::current_dir()?)?,
        },
        None => Place {
            folders: vec![String::new()],
            lock: lock_in(std::path::absolute(dir).at(dir)?)?,
        },
    })
}

/// `dir` as the project's lock would name it.
pub fn inside_project(dir: &Path) -> Result<Option<String>> {
    let project = std::env::current_dir()?;
    let dir = std::path::absolute(dir).at(dir)?;
    let inside = dir.strip_prefix(&project).ok();
    let inside = inside.filter(|inside| is_plain_path(inside) && project.parent().is_some());
    let with_slash = |name: &std::ffi::OsStr| format!("{}/", name.to_string_lossy());
    Ok(inside.map(|inside| inside.iter().map(with_slash).collect()))
}

/// The current folder. From within a project, only a part of it would be seen, so that is refused.
pub fn project_root() -> Result<PathBuf> {
    let here = std::env::current_dir()?;
    let is_a_root =
        |folder: &&Path| folder.join(LOCK_FILE).exists() || folder.join(".git").exists();
    match here.ancestors().find(is_a_root) {
        Some(root) if root != here && root.join(LOCK_FILE).exists() => {
            let message = format!("this folder is within the project {}", root.display());
            Err(Failure::new(message).hint("Run the command there"))
        }
        _ => Ok(here),
    }
}

/// The user's lock, with every agent's folder in their home.
pub fn users_place() -> Result<Place> {
    let agents = Agent::value_variants().iter();
    Ok(Place {
        lock: users_lock()?,
        folders: agents
            .map(|agent| agent.folder(Scope::User).into())
            .collect(),
    })
}

/// Whether the user has a lock, and it is another than this.
pub fn is_beside_the_users(lock: &Lock) -> bool {
    dirs::home_dir().is_some_and(|home| {
        let file = home.join(USERS_LOCK);
        file.exists() && file != lock.file()
    })
}

fn users_lock() -> Result<Lock> {
    let home = dirs::home_dir();
    let home =
        home.ok_or_else(|| Failure::usage("there is no home directory").hint("Give --dir DIR"))?;
    let file = home.join(USERS_LOCK);
    Lock::open(home, file)
}

fn lock_in(root: PathBuf) -> Result<Lock> {
    let file = root.join(LOCK_FILE);
    Lock::open(root, file)
}
