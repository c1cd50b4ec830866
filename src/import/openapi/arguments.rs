//! An operation's parameters as a route's `params`.

use serde_json::{Map, Value, json};

use super::conjunction::MergedSchema;
use super::documents::Documents;
use super::operation::Operation;
use super::services::Services;
use super::{body, members, schema};
use crate::call::ArgumentLocation;
use crate::import::names::{self, Keys};
use crate::map::is_header_name;
use crate::plan::{Method, Style, is_guarded_header, is_same_header};

/// Bytes of JSON that one argument's schema may take, and all of a tool's together, before they are made shallower.
const ARGUMENT_BUDGETS: [usize; 4] = [6000, 2000, 600, 0];
const TOOL_BUDGET: usize = 12_000;

pub struct ArgumentList<'a> {
    pub documents: &'a Documents,
    method: Method,
    keys: Keys,
    arguments: Vec<(String, Argument<'a>)>,
    /// The upstream's path, with the arguments' keys in its placeholders.
    pub path: String,
    pub is_form: bool,
    /// Only where it is not the one that the body would get anyway.
    pub content_type: Option<String>,
    /// Optional parts that a route cannot send.
    pub left_out: Vec<String>,
}

pub struct Argument<'a> {
    pub name: &'a str,
    pub location: ArgumentLocation,
    pub required: bool,
    /// A value must fit all of them.
    pub schemas: Vec<&'a Value>,
    pub description: Option<&'a str>,
    /// The caller writes the value out itself, in the form that this names.
    pub text_form: Option<&'static str>,
    pub style: Option<Style>,
    pub explode: Option<bool>,
}

impl<'a> ArgumentList<'a> {
    pub fn of(
        operation: &Operation<'a>,
        method: Method,
        services: &Services,
    ) -> Result<Self, String> {
        let parameters = operation.parameters()?;
        let mut arguments = Self {
            documents: operation.documents,
            method,
            keys: Keys::default(),
            arguments: Vec::new(),
            path: String::new(),
            is_form: false,
            content_type: None,
            left_out: Vec::new(),
        };
        arguments.add_path(operation.path, &parameters);
        for parameter in &parameters {
            arguments.add_parameter(parameter, services)?;
        }
        body::add(operation, &parameters, &mut arguments)?;
        Ok(arguments)
    }

    /// Returns its key.
    pub fn add(&mut self, argument: Argument<'a>) -> String {
        let key = self.keys.claim(
            &names::latin(argument.name, ".-"),
            location_name(argument.location).trim_start_matches("whole_"),
        );
        self.arguments.push((key.clone(), argument));
        key
    }

    /// Fails for a required one.
    pub fn leave_out(&mut self, parameter: &Value, reason: &str) -> Result<(), String> {
        let name = parameter["name"].as_str().unwrap_or_default();
        if parameter["required"] == true {
            return Err(format!("it needs `{name}`, and {reason}"));
        }
        self.left_out
            .push(format!("`{name}` is left out: {reason}"));
        Ok(())
    }

    pub fn into_params(self) -> Result<Map<String, Value>, String> {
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
            // One argument that cannot be made smaller is no reason to starve the others.
            if params
                .values()
                .map(|param| schema::size(param).min(budget))
                .sum::<usize>()
                <= TOOL_BUDGET
            {
                break;
            }
        }
        Ok(params)
    }

    /// The path's own placeholders decide, whatever is declared: descriptions often have too few or too many.
    fn add_path(&mut self, path: &'a str, parameters: &[&'a Value]) {
        let path = path.split('#').next().unwrap_or_default();
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        self.path = if path.starts_with('/') { "" } else { "/" }.into();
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
                self.add(Argument {
                    name: part,
                    required: true,
                    ..argument
                })
            });
            self.path.extend(["{", &key, "}"]);
        }
        // Some descriptions write a query string into the path, placeholders and all.
        for (name, pair) in query
            .split('&')
            .map(|pair| (pair.split('=').next().unwrap_or_default(), pair))
        {
            if name.is_empty()
                || parameters
                    .iter()
                    .any(|parameter| parameter["in"] == "query" && parameter["name"] == name)
            {
                continue;
            }
            if pair.contains('{') {
                let declared = parameters.iter().find(|parameter| {
                    pair.ends_with(&format!(
                        "{{{}}}",
                        parameter["name"].as_str().unwrap_or_default()
                    ))
                });
                self.add(Argument {
                    name,
                    ..Argument::from_parameter(
                        declared.unwrap_or(&&Value::Null),
                        ArgumentLocation::Query,
                    )
                });
            } else {
                self.path
                    .extend([if self.path.contains('?') { "&" } else { "?" }, pair]);
            }
        }
    }

    fn add_parameter(&mut self, parameter: &'a Value, services: &Services) -> Result<(), String> {
        let [name, location] =
            ["name", "in"].map(|key| parameter[key].as_str().unwrap_or_default());
        let is_set_by_client = ["content-type", "content-length", "host"]
            .iter()
            .any(|header| is_same_header(header, name));
        let is_second_token = matches!(
            (location, name),
            (_, "access_token" | "oauth_token") | ("header", "token")
        );
        match location {
            "path" | "body" | "formData" => {}
            _ if is_second_token && services.supplies("header", "authorization") => {}
            _ if services.supplies(location, name) || location == "header" && is_set_by_client => {}
            _ if parameter["required"] != true
                && MergedSchema::of(&[&parameter["schema"]], self.documents)?.has_empty_enum() =>
            {
                self.leave_out(parameter, "its `enum` is empty")?;
            }
            "query" => drop(self.add(Argument::from_parameter(parameter, ArgumentLocation::Query))),
            "header" if is_header_name(name) && !is_guarded_header(name) => drop(self.add(
                Argument::from_parameter(parameter, ArgumentLocation::Header),
            )),
            "header" => self.leave_out(parameter, "no argument may set that header")?,
            other => self.leave_out(parameter, &format!("no argument can be sent in a {other}"))?,
        }
        Ok(())
    }

    fn param(&self, key: &str, argument: &Argument, budget: usize) -> Result<Value, String> {
        let location = argument.location;
        let mut param = schema::for_argument(argument, self.is_form, self.documents, budget)?;
        let is_compound = !matches!(
            param.get("type").and_then(Value::as_str),
            Some("string" | "integer" | "number" | "boolean")
        );
        // `required` can be a flag or an object's list of fields, not both.
        if argument.required
            && location != ArgumentLocation::Path
            && let Some(fields) = param.insert("required".into(), true.into())
        {
            let arguments = param.entry("allOf").or_insert(json!([])).as_array_mut();
            arguments
                .into_iter()
                .for_each(|arguments| arguments.push(json!({ "required": fields })));
        }
        // A key that starts with `x-` is an argument only if it says where it goes.
        if location != ArgumentLocation::Path && location != self.method.default_location()
            || key.starts_with("x-")
        {
            param.insert("in".into(), location_name(location).into());
        }
        if key != argument.name
            && location != ArgumentLocation::WholeBody
            && (location != ArgumentLocation::Path || argument.style == Some(Style::Matrix))
        {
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
        if let Some(explode) = argument
            .explode
            .filter(|explode| is_compound && *explode != (style == Style::Form))
        {
            param.insert("explode".into(), explode.into());
        }
        Ok(param.into())
    }
}

impl<'a> Argument<'a> {
    pub fn new(
        name: &'a str,
        location: ArgumentLocation,
        required: bool,
        schemas: Vec<&'a Value>,
    ) -> Self {
        Self {
            name,
            location,
            required,
            schemas,
            description: None,
            text_form: None,
            style: None,
            explode: None,
        }
    }

    pub fn from_parameter(parameter: &'a Value, location: ArgumentLocation) -> Self {
        let content = members(&parameter["content"])
            .next()
            .map(|(_, media)| &media["schema"]);
        // In Swagger 2.0 a parameter is its own schema.
        let schema = parameter.get("schema").or(content).unwrap_or(parameter);
        let name = parameter["name"].as_str().unwrap_or_default();
        let mut argument = Self::new(name, location, parameter["required"] == true, vec![schema])
            .with_style_of(parameter);
        argument.description = parameter["description"].as_str();
        argument.text_form = content.map(|_| "JSON text");
        if parameter["type"] == "array" {
            match parameter["collectionFormat"].as_str() {
                Some("multi") => {}
                Some("ssv")
                    if location == ArgumentLocation::Query
                        || location == ArgumentLocation::Body =>
                {
                    argument.style = Some(Style::SpaceDelimited)
                }
                Some("pipes")
                    if location == ArgumentLocation::Query
                        || location == ArgumentLocation::Body =>
                {
                    argument.style = Some(Style::PipeDelimited)
                }
                Some("ssv") => argument.text_form = Some("values with spaces between them"),
                Some("pipes") => argument.text_form = Some("values with `|` between them"),
                Some("tsv") => argument.text_form = Some("values with tabs between them"),
                _ => argument.explode = Some(false),
            }
        }
        argument
    }

    /// With the `style` and `explode` that a parameter or an encoding gives.
    pub fn with_style_of(self, owner: &Value) -> Self {
        let style = Style::NAMED
            .iter()
            .find(|(name, _)| owner["style"] == *name)
            .map(|(_, style)| *style);
        Self {
            style,
            explode: owner["explode"].as_bool(),
            ..self
        }
    }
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
