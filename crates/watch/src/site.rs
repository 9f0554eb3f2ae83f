//! Matches posts to files. A generator loses information on the way from a path to a URL, so both
//! are reduced to one key, and the way back is only ever a guess.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::consumer::Consumer;
use crate::rules::FeedSource;

const PAGE_SUFFIXES: [&str; 7] = ["md", "markdown", "mdx", "rst", "adoc", "html", "htm"];
const FOLDER_PAGES: [&str; 3] = ["README", "index", "_index"];

pub(crate) fn without_page_suffix(path: &str) -> Option<&str> {
    let (stem, suffix) = path.rsplit_once('.')?;
    PAGE_SUFFIXES
        .iter()
        .any(|known| suffix.eq_ignore_ascii_case(known))
        .then_some(stem)
}

impl FeedSource {
    /// `None` if the file makes no page.
    pub fn key_of_file(&self, path: &str) -> Option<String> {
        Some(key(without_page_suffix(
            path.strip_prefix(&self.root.prefix)?,
        )?))
    }

    /// `None` if the URL is not on the site.
    pub fn key_of_url(&self, url: &str) -> Option<String> {
        Some(key(&self.page_at(url)?))
    }

    /// The file that a post would have, if that is one that `consumer` wants.
    pub fn guess_file(&self, url: &str, consumer: &Consumer) -> Option<String> {
        let page = format!("{}{}", self.root.prefix, self.page_at(url)?);
        let folder = page.trim_end_matches('/');
        let mut stems = FOLDER_PAGES
            .map(|name| {
                format!("{folder}/{name}")
                    .trim_start_matches('/')
                    .to_owned()
            })
            .to_vec();
        // A link that ends in `/` is more likely to be a folder's page.
        let place = if page.ends_with('/') { stems.len() } else { 0 };
        stems.insert(place, folder.into());
        // Only `include` may choose among the forms, or an excluded page would return under another
        // name.
        let forms = PAGE_SUFFIXES
            .iter()
            .flat_map(|suffix| stems.iter().map(move |stem| format!("{stem}.{suffix}")));
        forms
            .into_iter()
            .find(|path| consumer.includes(path))
            .filter(|path| consumer.wants(path))
    }

    /// Decoded, from the site's base, and without `.html`.
    fn page_at(&self, url: &str) -> Option<String> {
        let url = self.site.join(url).ok()?;
        let host = |url: &Url| {
            url.host_str()
                .map(|host| host.trim_start_matches("www.").to_owned())
        };
        let rest = url
            .path()
            .strip_prefix(self.site.path().trim_end_matches('/'))
            .filter(|_| host(&url) == host(&self.site))?;
        // `/basement` is not under `/base`.
        let rest = if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix('/')?
        };
        let page = percent_decode_str(rest).decode_utf8_lossy();
        let stem = page.strip_suffix(".html").or(page.strip_suffix(".htm"));
        Some(stem.unwrap_or(&page).into())
    }
}

/// Blind to what generators change: case, spaces, and the characters that VuePress replaces.
fn key(page: &str) -> String {
    let page = page.trim_end_matches('/');
    let (folder, name) = page.rsplit_once('/').unwrap_or(("", page));
    let page = if FOLDER_PAGES
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
    {
        folder
    } else {
        page
    };
    let mut key = String::with_capacity(page.len());
    for c in page.chars() {
        match c {
            '/' | 'a'..='z' | '0'..='9' | '-' => key.push(c),
            ' ' => key.push('-'),
            _ if c.is_control() || "_\"#$%&*+,:;<=>?[]^`{|}".contains(c) => {
                key.extend((!key.is_empty() && !key.ends_with('/')).then_some('_'));
            }
            _ => key.extend(c.to_lowercase()),
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_url_meets_its_file() {
        let site = "https://blog.example/base/".parse().unwrap();
        let source = FeedSource {
            feed: None,
            blogwatcher: None,
            site,
            root: "./docs".to_owned().into(),
        };
        for (file, url) in [
            (
                "docs/a/b.md",
                "http://www.blog.example/base/a/b.html?utm=x#top",
            ),
            ("docs/a/v1.2.md", "/base/a/v1.2"),
            ("docs/a/b.md", "a/b/"),
            ("docs/a/Readme.md", "a/index.html"),
            ("docs/index.md", "/base"),
            ("docs/_a/豆 & Peas.md", "a/%E8%B1%86%20_%20Peas.html"),
        ] {
            assert_eq!(
                source.key_of_file(file).unwrap(),
                source.key_of_url(url).unwrap(),
                "{url}"
            );
        }
        assert_ne!(
            source.key_of_file("docs/a/b.md"),
            source.key_of_url("a/bb.html")
        );
        assert_eq!(
            ["https://other.example/base/a", "/basement/a"].map(|url| source.key_of_url(url)),
            [None, None]
        );
    }
}
