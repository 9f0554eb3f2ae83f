//! The options that every command shares, and the hub that they lead to.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use headwater_client::Client;
use headwater_client::login::Saved;
use headwater_core::{Clock, Secret, Time};
use headwater_hub::catalogue::installs::Recorder;
use headwater_hub::jobs::runner::{self, Pace};
use headwater_protocol::Error;
use headwater_server::{App, Config};
use headwater_store::{StorageUrls, Store};
use headwater_upstream::github::Github;
use serde::Serialize;
use url::Url;

use crate::output::{self, Exit, Failure, Result, Text};

/// What a command does in a place that has no hub.
///
/// A mistyped place must not become an empty hub on which a scheduled job succeeds for ever.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum IfAbsent {
    /// Fails, and creates nothing.
    #[default]
    Fail,
    /// Creates a hub, and says so. Only for a command that serves, adds or sets something.
    Create,
}

/// The options that every command shares.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Context {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Where the hub keeps its data [default: the platform's data directory]
    #[arg(long, global = true, value_name = "DIR", env = "HEADWATER_DATA")]
    data: Option<std::ffi::OsString>,
    /// Call the hub at this URL instead of opening the data [default: that of `headwater login`]
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "HEADWATER_HUB",
        hide_env_values = true
    )]
    hub: Option<String>,
    #[arg(skip)]
    pub if_absent: IfAbsent,
    /// The hub that this command has opened, whose jobs it does before it exits.
    #[arg(skip)]
    opened: OnceLock<Opened>,
    /// What has been fetched from that hub, and is recorded then too.
    #[arg(skip)]
    fetches: OnceLock<Arc<Recorder>>,
}

struct Opened {
    store: Store,
    at: Time,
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

    /// The hub to call: the one that is named, or else, unless storage is named, that of the login.
    pub fn hub_url(&self) -> Result<Option<Url>> {
        let names_storage = self.data.as_ref().is_some_and(|path| !path.is_empty())
            || storage_urls().database.is_some();
        match self.named_hub()? {
            None if !names_storage => Ok(logins()?.default_hub().map(|login| login.hub.clone())),
            named => Ok(named),
        }
    }

    /// The token for a hub. That of the environment is only for the one that the user has chosen.
    pub fn token_for(&self, hub: &Url) -> Result<Option<Secret>> {
        if let Some(token) = secret("HEADWATER_TOKEN")
            && self
                .hub_url()?
                .is_some_and(|chosen| chosen.origin() == hub.origin())
        {
            return Ok(Some(token));
        }
        Ok(logins()?.at(hub).map(|login| login.token.clone()))
    }

    /// The one of `--hub` or `HEADWATER_HUB`.
    pub fn named_hub(&self) -> Result<Option<Url>> {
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
        let fault = match url {
            None => "--hub is not an http(s) URL",
            Some(url) if url.query().is_some() => "--hub has a `?`, which no hub's address has",
            Some(url) => return Ok(Some(url)),
        };
        Err(Failure::usage(fault).hint("Write it as http://127.0.0.1:7878"))
    }

    /// The only way to a hub's storage.
    pub async fn store(&self) -> Result<Store> {
        let data = self.data()?;
        let urls = storage_urls();
        let exists = self.has_own_hub().await?;
        if !exists && self.if_absent == IfAbsent::Fail {
            return Err(no_hub(&data, &urls));
        }
        let store = Store::open(&data, &urls, Clock::system())
            .await
            .map_err(Error::from)?;
        if !exists {
            output::tell(format!("Created a new hub in {}.", place(&data, &urls)));
        }
        Ok(store)
    }

    pub fn do_jobs_on_exit(&self, store: &Store) {
        self.opened.get_or_init(|| Opened {
            store: store.clone(),
            at: store.clock.now(),
        });
    }

    /// Runs a command, and then the jobs that are due, as no `serve` may be there to do them.
    pub async fn with_jobs(&self, command: impl Future<Output = Result<Exit>>) -> Result<Exit> {
        let ended = command.await;
        if let Some(fetches) = self.fetches.get()
            && let Err(error) = fetches.flush().await
        {
            output::warn(&[format!("the install was not recorded: {error}")]);
        }
        if let Some(Opened { store, at }) = self.opened.get()
            && !matches!(ended, Ok(Exit::Interrupted))
        {
            let mut failures = match runner::finish_due(store).await {
                Ok(pass) => pass.failures,
                Err(error) => vec![error],
            };
            failures.extend(runner::embed_due(store, Some(*at)).await.err());
            let warnings: Vec<String> = failures.into_iter().map(|error| error.message).collect();
            output::warn(&warnings);
        }
        ended
    }

    /// Lets the hub get on with its jobs: does some if it is in this process, or else waits a little.
    pub async fn let_jobs_run(&self) -> Result<()> {
        match self.opened.get() {
            // The caller reads any failure from the job itself.
            Some(opened) => drop(runner::run_due(&opened.store, Pace::Now).await?),
            None => tokio::time::sleep(Duration::from_millis(250)).await,
        }
        Ok(())
    }

    /// The hub in the data directory.
    pub async fn open(&self) -> Result<App> {
        self.open_at(None).await
    }

    pub async fn open_at(&self, public_url: Option<Url>) -> Result<App> {
        let store = self.store().await?;
        self.do_jobs_on_exit(&store);
        let config = Config {
            worker_key: secret("HEADWATER_WORKER_KEY"),
            webhook_secret: secret("HEADWATER_WEBHOOK_SECRET"),
            oidc_secret: oidc_secret(),
            public_url,
        };
        let app = App::new(store, github()?, config);
        self.fetches.get_or_init(|| app.fetches.clone());
        Ok(app)
    }

    /// Whether a hub would know who is calling.
    pub fn is_signed_in(&self) -> Result<bool> {
        match self.hub_url()? {
            Some(url) => Ok(self.token_for(&url)?.is_some()),
            None => Ok(true),
        }
    }

    /// The same calls reach a remote hub, or the one in the data directory.
    pub async fn client(&self) -> Result<Client> {
        match self.hub_url()? {
            Some(url) => self.client_at(url),
            None => self.client_in_process().await,
        }
    }

    pub fn client_at(&self, hub: Url) -> Result<Client> {
        let token = self.token_for(&hub)?;
        Ok(Client::remote(hub, token))
    }

    pub async fn client_in_process(&self) -> Result<Client> {
        Ok(Client::in_process(self.open().await?.in_process_router()))
    }

    /// Whether the data directory holds a hub.
    pub async fn has_own_hub(&self) -> Result<bool> {
        let exists = Store::exists(&self.data()?, &storage_urls()).await;
        Ok(exists.map_err(Error::from)?)
    }
}

/// Someone with no home directory has none.
pub fn logins() -> Result<Saved> {
    dirs::home_dir().map_or_else(|| Ok(Saved::default()), |home| Saved::read(&home))
}

pub fn oidc_secret() -> Option<Secret> {
    secret("HEADWATER_OIDC_CLIENT_SECRET")
}

fn no_hub(data: &Path, urls: &StorageUrls) -> Failure {
    let setting = match urls.database {
        Some(_) => "HEADWATER_DATABASE_URL",
        None => "--data or HEADWATER_DATA",
    };
    Failure::new(format!("there is no hub in {}", place(data, urls))).hint(format!(
        "Check {setting}, or run `headwater login URL` or give --hub URL for a hub on another machine. \
         To start one here, run `headwater sync OWNER/REPO` or `headwater serve`"
    ))
}

/// Names where a hub is kept, and leaves out any password.
fn place(data: &Path, urls: &StorageUrls) -> String {
    let Some(database) = &urls.database else {
        return data.display().to_string();
    };
    match Url::parse(database.expose()) {
        Ok(url) => format!(
            "the database {}{}",
            url.host_str().unwrap_or_default(),
            url.path()
        ),
        Err(_) => "the database that HEADWATER_DATABASE_URL names".into(),
    }
}

fn storage_urls() -> StorageUrls {
    let objects = secret("HEADWATER_OBJECTS_URL").map(|url| url.expose().into());
    StorageUrls {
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
