//! Times, as spans from now.

use headwater_core::Time;
use maud::{Markup, html};

use crate::http::Call;

impl Call {
    pub(super) fn when(&self, time: Time) -> Markup {
        let now = self.clock.now();
        let span = match now.since(time).max(time.since(now)).as_secs() {
            0..10 => None,
            seconds @ ..90 => Some(format!("{seconds} s")),
            seconds @ ..5400 => Some(format!("{} min", (seconds + 30) / 60)),
            seconds @ ..172_800 => Some(format!("{} h", (seconds + 1800) / 3600)),
            seconds => Some(format!("{} days", (seconds + 43_200) / 86_400)),
        };
        let shown = match span {
            None => "just now".into(),
            Some(span) if time > now => format!("in {span}"),
            Some(span) => format!("{span} ago"),
        };
        html! {
            time datetime=(time) title=(time) { (shown) }
        }
    }

    /// For when something is next due.
    pub(super) fn when_due(&self, time: Option<Time>) -> Markup {
        html! {
            @match time {
                Some(time) if time > self.clock.now() => (self.when(time)),
                Some(_) => "now",
                None => "–",
            }
        }
    }
}
