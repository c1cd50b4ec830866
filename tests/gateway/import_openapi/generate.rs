//! Generates values for a tool's input schema, from a fixed seed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

/// The content of every file.
pub const FILE: &[u8] = b"\xff\0\r\n--\r\n";

pub struct Generator {
    runner: TestRunner,
    /// An optional property is given this many times out of 4.
    pub fullness: usize,
}

impl Generator {
    pub fn new() -> Self {
        Self {
            runner: TestRunner::deterministic(),
            fullness: 0,
        }
    }

    pub fn valid(&mut self, schema: &Value) -> Value {
        let validator = jsonschema::options()
            .should_validate_formats(true)
            .build(schema)
            .unwrap();
        let mut attempts = (0..200).map(|_| self.attempt(schema));
        attempts
            .find(|value| validator.is_valid(value))
            .unwrap_or_else(|| panic!("nothing fits {schema}"))
    }

    fn draw<T: Strategy>(&mut self, strategy: T) -> T::Value {
        strategy.new_tree(&mut self.runner).unwrap().current()
    }

    fn pick<'a>(&mut self, options: &'a Value) -> &'a Value {
        options
            .as_array()
            .map_or(options, |options| &options[self.draw(0..options.len())])
    }

    fn attempt(&mut self, schema: &Value) -> Value {
        if let Some(values) = schema.get("enum") {
            return self.pick(values).clone();
        }
        if let Some(branches) = schema.get("anyOf") {
            let mut merged = schema.as_object().unwrap().clone();
            merged.remove("anyOf");
            merged.extend(self.pick(branches).as_object().unwrap().clone());
            return self.attempt(&merged.into());
        }
        let count = |key: &str, default| schema[key].as_u64().unwrap_or(default) as usize;
        match self.pick(&schema["type"]).as_str().unwrap_or("string") {
            "null" => Value::Null,
            "boolean" => self.draw(any::<bool>()).into(),
            "integer" | "number" => {
                let minimum = schema["minimum"].as_f64().unwrap_or(0.0).max(-1000.0) as i64;
                self.draw(
                    minimum
                        ..=schema["maximum"]
                            .as_f64()
                            .map_or(minimum + 1000, |maximum| {
                                (minimum + 1000).min(maximum as i64)
                            }),
                )
                .into()
            }
            "array" => (0..count("minItems", 1).min(count("maxItems", 1000)))
                .map(|_| self.attempt(&schema["items"]))
                .collect(),
            "object" => self.object(schema),
            _ if schema["contentEncoding"] == "base64" => BASE64_STANDARD.encode(FILE).into(),
            _ if schema["description"]
                .as_str()
                .is_some_and(|text| text.starts_with("The filename")) =>
            {
                json!("a é.bin")
            }
            _ => match (schema["format"].as_str(), schema["pattern"].as_str()) {
                (_, Some(pattern)) => self
                    .draw(
                        &*pattern
                            .trim_start_matches('^')
                            .trim_end_matches('$')
                            .replace("\\d", "[0-9]"),
                    )
                    .into(),
                (Some("date-time"), _) => json!("2026-01-01T12:00:00+03:00"),
                (Some("date"), _) => json!("2026-01-01"),
                (Some("uri"), _) => json!("https://a.example/?b=c&d"),
                _ => {
                    let length = count("minLength", 0).max(count("maxLength", 6).min(6));
                    self.draw(&*format!(
                        "[a-z][a-z&=/?%+,\"é#]{{{}}}",
                        length.saturating_sub(1)
                    ))
                    .into()
                }
            },
        }
    }

    fn object(&mut self, schema: &Value) -> Value {
        let mut object = json!({});
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let lists = [&schema["required"], &schema["allOf"][0]["required"]];
            let is_required = lists
                .iter()
                .filter_map(|names| names.as_array())
                .flatten()
                .any(|required| required == name);
            if is_required || self.draw(0..4_usize) < self.fullness {
                object[name] = self.attempt(property);
            }
        }
        if schema["additionalProperties"].is_object() {
            object["other"] = self.attempt(&schema["additionalProperties"]);
        }
        object
    }
}
