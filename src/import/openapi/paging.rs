//! Finds how an operation's answers are paged.
//!
//! A route with `page` answers with the rows alone, and says that it has sent them all. So it gets
//! one only if the description shows where the rows are, how to ask for more, and that the answer
//! holds nothing else of value.

use serde_json::{Value, json};

use super::documents::Documents;
use super::merged_schema::MergedSchema;
use super::operation::Operation;
use super::{list, members};
use crate::call::is_json;
use crate::import::names;

/// What a token is called, without `next`, as `normalized` spells it.
const TOKEN_NAMES: [&str; 7] = [
    "cursor",
    "pagecursor",
    "token",
    "pagetoken",
    "paginationtoken",
    "continuationtoken",
    "marker",
];
/// The objects in which an answer keeps facts about its page.
const SECTIONS: [&str; 8] = [
    "meta",
    "metadata",
    "responsemetadata",
    "pagination",
    "paging",
    "page",
    "pageinfo",
    "links",
];
/// A field whose name has only these words is about the page, and a caller does not need it.
const PAGE_WORDS: [&str; 29] = [
    "count",
    "current",
    "cursor",
    "etag",
    "first",
    "has",
    "is",
    "items",
    "kind",
    "last",
    "limit",
    "marker",
    "max",
    "more",
    "next",
    "object",
    "offset",
    "page",
    "pages",
    "per",
    "prev",
    "previous",
    "results",
    "size",
    "token",
    "total",
    "truncated",
    "continuation",
    "pagination",
];

/// How an operation is paged.
pub struct Paging<'a> {
    /// The route's `page` section.
    pub section: Value,
    /// The parameter that takes the token. The gateway fills it, so it is no argument.
    pub parameter: Option<&'a Value>,
}

/// A field of an answer.
struct Field<'a> {
    name: &'a str,
    schema: MergedSchema<'a>,
}

pub fn of<'a>(operation: &Operation<'a>, parameters: &[&'a Value]) -> Option<Paging<'a>> {
    if operation.method != "GET" {
        return None;
    }
    let documents = operation.documents;
    let responses = &operation.json["responses"];
    let success = ["200", "2XX"].iter().find_map(|key| responses.get(key))?;
    let response = documents.resolved(success).ok()?;
    let answer = MergedSchema::of(&[json_schema(operation, response)?], documents).ok()?;
    let items = rows(&answer)?;
    if let Some((next, parameter)) = token(&answer, parameters, documents) {
        return Some(Paging {
            section: json!({ "items": template(&items), "next": template(&next), "as": parameter["name"] }),
            parameter: Some(parameter),
        });
    }
    let has_link = members(&response["headers"]).any(|(name, _)| name.eq_ignore_ascii_case("link"));
    has_link.then(|| Paging {
        section: json!({ "items": template(&items), "next": template("response.links.next") }),
        parameter: None,
    })
}

fn template(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

/// Returns the schema of a response, if the gateway will get it as JSON.
fn json_schema<'a>(operation: &Operation, response: &'a Value) -> Option<&'a Value> {
    if let Some(schema) = response.get("schema") {
        let produces = list(operation.inherited("produces"));
        let has_json = produces.iter().filter_map(Value::as_str).any(is_json);
        return (has_json || produces.is_empty()).then_some(schema);
    }
    let (_, media) = members(&response["content"]).find(|(media_type, _)| is_json(media_type))?;
    media.get("schema")
}

/// Returns the expression for the rows, if the answer is a list or holds just one.
fn rows(answer: &MergedSchema) -> Option<String> {
    if answer.types() == ["array"] {
        return Some("result".into());
    }
    let (lists, others): (Vec<_>, Vec<_>) = fields(answer)?.into_iter().partition(Field::is_list);
    let [rows] = &lists[..] else {
        return None;
    };
    if !others.iter().all(Field::is_about_the_page) {
        return None;
    }
    let is_always_a_list = answer.required().contains(&rows.name) && !rows.schema.is_nullable();
    // Many services leave an empty list out. Text, such as a sign-in page, must still be an error.
    let fallback = if is_always_a_list {
        ""
    } else {
        " | default([], true) if result is not string else result"
    };
    Some(format!("result{}{fallback}", rows.access()?))
}

/// Returns the expression for the next page's token, and the parameter that takes it.
fn token<'a>(
    answer: &MergedSchema,
    parameters: &[&'a Value],
    documents: &Documents,
) -> Option<(String, &'a Value)> {
    let mut candidates = Vec::new();
    for field in fields(answer)? {
        for inner in fields(&field.schema).unwrap_or_default() {
            if let Some(name) = inner.token_name() {
                let section = format!("(result{} | default({{}}, true))", field.access()?);
                candidates.push((name, section + &inner.access()?));
            }
        }
        if let Some(name) = field.token_name() {
            candidates.push((name, format!("result{}", field.access()?)));
        }
    }
    let [(name, expression)] = &candidates[..] else {
        return None;
    };
    let takes_it = |parameter: &&Value| {
        let own_name = normalized(parameter["name"].as_str().unwrap_or_default());
        let schema = parameter.get("schema").unwrap_or(parameter);
        // A parameter that is only called `token` is more often a credential.
        (own_name == *name && name != "token" || own_name == format!("next{name}"))
            && parameter["in"] == "query"
            && parameter["required"] != true
            && MergedSchema::of(&[schema], documents).is_ok_and(|schema| is_text(&schema))
    };
    match parameters
        .iter()
        .copied()
        .filter(takes_it)
        .collect::<Vec<_>>()[..]
    {
        [parameter] => Some((expression.clone(), parameter)),
        _ => None,
    }
}

/// Returns `None` unless the schema names every field of an object.
fn fields<'a>(schema: &MergedSchema<'a>) -> Option<Vec<Field<'a>>> {
    if !schema.is_plain_object() {
        return None;
    }
    let field = |name| {
        let schema = MergedSchema::of(&schema.property_schemas(name), schema.documents).ok()?;
        Some(Field { name, schema })
    };
    schema.property_names().into_iter().map(field).collect()
}

impl Field<'_> {
    fn is_about_the_page(&self) -> bool {
        let types = value_types(&self.schema);
        if types == ["object"] {
            let holds_a_list =
                fields(&self.schema).is_some_and(|inner| inner.iter().any(Self::is_list));
            return SECTIONS.contains(&&*normalized(self.name)) && !holds_a_list;
        }
        // A field such as `results` whose type is unclear may be the rows themselves.
        let is_scalar = |name: &&str| !["array", "object"].contains(name);
        let name = names::snake_case(self.name);
        !types.is_empty()
            && types.iter().all(is_scalar)
            && name.split('_').all(|word| PAGE_WORDS.contains(&word))
    }

    fn is_list(&self) -> bool {
        value_types(&self.schema) == ["array"]
    }

    /// Returns `cursor` for a field `next_cursor`. A number is no token, because a service may end
    /// its pages with 0 or -1.
    fn token_name(&self) -> Option<String> {
        let name = normalized(self.name).strip_prefix("next")?.to_owned();
        let is_url = matches!(
            self.schema.keyword("format").as_str(),
            Some("uri" | "url" | "uri-reference")
        );
        (TOKEN_NAMES.contains(&&*name) && is_text(&self.schema) && !is_url).then_some(name)
    }

    /// Returns how a template reads the field, or `None` if its name could change the template.
    fn access(&self) -> Option<String> {
        let name = self.name;
        let has_only = |signs: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || signs.contains(c);
            name.chars().all(is_allowed)
        };
        if has_only("_") && name.starts_with(|c: char| !c.is_ascii_digit()) {
            Some(format!(".{name}"))
        } else {
            has_only("_-.@").then(|| format!("['{name}']"))
        }
    }
}

/// Returns whether the value is a string, or else null.
fn is_text(schema: &MergedSchema) -> bool {
    value_types(schema) == ["string"]
}

/// Returns the types that the schema and its branches declare, without null.
fn value_types(schema: &MergedSchema) -> Vec<&'static str> {
    let branches = schema.unions().flatten();
    let branches = branches.filter_map(|branch| MergedSchema::of(&[branch], schema.documents).ok());
    let mut types = schema.types();
    types.extend(branches.flat_map(|branch| branch.types()));
    types.retain(|name| *name != "null");
    types.dedup();
    types
}

fn normalized(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}
