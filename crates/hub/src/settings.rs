//! What an operator can set. Values are stored as they were typed.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use bytesize::ByteSize;
use headwater_catalogue::Caller;
use headwater_catalogue::audit::{self, Event};
use headwater_protocol::api::{SetSetting, Setting};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Limits;
use headwater_store::{Connection, sql};
use itertools::Itertools;
use jiff::{Span, SpanRelativeTo};

use strum::VariantArray;
use url::Url;

use crate::backoff::{DAY, MINUTE};
use crate::lane::Work;
use crate::{Hub, task};

#[derive(Default)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub lease: Duration,
    pub namespace_backlog: Marks,
    pub platform_backlog: Marks,
    pub leads_per_lease: u64,
    pub pending_leads: u64,
    pub full_search_period: Duration,
    pub lead_period: Duration,
    pub run_retention: Duration,
    pub staging_alarm: u64,
    pub hosts: Vec<String>,
    pub scanner: Option<String>,
    pub webhook: Option<Url>,
    registered_period: Duration,
    repo_period: Duration,
    owner_period: Duration,
    search_period: Duration,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub high: u64,
    pub low: u64,
}

struct Key {
    name: &'static str,
    default: &'static str,
    about: &'static str,
    apply: fn(&mut Settings, &str) -> Result<(), String>,
}

/// Each row is a name, a default, where the value goes, how it is read, and what it means.
macro_rules! keys {
    ($($name:literal = $default:literal => $($field:ident).+ by $read:expr, $about:literal;)+) => {
        &[$(Key { name: $name, default: $default, about: $about, apply: |to, text| $read(text).map(|value| to.$($field).+ = value) }),+]
    };
}

const KEYS: &[Key] = keys! {
    "backlog.namespace.high" = "5000" => namespace_backlog.high by count(1, MANY),
        "Unresolved items at which a namespace stops taking packages";
    "backlog.namespace.low" = "4000" => namespace_backlog.low by count(0, MANY), "Where it starts again";
    "backlog.platform.high" = "20000" => platform_backlog.high by count(1, MANY),
        "Unresolved items at which every namespace stops";
    "backlog.platform.low" = "15000" => platform_backlog.low by count(0, MANY), "Where they start again";
    "discovery.budget" = "100" => leads_per_lease by count(1, MANY), "New leads in one lease of a rule";
    "discovery.pending_limit" = "1000" => pending_leads by count(1, MANY), "Unread leads in one namespace";
    "lease.duration" = "5m" => lease by duration(SECOND, DAY), "How long a silent worker keeps a source";
    "limits.file_size" = "10 MiB" => limits.file_size by size(Limits::HIGHEST.file_size),
        "The largest file in a package";
    "limits.files" = "100" => limits.files by count(1, Limits::HIGHEST.files), "The most files in a package";
    "limits.package_size" = "100 MiB" => limits.package_size by size(Limits::HIGHEST.package_size),
        "The largest package, unpacked";
    "notify.webhook" = "" => webhook by webhook, "A Slack-compatible URL that hears of review work and trouble";
    "period.full_search" = "7d" => full_search_period by period, "How often a search asks for everything";
    "period.lead" = "7d" => lead_period by period, "How often a lead with no skills is looked at";
    "period.owner" = "24h" => owner_period by period, "How often an owner's repositories are listed";
    "period.registered" = "24h" => registered_period by period, "How often each source is checked";
    "period.repo" = "24h" => repo_period by period, "How often a featured repository is looked up";
    "period.search" = "72h" => search_period by period, "How often a search asks for what is new";
    "retention.runs" = "90d" => run_retention by period, "How long a finished run is kept";
    "scanner.command" = "" => scanner by command, "A shell command that scans the folder \"$1\" and prints SARIF";
    "sources.hosts" = "" => hosts by hosts, "Git hosts besides GitHub that remote callers may add";
    "staging.alarm" = "10 GiB" => staging_alarm by size(1 << 50), "How much unverified uploads may take before the hub warns";
};

const MANY: u64 = 1_000_000_000;
const SECOND: Duration = Duration::from_secs(1);

fn count<N: FromStr + PartialOrd + Display>(
    least: N,
    most: N,
) -> impl Fn(&str) -> Result<N, String> {
    move |text| {
        let number = text
            .replace([',', '_'], "")
            .parse()
            .ok()
            .filter(|n| least <= *n && *n <= most);
        number.ok_or_else(|| format!("a whole number from {least} to {most}"))
    }
}

fn size(most: u64) -> impl Fn(&str) -> Result<u64, String> {
    move |text| {
        let size = text
            .parse()
            .ok()
            .map(|ByteSize(bytes)| bytes)
            .filter(|bytes| (1..=most).contains(bytes));
        size.ok_or_else(|| format!("a size such as `10MiB`, up to {}", ByteSize(most)))
    }
}

fn duration(least: Duration, most: Duration) -> impl Fn(&str) -> Result<Duration, String> {
    move |text| {
        let span = text
            .parse()
            .and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        let span = span
            .ok()
            .and_then(|span| Duration::try_from(span).ok())
            .filter(|span| (least..=most).contains(span));
        span.ok_or_else(|| {
            format!(
                "a time such as `90s`, `5m` or `3d`, from {}s to {}d",
                least.as_secs(),
                most.as_secs() / 86_400
            )
        })
    }
}

fn period(text: &str) -> Result<Duration, String> {
    duration(MINUTE, 3650 * DAY)(text)
}

fn webhook(text: &str) -> Result<Option<Url>, String> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| url.scheme().starts_with("http"));
    if url.is_some() || text.is_empty() {
        Ok(url)
    } else {
        Err("an http(s) URL, or nothing".into())
    }
}

fn command(text: &str) -> Result<Option<String>, String> {
    Ok(Some(text.into()).filter(|_| !text.is_empty()))
}

fn hosts(text: &str) -> Result<Vec<String>, String> {
    let host = |typed: &str| {
        let url = Url::parse(&if typed.contains("://") {
            typed.into()
        } else {
            format!("https://{typed}")
        })
        .ok()?;
        (url.path() == "/" && url.username().is_empty() && !typed.contains('*'))
            .then(|| url.authority().to_owned())
    };
    let hosts: Option<_> = text
        .split([',', ' '])
        .filter(|typed| !typed.is_empty())
        .map(host)
        .collect();
    hosts.ok_or_else(|| "hosts such as `gitlab.com, git.example:8443`".into())
}

/// A webhook's path is its password.
fn shown(name: &str, value: &str) -> String {
    match Url::parse(value) {
        Ok(url) if name == "notify.webhook" => format!("{}/…", url.origin().ascii_serialization()),
        _ => value.into(),
    }
}

fn no_such_setting(name: &str) -> headwater_protocol::Error {
    let names = KEYS.iter().map(|key| key.name).join(", ");
    ErrorKind::Invalid
        .error(format!("there is no setting `{name}`"))
        .hint(format!("The settings are {names}"))
}

impl Key {
    fn set(&self, settings: &mut Settings, text: &str) -> Result<()> {
        (self.apply)(settings, text).map_err(|expected| {
            ErrorKind::Invalid.error(format!("`{}` takes {expected}, not `{text}`", self.name))
        })
    }
}

async fn current(db: &mut Connection) -> Result<Vec<Setting>> {
    let stored: Vec<(String, String)> = db.all(sql!("SELECT key, value FROM settings")).await?;
    let setting = |key: &Key| Setting {
        key: key.name.into(),
        value: stored
            .iter()
            .find(|(name, _)| name == key.name)
            .map_or(key.default, |(_, value)| value)
            .into(),
        default: key.default.into(),
        about: key.about.into(),
    };
    Ok(KEYS.iter().map(setting).collect())
}

impl Settings {
    pub async fn load(db: &mut Connection) -> Result<Self> {
        let mut settings = Self::default();
        for (setting, key) in current(db).await?.iter().zip(KEYS) {
            key.set(&mut settings, &setting.value)?;
        }
        Ok(settings)
    }

    pub fn period_of(&self, work: Work) -> Duration {
        match work {
            Work::Github | Work::Git | Work::Upload | Work::Local => self.registered_period,
            Work::RepoLead | Work::OwnerLead | Work::SearchLead => self.lead_period,
            Work::RepoRule => self.repo_period,
            Work::OwnerRule => self.owner_period,
            Work::SearchRule | Work::CodeSearchRule => self.search_period,
        }
    }
}

impl Hub {
    pub async fn settings(&self, caller: &Caller) -> Result<Vec<Setting>> {
        caller.require_admin()?;
        let all = current(&mut self.store.db.read().await?).await?.into_iter();
        Ok(all
            .map(|setting| Setting {
                value: shown(&setting.key, &setting.value),
                ..setting
            })
            .collect())
    }

    pub async fn setting(&self, caller: &Caller, name: &str) -> Result<Setting> {
        self.settings(caller)
            .await?
            .into_iter()
            .find(|setting| setting.key == name)
            .ok_or_else(|| no_such_setting(name))
    }

    pub async fn set(&self, caller: &Caller, name: &str, request: &SetSetting) -> Result<Setting> {
        caller.require_admin()?;
        let key = KEYS
            .iter()
            .find(|key| key.name == name)
            .ok_or_else(|| no_such_setting(name))?;
        let (value, now) = (request.value.trim(), self.store.clock.now());
        if name == "scanner.command" && !caller.is_local {
            let error =
                ErrorKind::Forbidden.error("a command can be set only on the hub's own machine");
            return Err(error.hint("Run `headwater config set` there, without --hub"));
        } else if value.ends_with('…') {
            return Err(ErrorKind::Invalid
                .error("this is the shortened value")
                .hint("Paste the whole URL"));
        }
        key.set(&mut Settings::default(), value)?;
        let mut tx = self.store.db.begin().await?;
        tx.lock_platform().await?;
        let before = Settings::load(&mut tx).await?;
        let store = "INSERT INTO settings (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2";
        tx.execute(sql!(store, name, value)).await?;
        let after = Settings::load(&mut tx).await?;
        if after.limits != before.limits {
            task::check_all_by(&mut tx, &[Work::Github, Work::Git, Work::Local], now).await?;
        }
        // Whoever raises a high mark wants more now, not at the low mark.
        if after.platform_backlog.high > before.platform_backlog.high {
            tx.execute(sql!("UPDATE platform SET throttled = FALSE"))
                .await?;
        }
        if after.namespace_backlog.high > before.namespace_backlog.high {
            tx.execute(sql!(
                "UPDATE namespaces SET throttled = FALSE WHERE throttled"
            ))
            .await?;
        }
        let hurried = Work::VARIANTS
            .iter()
            .copied()
            .filter(|work| after.period_of(*work) < before.period_of(*work))
            .collect_vec();
        if let Some(&first) = hurried.first() {
            task::check_all_by(&mut tx, &hurried, now + after.period_of(first)).await?;
        }
        let event = Event {
            action: "setting",
            namespace: None,
            subject: format!("{name} = {}", shown(name, value)),
            reason: request.reason.as_deref(),
        };
        audit::record(&mut tx, caller, now, &[event]).await?;
        self.commit(tx).await?;
        self.setting(caller, name).await
    }
}
