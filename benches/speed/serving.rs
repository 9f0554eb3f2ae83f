//! Downloads beside nginx, and how soon an approval reaches a marketplace. Needs `nginx` and `wrk`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use headwater_testkit::corpus;

use crate::timing::{headwater, median, scratch, time};

pub struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        Command::new("kill")
            .arg(self.0.id().to_string())
            .status()
            .unwrap();
        self.0.wait().unwrap();
    }
}

impl Server {
    /// Returns it with its URL.
    pub fn hub(mut command: Command) -> (Self, String) {
        let mut child = command
            .args(["serve", "--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        (Self(child), line.rsplit(' ').next().unwrap().into())
    }

    pub fn resident_mib(&self) -> f64 {
        self.memory_mib("VmRSS:")
    }

    /// A figure of the process's `status` file.
    pub fn memory_mib(&self, label: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix(label))
            .unwrap()
            .trim()
            .trim_end_matches(" kB")
            .parse::<f64>()
            .unwrap()
            / 1024.0
    }

    fn nginx(root: &Path) -> (Self, String) {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let config = format!(
            "daemon off; worker_processes auto; pid pid; events {{}}
             http {{ access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000; server {{ listen {address}; root .; }} }}"
        );
        std::fs::write(root.join("nginx.conf"), config).unwrap();
        let child = Command::new("nginx")
            .arg("-p")
            .arg(root)
            .args(["-c", "nginx.conf", "-e", "stderr"])
            .spawn()
            .unwrap();
        while std::net::TcpStream::connect(address).is_err() {}
        (Self(child), format!("http://{address}"))
    }
}

fn requests_a_second(url: &str) -> f64 {
    let report = String::from_utf8(
        Command::new("wrk")
            .args(["-t1", "-c64", "-d3s", url])
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    assert!(!report.contains("Non-2xx"), "{report}");
    report
        .lines()
        .find_map(|line| line.strip_prefix("Requests/sec:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

pub fn run() {
    let (repo, data, files) = (
        corpus::skills(6, 5000, 0),
        scratch(),
        tempfile::tempdir().unwrap(),
    );
    let hub = |line: &str| {
        let mut command = headwater();
        command
            .env("HEADWATER_DATA", data.path())
            .args(line.split_whitespace());
        command
    };
    let (sync, approve) = (
        format!("sync {} --namespace github", repo.path().display()),
        "review approve --all --reason bench",
    );
    println!("\n| Work | Headwater | Baseline | Ratio |\n|---|--:|--:|--:|");
    let synced = time(&mut hub(&sync));
    crate::timing::row(
        "Approving 5,000 items, against their first sync",
        time(&mut hub(approve)),
        synced,
    );
    let (server, url) = Server::hub(hub(""));
    println!(
        "| An idle hub's memory | {:.0} MiB | | |",
        server.resident_mib()
    );

    std::fs::set_permissions(
        files.path(),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let (_nginx, baseline) = Server::nginx(files.path());
    for (name, path) in [
        ("index.json", ".well-known/agent-skills/index.json"),
        ("skill.zip", "versions/1.0.0/skill.zip"),
    ] {
        let url = format!("{url}/skills/github/skill-0/{path}");
        time(
            Command::new("curl")
                .args(["-sfo", name, &url])
                .current_dir(files.path()),
        );
        let mut rounds: Vec<_> = (0..7)
            .map(|_| {
                (
                    requests_a_second(&url),
                    requests_a_second(&format!("{baseline}/{name}")),
                )
            })
            .collect();
        rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        let ((ours, theirs), size) = (rounds[3], files.path().join(name).metadata().unwrap().len());
        println!(
            "| `{name}` of {size} bytes, against nginx | {ours:.0}/s | {theirs:.0}/s | {:.2}× |",
            ours / theirs
        );
    }

    let look =
        || time(Command::new("git").args(["ls-remote", &format!("{url}/marketplace/github.git")]));
    println!(
        "| First build of a 5,000-skill marketplace | {:.3} s | | |",
        look().seconds
    );
    let updates = (0..5).map(|edit| {
        repo.skill("skills/group-7/skill-7", &edit.to_string())
            .commit();
        time(&mut hub(&sync));
        time(&mut hub(approve));
        look()
    });
    println!(
        "| An approval appearing in it | {:.3} s | | |",
        median(updates.collect()).seconds
    );
}
