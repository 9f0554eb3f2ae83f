//! A stranger's Markdown as HTML. Its own HTML is shown as text, and it loads nothing.

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Alignment, CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::large::Large;
use super::parts::text;

/// How much of a `SKILL.md` is shown, with its front matter.
const LONGEST: usize = 256 << 10;
/// Each byte can become a node of the parser's tree, and then a pair of tags.
const MEMORY_PER_BYTE: usize = 160;

/// Relative links lead beneath `files`.
pub(super) fn manifest(whole: String, files: String) -> Large {
    let shown = whole[..whole.floor_char_boundary(LONGEST)].to_owned();
    let is_cut = shown.len() < whole.len();
    Large {
        input: shown.len(),
        memory: shown.len() * MEMORY_PER_BYTE,
        render: Box::new(move || {
            html! {
                (render(without_front_matter(&shown), &files))
                @if is_cut {
                    p.quiet { "The rest is too long to show. Download the file to read it." }
                }
            }
        }),
    }
}

fn without_front_matter(manifest: &str) -> &str {
    let manifest = manifest.trim_start_matches('\u{feff}');
    let (_, lines) = headwater_skill::read_front_matter(manifest, []);
    let front_matter = manifest.split_inclusive('\n').take(lines);
    &manifest[front_matter.map(str::len).sum()..]
}

fn render(markdown: &str, files: &str) -> Markup {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events = Parser::new_ext(markdown, options).map(|event| made_safe(event, files));
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    PreEscaped(html)
}

fn made_safe<'a>(event: Event<'a>, files: &str) -> Event<'a> {
    let escaped = |raw: &str| text(&raw.replace("\r\n", "\n")).into_string();
    match event {
        Event::Text(raw) | Event::Html(raw) | Event::InlineHtml(raw) => {
            Event::InlineHtml(escaped(&raw).into())
        }
        Event::Code(raw) => Event::InlineHtml(format!("<code>{}</code>", escaped(&raw)).into()),
        Event::Start(tag) => Event::Start(safe_tag(tag, files)),
        Event::End(TagEnd::HtmlBlock) => Event::End(TagEnd::CodeBlock),
        Event::End(TagEnd::Image) => Event::End(TagEnd::Link),
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(one_lower(level))),
        other => other,
    }
}

fn safe_tag<'a>(tag: Tag<'a>, files: &str) -> Tag<'a> {
    match tag {
        Tag::HtmlBlock | Tag::CodeBlock(_) => Tag::CodeBlock(CodeBlockKind::Indented),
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
        } => Tag::Link {
            link_type,
            dest_url: target(&dest_url, files).into(),
            title,
            id,
        },
        Tag::Heading { level, .. } => Tag::Heading {
            level: one_lower(level),
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        },
        // Alignment would be an inline style, which the page's policy forbids.
        Tag::Table(columns) => Tag::Table(vec![Alignment::None; columns.len()]),
        other => other,
    }
}

/// The page has its own first heading.
fn one_lower(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 1).unwrap_or(level)
}

fn target(written: &str, files: &str) -> String {
    let stays_in_the_package = !written.starts_with(['#', '/'])
        && !written.contains("..")
        && !written.to_lowercase().contains("%2e");
    match url::Url::parse(written) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "mailto") => url.into(),
        Err(_) if stays_in_the_package => format!("{files}/{}", written.trim_start_matches("./")),
        _ => "#".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_it_runs_or_loads() {
        let hostile = "---\nname: x\n---\n<script>a</script>\n\n<img src=x onerror=a> \
            ![i](https://example.com/i.png) [j](JavaScript:a) [f](./f.md) \u{202e}";
        let large = manifest(hostile.into(), "/files".into());
        assert_eq!(
            (large.render)().into_string(),
            "<pre><code>&lt;script&gt;a&lt;/script&gt;\n</code></pre>\n\
             <p>&lt;img src=x onerror=a&gt; <a href=\"https://example.com/i.png\">i</a> \
             <a href=\"#\">j</a> <a href=\"/files/f.md\">f</a> <mark>‹U+202E›</mark></p>\n"
        );
    }
}
