//! What a handler reads from a request's address.

use headwater_protocol::api::{
    DiffOptions, McpFilter, OriginFilter, PolicyOf, RequestFilter, ReviewFilter, RolloutFilter,
    RunFilter, SearchFilter, SkillFilter, SkillRef, SourceFilter, TakeBack, TokenFilter,
    UnapprovedFilter, UploadTo,
};
use headwater_protocol::{ErrorKind, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded;

/// A handler's parameters. The path and the query are read apart, each into a type of its own,
/// so a query can never supply what a path leaves out.
///
/// Most types come wholly from one of the two: see [`in_path`] and [`in_query`].
pub(crate) trait Params: Send + Sized {
    type Path: DeserializeOwned;
    type Query: DeserializeOwned;

    fn join(path: Self::Path, query: Self::Query) -> Self;
}

/// Says that these types are read from the path alone.
macro_rules! in_path {
    ($($name:ty),+) => {$(
        impl $crate::http::Params for $name {
            type Path = Self;
            type Query = $crate::http::Nothing;

            fn join(path: Self, _: Self::Query) -> Self {
                path
            }
        }
    )+};
}

/// Says that these types are read from the query alone.
macro_rules! in_query {
    ($($name:ty),+) => {$(
        impl $crate::http::Params for $name {
            type Path = $crate::http::Nothing;
            type Query = Self;

            fn join(_: Self::Path, query: Self) -> Self {
                query
            }
        }
    )+};
}

pub(crate) use {in_path, in_query};

in_path!(Nothing, Id, Name, SkillRef);
in_query!(Before, McpFilter, OriginFilter, TakeBack, UploadTo);
in_query!(PolicyOf, RequestFilter, SearchFilter, UnapprovedFilter);
in_query!(RolloutFilter, TokenFilter);
in_query!(ReviewFilter, RunFilter, SkillFilter, SourceFilter);

/// No parameters, or no body.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Nothing {}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Id {
    pub id: i64,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Name {
    pub name: String,
}

/// A page of a list that runs from the newest id to the oldest.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Before {
    pub before: Option<i64>,
}

/// A query that may narrow a view to one file.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct OneFile {
    file: Option<String>,
}

/// The review item in the path, and in the query what to show of it.
pub(crate) struct InItem {
    pub id: i64,
    pub options: DiffOptions,
}

impl Params for InItem {
    type Path = Id;
    type Query = DiffOptions;

    fn join(Id { id }: Id, options: DiffOptions) -> Self {
        Self { id, options }
    }
}

/// The version in the path, and perhaps a file in the query.
pub(crate) struct InVersion {
    pub skill: SkillRef,
    pub file: Option<String>,
}

impl Params for InVersion {
    type Path = SkillRef;
    type Query = OneFile;

    fn join(skill: SkillRef, OneFile { file }: OneFile) -> Self {
        Self { skill, file }
    }
}

/// Reads a query, or the body of a form.
pub(crate) fn from_form<T: DeserializeOwned>(form: &[u8]) -> Result<T> {
    from_pairs(form_urlencoded::parse(form))
}

/// A field that was left empty counts as not given.
pub(super) fn from_pairs<T: DeserializeOwned>(
    pairs: impl Iterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<T> {
    let mut given = form_urlencoded::Serializer::new(String::new());
    given.extend_pairs(pairs.filter(|(_, value)| !value.as_ref().is_empty()));
    serde_html_form::from_str(&given.finish())
        .map_err(|error| ErrorKind::Invalid.error(format!("a parameter is wrong: {error}")))
}
