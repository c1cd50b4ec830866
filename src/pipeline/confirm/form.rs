//! Turns a question into a form for a client, and reads the person's answer.

use serde_json::{Map, Value, json};

use crate::call::{Language, phrase};
use crate::plan::{Param, Question, Route};

const YES_OR_NO: &str = "ok";
/// A client refuses a form with any other keyword or format. The gateway still checks the answer
/// against the whole schema.
const KEYWORDS: [&str; 9] = [
    "type",
    "title",
    "description",
    "enum",
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
];
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub enum Answer {
    Accepted(Map<String, Value>),
    Declined,
    Unclear,
}

pub fn schema(question: &Question, route: &Route, language: Language) -> Value {
    if question.asks.is_empty() {
        let field =
            json!({ "type": "boolean", "title": phrase!(language, "Confirm", "Подтвердить") });
        return json!({
            "type": "object",
            "properties": { YES_OR_NO: field },
            "required": [YES_OR_NO],
        });
    }
    let asked = || question.asks.iter().map(|index| &route.params[*index]);
    let required: Value = asked()
        .filter(|param| param.is_needed())
        .map(|param| param.name.as_str())
        .collect();
    json!({
        "type": "object",
        "properties": asked().map(|param| (&param.name, field(param))).collect::<Value>(),
        "required": required,
    })
}

fn field(param: &Param) -> Value {
    let is_shown = |(keyword, value): &(&String, &Value)| match keyword.as_str() {
        "format" => FORMATS.iter().any(|format| value == format),
        keyword => KEYWORDS.contains(&keyword),
    };
    let keywords = param
        .schema
        .json
        .as_object()
        .into_iter()
        .flatten()
        .filter(is_shown);
    let mut field: Value = keywords
        .map(|(keyword, value)| (keyword, value.clone()))
        .collect();
    if field.get("enum").is_some() {
        field["type"] = "string".into();
    }
    field
}

pub fn read(question: &Question, route: &Route, response: Option<&Value>) -> Answer {
    let Some(response) = response else {
        return Answer::Unclear;
    };
    let content = &response["content"];
    let asked = || question.asks.iter().map(|index| &route.params[*index].name);
    match response["action"].as_str() {
        Some("decline" | "cancel") => Answer::Declined,
        Some("accept") if question.asks.is_empty() => match content[YES_OR_NO] {
            Value::Bool(true) => Answer::Accepted(Map::new()),
            Value::Bool(false) => Answer::Declined,
            _ => Answer::Unclear,
        },
        Some("accept") if content[YES_OR_NO] == false && !asked().any(|name| name == YES_OR_NO) => {
            Answer::Declined
        }
        Some("accept") if content.is_object() => Answer::Accepted(
            asked()
                .filter_map(|name| Some((name.clone(), content.get(name)?.clone())))
                .collect(),
        ),
        _ => Answer::Unclear,
    }
}
