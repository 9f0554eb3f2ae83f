//! The API's description, made from the routes themselves.

use headwater_protocol::Error;
use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::http::{Route, Shapes};

pub(crate) fn document(routes: &[Route]) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = Map::new();
    for route in routes {
        let Some(describe) = route.describe else {
            continue;
        };
        let shapes = describe(&mut generator);
        let path = route.path.replace("{*", "{");
        let method = route.method.as_str().to_lowercase();
        let operation = operation(route, &path, shapes, &mut generator);
        paths.entry(path).or_insert(json!({}))[method] = operation;
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Headwater", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }, {}],
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
        },
    })
}

fn operation(route: &Route, path: &str, shapes: Shapes, generator: &mut SchemaGenerator) -> Value {
    let mut parameters = Vec::new();
    // One type may serve several paths, and have a field that this one lacks.
    let in_path = fields(&shapes.path).filter(|(name, _)| path.contains(&format!("{{{name}}}")));
    for (name, schema) in in_path {
        parameters.push(json!({ "name": name, "in": "path", "required": true, "schema": schema }));
    }
    for (name, schema) in fields(&shapes.query) {
        parameters.push(json!({
            "name": name,
            "in": "query",
            "required": false,
            "schema": schema,
        }));
    }
    let error = generator.subschema_for::<Error>();
    let mut operation = json!({
        "summary": route.about,
        "x-needs": route.needs.to_string(),
        "parameters": parameters,
        "responses": {
            "200": { "description": "Done", "content": content(shapes.reply) },
            "default": { "description": "Refused or failed", "content": content(error) },
        },
    });
    if !route.method.is_safe() {
        operation["requestBody"] = json!({ "content": content(shapes.body) });
    }
    operation
}

fn fields(schema: &Schema) -> impl Iterator<Item = (&String, &Value)> {
    let properties = schema.get("properties").and_then(Value::as_object);
    properties.into_iter().flatten()
}

fn content(schema: Schema) -> Value {
    let media_type = match schema.get("format").and_then(Value::as_str) {
        Some("binary") => "application/octet-stream",
        _ => "application/json",
    };
    json!({ media_type: { "schema": schema } })
}
