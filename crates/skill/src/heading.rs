//! What a package says of itself, in its front matter or its manifest.

pub(crate) struct Heading {
    pub name: Option<String>,
    pub description: String,
    pub licence: Option<String>,
}
