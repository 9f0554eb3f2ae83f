//! `login` and `logout`, and the helper through which git gets a login's token.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use headwater_client::Client;
use headwater_client::login::git::{self, Question};
use headwater_client::login::{Saved, SavedLogin};
use headwater_core::{one_line, read_text};
use headwater_protocol::ErrorKind;
use headwater_protocol::api::{Login, LoginKey, Logout, NewLogin, Scope};
use itertools::Itertools;
use serde_json::json;
use url::Url;

use crate::choice::one_of;
use crate::context::{Context, secret};
use crate::output::{self, Exit, Failure, Result, remark, warn};

const POLL: Duration = Duration::from_millis(500);
/// Enough for a hub to restart while someone is signing in.
const MOST_FAILED_POLLS: u32 = 60;

/// The options of `login`.
#[derive(clap::Args)]
pub struct LoginArgs {
    /// The hub's address [default: that of --hub, or of the last login]
    #[arg(value_parser = hub_address)]
    url: Option<Url>,
    /// Only print the address and the code, to be used on another device
    #[arg(long)]
    no_browser: bool,
    /// The most that it may do, of what you may
    #[arg(long, default_value = "full", value_parser = one_of::<Scope>())]
    scope: Scope,
}

/// The options of `logout`.
#[derive(clap::Args)]
pub struct LogoutArgs {
    /// The hub's address [default: that of --hub, or of the last login]
    #[arg(value_parser = hub_address)]
    url: Option<Url>,
}

/// What git gives a credential helper.
#[derive(clap::Args)]
pub struct HelperArgs {
    operation: String,
}

/// Takes a bare host name, and the address of any page.
fn hub_address(typed: &str) -> Result<Url, &'static str> {
    let typed = typed.trim();
    let scheme = if typed.contains("://") {
        ""
    } else {
        "https://"
    };
    let url = Url::parse(&format!("{scheme}{typed}")).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let root = url.and_then(|url| url.origin().ascii_serialization().parse().ok());
    root.ok_or("write it as https://skills.example")
}

fn saved() -> Result<Saved> {
    let home = dirs::home_dir();
    Saved::read(
        &home.ok_or_else(|| Failure::usage("there is no home directory to keep a login in"))?,
    )
}

fn hub_meant(typed: Option<Url>, context: &Context, saved: &Saved) -> Result<Option<Url>> {
    let named = context
        .named_hub()?
        .and_then(|url| hub_address(url.as_str()).ok());
    let last = saved.default_hub().map(|login| login.hub.clone());
    Ok(typed.or(named).or(last))
}

impl LoginArgs {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let hub = hub_meant(self.url.clone(), context, &saved()?)?.ok_or_else(|| {
            Failure::usage("no hub is named").hint("Run `headwater login https://skills.example`")
        })?;
        let Login { user, token, teams } = self.get_approval(&hub).await?;
        let login = SavedLogin { hub, user, token };
        let origin = login.origin();
        if let Some(replaced) = saved()?.add(login.clone())? {
            // It may have ended already, and nothing holds it any more.
            let _ = end_at_hub(&replaced).await;
        }
        let helper = git::register(&origin, &this_program()?);

        let document = json!({ "hub": origin, "user": login.user, "teams": teams });
        context.print(&document, |text| {
            text.line(format!(
                "Logged in to {origin} as {}. It is now the default hub.",
                login.user
            ));
            text.line(match teams.is_empty() {
                true => {
                    "You are in no team. For its members-only skills, ask one of its owners.".into()
                }
                false => format!("Your teams: @{}", teams.iter().format(", @")),
            });
        })?;
        warn(&overriders(context, &login).await);
        match helper {
            Ok(()) => Ok(Exit::Done),
            Err(failure) => {
                output::explain(failure.hint(
                    "Claude Code and Codex need git for members-only skills. \
                     Mend that, and log in again",
                ));
                Ok(Exit::InPart)
            }
        }
    }

    async fn get_approval(&self, hub: &Url) -> Result<Login> {
        let client = Client::remote(hub.clone(), None);
        let new = NewLogin {
            machine: gethostname::gethostname().to_string_lossy().into(),
            scope: self.scope,
        };
        let started = client.start_login(&new).await?;
        // The lines on its pages have that address, and git would give them no token.
        if hub_address(&started.hub).as_ref() != Ok(hub) {
            let message = format!("this hub's own address is {}", started.hub);
            return Err(
                Failure::usage(message).hint("If that is the hub that you mean, log in there")
            );
        }
        if hub.scheme() == "http" && !client.is_local() {
            warn(&["this hub has no HTTPS, so anyone on the way can read your token".into()]);
        }
        let mut page = hub.clone();
        page.set_path("/login");
        let bare = page.clone();
        page.query_pairs_mut().append_pair("code", &started.code);
        let code = one_line(&started.code);
        if !self.no_browser && open_browser(&page) {
            remark(format!(
                "Your code is {code}. Approve it in your browser, at\n\n  {page}\n"
            ));
        } else {
            remark(format!(
                "Your code is {code}. On any device, give it at\n\n  {bare}\n"
            ));
        }
        wait_for(&client, &LoginKey { key: started.key }).await
    }
}

/// Returns whether one was started.
fn open_browser(page: &Url) -> bool {
    if let Some(browser) = secret("BROWSER") {
        return open::with_detached(page.as_str(), browser.expose()).is_ok();
    }
    secret("SSH_CONNECTION").is_none() && open::that_detached(page.as_str()).is_ok()
}

async fn wait_for(client: &Client, key: &LoginKey) -> Result<Login> {
    let mut failures = 0;
    loop {
        tokio::time::sleep(POLL).await;
        match client.collect_login(key).await {
            Ok(Some(login)) => return Ok(login),
            Ok(None) => failures = 0,
            Err(error) if error.kind == ErrorKind::Unavailable && failures < MOST_FAILED_POLLS => {
                failures += 1;
            }
            Err(error) => return Err(error.into()),
        }
    }
}

/// By its place on the `PATH` if it has one, as that outlasts an upgrade by a package manager.
fn this_program() -> io::Result<PathBuf> {
    let running = std::env::current_exe()?.canonicalize()?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut candidates = folders.map(|folder| folder.join("headwater"));
    let on_path = candidates.find(|one| one.canonicalize().is_ok_and(|one| one == running));
    Ok(on_path.unwrap_or(running))
}

/// Warnings of what makes commands act otherwise than someone who has logged in would expect.
async fn overriders(context: &Context, login: &SavedLogin) -> Vec<String> {
    let mut warnings = Vec::new();
    let is_elsewhere = |hub: Url| hub.origin() != login.hub.origin();
    if context
        .hub_url()
        .is_ok_and(|hub| hub.is_none_or(is_elsewhere))
    {
        warnings.push("HEADWATER_HUB, HEADWATER_DATA and HEADWATER_DATABASE_URL come before a login; unset them to use it".into());
    } else if secret("HEADWATER_TOKEN").is_some() {
        warnings.push("HEADWATER_TOKEN comes before a login; unset it to use this one".into());
    } else if let (Ok(true), Ok(data)) = (context.has_own_hub().await, context.data()) {
        warnings.push(format!(
            "the hub on this machine now needs --data {}",
            data.display()
        ));
    }
    warnings
}

async fn end_at_hub(login: &SavedLogin) -> headwater_protocol::Result<()> {
    let token = login.token.clone();
    let client = Client::remote(login.hub.clone(), None);
    client.log_out(&Logout { token }).await
}

impl LogoutArgs {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let mut saved = saved()?;
        let hub = hub_meant(self.url, context, &saved)?;
        let Some(login) = hub.as_ref().and_then(|hub| saved.at(hub)).cloned() else {
            // The file may have been deleted by hand.
            if let Some(hub) = hub {
                git::unregister(&hub.origin().ascii_serialization())?;
            }
            return context.print(&json!({ "hub": null }), |text| {
                text.line(match saved.all() {
                    [] => "You are logged in to no hub.".into(),
                    all => format!(
                        "You are logged in only to {}.",
                        all.iter().map(SavedLogin::origin).format(", ")
                    ),
                })
            });
        };
        let origin = login.origin();
        let mut failures = Vec::from_iter(git::unregister(&origin).err());
        saved.remove(&login.hub)?;
        if let Err(error) = end_at_hub(&login).await {
            let message = format!("the token is deleted here, but the hub was not told: {error}");
            failures.push(Failure::new(message).hint(format!("Revoke it at {origin}/account")));
        }
        context.print(&json!({ "hub": origin }), |text| {
            text.line(format!("Logged out of {origin}."));
            if let Some(next) = saved.default_hub() {
                text.line(format!("The default hub is now {}.", next.origin()));
            }
        })?;
        let exit = if failures.is_empty() {
            Exit::Done
        } else {
            Exit::InPart
        };
        for failure in failures {
            output::explain(failure);
        }
        Ok(exit)
    }
}

impl HelperArgs {
    /// It says nothing to a host that it has no token for, and stores and erases nothing.
    pub fn run(self, context: &Context) -> Result<Exit> {
        let question = Question::parse(&read_text(io::stdin())?);
        let Some(question) = question.filter(|_| self.operation == "get") else {
            return Ok(Exit::Done);
        };
        match context.token_for(&question.hub)? {
            Some(token) => {
                output::to_stdout(|out| out.write_all(question.answer(&token).as_bytes()))
            }
            None => Ok(Exit::Done),
        }
    }
}
