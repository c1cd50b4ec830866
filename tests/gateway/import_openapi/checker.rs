//! Checks a request against the original description. It shares no code with the importer.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::generate::FILE;
use crate::support::ReceivedRequest;

pub struct RequestChecker {
    description: Value,
}

pub struct Operation {
    pub id: String,
    path: String,
    method: String,
}

impl RequestChecker {
    pub fn new(text: &str) -> Self {
        let mut description = serde_yaml::from_str(text).unwrap();
        spell_out_nullable(&mut description);
        Self { description }
    }

    pub fn operations(&self) -> Vec<Operation> {
        let paths = self.description["paths"].as_object().unwrap().iter();
        let all = paths.flat_map(|(path, item)| {
            item.as_object()
                .unwrap()
                .iter()
                .map(move |(method, json)| (path, method, json))
        });
        all.filter_map(|(path, method, json)| {
            Some(Operation {
                id: json["operationId"].as_str()?.into(),
                path: path.clone(),
                method: method.clone(),
            })
        })
        .collect()
    }

    pub fn check(&self, operation: &Operation, request: &ReceivedRequest) {
        assert_eq!(request.method, operation.method.to_uppercase());
        let (path, query) = request
            .target
            .split_once('?')
            .unwrap_or((&request.target, ""));
        let mut sent: Vec<_> = url::form_urlencoded::parse(query.as_bytes())
            .map(|(name, value)| ("query", name.into(), value.into()))
            .collect();
        assert_eq!(
            path.split('/').count(),
            operation.path.split('/').count(),
            "{path}"
        );
        for (given, template) in path.split('/').zip(operation.path.split('/')) {
            match template.split(['{', '}']).collect::<Vec<_>>()[..] {
                [before, name, after] => {
                    let value = given
                        .strip_prefix(before)
                        .and_then(|rest| rest.strip_suffix(after))
                        .unwrap();
                    sent.push((
                        "path",
                        name.to_owned(),
                        percent_decode_str(value)
                            .decode_utf8()
                            .unwrap()
                            .into_owned(),
                    ));
                }
                _ => assert_eq!(given, template),
            }
        }

        let item = &self.description["paths"][&operation.path];
        let json = &item[&operation.method];
        let mut body = self.resolve(&json["requestBody"]).clone();
        for parameter in [item, json]
            .iter()
            .filter_map(|owner| owner["parameters"].as_array())
            .flatten()
        {
            let parameter = self.resolve(parameter);
            let [name, location] = ["name", "in"].map(|key| parameter[key].as_str().unwrap());
            let mut values: Vec<String> = sent
                .extract_if(.., |(sent_location, key, _)| {
                    *sent_location == location && key == name
                })
                .map(|(.., value)| value)
                .collect();
            values.extend(
                request
                    .header(&name.to_lowercase())
                    .filter(|_| location == "header")
                    .map(str::to_owned),
            );
            if location == "body" {
                let media_type = json["consumes"][0].as_str().unwrap_or("application/json");
                body = json!({ "required": parameter["required"], "content": { media_type: { "schema": parameter["schema"] } } });
            } else if location == "formData" {
                let media_type = json["consumes"][0].as_str().unwrap();
                body["content"][media_type]["schema"]["properties"][name] =
                    json!({ "type": "string", "format": parameter["type"] });
            } else if values.is_empty() {
                assert_ne!(
                    parameter["required"], true,
                    "{}: `{name}` is missing",
                    operation.id
                );
            } else {
                self.check_parameter(parameter, &values, &operation.id);
            }
        }
        sent.retain(|(location, ..)| *location == "query");
        assert!(
            sent.is_empty(),
            "{}: {sent:?} is not declared",
            operation.id
        );
        self.check_body(&body, request, &operation.id);
    }

    /// A parameter's text may mean itself or the JSON that it spells, alone or in a list.
    fn check_parameter(&self, parameter: &Value, values: &[String], id: &str) {
        let schema = parameter
            .get("schema")
            .cloned()
            .unwrap_or_else(|| json!({ "type": parameter["type"] }));
        let parsed = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| json!(text));
        let mut readings = vec![
            json!(values),
            values.iter().map(|value| parsed(value)).collect(),
        ];
        if let [only] = values {
            readings.extend([json!(only), parsed(only)]);
        }
        assert!(
            readings
                .iter()
                .any(|reading| self.validation_error(&schema, reading).is_none()),
            "{id}: {values:?} is not {parameter}"
        );
    }

    fn check_body(&self, body: &Value, request: &ReceivedRequest, id: &str) {
        let Some(content_type) = request.header("content-type") else {
            assert_ne!(body["required"], true, "{id}: the body is missing");
            assert!(request.body.is_empty(), "{id}: the body is missing");
            return;
        };
        let content_type = content_type.split("; boundary=").next().unwrap();
        let schema = body["content"]
            .get(content_type)
            .unwrap_or_else(|| panic!("{id} does not take {content_type}"));
        if content_type == "multipart/form-data" {
            self.check_parts(&schema["schema"], request, id);
        }
        let is_given = body["required"] == true || !request.body.is_empty();
        if content_type == "application/octet-stream" && is_given {
            assert_eq!(request.body, FILE, "{id}");
        }
        if content_type == "application/json" {
            assert_eq!(
                self.validation_error(&schema["schema"], &request.json()),
                None,
                "{id}: {}",
                request.text()
            );
        }
    }

    fn check_parts(&self, schema: &Value, request: &ReceivedRequest, id: &str) {
        let mut fields = json!({});
        for part in request.parts() {
            let declared = &schema["properties"][&part.name];
            assert!(declared.is_object(), "{id}: {part:?} is not declared");
            let is_file = declared["contentEncoding"] == "binary" || declared["format"] == "file";
            assert_eq!(part.filename.is_some(), is_file, "{id}: {part:?}");
            if is_file {
                assert_eq!(part.content, FILE, "{id}");
            }
            fields[&part.name] = String::from_utf8_lossy(&part.content).into();
        }
        assert_eq!(self.validation_error(schema, &fields), None, "{id}");
    }

    fn validation_error(&self, schema: &Value, value: &Value) -> Option<String> {
        let mut bundle = json!({ "allOf": [schema] });
        let mut waiting = vec![schema];
        // Only the parts that the schema refers to are copied in, because a whole description is
        // too slow to compile so often.
        while let Some(part) = waiting.pop() {
            waiting.extend(
                part.as_array()
                    .into_iter()
                    .flatten()
                    .chain(part.as_object().into_iter().flat_map(|all| all.values())),
            );
            if let Some(target) = part["$ref"]
                .as_str()
                .filter(|target| bundle.pointer(&target[1..]).is_none())
            {
                *target
                    .split('/')
                    .skip(1)
                    .fold(&mut bundle, |location, key| &mut location[key]) =
                    self.resolve(part).clone();
                waiting.push(self.resolve(part));
            }
        }
        let validator = jsonschema::options()
            .with_draft(jsonschema::Draft::Draft202012)
            .build(&bundle)
            .unwrap();
        validator
            .validate(value)
            .err()
            .map(|error| error.to_string())
    }

    fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        value["$ref"].as_str().map_or(value, |target| {
            self.description.pointer(&target[1..]).unwrap()
        })
    }
}

/// Rewrites Swagger's `x-nullable` in the form of JSON Schema.
fn spell_out_nullable(part: &mut Value) {
    if part.get("x-nullable") == Some(&json!(true)) && part.get("type").is_some() {
        part["type"] = json!([part["type"], "null"]);
    }
    match part {
        Value::Array(items) => {
            for item in items {
                spell_out_nullable(item);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                spell_out_nullable(member);
            }
        }
        _ => {}
    }
}
