//! The options that every command shares, and the hub that they lead to.

use std::path::PathBuf;

use headwater_client::Client;
use headwater_core::{Clock, Secret};
use headwater_server::{App, Config};
use headwater_store::{Elsewhere, Store};
use headwater_upstream::github::Github;
use serde::Serialize;
use url::Url;

use crate::output::{self, Exit, Failure, Result, Text};

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Context {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Where the hub keeps its data [default: the platform's data directory]
    #[arg(long, global = true, value_name = "DIR", env = "HEADWATER_DATA")]
    data: Option<std::ffi::OsString>,
    /// Call the hub at this URL, with the token in HEADWATER_TOKEN, instead of opening the data
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "HEADWATER_HUB",
        hide_env_values = true
    )]
    hub: Option<String>,
}

impl Context {
    pub fn print<T: Serialize>(&self, value: &T, describe: impl FnOnce(&mut Text)) -> Result<Exit> {
        output::print(self.json, value, describe)
    }

    pub fn data(&self) -> Result<PathBuf> {
        let given = self
            .data
            .clone()
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let data = given.or_else(|| Some(dirs::data_local_dir()?.join("headwater")));
        data.ok_or_else(|| {
            Failure::usage("there is no home directory to keep data in").hint("Give --data DIR")
        })
    }

    pub fn hub_url(&self) -> Result<Option<Url>> {
        let Some(text) = self
            .hub
            .as_deref()
            .map(str::trim)
            .filter(|text| !text.is_empty())
        else {
            return Ok(None);
        };
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).ok_or_else(|| {
            Failure::usage("--hub is not an http(s) URL").hint("Write it as http://127.0.0.1:7878")
        })
    }

    /// Without this, a mistyped place would become an empty hub.
    pub async fn existing_store(&self) -> Result<Store> {
        let (data, elsewhere) = (self.data()?, elsewhere());
        if Store::exists(&data, &elsewhere)
            .await
            .map_err(headwater_protocol::Error::from)?
        {
            return self.store().await;
        }
        let place = elsewhere
            .database
            .map_or(data.display().to_string(), |_| "that database".into());
        Err(Failure::new(format!("there is no hub in {place}"))
            .hint("Give its --data or its HEADWATER_DATABASE_URL"))
    }

    pub async fn store(&self) -> Result<Store> {
        Ok(Store::open(&self.data()?, &elsewhere(), Clock::system())
            .await
            .map_err(headwater_protocol::Error::from)?)
    }

    /// The hub in the data directory.
    pub async fn open(&self) -> Result<App> {
        self.open_at(None).await
    }

    pub async fn open_at(&self, public_url: Option<Url>) -> Result<App> {
        let store = self.store().await?;
        let (worker_key, webhook_secret) = (
            secret("HEADWATER_WORKER_KEY"),
            secret("HEADWATER_WEBHOOK_SECRET"),
        );
        Ok(App::new(
            store,
            github()?,
            Config {
                worker_key,
                webhook_secret,
                public_url,
            },
        ))
    }

    /// The same calls reach a remote hub, or the one in the data directory.
    pub async fn client(&self) -> Result<Client> {
        Ok(match self.hub_url()? {
            Some(url) => Client::remote(url, secret("HEADWATER_TOKEN")),
            None => Client::in_process(self.open().await?.in_process_router()),
        })
    }
}

fn elsewhere() -> Elsewhere {
    let objects = secret("HEADWATER_OBJECTS_URL").map(|url| url.expose().into());
    Elsewhere {
        database: secret("HEADWATER_DATABASE_URL"),
        objects,
    }
}

pub fn github() -> Result<Github> {
    Github::from_env().map_err(Failure::usage)
}

/// A blank variable counts as unset.
pub fn secret(variable: &str) -> Option<Secret> {
    std::env::var(variable)
        .ok()
        .map(|text| text.trim().to_owned())
        .filter(|text| !text.is_empty())
        .map(Secret::from)
}
