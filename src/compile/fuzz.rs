//! The fuzz target for conditions.

use minijinja::machinery::parse_expr;
use minijinja::{Environment, Value, context};
use serde_json::json;

use super::condition::{MissingValues, checked};
use crate::plan::{Expression, Template};

/// Checks that a condition means the same after it is written out again, wherever both forms give
/// an answer.
pub fn condition(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    // The two forms treat `none` differently on purpose.
    if parse_expr(&text).is_err() || text.to_lowercase().contains("none") {
        return false;
    }
    let mut plain = Template::environment();
    let source = Expression::template_source(&text);
    if plain.add_template_owned("when", source).is_err() {
        return false;
    }
    let args = json!({ "amount": 50, "rate": 0.5, "name": "Ann", "tags": ["a", "b"], "lines": [{ "qty": 2 }] });
    let args = Value::from(minijinja::value::Serde(&args));
    let holds = |environment: &Environment| {
        let template = environment.get_template("when").ok()?;
        template.render(context! { args => args.clone() }).ok()
    };
    let mut was_compared = false;
    for missing in [MissingValues::NeverOrdered, MissingValues::NeverUsed] {
        if let Ok(rewritten) = checked(&text, "when", missing)
            && let (Some(before), Some(after)) = (holds(&plain), holds(&rewritten))
        {
            assert_eq!(before, after);
            was_compared = true;
        }
    }
    was_compared
}
