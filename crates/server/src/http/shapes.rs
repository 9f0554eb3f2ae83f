//! What a route takes and gives, for the API's description.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::params::Params;

/// The schemas of one route.
pub(crate) struct Shapes {
    pub path: Schema,
    pub query: Schema,
    pub body: Schema,
    pub reply: Schema,
}

pub(crate) type Describe = fn(&mut SchemaGenerator) -> Shapes;

/// Stands for a body of raw bytes.
#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "binary"))]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] String);

impl Shapes {
    pub fn of<P, Body, Reply>(generator: &mut SchemaGenerator) -> Self
    where
        P: Params<Path: JsonSchema, Query: JsonSchema>,
        Body: JsonSchema,
        Reply: JsonSchema,
    {
        Self {
            path: P::Path::json_schema(generator),
            query: P::Query::json_schema(generator),
            body: generator.subschema_for::<Body>(),
            reply: generator.subschema_for::<Reply>(),
        }
    }
}
