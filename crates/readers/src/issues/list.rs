//! Reads one of a repository's lists to its true end, and says whether that was proved.

use std::collections::{BTreeMap, BTreeSet};

use headwater_snapshot::Instant;
use headwater_upstream::Error;
use headwater_upstream::github::Github;

use super::post::Post;
use crate::Window;

const PAGE_SIZE: usize = 100;
const MOST_PASSES: usize = 4;
/// GitHub ends a long listing as if it were whole: near 30,000 comments, and some lists at 10,000.
const LONGEST_TRUSTED_LISTING: usize = 9_000;

/// The issues or the comments of a repository, oldest first.
pub(super) struct List<'a> {
    pub github: &'a Github,
    /// Ends in `?` or `&`.
    pub path: String,
    pub window: &'a Window,
    /// Those in the window, by id. What was read stays here if a later call fails.
    pub posts: BTreeMap<u64, Post>,
}

/// How far a list could be trusted.
pub(super) enum Reach {
    Whole,
    KeptShifting,
    /// GitHub would list nothing after this time, though there may be more.
    CutAt(Instant),
}

/// One reading of the whole list, in one listing or several.
#[derive(Default)]
struct Pass {
    /// Those before the interval are here too, as they also shift the pages.
    ids: BTreeSet<u64>,
    pages: usize,
    cut_at: Option<Instant>,
}

/// A request, and the pages that follow from it.
struct Listing {
    pages: usize,
    /// When its last post was created, if GitHub may have ended it early.
    doubtful_end: Option<Instant>,
}

impl List<'_> {
    /// Pages are offsets: when a post goes, the next page's first one moves onto a page that was
    /// read. So a list of several pages is read again, until two passes agree.
    pub async fn read(&mut self) -> Result<Reach, Error> {
        let mut earlier_ids = None;
        for _ in 0..MOST_PASSES {
            let pass = self.read_pass().await?;
            if let Some(time) = pass.cut_at {
                return Ok(Reach::CutAt(time));
            }
            if pass.pages == 1 || earlier_ids.as_ref() == Some(&pass.ids) {
                self.posts.retain(|id, _| pass.ids.contains(id));
                return Ok(Reach::Whole);
            }
            earlier_ids = Some(pass.ids);
        }
        Ok(Reach::KeptShifting)
    }

    /// Where a listing may have been ended early, asks for another that starts there.
    async fn read_pass(&mut self) -> Result<Pass, Error> {
        let mut pass = Pass::default();
        let mut since = self.window.since;
        let mut most_pages = 0;
        loop {
            let listing = self.read_listing(since, &mut pass.ids).await?;
            pass.pages += listing.pages;
            // GitHub has just served a longer one, so it did not end this one for its length.
            let is_short = listing.pages < most_pages;
            let Some(end) = listing.doubtful_end.filter(|_| !is_short) else {
                return Ok(pass);
            };
            if Some(end) <= since {
                pass.cut_at = Some(end);
                return Ok(pass);
            }
            since = Some(end);
            most_pages = listing.pages;
        }
    }

    async fn read_listing(
        &mut self,
        since: Option<Instant>,
        ids: &mut BTreeSet<u64>,
    ) -> Result<Listing, Error> {
        let mut path = format!(
            "{}sort=created&direction=asc&per_page={PAGE_SIZE}",
            self.path
        );
        // `since` is by the time of the last update, so it hides nothing that was created later.
        if let Some(since) = since.and_then(|at| Instant::from_unix(at.unix_seconds() - 1, 0)) {
            path += &format!("&since={}Z", since.to_the_second());
        }
        let mut next = Some(self.github.api_url(&path));
        let mut page_sizes = Vec::new();
        let mut newest = None;
        let mut has_passed_the_window = false;
        while let Some(url) = next {
            let (page, link) = self.github.page::<Vec<Post>>(url).await?;
            page_sizes.push(page.len());
            let is_too_new =
                |post: &Post| self.window.before.is_some_and(|end| post.created_at >= end);
            has_passed_the_window = !page.is_empty() && page.iter().all(is_too_new);
            next = link.filter(|_| !has_passed_the_window);
            for post in page {
                newest = newest.max(Some(post.created_at));
                if !is_too_new(&post) {
                    ids.insert(post.id);
                }
                if self.window.contains(post.created_at) {
                    self.posts.insert(post.id, post);
                }
            }
        }
        let may_go_on = !has_passed_the_window && may_be_cut(&page_sizes);
        Ok(Listing {
            pages: page_sizes.len(),
            doubtful_end: newest.filter(|_| may_go_on),
        })
    }
}

/// A listing that ends on a full page, or is very long, may have met a limit.
fn may_be_cut(page_sizes: &[usize]) -> bool {
    let ends_on_a_full_page = match page_sizes {
        [first, .., last] => last >= first,
        only => only == [PAGE_SIZE],
    };
    ends_on_a_full_page || page_sizes.iter().sum::<usize>() > LONGEST_TRUSTED_LISTING
}
