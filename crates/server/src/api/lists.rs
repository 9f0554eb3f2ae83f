//! Lists that have no bound. They are one JSON array, which is read and sent a page at a time.

use axum::Json;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use headwater_core::Share;
use headwater_protocol::api::{ReviewFilter, ReviewItem, Skill, SkillFilter, Source, SourceFilter};
use headwater_protocol::{ErrorKind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::{Answer, Call, Declaration, Door, Params, Shapes, Stateless};

const PAGE_ROWS: u32 = 200;
/// A page as rows, and as JSON.
const PAGE_MEMORY: u64 = 1 << 20;

/// A filter whose list can be taken up again after any row.
pub(super) trait Paged:
    Params<Path: JsonSchema, Query: JsonSchema> + Clone + 'static
{
    type Row: Serialize + JsonSchema + Send;

    fn limit(&mut self) -> &mut Option<u32>;

    fn resume_after(&mut self, row: &Self::Row);

    fn has_one_page(&self) -> bool {
        false
    }
}

impl Paged for SkillFilter {
    type Row = Skill;

    fn limit(&mut self) -> &mut Option<u32> {
        &mut self.limit
    }

    fn resume_after(&mut self, skill: &Skill) {
        self.after = Some(format!("{}/{}", skill.namespace, skill.slug));
    }

    fn has_one_page(&self) -> bool {
        let words = self.q.as_deref().unwrap_or_default();
        !words.trim().is_empty()
    }
}

impl Paged for ReviewFilter {
    type Row = ReviewItem;

    fn limit(&mut self) -> &mut Option<u32> {
        &mut self.limit
    }

    fn resume_after(&mut self, item: &ReviewItem) {
        self.after = Some(item.id);
    }
}

impl Paged for SourceFilter {
    type Row = Source;

    fn limit(&mut self) -> &mut Option<u32> {
        &mut self.limit
    }

    fn resume_after(&mut self, source: &Source) {
        self.after = Some(source.id);
    }
}

impl Declaration<'_> {
    /// A route of the API that gives the rows that a filter lets through.
    pub(super) fn list<P, F>(self, read: impl Fn(Call, P) -> F + Stateless)
    where
        P: Paged,
        F: Answer<Vec<P::Row>>,
    {
        self.shapes(Shapes::of::<P, (), Vec<P::Row>>)
            .reply(move |call, filter| send(call, filter, read));
    }
}

async fn send<P: Paged, F: Answer<Vec<P::Row>>>(
    call: Call,
    mut filter: P,
    read: impl Fn(Call, P) -> F + Stateless,
) -> Result<Response> {
    let rows_left = filter.limit().unwrap_or(u32::MAX);
    if rows_left <= PAGE_ROWS || filter.has_one_page() || call.door == Door::InProcess {
        return Ok(Json(read(call, filter).await?).into_response());
    }
    let mut pages = Pages {
        _share: call.store.budget.request(PAGE_MEMORY).await?,
        call,
        filter,
        rows_left,
    };
    // Until the first page is read, a refusal can still have its own status.
    let Some(mut first) = pages.next(read).await? else {
        return Ok(Json(Vec::<P::Row>::new()).into_response());
    };
    first[0] = b'[';
    let rest = stream::try_unfold(pages, move |mut pages| async move {
        let page = pages.next(read).await;
        page.map(|page| page.map(|page| (page, pages)))
    });
    let array = stream::iter([Ok(first)])
        .chain(rest)
        .chain(stream::iter([Ok(b"]".to_vec())]))
        .inspect_err(|error| tracing::error!("a list broke off: {error}"));
    let headers = [(CONTENT_TYPE, "application/json")];
    Ok((headers, Body::from_stream(array)).into_response())
}

/// What is left of a list.
struct Pages<P> {
    call: Call,
    filter: P,
    rows_left: u32,
    _share: Share,
}

impl<P: Paged> Pages<P> {
    /// The next rows as JSON, each after a comma.
    ///
    /// Only an empty page ends the list. A short one may have lost a row while it was being read.
    async fn next<F>(&mut self, read: impl Fn(Call, P) -> F) -> Result<Option<Vec<u8>>>
    where
        F: Answer<Vec<P::Row>>,
    {
        if self.rows_left == 0 {
            return Ok(None);
        }
        *self.filter.limit() = Some(self.rows_left.min(PAGE_ROWS));
        let rows = read(self.call.clone(), self.filter.clone()).await?;
        let Some(last) = rows.last() else {
            return Ok(None);
        };
        self.filter.resume_after(last);
        self.rows_left = self.rows_left.saturating_sub(rows.len() as u32);
        let mut json = Vec::new();
        for row in &rows {
            json.push(b',');
            serde_json::to_writer(&mut json, row)
                .map_err(|error| ErrorKind::Unavailable.error(error))?;
        }
        Ok(Some(json))
    }
}
