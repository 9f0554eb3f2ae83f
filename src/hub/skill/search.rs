//! `skill search`: the best matches, and beside them what awaits review.

use headwater_protocol::api::{Found, LONGEST_QUERY, SearchFilter, Unapproved, UnapprovedFilter};

use crate::context::Context;
use crate::hub::phrases::NAMES;
use crate::output::{self, Exit, Result, Text, count, excerpt};

/// The options of `skill search`.
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    words: Vec<String>,
    #[arg(long)]
    namespace: Option<String>,
    /// A source's name, as `source list` gives it
    #[arg(long)]
    source: Option<String>,
    /// Only the skills of this collection
    #[arg(long, value_name = "@NS/NAME")]
    collection: Option<String>,
    /// How many hits a page has; at most 200
    #[arg(long, default_value_t = 20)]
    limit: u32,
    #[arg(long, default_value_t = 1)]
    page: u32,
}

impl Args {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let mut q = self.words.join(" ");
        // A URL has a limit too. With a little too much left, the hub still says that it cut it.
        q.truncate(q.ceil_char_boundary(LONGEST_QUERY + 1));
        let filter = SearchFilter {
            q,
            namespace: self.namespace,
            source: self.source,
            collection: self.collection,
            page: Some(self.page),
            limit: Some(self.limit),
            ..SearchFilter::default()
        };
        let client = context.client().await?;
        // The JSON lists what can be installed, and nothing else.
        let may_hear = context.is_signed_in()? && !context.json;
        let awaiting_review = async {
            match UnapprovedFilter::beside(&filter).filter(|_| may_hear) {
                Some(filter) => client.unapproved(&filter).await,
                None => Ok(Vec::new()),
            }
        };
        let (found, waiting) = tokio::try_join!(client.search(&filter), awaiting_review)?;
        output::warn(&found.notices);
        context.print(&found.hits, |text| {
            if !found.hits.is_empty() {
                hits(text, &found);
            } else if found.matches > 0 {
                text.line(format!("There is no page {}.", self.page));
            } else if !waiting.is_empty() {
                text.line("No approved skill matches.");
            } else if filter.source.is_some() {
                text.line(format!("No skill matches. {NAMES}"));
            } else {
                text.line("No skill matches. Try other words.");
            }
            unapproved(text, &waiting);
        })
    }
}

fn hits(text: &mut Text, found: &Found) {
    for hit in &found.hits {
        let skill = &hit.skill;
        let copies = hit.and_named_copies().map(|copies| format!(", {copies}"));
        text.line(format!(
            "{} {}, from {}{}",
            skill.name(),
            skill.version_and_tag(),
            skill.source,
            copies.unwrap_or_default(),
        ));
        text.line(format!("    {}", excerpt(&skill.description)));
        text.line(format!("    Matched by {}", hit.matched));
    }
    if let Some(page) = found.next_page {
        let all = count(found.matches as usize, "skill");
        text.line("");
        text.line(format!("{all} match. `--page {page}` shows more."));
    }
}

fn unapproved(text: &mut Text, found: &[Unapproved]) {
    let Some(first) = found.first() else {
        return;
    };
    text.line("");
    text.headings(&["ITEM", "NAME", "SOURCE", "PATH", "STATE"]);
    for one in found {
        let state = if one.requested {
            "not approved; you have asked for it"
        } else {
            "not approved"
        };
        text.row(&[&one.item, &one.name, &one.source, &one.path, &state]);
    }
    text.line("");
    text.line(format!(
        "To have one reviewed first: `headwater request --item {} --reason TEXT`",
        first.item
    ));
}
