use headwater_access::invitations;
use headwater_client::Client;
use headwater_hub::operations::sign_in;
use headwater_hub::operations::{loops, status, warming};
use headwater_protocol::Error;
use headwater_protocol::api::SyncStarted;
use headwater_server::Limits;
use headwater_store::platform;
use serde_json::json;
use tokio::net::TcpListener;
use url::Url;

use super::process::{Disk, Log, stop_signal, with_worker};
use super::source::Sources;
use super::{summary, sync};
use crate::context::{Context, oidc_secret};
use crate::output::{self, Exit, Failure, Result, Text};

/// The options of `serve`.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The address to listen on
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7878")]
    listen: String,
    /// Where people reach the hub, if that is by a name or through a proxy
    #[arg(long, value_name = "URL", env = "HEADWATER_PUBLIC_URL", value_parser = origin)]
    public_url: Option<Url>,
    /// Leave collecting to `headwater worker` processes
    #[arg(long)]
    no_worker: bool,
    #[command(flatten)]
    log: Log,
    #[command(flatten)]
    disk: Disk,
}

fn origin(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    url.ok_or(
        "write it as https://skills.example, with no path: the hub needs a host name of its own",
    )
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        self.log.start(if self.log.is_json() {
            tracing::Level::INFO
        } else {
            tracing::Level::WARN
        });
        self.log.clone().close(self.serve(context).await)
    }

    async fn serve(self, context: &Context) -> Result<Exit> {
        let stop = stop_signal()?;
        let limits = Limits::for_this_process()?;
        let listener = TcpListener::bind(&self.listen).await.map_err(|cause| {
            Failure::new(format!("cannot listen on {}: {cause}", self.listen)).hint(
                "Give a host and a port that no other hub uses, such as --listen 127.0.0.1:7879",
            )
        })?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = self
            .public_url
            .as_ref()
            .map_or(format!("http://{address}"), |url| {
                url.origin().ascii_serialization()
            });
        let app = context.open_at(self.public_url).await?;
        status::require_storage(&app.store).await?;
        platform::set_url(&app.store.db, &url)
            .await
            .map_err(Error::from)?;
        tracing::info!(url, "serving");
        let client = Client::in_process(app.in_process_router());

        let worker = if self.no_worker {
            None
        } else {
            Some(self.disk.embedded_worker(context, &app).await?)
        };
        let ways = sign_in::ways(&app.store, None).await?;
        if ways.provider.is_some() && oidc_secret().is_none() {
            tracing::warn!(
                "HEADWATER_OIDC_CLIENT_SECRET is not set, so single sign-on works only as a public client"
            );
        }
        let _loops = loops::start(&app.store, &app.loop_health);
        let _warming = warming::start(&app.store, oidc_secret());
        if !self.sources.is_empty() {
            let started = self.sources.start(&client).await?;
            tokio::spawn(async move {
                tell_outcome(&client, &started)
                    .await
                    .map_err(output::explain)
            });
        }

        let setup = invitations::first_link(&app.store)
            .await?
            .map(|invitation| invitation.url);
        context.print(&json!({ "url": url, "setup": setup }), |text| {
            text.row(&[&"Serving at", &url]);
            text.field("Create the admin", setup.as_ref().map(|link| link.expose()));
        })?;
        let serving = async {
            app.serve(listener, limits, stop).await;
            Ok(Exit::Done)
        };
        with_worker(worker, None, serving).await
    }
}

async fn tell_outcome(client: &Client, started: &[SyncStarted]) -> Result<()> {
    let report = sync::follow(client, started).await?;
    let mut text = Text::default();
    text.line("");
    summary::describe(&mut text, &report, client.count_pending().await?);
    Ok(text.write_to(std::io::stderr())?)
}
