//! The settings, as the rest of the hub reads them.

use std::collections::HashMap;
use std::time::Duration;

use headwater_access::oidc::{self, Mapping};
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Limits;
use headwater_store::{Connection, sql};
use serde::Deserialize;
use url::Url;

use super::keys::KEYS;
use super::parse::{
    Parsed, count, duration, hosts, model, period, size, switch, text_if_any, webhook, words,
};
use crate::catalogue::search::model_name::ModelName;
use crate::schedule::lane::Work;
use crate::waiting::{DAY, MINUTE, SECOND};

const MANY: u64 = 1_000_000_000;

/// Every setting, parsed.
pub(crate) struct Settings {
    pub limits: Limits,
    pub lease: Duration,
    pub namespace_backlog: Marks,
    pub platform_backlog: Marks,
    pub leads_per_lease: u64,
    pub pending_leads: u64,
    pub full_search_period: Duration,
    pub lead_period: Duration,
    pub install_retention: Duration,
    pub run_retention: Duration,
    pub staging_alarm: u64,
    pub hosts: Vec<String>,
    pub scanner: Option<String>,
    pub search_model: Option<ModelName>,
    pub webhook: Option<Url>,
    pub has_passwords: bool,
    /// Once there is an issuer and a client id. It lacks the secret.
    pub oidc: Option<oidc::Config>,
    pub oidc_groups: Mapping,
    pub oidc_trust: Duration,
    registered_period: Duration,
    repo_period: Duration,
    owner_period: Duration,
    search_period: Duration,
}

/// Where a backlog closes admission, and where it opens it again.
#[derive(Clone, Copy)]
pub(crate) struct Marks {
    pub high: u64,
    pub low: u64,
}

/// What was typed for each setting that has been set.
pub(super) struct Typed(HashMap<String, String>);

#[derive(Deserialize)]
struct SettingRow {
    key: String,
    value: String,
}

impl Settings {
    pub async fn load(db: &mut Connection) -> Result<Self> {
        let typed = Typed::load(db).await?;
        let most = Limits::HIGHEST;
        let at_least_one = |text: &str| count(text, 1..=MANY);
        let any_count = |text: &str| count(text, 0..=MANY);
        let oidc_groups = typed.read("oidc.groups", Mapping::parse)?;
        let oidc_trust = typed.read("oidc.trust", |text| duration(text, 15 * MINUTE..=30 * DAY))?;
        Ok(Self {
            has_passwords: typed.read("sign_in.passwords", switch)?,
            oidc: typed.oidc(&oidc_groups, oidc_trust)?,
            oidc_groups,
            oidc_trust,
            limits: Limits {
                files: typed.read("limits.files", |text| count(text, 1..=most.files))?,
                file_size: typed.read("limits.file_size", |text| size(text, most.file_size))?,
                package_size: typed
                    .read("limits.package_size", |text| size(text, most.package_size))?,
                plugin_files: typed
                    .read("limits.plugin_files", |text| count(text, 1..=most.files))?,
                plugin_size: typed
                    .read("limits.plugin_size", |text| size(text, most.package_size))?,
                ..Limits::default()
            },
            lease: typed.read("lease.duration", |text| duration(text, SECOND..=DAY))?,
            namespace_backlog: Marks {
                high: typed.read("backlog.namespace.high", at_least_one)?,
                low: typed.read("backlog.namespace.low", any_count)?,
            },
            platform_backlog: Marks {
                high: typed.read("backlog.platform.high", at_least_one)?,
                low: typed.read("backlog.platform.low", any_count)?,
            },
            leads_per_lease: typed.read("discovery.budget", at_least_one)?,
            pending_leads: typed.read("discovery.pending_limit", at_least_one)?,
            full_search_period: typed.read("period.full_search", period)?,
            lead_period: typed.read("period.lead", period)?,
            install_retention: typed.read("retention.installs", period)?,
            run_retention: typed.read("retention.runs", period)?,
            staging_alarm: typed.read("staging.alarm", |text| size(text, 1 << 50))?,
            hosts: typed.read("sources.hosts", hosts)?,
            scanner: typed.read("scanner.command", text_if_any)?,
            search_model: typed.read("search.model", model)?,
            webhook: typed.read("notify.webhook", webhook)?,
            registered_period: typed.read("period.registered", period)?,
            repo_period: typed.read("period.repo", period)?,
            owner_period: typed.read("period.owner", period)?,
            search_period: typed.read("period.search", period)?,
        })
    }

    /// How long after a success this kind of work is done again.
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

impl Typed {
    pub async fn load(db: &mut Connection) -> Result<Self> {
        let rows: Vec<SettingRow> = db.all(sql!("SELECT key, value FROM settings")).await?;
        Ok(Self(
            rows.into_iter().map(|row| (row.key, row.value)).collect(),
        ))
    }

    /// What was typed, or else the default.
    pub fn text(&self, name: &str) -> &str {
        let default = || {
            KEYS.iter()
                .find(|key| key.name == name)
                .map(|key| key.default)
        };
        let typed = self.0.get(name).map(String::as_str);
        typed.or_else(default).unwrap_or_default()
    }

    fn oidc(&self, mapping: &Mapping, trust: Duration) -> Result<Option<oidc::Config>> {
        let issuer = self.read("oidc.issuer", oidc::parse_issuer)?;
        let client_id = self.read("oidc.client_id", text_if_any)?;
        let scopes = self.read("oidc.scopes", words)?;
        let groups_claim = self.read("oidc.groups_claim", |text| {
            text_if_any(text)?.ok_or_else(|| "the name of a claim".into())
        })?;
        Ok(issuer
            .zip(client_id)
            .map(|(issuer, client_id)| oidc::Config {
                issuer,
                client_id,
                client_secret: None,
                scopes,
                groups_claim,
                mapping: mapping.clone(),
                trust,
            }))
    }

    fn read<T>(&self, name: &str, parse: impl Fn(&str) -> Parsed<T>) -> Result<T> {
        let text = self.text(name);
        parse(text).map_err(|expected| {
            ErrorKind::Invalid.error(format!("`{name}` takes {expected}, not `{text}`"))
        })
    }
}
