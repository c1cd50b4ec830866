//! Collects an operation's arguments, and writes them as a route's `params`.

use serde_json::{Map, Value, json};

use super::argument::Argument;
use super::credentials::Credentials;
use super::documents::Documents;
use super::merged_schema::MergedSchema;
use super::operation::Operation;
use super::schema;
use crate::call::ArgumentLocation;
use crate::import::names::{self, ArgumentKeys};
use crate::map::is_header_name;
use crate::plan::{Encoding, Method, Style, is_guarded_header, is_same_header};

/// The sizes, in bytes of JSON, that one argument's schema may have. They are tried in order until
/// all of a tool's schemas together fit `TOOL_BUDGET`.
const ARGUMENT_BUDGETS: [usize; 4] = [6000, 2000, 600, 0];
const TOOL_BUDGET: usize = 12_000;
/// If two arguments have one name, the one in the earlier location keeps it.
const KEY_PRECEDENCE: [ArgumentLocation; 4] = [
    ArgumentLocation::Query,
    ArgumentLocation::Header,
    ArgumentLocation::Body,
    ArgumentLocation::WholeBody,
];

/// The arguments of one operation, each with its key in `params`.
pub struct ArgumentList<'a> {
    pub documents: &'a Documents,
    method: Method,
    keys: ArgumentKeys,
    /// Only a placeholder gets its key at once. The other keys are empty until `finish`.
    arguments: Vec<(String, Argument<'a>)>,
    /// The upstream's path, with the arguments' keys in its placeholders.
    pub path: String,
    pub encoding: Encoding,
    /// `None` if the body would get this content type by default.
    pub content_type: Option<String>,
    /// Notes about the optional parameters that a route cannot send.
    pub left_out: Vec<String>,
}

impl<'a> ArgumentList<'a> {
    /// Collects the path, query and header parameters. `body::add` adds the body.
    pub fn new(
        operation: &Operation<'a>,
        parameters: &[&'a Value],
        method: Method,
        credentials: &Credentials,
        is_paged: bool,
    ) -> Result<Self, String> {
        let mut arguments = Self {
            documents: operation.documents,
            method,
            keys: ArgumentKeys::default(),
            arguments: Vec::new(),
            path: String::new(),
            encoding: Encoding::Json,
            content_type: None,
            left_out: Vec::new(),
        };
        if is_paged {
            arguments.keys.claim("cursor", "");
        }
        arguments.add_path(operation.path, parameters);
        for parameter in parameters {
            arguments.add_parameter(parameter, credentials)?;
        }
        Ok(arguments)
    }

    pub fn add(&mut self, argument: Argument<'a>) {
        self.arguments.push((String::new(), argument));
    }

    /// Notes that an optional parameter is left out. Fails if the parameter is required.
    pub fn leave_out(&mut self, parameter: &Value, reason: &str) -> Result<(), String> {
        let name = parameter["name"].as_str().unwrap_or_default();
        if parameter["required"] == true {
            return Err(format!("it needs `{name}`, and {reason}"));
        }
        self.left_out
            .push(format!("`{name}` is left out: {reason}"));
        Ok(())
    }

    /// Returns the route's `params`, and the `filenames` of its request.
    pub fn finish(mut self) -> Result<[Map<String, Value>; 2], String> {
        self.assign_keys();
        let mut params = self.params()?;
        let mut filenames = Map::new();
        for (key, argument) in &self.arguments {
            let (Some(file), ArgumentLocation::Body) = (&argument.file, argument.location) else {
                continue;
            };
            let (suffix, mut param) = if file.is_list {
                (
                    "filenames",
                    json!({ "type": "array", "items": { "type": "string" } }),
                )
            } else {
                ("filename", json!({ "type": "string" }))
            };
            param["description"] =
                format!("The {suffix} for `{key}`, including the extension").into();
            // A template reads the key as `args.KEY`.
            let preferred = format!("{}_{suffix}", names::to_ascii(key, ""));
            let name_key = self.keys.claim(&preferred, "file");
            filenames.insert(
                argument.name.into(),
                format!("{{{{ args.{name_key} }}}}").into(),
            );
            params.insert(name_key, param);
        }
        Ok([params, filenames])
    }

    /// Gives the arguments their keys, in an order that does not depend on the description's. An
    /// argument whose name is a valid key comes before one that would be renamed to it.
    fn assign_keys(&mut self) {
        let mut waiting: Vec<_> = self
            .arguments
            .iter_mut()
            .filter(|(key, _)| key.is_empty())
            .collect();
        waiting.sort_by_cached_key(|(_, argument)| {
            let location = KEY_PRECEDENCE
                .iter()
                .position(|location| *location == argument.location);
            (
                preferred_key(argument) != argument.name,
                location,
                argument.name,
            )
        });
        for (key, argument) in waiting {
            *key = claim_key(&mut self.keys, argument);
        }
    }

    /// Builds the arguments' entries, with schemas that are as deep as the budgets allow.
    fn params(&self) -> Result<Map<String, Value>, String> {
        let mut params = Map::new();
        for budget in ARGUMENT_BUDGETS {
            let param = |(key, argument): &(String, Argument)| {
                Ok((key.clone(), self.param(key, argument, budget)?))
            };
            params = self
                .arguments
                .iter()
                .map(param)
                .collect::<Result<_, String>>()?;
            // One argument that cannot be made smaller should not force the others to shrink.
            let total: usize = params
                .values()
                .map(|param| schema::size(param).min(budget))
                .sum();
            if total <= TOOL_BUDGET {
                break;
            }
        }
        Ok(params)
    }

    /// Adds an argument for each placeholder in the path, whether it is declared or not.
    /// Descriptions often declare too few or too many.
    fn add_path(&mut self, path: &'a str, parameters: &[&'a Value]) {
        let path = path.split('#').next().unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        self.path = if path.starts_with('/') { "" } else { "/" }.into();
        // The parts alternate between literal text and the names of placeholders.
        for (index, part) in path.split(['{', '}']).enumerate() {
            if index % 2 == 0 {
                self.path.push_str(part);
                continue;
            }
            let existing_key = self
                .arguments
                .iter()
                .find(|(_, argument)| argument.name == part)
                .map(|(key, _)| key.clone());
            let declared = parameters
                .iter()
                .find(|parameter| parameter["in"] == "path" && parameter["name"] == part);
            let argument =
                Argument::from_parameter(declared.unwrap_or(&&Value::Null), ArgumentLocation::Path);
            let key = existing_key.unwrap_or_else(|| {
                let argument = Argument {
                    name: part,
                    required: true,
                    ..argument
                };
                let key = claim_key(&mut self.keys, &argument);
                self.arguments.push((key.clone(), argument));
                key
            });
            self.path.extend(["{", &key, "}"]);
        }
        // Some descriptions write a query string into the path, including placeholders.
        for pair in query.split('&') {
            let name = pair.split('=').next().unwrap_or_default();
            let is_declared = parameters
                .iter()
                .any(|parameter| parameter["in"] == "query" && parameter["name"] == name);
            if name.is_empty() || is_declared {
                continue;
            }
            if pair.contains('{') {
                let declared = parameters.iter().find(|parameter| {
                    let name = parameter["name"].as_str().unwrap_or_default();
                    pair.ends_with(&format!("{{{name}}}"))
                });
                self.add(Argument {
                    name,
                    ..Argument::from_parameter(
                        declared.unwrap_or(&&Value::Null),
                        ArgumentLocation::Query,
                    )
                });
            } else {
                let separator = if self.path.contains('?') { "&" } else { "?" };
                self.path.extend([separator, pair]);
            }
        }
    }

    fn add_parameter(
        &mut self,
        parameter: &'a Value,
        credentials: &Credentials,
    ) -> Result<(), String> {
        let name = parameter["name"].as_str().unwrap_or_default();
        let location = parameter["in"].as_str().unwrap_or_default();
        let is_set_by_client = ["content-type", "content-length", "host"]
            .iter()
            .any(|header| is_same_header(header, name));
        let is_second_token = matches!(
            (location, name),
            (_, "access_token" | "oauth_token") | ("header", "token")
        );
        match location {
            "path" | "body" | "formData" => {}
            _ if is_second_token && credentials.supplies("header", "authorization") => {}
            _ if credentials.supplies(location, name)
                || location == "header" && is_set_by_client => {}
            _ if parameter["required"] != true
                && MergedSchema::of(&[&parameter["schema"]], self.documents)?.has_empty_enum() =>
            {
                self.leave_out(parameter, "its `enum` is empty")?;
            }
            "query" => {
                self.add(Argument::from_parameter(parameter, ArgumentLocation::Query));
            }
            "header" if is_header_name(name) && !is_guarded_header(name) => {
                self.add(Argument::from_parameter(
                    parameter,
                    ArgumentLocation::Header,
                ));
            }
            "header" => self.leave_out(parameter, "no argument may set that header")?,
            other => self.leave_out(parameter, &format!("no argument can be sent in a {other}"))?,
        }
        Ok(())
    }

    /// Builds one entry of `params`.
    fn param(&self, key: &str, argument: &Argument, budget: usize) -> Result<Value, String> {
        let location = argument.location;
        let is_form = matches!(self.encoding, Encoding::Form | Encoding::Multipart);
        let mut param = schema::for_argument(argument, is_form, self.documents, budget)?;
        let is_compound = !matches!(
            param.get("type").and_then(Value::as_str),
            Some("string" | "integer" | "number" | "boolean")
        );
        // `required` can be a flag or an object's list of fields, not both.
        if argument.required
            && location != ArgumentLocation::Path
            && let Some(fields) = param.insert("required".into(), true.into())
        {
            let all_of = param.entry("allOf").or_insert(json!([]));
            if let Some(all_of) = all_of.as_array_mut() {
                all_of.push(json!({ "required": fields }));
            }
        }
        // A key that starts with `x-` is read as an argument only if it has `in`.
        if location != ArgumentLocation::Path && location != self.method.default_location()
            || key.starts_with("x-")
        {
            param.insert("in".into(), location_name(location).into());
        }
        if key != argument.name && location != ArgumentLocation::WholeBody {
            param.insert("as".into(), argument.name.into());
        }
        let allowed = Style::all_for(location);
        let style = argument
            .style
            .filter(|style| {
                allowed.contains(style) && (is_compound || location == ArgumentLocation::Path)
            })
            .unwrap_or(allowed[0]);
        if style != allowed[0] {
            param.insert("style".into(), style.name().into());
        }
        if let Some(explode) = argument.explode
            && is_compound
            && explode != (style == Style::Form)
        {
            param.insert("explode".into(), explode.into());
        }
        Ok(param.into())
    }
}

fn preferred_key(argument: &Argument) -> String {
    names::to_ascii(argument.name, ".-")
}

fn claim_key(keys: &mut ArgumentKeys, argument: &Argument) -> String {
    let qualifier = location_name(argument.location).trim_start_matches("whole_");
    keys.claim(&preferred_key(argument), qualifier)
}

fn location_name(location: ArgumentLocation) -> &'static str {
    match location {
        ArgumentLocation::Path => "path",
        ArgumentLocation::Query => "query",
        ArgumentLocation::Header => "header",
        ArgumentLocation::Body => "body",
        ArgumentLocation::WholeBody => "whole_body",
    }
}
