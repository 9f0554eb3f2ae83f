use std::time::Duration;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// How long to wait after `failures` in a row: a minute, doubling up to six hours.
///
/// Up to a quarter is added at random, so that what failed together does not return together.
pub(crate) fn after(failures: u32) -> Duration {
    let wait = MINUTE
        .saturating_mul(2u32.saturating_pow(failures.saturating_sub(1)))
        .min(6 * HOUR);
    wait.mul_f64(1.0 + fastrand::f64() / 4.0)
}
