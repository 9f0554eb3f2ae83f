//! The protocols of agents' own installers. Each is a view of what the catalogue offers.

mod cache;
mod clawhub;
mod index;
mod marketplace;
mod openclaw;

use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE, ETAG};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
pub(crate) use cache::Cache;
use headwater_protocol::Result;
use headwater_protocol::api::Skill;
use serde::de::DeserializeOwned;

use crate::Needs;
use crate::call::Call;
use crate::reply::Style;
use crate::route::{Answer, Plain, Routes};

pub(crate) fn routes(routes: &mut Routes) {
    [
        index::routes,
        marketplace::routes,
        clawhub::routes,
        openclaw::routes,
    ]
    .iter()
    .for_each(|add| add(routes));
}

impl Routes {
    fn offer<P: DeserializeOwned + Send, R: IntoResponse, F: Answer<R>>(
        &mut self,
        path: &str,
        about: &'static str,
        handler: impl Fn(Call, P) -> F + Plain,
    ) {
        self.add(
            Method::GET,
            path,
            Needs::Nothing,
            Style::Text,
            about,
            move |call: Call, _| async move { handler(call.clone(), call.params()?).await },
        );
    }
}

fn file_name(skill: &Skill) -> String {
    format!("{}-{}.zip", skill.slug, skill.version)
}

impl Call {
    async fn zip(&self, skill: &Skill) -> Result<Response> {
        let (size, bytes) = self.catalogue.archive(skill).await?;
        let headers = [
            (CONTENT_TYPE, "application/zip".to_owned()),
            (CONTENT_LENGTH, size.to_string()),
            (
                CONTENT_DISPOSITION,
                format!("attachment; filename=\"{}\"", file_name(skill)),
            ),
            (ETAG, format!("\"{}\"", skill.archive_digest)),
        ];
        Ok((headers, Body::from_stream(bytes)).into_response())
    }

    /// A proxy that compresses makes a tag weak, so only the quoted part is compared.
    pub(crate) fn unless_known(&self, response: Response) -> Response {
        let tag = response.headers().get(ETAG).filter(|tag| {
            self.header("if-none-match")
                .zip(tag.to_str().ok())
                .is_some_and(|(known, tag)| known.contains(tag))
        });
        match tag {
            Some(tag) => (StatusCode::NOT_MODIFIED, [(ETAG, tag.clone())]).into_response(),
            None => response,
        }
    }
}
