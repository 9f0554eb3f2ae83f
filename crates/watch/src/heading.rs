//! Titles and times: the feed's, else the page's own, else its name and the commit's.

use headwater_core::git::ObjectId;
use headwater_core::{Time, path};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use crate::Item;
use crate::site::without_page_suffix;
use crate::tree::Listing;

impl Item {
    /// The blob to take a title or a time from, if the feed gave none.
    pub(crate) fn page_to_read(&self) -> Option<ObjectId> {
        let is_lacking = self.title.is_empty() || self.time.is_none();
        self.version
            .blob()
            .filter(|_| is_lacking && without_page_suffix(&self.path).is_some())
    }

    pub(crate) fn describe(&mut self, content: Option<&[u8]>, tree: Option<&Listing>) {
        let Heading { title, time } = self
            .page_to_read()
            .and(content)
            .map(title_and_time)
            .unwrap_or_default();
        if self.title.is_empty() {
            let name = path::name(&self.path).unwrap_or_default();
            self.title = title.unwrap_or_else(|| without_page_suffix(name).unwrap_or(name).into());
        }
        // A post that only the feed shows is in no commit.
        let committed_at = tree
            .and_then(|tree| tree.committed_at)
            .filter(|_| self.source != "rss");
        self.time = self.time.or(time).or(committed_at);
    }
}

/// What a page says of itself.
#[derive(Default)]
struct Heading {
    title: Option<String>,
    time: Option<Time>,
}

/// The title from its front matter or first heading, and the date from its front matter.
fn title_and_time(page: &[u8]) -> Heading {
    let text = headwater_core::read_text(page).unwrap_or_default();
    let ([title, date], length) = headwater_skill::read_front_matter(&text, ["title", "date"]);
    let mut in_code = false;
    let mut prose = text.lines().skip(length).filter(|line| {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        !in_code
    });
    let heading = || {
        prose.find_map(|line| {
            let text = line.strip_prefix('#')?.trim_start_matches('#');
            Some(text.strip_prefix(' ')?.trim().to_owned())
        })
    };
    Heading {
        title: title.or_else(heading).filter(|title| !title.is_empty()),
        time: date.as_deref().and_then(parse_time),
    }
}

/// A time with no offset is taken for UTC.
pub(crate) fn parse_time(text: &str) -> Option<Time> {
    let text = text.trim().replace('/', "-");
    let with_offset = text
        .parse::<Timestamp>()
        .or_else(|_| Timestamp::strptime("%F %T %z", &text));
    let local = || {
        text.parse::<DateTime>().or_else(|_| {
            Date::strptime("%F", text.split(' ').next().unwrap_or_default()).map(Into::into)
        })
    };
    let time = with_offset
        .or_else(|_| Offset::UTC.to_timestamp(local()?))
        .ok()?;
    Some(Time::from_millis(time.as_millisecond()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_comes_before_a_heading_and_code_is_no_heading() {
        let read = |page: &str| {
            let Heading { title, time } = title_and_time(page.as_bytes());
            format!(
                "{} {}",
                title.unwrap_or_default(),
                time.map(|time| time.to_string()).unwrap_or_default()
            )
        };
        assert_eq!(
            read("\u{feff}---\r\ntitle: A: b\r\ndate: 2026-3-5\r\n---\r\n# H"),
            "A: b 2026-03-05T00:00:00Z"
        );
        assert_eq!(
            read("---\n# note\ndate: 2026-03-05 09:00:00 +0900\n---\n```\n# code\n```\n## H"),
            "H 2026-03-05T00:00:00Z"
        );
        assert_eq!(read("#tag"), " ");
    }
}
