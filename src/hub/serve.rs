use std::io::Write;
use std::path::Path;
use std::time::Duration;

use axum::serve::ListenerExt;
use headwater_catalogue::Access;
use headwater_client::Client;
use headwater_core::Secret;
use serde_json::json;
use tokio::net::TcpListener;

use super::process::{Disk, log_to_stderr, stop_signal, with_worker};
use super::source::Sources;
use super::{summary, sync};
use crate::context::Context;
use crate::output::{self, Exit, Failure, Result, Text};

const SIGN_IN_LASTS: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sources: Sources,
    /// The address to listen on
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7878")]
    listen: String,
    /// Leave collecting to `headwater worker` processes
    #[arg(long)]
    no_worker: bool,
    #[command(flatten)]
    disk: Disk,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        log_to_stderr(tracing::Level::WARN);
        let stop = stop_signal()?;
        let request = self.sources.request()?;
        let listener = TcpListener::bind(&self.listen).await.map_err(|cause| {
            Failure::new(format!("cannot listen on {}: {cause}", self.listen))
                .hint("Is a hub running already? Choose another address, such as --listen 127.0.0.1:7879")
        })?;
        let app = context.open().await?;
        let client = Client::in_process(app.in_process_router());
        let token_file = context.data()?.join("operator.token");
        app.catalogue.appoint_operator(&operator_token(&token_file)?).await?;
        let reader = Secret::generate();
        app.catalogue.grant(&reader, Access::Reader, Some(SIGN_IN_LASTS)).await?;

        let worker =
            if self.no_worker { None } else { Some(self.disk.embedded_worker(context, &app).await?) };
        tokio::spawn(app.hub.clone().run_intake());
        tokio::spawn(app.hub.clone().run_sweeper());
        if !request.sources.is_empty() {
            let started = client.start_sync(&request).await?;
            tokio::spawn(async move {
                if let Err(failure) = tell_outcome(&client, &started).await {
                    output::explain(failure);
                }
            });
        }

        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
        }
        let url = format!("http://{address}");
        let sign_in = format!("{url}{}", headwater_server::sign_in_path(&reader));
        context.print(
            &json!({ "url": url, "sign_in": sign_in, "token_file": token_file.display().to_string() }),
            |text| {
                text.row(&[&"Serving at", &url]);
                text.row(&[&"Open, signed in", &sign_in]);
                text.row(&[&"Operator's token", &token_file.display()]);
            },
        )?;
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let serving = async {
            tokio::select! {
                ended = axum::serve(listener, app.public_router()) => ended?,
                () = stop => {}
            }
            Ok(Exit::Done)
        };
        with_worker(worker, None, serving).await
    }
}

async fn tell_outcome(client: &Client, started: &headwater_protocol::api::SyncStarted) -> Result<()> {
    let report = sync::follow(client, started).await?;
    let mut text = Text::default();
    text.line("");
    summary::describe(&mut text, &report, client.pending().await?.len());
    Ok(text.write_to(std::io::stderr())?)
}

/// Made on first start, and readable only by its owner. Deleting the file makes the next start replace it.
fn operator_token(file: &Path) -> Result<Secret> {
    let stored = std::fs::read_to_string(file).unwrap_or_default();
    if !stored.trim().is_empty() {
        return Ok(stored.trim().to_owned().into());
    }
    let token = Secret::generate();
    let mut aside = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
    writeln!(aside, "{}", token.expose())?;
    aside
        .persist(file)
        .map_err(|refused| Failure::new(format!("cannot write {}: {refused}", file.display())))?;
    Ok(token)
}
