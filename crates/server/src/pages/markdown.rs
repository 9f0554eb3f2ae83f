//! A stranger's Markdown as HTML. Its own HTML is shown as text, and it loads nothing.

use maud::{Markup, PreEscaped};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::parts::text;

const LONGEST: usize = 256 << 10;

/// Relative links lead beneath `files`.
pub(super) fn render(manifest: &str, files: &str) -> Markup {
    let manifest = manifest.trim_start_matches('\u{feff}');
    let (_, front_lines) = headwater_skill::read_front_matter(manifest, []);
    let body = &manifest[manifest
        .split_inclusive('\n')
        .take(front_lines)
        .map(str::len)
        .sum()..];
    let lower = |level| HeadingLevel::try_from(level as usize + 1).unwrap_or(level);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let shown = |raw: &str| text(&raw.replace("\r\n", "\n")).into_string();
    let events = Parser::new_ext(&body[..body.floor_char_boundary(LONGEST)], options).map(
        |event| match event {
            Event::Text(raw) | Event::Html(raw) | Event::InlineHtml(raw) => {
                Event::InlineHtml(shown(&raw).into())
            }
            Event::Code(raw) => Event::InlineHtml(format!("<code>{}</code>", shown(&raw)).into()),
            Event::Start(Tag::HtmlBlock | Tag::CodeBlock(_)) => {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
            }
            Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
            Event::Start(
                Tag::Link {
                    link_type,
                    dest_url,
                    title,
                    id,
                }
                | Tag::Image {
                    link_type,
                    dest_url,
                    title,
                    id,
                },
            ) => Event::Start(Tag::Link {
                link_type,
                dest_url: target(&dest_url, files).into(),
                title,
                id,
            }),
            Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
            Event::Start(Tag::Heading { level, .. }) => Event::Start(Tag::Heading {
                level: lower(level),
                id: None,
                classes: Vec::new(),
                attrs: Vec::new(),
            }),
            Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(lower(level))),
            // Alignment would be an inline style, which the page's policy forbids.
            Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![
                    pulldown_cmark::Alignment::None;
                    columns.len()
                ])),
            other => other,
        },
    );
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    if body.len() > LONGEST {
        html +=
            "<p class=\"quiet\">The rest is too long to show. Download the file to read it.</p>";
    }
    PreEscaped(html)
}

fn target(written: &str, files: &str) -> String {
    match url::Url::parse(written) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => url.into(),
        Err(_)
            if !written.starts_with(['#', '/'])
                && !written.contains("..")
                && !written.to_lowercase().contains("%2e") =>
        {
            format!("{files}/{}", written.trim_start_matches("./"))
        }
        _ => "#".into(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn nothing_in_it_runs_or_loads() {
        let hostile = "---\nname: x\n---\n<script>a</script>\n\n<img src=x onerror=a> ![i](https://example.com/i.png) [j](JavaScript:a) [f](./f.md) \u{202e}";
        assert_eq!(
            super::render(hostile, "/files").0,
            "<pre><code>&lt;script&gt;a&lt;/script&gt;\n</code></pre>\n<p>&lt;img src=x onerror=a&gt; <a href=\"https://example.com/i.png\">i</a> \
             <a href=\"#\">j</a> <a href=\"/files/f.md\">f</a> <mark>‹U+202E›</mark></p>\n"
        );
    }
}
