//! A `headwater serve` under load, and plain sockets to it.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixture::Fixture;
use crate::estate::fresh_schema;
use crate::serving::Server;
use crate::timing::{scratch, time};

/// For a reply, and for a sync to end.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Hub<'a> {
    pub fixture: &'a Fixture,
    pub url: String,
    /// The header of a token that may do anything.
    pub authorization: String,
    /// How many replies had each status.
    replies: Mutex<BTreeMap<String, u32>>,
    server: Server,
    pub data: TempDir,
}

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

impl<'a> Hub<'a> {
    /// Starts it at a soft limit of 1,024 open files, as most systems do.
    pub fn start(fixture: &'a Fixture) -> Self {
        let data = scratch();
        let database = fixture.postgres.as_deref().map(|server| {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            runtime.block_on(fresh_schema(server))
        });
        let program = || {
            let mut command = fixture.command(data.path());
            command.envs(database.iter().map(|url| ("HEADWATER_DATABASE_URL", url)));
            command
        };
        let backup = fixture.backup.path().join("backup");
        time(program().arg("restore").arg(backup));
        let arguments = "token create load --scope full --json".split(' ');
        let issued = program().args(arguments).output().unwrap().stdout;
        let issued: Value = serde_json::from_slice(&issued).unwrap();

        let hub = program();
        let variables = hub.get_envs();
        let mut limited = Command::new("sh");
        limited
            .env_clear()
            .envs(variables.filter_map(|(name, value)| Some((name, value?))))
            .args(["-c", r#"ulimit -Sn 1024 && exec "$0" "$@""#])
            .arg(hub.get_program());
        let (server, url) = Server::hub(limited);
        Self {
            fixture,
            url,
            authorization: format!(
                "authorization: Bearer {}",
                issued["token"].as_str().unwrap()
            ),
            replies: Mutex::default(),
            server,
            data,
        }
    }

    pub fn peak_mib(&self) -> f64 {
        self.server.memory_mib("VmHWM:")
    }

    pub fn replies(&self) -> String {
        let replies = self.replies.lock().unwrap();
        let counts = replies
            .iter()
            .map(|(status, count)| format!("{count} × {status}"));
        counts.collect_vec().join(", ")
    }

    pub fn count(&self, status: impl ToString) {
        let mut replies = self.replies.lock().unwrap();
        *replies.entry(status.to_string()).or_default() += 1;
    }

    pub fn connect(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(self.url.trim_start_matches("http://"))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(stream)
    }

    /// It speaks HTTP/1.0, so a reply is all that comes before the connection ends.
    pub fn send(&self, line: &str, headers: &[&str], body: &[u8]) -> io::Result<TcpStream> {
        let headers = headers.iter().map(|line| format!("{line}\r\n")).join("");
        let length = body.len();
        let head = format!("{line} HTTP/1.0\r\ncontent-length: {length}\r\n{headers}\r\n");
        let mut stream = self.connect()?;
        stream.write_all(head.as_bytes())?;
        stream.write_all(body)?;
        Ok(stream)
    }

    pub fn is_healthy(&self) -> bool {
        let reply = self.send("GET /healthz", &[], b"").and_then(read_reply);
        reply.is_ok_and(|reply| reply.status == 200)
    }

    /// Counts the reply. Anything but success or 429 is a miss.
    pub fn ask(&self, line: &str, headers: &[&str], body: &[u8]) -> Result<Reply, String> {
        let reply = self.send(line, headers, body).and_then(read_reply);
        let reply = reply.map_err(|error| {
            self.count("no answer");
            format!("{line} failed: {error}")
        })?;
        self.count(reply.status);
        match reply.status {
            200 | 429 => Ok(reply),
            status => Err(format!("{line} answered {status}")),
        }
    }

    /// Asks again after a 429, as a patient caller does, and returns the body.
    pub fn insist(&self, line: &str, headers: &[&str], body: &[u8]) -> Result<Vec<u8>, String> {
        for _ in 0..4 {
            let reply = self.ask(line, headers, body)?;
            if reply.status == 200 {
                return Ok(reply.body);
            }
            std::thread::sleep(Duration::from_secs(5));
        }
        Err(format!("{line} was refused every time"))
    }

    /// Calls the API as an admin.
    pub fn api(&self, line: &str, body: &Value) -> Result<Value, String> {
        let reply = self.insist(line, &[&self.authorization], body.to_string().as_bytes())?;
        serde_json::from_slice(&reply).map_err(|error| error.to_string())
    }

    pub fn start_sync(&self, sources: &[String]) -> Result<Value, String> {
        self.api("POST /api/v1/syncs", &json!({ "sources": sources }))
    }

    /// Waits for a sync to end, and returns the outcome of each of its packages.
    pub fn outcomes(&self, started: &Value) -> Result<Vec<String>, String> {
        let path = format!("/api/v1/syncs/{}", started["id"].as_str().unwrap());
        let start = Instant::now();
        let mut progress = Value::Null;
        while progress["active"] != 0 || progress["stalled"] != 0 {
            if start.elapsed() > PATIENCE {
                return Err(format!("a sync did not end: {progress}"));
            }
            progress = self.api(&format!("POST {path}/progress"), &progress)?;
        }
        let report = self.api(&format!("GET {path}"), &Value::Null)?;
        let sources = report["sources"].as_array().unwrap().iter();
        let packages = sources.flat_map(|source| source["packages"].as_array().unwrap());
        let outcomes = packages.map(|package| package["outcome"].as_str().unwrap().into());
        Ok(outcomes.collect())
    }
}

pub fn read_reply(mut stream: TcpStream) -> io::Result<Reply> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes)?;
    let parse = || {
        let status = str::from_utf8(bytes.get(9..12)?).ok()?.parse().ok()?;
        let head = bytes.windows(4).position(|end| end == b"\r\n\r\n")?;
        let body = bytes[head + 4..].to_vec();
        Some(Reply { status, body })
    };
    parse().ok_or_else(|| io::Error::other("the connection ended without a reply"))
}
