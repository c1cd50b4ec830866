//! One argument of an imported tool, as the description declares it.

use serde_json::Value;

use super::members;
use crate::call::ArgumentLocation;
use crate::plan::Style;

/// A parameter of an operation, a field of its body, or its whole body.
pub struct Argument<'a> {
    pub name: &'a str,
    pub location: ArgumentLocation,
    pub required: bool,
    /// A value must match all of these schemas.
    pub schemas: Vec<&'a Value>,
    pub description: Option<&'a str>,
    /// If set, the caller sends the value as a string, and this describes the string's format.
    pub text_form: Option<&'static str>,
    pub style: Option<Style>,
    pub explode: Option<bool>,
    pub file: Option<File<'a>>,
    /// The media type of a part of a multipart body that is not a file.
    pub part_type: Option<&'a str>,
}

/// What an argument uploads, as a part of a multipart body or as the whole body.
#[derive(Default)]
pub struct File<'a> {
    pub is_list: bool,
    pub media_type: Option<&'a str>,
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
            file: None,
            part_type: None,
        }
    }

    /// Reads a parameter object of the description.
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
            let has_styles = matches!(location, ArgumentLocation::Query | ArgumentLocation::Body);
            match parameter["collectionFormat"].as_str() {
                Some("multi") => {}
                Some("ssv") if has_styles => argument.style = Some(Style::SpaceDelimited),
                Some("pipes") if has_styles => argument.style = Some(Style::PipeDelimited),
                Some("ssv") => argument.text_form = Some("values with spaces between them"),
                Some("pipes") => argument.text_form = Some("values with `|` between them"),
                Some("tsv") => argument.text_form = Some("values with tabs between them"),
                _ => argument.explode = Some(false),
            }
        }
        argument
    }

    /// Copies `style` and `explode` from a parameter object or an encoding object.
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
