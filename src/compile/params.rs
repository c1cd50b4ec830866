//! Compiles a route's arguments: their sources, their locations and their schemas.

use serde_json::{Value, json};

use super::Compiler;
use crate::call::ArgumentLocation;
use crate::diagnostic::{Span, Spanned};
use crate::map::{self, is_header_name};
use crate::plan::{ArgumentSource, DEFAULT_ROWS, MAX_ROWS, Method, Param};

/// An argument cannot come from these headers, because that would pass a caller's credentials to
/// SQL and templates.
const CREDENTIAL_HEADERS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

impl Compiler<'_> {
    /// Returns the arguments, and the index among them of each placeholder in the path.
    pub(super) fn params(&mut self, route: &map::Route) -> (Vec<Param>, Vec<usize>) {
        let is_declared =
            |name: &String| route.params.iter().any(|param| param.name.value == *name);
        let mut params = Vec::with_capacity(route.params.len());
        let placeholder_names = &route.key.placeholders;
        for name in placeholder_names.iter().filter(|name| !is_declared(name)) {
            params.push(Param {
                required: true,
                ..self.optional_param(name, ArgumentLocation::Path, json!({ "type": "string" }))
            });
        }
        for declared in &route.params {
            params.push(match &declared.body {
                Some(written) => self.param(&declared.name, written, route),
                None => self.optional_param(&declared.name, ArgumentLocation::Query, json!(true)),
            });
        }
        self.check_body(route, &params);

        let index_of =
            |params: &[Param], name: &str| params.iter().position(|param| param.name == name);
        if let Some([start, end]) = route.period
            && let Some(end) = index_of(&params, end)
        {
            params[end].not_before = index_of(&params, start);
        }
        let placeholders = placeholder_names
            .iter()
            .filter_map(|name| index_of(&params, name))
            .collect();
        (params, placeholders)
    }

    /// Builds the `limit` argument, which limits the rows of a reading route.
    pub(super) fn limit_param(&mut self) -> Param {
        let schema = json!({
            "type": "integer",
            "minimum": 1,
            "maximum": MAX_ROWS,
            "default": DEFAULT_ROWS,
            "description": "The most rows to return",
        });
        Param {
            default: Some(DEFAULT_ROWS.into()),
            also_in_body: true,
            ..self.optional_param("limit", ArgumentLocation::Query, schema)
        }
    }

    pub(super) fn optional_param(
        &mut self,
        name: &str,
        location: ArgumentLocation,
        schema: Value,
    ) -> Param {
        Param {
            name: name.into(),
            source: ArgumentSource::Request(location),
            schema: self.internal_schema(schema),
            required: false,
            default: None,
            secret: false,
            not_before: None,
            also_in_body: false,
            reserved_keys: Vec::new(),
        }
    }

    pub(super) fn param(
        &mut self,
        name: &Spanned<String>,
        written: &map::Param,
        route: &map::Route,
    ) -> Param {
        let in_path = route.key.placeholders.contains(name);
        if route.http().is_none() {
            self.refuse_upstream_keys(written, route);
        }
        let pin = written.pin.and_then(|index| self.pins[index].clone());
        let secret = written.secret || pin.as_ref().is_some_and(|pin| pin.has_variable);
        let source = match &written.from {
            _ if let Some(pin) = pin => ArgumentSource::Pin(pin),
            Some(attribute) => self.attribute_source(attribute, in_path, route),
            None => ArgumentSource::Request(self.location(
                name,
                written.location.as_ref(),
                in_path,
                route.key.method,
            )),
        };
        if in_path
            && let Some(required) = &written.required
            && !required.value
        {
            self.report_invalid_param(
                required.span,
                "a path's placeholder is always required",
                "remove `required`",
            );
        }

        let mut json = written.schema.json.clone();
        let typing_keywords = ["type", "enum", "const", "anyOf", "oneOf", "$ref"];
        if in_path && !typing_keywords.iter().any(|key| json.contains_key(*key)) {
            json.shift_insert(0, "type".into(), "string".into());
        }
        let default = json
            .get("default")
            .filter(|default| !default.is_null())
            .cloned();
        let schema = self.schema(json.into(), &written.schema);
        if let Some(default) = &default
            && let Err(error) = schema.validator.validate(default)
        {
            let message = format!(
                "the default does not fit the argument's schema: {}",
                error.masked()
            );
            self.report_invalid_param(
                written.schema.locate("/default"),
                &message,
                "correct the default or the schema",
            );
        }
        let param = Param {
            name: name.value.clone(),
            source,
            schema,
            required: in_path || written.required.as_deref() == Some(&true),
            default,
            secret,
            not_before: None,
            also_in_body: false,
            reserved_keys: Vec::new(),
        };
        self.check_pinned_text(&param, route);
        param
    }

    /// Reports the keys that have a meaning only on a route with `http`. `as` works with `forward` too.
    fn refuse_upstream_keys(&mut self, written: &map::Param, route: &map::Route) {
        let mut forwards = route.all_forwards();
        let is_forwarded = forwards.any(|forward| forward.arguments.is_none());
        let alias = written.alias.as_ref().filter(|_| !is_forwarded);
        let keys = [
            alias.map(|alias| alias.span),
            written.style.as_ref().map(|style| style.span),
            written.explode.as_ref().map(|explode| explode.span),
            written
                .from
                .as_ref()
                .and(written.location.as_ref())
                .map(|location| location.span),
        ];
        for span in keys.into_iter().flatten() {
            self.report_invalid_param(
                span,
                "this says how to send the argument upstream, and the route has no `http`",
                "remove it",
            );
        }
    }

    /// Checks that `from` is allowed on this argument, and returns the argument's source.
    fn attribute_source(
        &mut self,
        attribute: &Spanned<String>,
        in_path: bool,
        route: &map::Route,
    ) -> ArgumentSource {
        if matches!(route.access, Some(map::Access::Public)) {
            let hint = "give the route `groups: [AUTHENTICATED]` in place of `public`";
            self.report_invalid_param(
                attribute.span,
                "`from` needs a caller, and a public route may have none",
                hint,
            );
        }
        if in_path {
            let hint = "take the placeholder out of the path";
            self.report_invalid_param(
                attribute.span,
                "the caller writes a placeholder, so `from` cannot fill it",
                hint,
            );
        }
        ArgumentSource::Attribute(attribute.value.clone())
    }

    /// Returns the location of an argument that the caller sends. `declared` is its `in` key.
    fn location(
        &mut self,
        name: &Spanned<String>,
        declared: Option<&Spanned<ArgumentLocation>>,
        in_path: bool,
        method: Method,
    ) -> ArgumentLocation {
        let Some(declared) = declared else {
            return if in_path {
                ArgumentLocation::Path
            } else {
                method.default_location()
            };
        };
        match declared.value {
            ArgumentLocation::Path if !in_path => {
                let message = format!("the route's path has no `{{{}}}`", name.value);
                self.report_invalid_param(
                    declared.span,
                    &message,
                    "add the placeholder, or correct the argument's name",
                );
            }
            location if in_path && location != ArgumentLocation::Path => {
                let message = format!("`{}` is a placeholder of the route's path", name.value);
                self.report_invalid_param(
                    declared.span,
                    &message,
                    "remove `in`, or rename one of the two",
                );
            }
            ArgumentLocation::Header if !is_header_name(name) => {
                self.report_invalid_param(
                    name.span,
                    "this cannot be a header's name",
                    "use Latin letters, digits and `-`",
                );
            }
            ArgumentLocation::Header
                if CREDENTIAL_HEADERS.contains(&name.to_ascii_lowercase().as_str()) =>
            {
                let hint = "use `from: caller.name` to learn who calls";
                self.report_invalid_param(
                    name.span,
                    "a caller's credentials cannot be an argument",
                    hint,
                );
            }
            _ => {}
        }
        declared.value
    }

    /// Reports other body arguments on a route where one argument is the whole body.
    fn check_body(&mut self, route: &map::Route, params: &[Param]) {
        let in_body = |param: &&Param| {
            matches!(
                param.location(),
                Some(ArgumentLocation::Body | ArgumentLocation::WholeBody)
            )
        };
        let Some(whole) = params
            .iter()
            .find(|param| param.location() == Some(ArgumentLocation::WholeBody))
        else {
            return;
        };
        for other in params
            .iter()
            .filter(in_body)
            .filter(|other| other.name != whole.name)
        {
            let message = format!(
                "`{}` is the whole body, which leaves no room for `{}`",
                whole.name, other.name
            );
            self.report_invalid_param(route.span_of(&other.name), &message, "give it `in: query`");
        }
    }

    pub(super) fn check_placeholder_argument(&mut self, name: &str, param: &Param, span: Span) {
        if !param.required && param.default.is_none() && !param.is_filled() {
            let message = format!("`{name}` fills a placeholder, so it cannot be absent");
            self.report_invalid_param(span, &message, "give it `required: true` or a `default`");
        }
    }

    pub(super) fn unknown_parameter<'p>(
        &mut self,
        name: &str,
        span: Span,
        params: impl IntoIterator<Item = &'p Param>,
    ) {
        let unknown = self.report.error(
            "unknown-parameter",
            span,
            format!("the route has no argument `{name}`"),
        );
        unknown.suggest(
            name,
            params.into_iter().map(|param| param.name.as_str()),
            "declare it under `params`",
        );
    }

    pub(super) fn report_invalid_param(&mut self, span: Span, message: &str, hint: &str) {
        self.report.error("invalid-param", span, message).hint(hint);
    }
}
