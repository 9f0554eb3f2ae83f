//! Finds the archive as Discrawl does.

use std::path::{Path, PathBuf};

use headwater_core::{AtPath, Failure, Result};
use headwater_snapshot::files;
use serde::Deserialize;

#[derive(Deserialize)]
struct Config {
    #[serde(default)]
    db_path: String,
    remote: Option<Remote>,
}

#[derive(Deserialize)]
struct Remote {
    mode: Option<String>,
}

/// The archive that `config` names. Without `config`, Discrawl's usual places are searched.
pub fn database_path(config: Option<&Path>) -> Result<PathBuf> {
    let path = config
        .map(PathBuf::from)
        .or_else(|| usual_place(dirs::config_dir(), "config.toml"));
    let path = path.ok_or_else(|| {
        Failure::usage("Discrawl's config is in none of its usual places")
            .hint("Give --config FILE")
    })?;
    let text = files::read_text(&path)?;
    let config: Config = toml::from_str(&text).map_err(|error: toml::de::Error| {
        // The parser's own message quotes the line, which may hold a token.
        let start = error.span().map_or(0, |span| span.start);
        let line = text[..start].matches('\n').count() + 1;
        Failure::new(format!("{}:{line}: {}", path.display(), error.message())).hint(
            "Discrawl's config is TOML, whatever its name: db_path = \"~/.discrawl/discrawl.db\"",
        )
    })?;
    if config.remote.and_then(|remote| remote.mode).as_deref() == Some("cloud") {
        return Err(
            Failure::new(format!("{}: the archive is in the cloud", path.display()))
                .hint("Give a local copy with --input"),
        );
    }
    if config.db_path.trim().is_empty() {
        return usual_place(dirs::data_dir(), "discrawl.db")
            .ok_or("there is no `db_path`, and no archive in the usual places")
            .at(&path);
    }
    let expanded = shellexpand::full(config.db_path.trim()).at(&path)?;
    Ok(expanded.into_owned().into())
}

/// The file of this name in the system's `folder`, or else in `~/.discrawl`.
fn usual_place(folder: Option<PathBuf>, name: &str) -> Option<PathBuf> {
    let places = [
        folder.map(|folder| folder.join("discrawl")),
        dirs::home_dir().map(|home| home.join(".discrawl")),
    ];
    places
        .into_iter()
        .flatten()
        .map(|place| place.join(name))
        .find(|path| path.exists())
}
