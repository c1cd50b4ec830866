//! Turns a question into a form for a client, and reads the person's answer.

use serde_json::{Map, Value, json};

use crate::call::{Language, phrase};
use crate::plan::{Choice, Param, Question, Route};

const YES_OR_NO: &str = "ok";
/// A client refuses a form with any other keyword or format. The gateway still checks the answer
/// against the whole schema.
const KEYWORDS: [&str; 8] = [
    "type",
    "title",
    "description",
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
];
const LIST_KEYWORDS: [&str; 6] = [
    "type",
    "title",
    "description",
    "default",
    "minItems",
    "maxItems",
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
    let schema = &param.schema.json;
    let list = Choice::all_of_list(schema);
    let is_shown = |(keyword, value): &(&String, &Value)| match keyword.as_str() {
        keyword if list.is_some() => LIST_KEYWORDS.contains(&keyword),
        "format" => FORMATS.iter().any(|format| value == format),
        keyword => KEYWORDS.contains(&keyword),
    };
    let keywords = schema.as_object().into_iter().flatten().filter(is_shown);
    let mut field: Value = keywords
        .map(|(keyword, value)| (keyword, value.clone()))
        .collect();
    if let Some(choices) = list {
        field["items"] = if has_titles(&choices) {
            json!({ "anyOf": branches(&choices) })
        } else {
            json!({ "type": "string", "enum": values(&choices) })
        };
    } else if let Some(choices) = Choice::all_of(schema) {
        field["type"] = "string".into();
        match (has_titles(&choices), schema.get("enum")) {
            (false, _) => field["enum"] = values(&choices),
            (true, None) => field["oneOf"] = branches(&choices),
            // An `enum` stays one, because every client can show that.
            (true, Some(_)) => {
                field["enum"] = values(&choices);
                field["enumNames"] = choices.iter().map(title).collect();
            }
        }
    }
    field
}

fn has_titles(choices: &[Choice]) -> bool {
    choices.iter().any(|choice| choice.title.is_some())
}

fn title<'a>(choice: &Choice<'a>) -> &'a str {
    choice.title.unwrap_or(choice.value)
}

fn values(choices: &[Choice]) -> Value {
    choices.iter().map(|choice| choice.value).collect()
}

fn branches(choices: &[Choice]) -> Value {
    let branch = |choice: &Choice| json!({ "const": choice.value, "title": title(choice) });
    choices.iter().map(branch).collect()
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
