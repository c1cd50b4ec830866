//! Converts one entry of an MCP server's list to what a map says of it.
//!
//! Pure. `import mcp` writes a route from the result, and `server-drift` compares a route with it,
//! so a fresh import has no drift.

use serde_json::{Map, Value, json};

use super::advice::describe_default;
use super::fields::Fields;
use super::schema::{Converter, require_apart};
use crate::plan::{PublicationKind, Schema, UriTemplate};

const MAX_ARGUMENTS: usize = 1000;

/// A tool, a prompt or a resource, with each value as the compiler reads it from an imported map.
#[derive(Debug, Default, PartialEq)]
pub struct Definition {
    /// What `forward` names: a tool's or a prompt's name, or a resource's URI or template.
    pub target: String,
    /// It is never empty, because a map must have one.
    pub description: String,
    pub title: Option<String>,
    /// Whether the server says that a tool only reads. It is true for the other kinds.
    pub read_only: bool,
    pub destructive: Option<bool>,
    pub idempotent: Option<bool>,
    pub arguments: Vec<Argument>,
    pub output: Option<Value>,
    /// A sentence about each thing that a map cannot say.
    pub not_kept: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Argument {
    /// The name that the server knows.
    pub name: String,
    /// An object that refers to nothing outside itself.
    pub schema: Value,
    pub required: bool,
}

/// A definition that gets a route.
pub struct Entry {
    pub kind: PublicationKind,
    pub definition: Definition,
    /// The digest of the server's whole definition.
    pub digest: String,
}

impl Definition {
    /// Returns what `forward` would name for this entry of a list.
    pub fn target_of(kind: PublicationKind, listed: &Value) -> Option<&str> {
        let target = match kind {
            PublicationKind::Tool | PublicationKind::Prompt => &listed["name"],
            PublicationKind::Resource => listed.get("uriTemplate").unwrap_or(&listed["uri"]),
        };
        target.as_str().filter(|target| !target.trim().is_empty())
    }

    /// The error says why no route can stand for the entry.
    pub fn read(kind: PublicationKind, listed: &Value) -> Result<Self, String> {
        let target = Self::target_of(kind, listed).ok_or("it has no name")?;
        let title = match kind {
            PublicationKind::Resource => text(&listed["name"]),
            _ => text(&listed["annotations"]["title"]),
        };
        let title = text(&listed["title"]).or(title);
        let description = text(&listed["description"]).or(title);
        let mut definition = Self {
            target: target.into(),
            description: description.unwrap_or(target.trim()).into(),
            title: title.map(Into::into),
            read_only: true,
            ..Self::default()
        };
        match kind {
            PublicationKind::Tool => definition.read_tool(listed)?,
            PublicationKind::Prompt => definition.read_prompt(listed)?,
            PublicationKind::Resource => definition.read_resource(listed)?,
        }
        Ok(definition)
    }

    fn read_tool(&mut self, listed: &Value) -> Result<(), String> {
        let hints = &listed["annotations"];
        self.read_only = hints["readOnlyHint"] == true;
        self.destructive = hints["destructiveHint"].as_bool();
        self.idempotent = hints["idempotentHint"].as_bool();
        if listed["execution"]["taskSupport"] == "required" {
            let note = "the server runs it only as a task, and the gateway starts no tasks";
            self.not_kept.push(note.into());
        }
        self.read_input(&listed["inputSchema"])?;
        if !listed["outputSchema"].is_null() {
            match self.convert_output(&listed["outputSchema"]) {
                Ok(output) => self.output = Some(output),
                Err(reason) => self.not_kept.push(format!("no `output`: {reason}")),
            }
        }
        Ok(())
    }

    fn read_input(&mut self, input: &Value) -> Result<(), String> {
        let Fields {
            fields,
            has_joint_rule,
            not_kept,
        } = Fields::of(input)?;
        check_count(fields.len())?;
        self.not_kept.extend(not_kept);
        let mut converter = Converter::new(input);
        for field in fields {
            let name = field.name;
            let mut schema = converter
                .convert(&field.schema)
                .map_err(|reason| format!("`{name}`: {reason}"))?;
            let mut notes = converter.take_notes();
            if has_joint_rule && let Some(default) = schema.shift_remove("default") {
                describe_default(&mut schema, default);
            }
            notes.extend(remove_misfit_default(&mut schema, &field.schema));
            let notes = notes.iter().map(|note| format!("`{name}`: {note}"));
            self.not_kept.extend(notes);
            if field.required {
                require_apart(&mut schema);
            }
            self.arguments.push(Argument {
                name,
                schema: schema.into(),
                required: field.required,
            });
        }
        Ok(())
    }

    fn convert_output(&mut self, output: &Value) -> Result<Value, String> {
        let mut converter = Converter::new(output);
        let mut schema = converter.convert(output)?;
        // The gateway would publish any other type inside an object, which the server does not send.
        if schema.entry("type").or_insert("object".into()) != "object" {
            return Err("the server's schema is not that of an object".into());
        }
        let notes = converter.take_notes().into_iter();
        self.not_kept
            .extend(notes.map(|note| format!("`output`: {note}")));
        Ok(schema.into())
    }

    fn read_prompt(&mut self, listed: &Value) -> Result<(), String> {
        let arguments = listed["arguments"].as_array();
        check_count(arguments.map_or(0, Vec::len))?;
        for argument in arguments.into_iter().flatten() {
            let name = argument["name"].as_str();
            let mut schema = json!({ "type": "string" });
            for key in ["title", "description"] {
                if let Some(words) = text(&argument[key]) {
                    schema[key] = words.into();
                }
            }
            self.arguments.push(Argument {
                name: name.ok_or("one of its arguments has no name")?.into(),
                schema,
                required: argument["required"] == true,
            });
        }
        Ok(())
    }

    fn read_resource(&mut self, listed: &Value) -> Result<(), String> {
        let uri = UriTemplate::parse(&self.target)
            .ok_or("a URI needs a scheme, and can have only `{a}`, `{+a}` and `{?a,b}`")?;
        check_count(uri.variables().count())?;
        let query = self.target.split_once("{?").map_or("", |(_, names)| names);
        for name in uri.variables() {
            self.arguments.push(Argument {
                name: name.into(),
                schema: json!({ "type": "string" }),
                required: !query.split([',', '}']).any(|optional| optional == name),
            });
        }
        if listed.get("uriTemplate").is_none() && !self.arguments.is_empty() {
            return Err("its URI has braces, and it is not a template".into());
        }
        Ok(())
    }
}

fn check_count(arguments: usize) -> Result<(), String> {
    if arguments > MAX_ARGUMENTS {
        return Err(format!("it has more than {MAX_ARGUMENTS} arguments"));
    }
    Ok(())
}

fn text(value: &Value) -> Option<&str> {
    let trimmed = value.as_str().map(str::trim);
    trimmed.filter(|text| !text.is_empty())
}

/// The gateway sends a `default`, so one that its own schema refuses moves into the description.
/// Returns a note if it did.
fn remove_misfit_default(schema: &mut Map<String, Value>, original: &Value) -> Option<String> {
    let default = schema.get("default").filter(|default| !default.is_null())?;
    // A map reads `5` as text where the type is `string`, and the server may not.
    let default = original.get("default").unwrap_or(default).clone();
    let compiled = Schema::new(schema.clone().into()).ok()?;
    if compiled.validator.is_valid(&default) {
        return None;
    }
    describe_default(schema, default);
    Some("its default does not fit its schema, so the gateway does not send it".into())
}
