//! The texts that a schema lets a person choose from.

use std::collections::HashMap;

use serde_json::Value;

pub struct Choice<'a> {
    pub value: &'a str,
    pub title: Option<&'a str>,
}

impl<'a> Choice<'a> {
    /// Reads an `enum` of texts, or a `oneOf` or `anyOf` whose branches are each a `const` text. If
    /// the schema has both, the branches give titles to the values of `enum`.
    pub fn all_of(schema: &'a Value) -> Option<Vec<Self>> {
        let branch = |branch: &'a Value| {
            Some(Self {
                value: branch["const"].as_str()?,
                title: branch["title"].as_str(),
            })
        };
        let branches = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
        let branches = branches.map(|all| all.iter().map(branch));
        let Some(values) = schema["enum"].as_array() else {
            return branches?.collect();
        };
        let titled = branches.into_iter().flatten().flatten();
        let titles: HashMap<_, _> = titled.map(|it| (it.value, it.title)).collect();
        let choice = |value: &'a Value| {
            let value = value.as_str()?;
            let title = titles.get(value).copied().flatten();
            Some(Self { value, title })
        };
        values.iter().map(choice).collect()
    }

    /// Reads the choices for the items of a list.
    pub fn all_of_list(schema: &'a Value) -> Option<Vec<Self>> {
        Self::all_of(&schema["items"]).filter(|_| schema["type"] == "array")
    }
}
