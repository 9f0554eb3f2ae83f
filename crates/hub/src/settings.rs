//! What an operator can set. Values are stored as they were typed.

use std::time::Duration;

use bytesize::ByteSize;
use headwater_protocol::api::Setting;
use headwater_protocol::{ErrorKind, Result};
use headwater_skill::Limits;
use headwater_store::{Connection, sql};
use itertools::Itertools;
use jiff::{Span, SpanRelativeTo};

use crate::backoff::{DAY, HOUR, MINUTE};
use crate::{Hub, task};

#[derive(Default)]
pub(crate) struct Settings {
    pub limits: Limits,
    pub lease: Duration,
    pub period: Duration,
}

struct Key {
    name: &'static str,
    default: &'static str,
    about: &'static str,
    apply: fn(&mut Settings, &str) -> Result<(), String>,
}

const KEYS: &[Key] = &[
    Key {
        name: "lease.duration",
        default: "5m",
        about: "How long a silent worker keeps a source",
        apply: |to, text| duration(text, Duration::from_secs(1), 24 * HOUR).map(|span| to.lease = span),
    },
    Key {
        name: "limits.file_size",
        default: "10 MiB",
        about: "The largest file in a package",
        apply: |to, text| size(text, Limits::HIGHEST.file_size).map(|size| to.limits.file_size = size),
    },
    Key {
        name: "limits.files",
        default: "100",
        about: "The most files in a package",
        apply: |to, text| count(text, Limits::HIGHEST.files).map(|count| to.limits.files = count),
    },
    Key {
        name: "limits.package_size",
        default: "100 MiB",
        about: "The largest package, unpacked",
        apply: |to, text| size(text, Limits::HIGHEST.package_size).map(|size| to.limits.package_size = size),
    },
    Key {
        name: "period.registered",
        default: "24h",
        about: "How often each source is checked",
        apply: |to, text| duration(text, MINUTE, 365 * DAY).map(|span| to.period = span),
    },
];

fn count(text: &str, most: usize) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|n| (1..=most).contains(n))
        .ok_or_else(|| format!("a whole number from 1 to {most}"))
}

fn size(text: &str, most: u64) -> Result<u64, String> {
    let size = text.parse().ok().map(|ByteSize(bytes)| bytes).filter(|bytes| (1..=most).contains(bytes));
    size.ok_or_else(|| format!("a size such as `10MiB`, up to {}", ByteSize(most)))
}

fn duration(text: &str, least: Duration, most: Duration) -> Result<Duration, String> {
    let span = text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let span =
        span.ok().and_then(|span| Duration::try_from(span).ok()).filter(|span| (least..=most).contains(span));
    span.ok_or_else(|| {
        format!(
            "a time such as `90s`, `5m` or `3d`, from {}s to {}d",
            least.as_secs(),
            most.as_secs() / 86_400
        )
    })
}

fn key_named(name: &str) -> Result<&'static Key> {
    KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
        let names = KEYS.iter().map(|key| key.name).join(", ");
        ErrorKind::Invalid
            .error(format!("there is no setting `{name}`"))
            .hint(format!("The settings are {names}"))
    })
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
}

impl Hub {
    pub async fn settings(&self) -> Result<Vec<Setting>> {
        current(&mut self.store.db.read().await?).await
    }

    pub async fn setting(&self, name: &str) -> Result<Setting> {
        let place = KEYS.element_offset(key_named(name)?).unwrap_or_default();
        Ok(self.settings().await?.swap_remove(place))
    }

    pub async fn set(&self, name: &str, value: &str) -> Result<Setting> {
        let (key, value) = (key_named(name)?, value.trim());
        let mut tx = self.store.db.begin().await?;
        let mut settings = Settings::load(&mut tx).await?;
        let (limits, period) = (settings.limits, settings.period);
        key.set(&mut settings, value)?;
        let store =
            "INSERT INTO settings (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = $2";
        tx.execute(sql!(store, name, value)).await?;
        let now = self.store.clock.now();
        if settings.limits != limits {
            task::check_all_by(&mut tx, now).await?;
        } else if settings.period < period {
            task::check_all_by(&mut tx, now + settings.period).await?;
        }
        self.commit(tx).await?;
        self.setting(name).await
    }
}
