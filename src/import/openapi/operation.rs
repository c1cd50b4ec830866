//! The operations of a description. An operation is one method at one path.

use std::fmt;

use serde_json::Value;

use super::documents::Documents;
use super::{list, members, summarize};
use crate::import::draft::Draft;
use crate::import::names;

const METHODS: [&str; 9] = [
    "get", "post", "put", "patch", "delete", "head", "options", "trace", "query",
];
const MAX_DESCRIPTION_BYTES: usize = 1000;

/// One method at one path of a description.
pub struct Operation<'a> {
    pub documents: &'a Documents,
    /// The method, in upper case.
    pub method: String,
    pub path: &'a str,
    pub json: &'a Value,
    /// The path item that contains the operation. Its parameters and servers apply too.
    pub item: &'a Value,
}

/// Lists the description's operations. A path that cannot be read is noted in `draft`.
pub fn all<'a>(documents: &'a Documents, draft: &mut Draft) -> Vec<Operation<'a>> {
    let mut operations = Vec::new();
    for (path, item) in
        members(&documents.root()["paths"]).filter(|(path, _)| !path.starts_with("x-"))
    {
        match documents.resolved(item) {
            Ok(item @ (Value::Object(_) | Value::Null)) => {
                let standard = members(item).filter(|(key, _)| {
                    METHODS
                        .iter()
                        .any(|method| key.eq_ignore_ascii_case(method))
                });
                let methods = standard.chain(members(&item["additionalOperations"]));
                operations.extend(methods.map(|(method, json)| Operation {
                    documents,
                    method: method.to_uppercase(),
                    path,
                    json,
                    item,
                }));
            }
            Ok(_) => draft.skip(path, "it is not a mapping of methods"),
            Err(reason) => draft.skip(path, &reason),
        }
    }
    operations
}

impl fmt::Display for Operation<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.method, self.path)?;
        if let Some(id) = self.json["operationId"].as_str() {
            write!(formatter, " ({id})")?;
        }
        Ok(())
    }
}

impl<'a> Operation<'a> {
    /// Returns the tool code that the operation gets unless another operation has the same one.
    pub fn preferred_code(&self) -> String {
        let from_id = self.json["operationId"]
            .as_str()
            .map(|id| names::to_ascii(id, ".-"))
            .filter(|code| !code.is_empty());
        from_id.unwrap_or_else(|| names::snake_case(&format!("{} {}", self.method, self.path)))
    }

    /// Returns whether the description itself gives the operation this code, letter for letter.
    pub fn has_id(&self, code: &str) -> bool {
        self.json["operationId"] == code
    }

    /// Builds the tool's description from the operation's summary and description.
    pub fn description(&self) -> String {
        let [summary, details] = ["summary", "description"]
            .map(|key| self.json[key].as_str().unwrap_or_default().trim());
        let summary = summary.trim_end_matches('.');
        let text = match (summary, details) {
            ("", "") => self.to_string(),
            (only, "") => only.into(),
            _ if details.starts_with(summary) => details.into(),
            _ => format!("{summary}. {details}"),
        };
        let warning = if self.json["deprecated"] == true {
            "Deprecated. "
        } else {
            ""
        };
        format!("{warning}{}", summarize(&text, MAX_DESCRIPTION_BYTES))
    }

    /// Returns the operation's parameters, and those of its path that it does not override.
    pub fn parameters(&self) -> Result<Vec<&'a Value>, String> {
        let has_valid_list =
            |owner: &Value| matches!(owner["parameters"], Value::Array(_) | Value::Null);
        if !self.json.is_object() || !has_valid_list(self.item) || !has_valid_list(self.json) {
            return Err("it is not a mapping, or its `parameters` is not a list".into());
        }
        let mut parameters: Vec<&Value> = Vec::new();
        for (index, entry) in [self.item, self.json]
            .iter()
            .flat_map(|owner| list(&owner["parameters"]).iter().enumerate())
        {
            let parameter = self.documents.resolved(entry)?;
            if !parameter["name"].is_string() || !parameter["in"].is_string() {
                return Err(format!("`parameters[{index}]` lacks `name` or `in`"));
            }
            parameters.retain(|earlier| {
                earlier["name"] != parameter["name"] || earlier["in"] != parameter["in"]
            });
            parameters.push(parameter);
        }
        Ok(parameters)
    }

    /// Looks `key` up in the operation, then in its path item, then at the top of the description.
    pub fn inherited(&self, key: &str) -> &'a Value {
        [self.json, self.item, self.documents.root()]
            .iter()
            .find_map(|owner| owner.get(key))
            .unwrap_or(&Value::Null)
    }
}
