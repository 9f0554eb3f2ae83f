//! Rewrites old and sloppy XML feeds into the forms that the parser knows, and counts their items.
//!
//! The parser passes over what it does not know in silence: an item in another namespace, or the
//! text after a tag in a description. What it reads rightly must stay as it is, or hashes would
//! change.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::{escape, minimal_escape, resolve_xml_entity};
use quick_xml::events::{BytesStart, Event};

const ATOM_NAMESPACE: &str = "http://www.w3.org/2005/Atom";
const RSS_1_NAMESPACE: &str = "http://purl.org/rss/1.0/";
const KNOWN_RSS_VERSIONS: [&str; 3] = ["2.0", "0.91", "0.92"];
/// HTML elements that part one word from the next.
const BREAKS: [&str; 12] = [
    "p",
    "br",
    "div",
    "li",
    "td",
    "blockquote",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
];

/// What a pass over a feed found.
#[derive(Default)]
pub(super) struct Mended {
    /// `None` if nothing needed mending.
    pub text: Option<String>,
    /// The parser must find at least as many.
    pub item_count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Rss,
    /// RSS 0.90 and 1.0.
    Rdf,
    Atom,
}

struct Mender<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// Where the event that was read last begins.
    event_start: usize,
    /// The mended form of the text up to `copied`.
    output: String,
    copied: usize,
    item_count: usize,
    /// The prefix of the root element, which most feeds do without.
    root_prefix: Option<String>,
}

/// Stops where the markup is past mending. The parser then says what is wrong with it.
pub(super) fn mend(text: &str) -> Mended {
    let is_json = text.trim_start().starts_with('{');
    if is_json {
        return Mended::default();
    }
    let mut reader = Reader::from_str(text);
    let config = reader.config_mut();
    config.allow_dangling_amp = true;
    config.allow_unmatched_ends = true;
    config.check_end_names = false;
    let mut mender = Mender {
        text,
        reader,
        event_start: 0,
        output: String::new(),
        copied: 0,
        item_count: 0,
        root_prefix: None,
    };
    mender.document();
    Mended {
        text: (mender.copied > 0).then(|| mender.output + &text[mender.copied..]),
        item_count: mender.item_count,
    }
}

impl<'a> Mender<'a> {
    /// `None` at the end of the text, or at an error.
    fn next(&mut self) -> Option<Event<'a>> {
        self.event_start = self.reader.buffer_position() as usize;
        let event = self.reader.read_event().ok()?;
        (event != Event::Eof).then_some(event)
    }

    /// Where the event that was read last lies.
    fn span(&self) -> Range<usize> {
        self.event_start..self.reader.buffer_position() as usize
    }

    fn replace(&mut self, span: Range<usize>, with: &str) {
        self.output += &self.text[self.copied..span.start];
        self.output += with;
        self.copied = span.end;
    }

    fn document(&mut self) -> Option<()> {
        let root = loop {
            if let Event::Start(tag) = self.next()? {
                break tag;
            }
        };
        let format = match root.local_name().into_inner() {
            "rss" => Format::Rss,
            "RDF" => Format::Rdf,
            "feed" | "entry" => Format::Atom,
            _ => return None,
        };
        self.root_prefix = prefix(&root).map(Into::into);
        self.mend_namespace_and_version(&root, format);
        if root.local_name().into_inner() == "entry" {
            return self.item(&root, format);
        }
        loop {
            match self.next()? {
                Event::Start(tag) if self.is_item(&tag) => {
                    self.item_count += 1;
                    self.mend_namespace_and_version(&tag, format);
                    self.item(&tag, format)?;
                }
                Event::Start(tag) => match tag.local_name().into_inner() {
                    "channel" => self.mend_namespace_and_version(&tag, format),
                    _ => self.element(&tag, format)?,
                },
                Event::End(tag) if tag.name() == root.name() => return Some(()),
                Event::Text(text) => self.mend_ampersand(&text),
                _ => {}
            }
        }
    }

    fn item(&mut self, item: &BytesStart, format: Format) -> Option<()> {
        let mut has_link = false;
        let mut in_link = false;
        loop {
            let event = self.next()?;
            match &event {
                Event::Start(tag) => self.element(tag, format)?,
                Event::End(tag) if tag.name() == item.name() => break,
                Event::Text(text) => self.mend_ampersand(text),
                _ => {}
            }
            has_link |= in_link && !matches!(event, Event::End(_));
            in_link = matches!(&event, Event::Start(tag) if tag.name().into_inner() == "link");
        }
        // The parser drops an RSS 1.0 item that has no link. A blank one counts, and leads nowhere.
        if format == Format::Rdf && !has_link {
            let address = attribute(item, "rdf:about").unwrap_or_default();
            let end = self.event_start;
            self.replace(end..end, &format!("<link>{address} </link>"));
        }
        Some(())
    }

    /// Reads a text or an Atom 0.3 date to its end. Any other element is left to the caller.
    fn element(&mut self, tag: &BytesStart, format: Format) -> Option<()> {
        let is_atom = format == Format::Atom && self.is_own(tag);
        match tag.local_name().into_inner() {
            "issued" if is_atom => self.rename(tag, "published"),
            "modified" if is_atom => self.rename(tag, "updated"),
            "title" | "subtitle" | "summary" | "content" if is_atom => {
                self.mend_text_type(tag);
                self.text_element(tag, format)
            }
            "title" | "description" | "summary" | "encoded" => self.text_element(tag, format),
            _ => Some(()),
        }
    }

    fn rename(&mut self, tag: &BytesStart, name: &str) -> Option<()> {
        let start = self.event_start;
        let content = self.reader.read_text(tag.name()).ok()?;
        let renamed = format!("<{name}>{}</{name}>", &*content);
        self.replace(start..self.span().end, &renamed);
        Some(())
    }

    /// Under another prefix it is an extension's element, such as `media:content`.
    fn is_own(&self, tag: &BytesStart) -> bool {
        matches!(prefix(tag), None | Some("rss")) || prefix(tag) == self.root_prefix.as_deref()
    }

    fn is_item(&self, tag: &BytesStart) -> bool {
        let name = tag.local_name().into_inner();
        self.is_own(tag)
            && (name.eq_ignore_ascii_case("item") || name.eq_ignore_ascii_case("entry"))
    }

    /// Without a namespace, an element is taken to be of its feed's format.
    fn mend_namespace_and_version(&mut self, tag: &BytesStart, format: Format) {
        let name = tag.local_name().into_inner();
        let binding = match prefix(tag) {
            Some(prefix) if name != "RDF" => format!("xmlns:{prefix}"),
            _ => "xmlns".into(),
        };
        let known = match format {
            Format::Atom => ATOM_NAMESPACE,
            Format::Rss | Format::Rdf => RSS_1_NAMESPACE,
        };
        let is_foreign = attribute(tag, &binding).is_some_and(|namespace| namespace != known);
        let version = attribute(tag, "version").unwrap_or_default();
        if name == "rss" && (is_foreign || !KNOWN_RSS_VERSIONS.contains(&&*version)) {
            self.rewrite_tag(tag, &[&binding, "version"], r#" version="2.0""#);
        } else if is_foreign {
            self.rewrite_tag(tag, &[&binding], "");
        }
    }

    /// Atom 0.3 gives a media type where Atom 1.0 gives a word.
    fn mend_text_type(&mut self, tag: &BytesStart) {
        if attribute(tag, "src").is_some() {
            return;
        }
        let is_escaped = attribute(tag, "mode").is_some_and(|mode| mode == "escaped");
        let word = match attribute(tag, "type").as_deref() {
            Some("text/plain") => "text",
            Some("application/xhtml+xml") if is_escaped => "html",
            Some("application/xhtml+xml") => "xhtml",
            _ => return,
        };
        self.rewrite_tag(tag, &["type"], &format!(r#" type="{word}""#));
    }

    /// Writes the start tag that was read last again, without some attributes and with others.
    fn rewrite_tag(&mut self, tag: &BytesStart, removed: &[&str], added: &str) {
        let mut written = format!("<{}{added}", tag.name().into_inner());
        for attribute in tag.attributes().flatten() {
            let key = attribute.key.into_inner();
            if !removed.contains(&key) {
                written += &format!(r#" {key}="{}""#, attribute.value.replace('"', "&quot;"));
            }
        }
        self.replace(self.span(), &(written + ">"));
    }

    fn mend_ampersand(&mut self, text: &str) {
        if text.contains('&') {
            self.replace(self.span(), &text.replace('&', "&amp;"));
        }
    }

    /// Mends an element that should hold only text, and reads past its end.
    fn text_element(&mut self, tag: &BytesStart, format: Format) -> Option<()> {
        let name = tag.local_name().into_inner();
        let is_xhtml = attribute(tag, "type")
            .is_some_and(|kind| kind.contains("xhtml") || kind.ends_with("/xml"));
        let pieces = self.pieces_within(tag)?;
        // The parser keeps an Atom element's markup if that comes first, or is declared.
        let keeps_markup = format == Format::Atom
            && (is_xhtml
                || pieces
                    .first()
                    .is_some_and(|piece| piece.tag_name().is_some()));
        // Elsewhere an HTML entity is at home, as the text is HTML.
        let is_plain_title = name == "title" && attribute(tag, "type").is_none();

        for piece in &pieces {
            let written = &self.text[piece.span.clone()];
            let mended = match (&piece.event, piece.tag_name()) {
                (_, Some(_)) if keeps_markup => continue,
                (_, Some(_)) if matches!(name, "content" | "encoded") => minimal_escape(written),
                (_, Some(inner)) if BREAKS.contains(&inner) && name != "title" => "\n".into(),
                (_, Some(_)) => "".into(),
                (Event::Text(text), _) if text.contains('&') => text.replace('&', "&amp;").into(),
                (Event::GeneralRef(entity), _)
                    if is_plain_title
                        && !entity.is_char_ref()
                        && resolve_xml_entity(entity).is_none() =>
                {
                    escape(html_escape::decode_html_entities(written))
                }
                _ => continue,
            };
            self.replace(piece.span.clone(), &mended);
        }
        Some(())
    }

    /// Everything up to the end of `outer`. The tags in between need not be closed.
    fn pieces_within(&mut self, outer: &BytesStart) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        let mut open = Vec::new();
        loop {
            let event = self.next()?;
            match &event {
                Event::Start(tag) => open.push(tag.name().into_inner().to_owned()),
                Event::End(tag) => {
                    let name = tag.name().into_inner();
                    match open.iter().rposition(|inner| inner == name) {
                        Some(depth) => open.truncate(depth),
                        None if tag.name() == outer.name() => return Some(pieces),
                        // Reading on for the missing end could swallow the next item.
                        None => return None,
                    }
                }
                _ => {}
            }
            pieces.push(Piece {
                event,
                span: self.span(),
            });
        }
    }
}

/// A tag, an entity or a run of text, and where it lies in the feed.
struct Piece<'a> {
    event: Event<'a>,
    span: Range<usize>,
}

impl Piece<'_> {
    fn tag_name(&self) -> Option<&str> {
        match &self.event {
            Event::Start(tag) | Event::Empty(tag) => Some(tag.local_name().into_inner()),
            Event::End(tag) => Some(tag.local_name().into_inner()),
            _ => None,
        }
    }
}

fn prefix<'a>(tag: &'a BytesStart) -> Option<&'a str> {
    Some(tag.name().prefix()?.into_inner())
}

/// The value as it is written, with its escapes.
fn attribute<'a>(tag: &'a BytesStart, name: &str) -> Option<Cow<'a, str>> {
    Some(tag.try_get_attribute(name).ok()??.value)
}
