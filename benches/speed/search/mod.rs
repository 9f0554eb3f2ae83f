//! How well search finds real skills, and how quickly.

mod baseline;
pub mod latency;
mod pool;
mod queries;
pub mod relevance;

use std::process::Command;

use headwater_client::Client;
use tempfile::TempDir;

use crate::Args;
use crate::estate::fresh_schema;
use crate::serving::Server;
use crate::timing::{headwater, scratch, time};

/// What a download of the model may need.
const PASSED_ON: [&str; 4] = ["HF_ENDPOINT", "HF_TOKEN", "HTTPS_PROXY", "SSL_CERT_FILE"];

/// A hub whose queue has room for everything.
struct Hub {
    data: TempDir,
    database: Option<String>,
}

impl Hub {
    async fn new(args: &Args) -> Self {
        let mut database = None;
        if let Some(server) = &args.postgres {
            database = Some(fresh_schema(server).await);
        }
        let hub = Self {
            data: scratch(),
            database,
        };
        for key in ["backlog.platform.high", "backlog.namespace.high"] {
            time(&mut hub.command(&format!("config set {key} 1000000")));
        }
        hub
    }

    fn command(&self, line: &str) -> Command {
        let mut command = headwater();
        let passed_on = std::env::vars().filter(|(name, _)| PASSED_ON.contains(&name.as_str()));
        let database = self.database.iter();
        command
            .args(line.split_whitespace())
            .env("HEADWATER_DATA", self.data.path())
            .envs(database.map(|url| ("HEADWATER_DATABASE_URL", url)))
            .envs(passed_on);
        command
    }

    fn serve(&self) -> Served {
        let token = self.command("token create bench --scope full").output();
        let token = String::from_utf8(token.unwrap().stdout).unwrap();
        let token = token.trim().to_owned();
        let (server, url) = Server::hub(self.command(""));
        Served {
            client: Client::remote(url.parse().unwrap(), Some(token.clone().into())),
            server,
            url,
            token,
        }
    }
}

struct Served {
    server: Server,
    url: String,
    token: String,
    client: Client,
}
