//! Warns of schema keywords that check nothing. JSON Schema ignores an unknown format, and it
//! ignores a numeric bound if the value is not a number.

use serde_json::Value;

use crate::diagnostic::{Report, nearest};
use crate::map::{RouteMap, WrittenSchema};
use crate::plan::{CHECKED_FORMATS, Plan, TYPING_KEYWORDS};

const NUMBER_BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];

pub fn check(map: &RouteMap, _: &Plan, report: &mut Report) {
    for param in map
        .routes
        .iter()
        .flat_map(|route| &route.params)
        .filter_map(|param| param.body.as_ref())
    {
        check_format(&param.schema, report);
        let has = |keyword: &&str| param.schema.json.contains_key(*keyword);
        if let Some(bound) = NUMBER_BOUNDS.into_iter().find(has)
            && !TYPING_KEYWORDS.iter().any(has)
        {
            let message = format!("with no `type`, any text passes this `{bound}`");
            report
                .warning(
                    "loose-schema",
                    param.schema.locate(&format!("/{bound}")),
                    message,
                )
                .hint("add `type: integer` or `type: number`");
        }
    }
}

fn check_format(schema: &WrittenSchema, report: &mut Report) {
    let Some(format) = schema.json.get("format").and_then(Value::as_str) else {
        return;
    };
    if !CHECKED_FORMATS.contains(&format)
        && let Some(suggestion) = nearest(format, CHECKED_FORMATS)
    {
        let message = format!("the format `{format}` is unknown, so it checks nothing");
        report
            .warning("loose-schema", schema.locate("/format"), message)
            .hint(format!("did you mean `{suggestion}`?"));
    }
}
