//! Instants, and the one clock that gives them.

use std::fmt;
use std::ops::Add;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An instant, to the millisecond. RFC 3339 text in JSON, an integer in the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// How long after `earlier` this is; zero if it is not later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).try_into().unwrap_or(0))
    }

    pub fn before(self, span: Duration) -> Self {
        Self(self.0.saturating_sub(millis_in(span)))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

fn millis_in(span: Duration) -> i64 {
    span.as_millis().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(millis_in(span)))
    }
}

/// The precision is the number of fraction digits; none by default.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.*}", f.precision().unwrap_or(0), self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.timestamp().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Millis(i64),
            Text(Timestamp),
        }
        Ok(Self(match Written::deserialize(deserializer)? {
            Written::Millis(millis) => millis,
            Written::Text(timestamp) => timestamp.as_millisecond(),
        }))
    }
}

/// The only source of the current time, so that tests can move it.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    stopped_at: Option<Arc<AtomicI64>>,
    setting: Arc<Setting>,
}

/// How far the system's clock is from the one that counts, and when that was last measured.
#[derive(Debug, Default)]
struct Setting {
    skew: AtomicI64,
    measured_at: AtomicI64,
}

#[expect(clippy::disallowed_methods, reason = "this is the clock")]
fn system_millis() -> i64 {
    Timestamp::now().as_millisecond()
}

impl Clock {
    pub fn system() -> Self {
        Self::default()
    }

    /// A clock that moves only through [`Clock::advance`]. Its clones move with it.
    pub fn stopped_at(time: Time) -> Self {
        Self {
            stopped_at: Some(Arc::new(AtomicI64::new(time.0))),
            ..Self::default()
        }
    }

    /// True each second, and as soon as the system's clock jumps.
    pub fn needs_setting(&self) -> bool {
        self.stopped_at.is_none()
            && system_millis().abs_diff(self.setting.measured_at.load(Ordering::SeqCst)) > 1000
    }

    /// Makes a running clock follow another, which shows `time` now.
    pub fn set(&self, time: Time) {
        let now = system_millis();
        self.setting.skew.store(time.0 - now, Ordering::SeqCst);
        self.setting.measured_at.store(now, Ordering::SeqCst);
    }

    pub fn now(&self) -> Time {
        Time(match &self.stopped_at {
            Some(millis) => millis.load(Ordering::SeqCst),
            None => system_millis() + self.setting.skew.load(Ordering::SeqCst),
        })
    }

    /// Moves a stopped clock. The system clock takes no notice.
    pub fn advance(&self, span: Duration) {
        if let Some(millis) = &self.stopped_at {
            millis.fetch_add(millis_in(span), Ordering::SeqCst);
        }
    }
}
