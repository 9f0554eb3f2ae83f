//! The API's description, made from the routes themselves.

use headwater_protocol::Error;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

pub(crate) type Describe = fn(&mut SchemaGenerator) -> [Schema; 3];

/// Stands for a body of raw bytes.
#[derive(JsonSchema)]
#[schemars(inline, extend("format" = "binary"))]
pub(crate) struct Binary(#[expect(dead_code, reason = "only its schema is used")] String);

pub(crate) fn shapes<Params: JsonSchema, Body: JsonSchema, Reply: JsonSchema>(
    generator: &mut SchemaGenerator,
) -> [Schema; 3] {
    [
        Params::json_schema(generator),
        generator.subschema_for::<Body>(),
        generator.subschema_for::<Reply>(),
    ]
}

pub(crate) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let (mut generator, mut paths) = (settings.into_generator(), Map::new());
    let content = |schema: Schema| {
        let is_binary = schema
            .get("format")
            .is_some_and(|format| format == "binary");
        json!({ if is_binary { "application/octet-stream" } else { "application/json" }: { "schema": schema } })
    };
    for route in crate::routes() {
        let Some([params, body, reply]) = route.describe.map(|describe| describe(&mut generator))
        else {
            continue;
        };
        let path = route.path.replace("{*", "{");
        let in_path = |name: &str| path.contains(&format!("{{{name}}}"));
        let properties = params
            .get("properties")
            .and_then(Value::as_object)
            .into_iter()
            .flatten();
        let parameters = properties.map(|(name, schema)| {
            json!({ "name": name, "in": if in_path(name) { "path" } else { "query" }, "required": in_path(name), "schema": schema })
        });
        let mut operation = json!({
            "summary": route.about,
            "x-needs": route.needs.to_string(),
            "parameters": parameters.collect::<Vec<_>>(),
            "responses": {
                "200": { "description": "Done", "content": content(reply) },
                "default": { "description": "Refused or failed", "content": content(generator.subschema_for::<Error>()) },
            },
        });
        if !route.method.is_safe() {
            operation["requestBody"] = json!({ "content": content(body) });
        }
        paths.entry(&path).or_insert(json!({}))[route.method.as_str().to_lowercase()] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Headwater", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }, {}],
        "paths": paths,
        "components": { "schemas": generator.take_definitions(true), "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}
