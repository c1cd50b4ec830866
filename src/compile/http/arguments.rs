//! Decides the location and the name of each argument in an upstream request.

use super::has_template_with;
use crate::call::ArgumentLocation;
use crate::compile::Compiler;
use crate::compile::pattern::only_expression;
use crate::diagnostic::{Span, quoted_list};
use crate::map::{self, is_header_name};
use crate::plan::{Field, Method, Param, Pattern, Style, is_same_header, names_overlap};

/// All arguments of a route, as the upstream request sends them.
pub struct Arguments<'a>(pub Vec<Argument<'a>>);

/// One argument, with its name and its location in the upstream request.
pub struct Argument<'a> {
    index: usize,
    pub param: &'a Param,
    written: Option<&'a map::Param>,
    span: Span,
    /// The name under which the upstream receives it.
    pub name: &'a str,
    /// The location is `None` if only a template can send the argument.
    pub location: Option<ArgumentLocation>,
}

impl<'a> Arguments<'a> {
    /// Gives each argument its location. A placeholder in the upstream path may change that later.
    pub fn of(http: &'a map::Http, route: &'a map::Route, params: &'a [Param]) -> Self {
        let method = http.method.unwrap_or(route.key.method);
        let argument = |(index, param): (usize, &'a Param)| {
            let declared = route
                .params
                .iter()
                .find(|declared| *declared.name == param.name);
            let written = declared.and_then(|declared| declared.body.as_ref());
            let declared_location =
                written.and_then(|written| written.location.as_deref().copied());
            let location = match declared_location
                .or(param.location())
                .unwrap_or(method.default_location())
            {
                _ if declared_location.is_none() && only_names_a_file(http, param) => None,
                ArgumentLocation::Path if mentions(http, &param.name) => None,
                ArgumentLocation::Path => Some(ArgumentLocation::Query),
                ArgumentLocation::Body if declared_location.is_none() && method == Method::Get => {
                    Some(ArgumentLocation::Query)
                }
                location => Some(location),
            };
            let name = written
                .and_then(|written| written.alias.as_deref())
                .unwrap_or(&param.name);
            let span = declared.map_or(route.key.span, |declared| declared.name.span);
            Argument {
                index,
                param,
                written,
                span,
                name,
                location,
            }
        };
        Self(params.iter().enumerate().map(argument).collect())
    }

    fn at(&self, location: ArgumentLocation) -> impl Iterator<Item = &Argument<'a>> {
        self.0
            .iter()
            .filter(move |argument| argument.location == Some(location))
    }
}

impl Compiler<'_> {
    pub(super) fn fields(
        &mut self,
        arguments: &Arguments,
        location: ArgumentLocation,
    ) -> Vec<Field> {
        arguments
            .at(location)
            .map(|argument| self.field(argument, location))
            .collect()
    }

    pub(super) fn field(&mut self, argument: &Argument, location: ArgumentLocation) -> Field {
        let allowed = Style::all_for(location);
        let written = argument.written.and_then(|written| written.style.as_ref());
        if let Some(style) = written.filter(|style| !allowed.contains(style)) {
            let hint = format!(
                "write one of {}",
                quoted_list(allowed.iter().map(|style| style.name()))
            );
            self.report_invalid_param(
                style.span,
                "this style does not work where the argument goes",
                &hint,
            );
        }
        let style = written.map_or(allowed[0], |style| style.value);
        let explode = argument
            .written
            .and_then(|written| written.explode.as_deref().copied());
        Field {
            name: argument.name.into(),
            argument: argument.param.name.clone(),
            value: Pattern::Argument(argument.index),
            style,
            explode: explode.unwrap_or(style == Style::Form),
        }
    }

    /// Checks that no argument can replace a credential, a `from` value or another argument.
    pub(super) fn check_names(
        &mut self,
        arguments: &Arguments,
        http: &map::Http,
        is_guarded: impl Fn(&str) -> bool,
    ) {
        for header in arguments.at(ArgumentLocation::Header) {
            let is_written = http
                .headers
                .iter()
                .any(|written| is_same_header(&written.key, header.name));
            if !is_header_name(header.name) {
                self.report_invalid_param(
                    header.span,
                    "this cannot be a header's name",
                    "use Latin letters, digits and `-`",
                );
            } else if is_written || is_guarded(header.name) {
                let message = format!("no argument may set the header `{}`", header.name);
                self.report_invalid_param(
                    header.span,
                    &message,
                    "remove the argument, or give it another name in `as`",
                );
            }
        }
        for location in [
            ArgumentLocation::Query,
            ArgumentLocation::Header,
            ArgumentLocation::Body,
        ] {
            let all: Vec<_> = arguments.at(location).collect();
            for (index, later) in all.iter().enumerate() {
                if let Some(earlier) = all[..index]
                    .iter()
                    .find(|earlier| earlier.clashes_with(later))
                {
                    let message =
                        format!("the upstream would take this for `{}`", earlier.param.name);
                    self.report_invalid_param(
                        later.span,
                        &message,
                        "give one of them another name in `as`",
                    );
                }
            }
        }
    }

    /// Warns of a placeholder or a `from` argument that a written `query` or `body` leaves out.
    pub(super) fn check_unsent_arguments(&mut self, arguments: &Arguments, http: &map::Http) {
        let replaced = [
            (ArgumentLocation::Query, http.query.is_some()),
            (ArgumentLocation::Body, http.body.is_some()),
        ];
        let replaced = replaced.into_iter().filter(|(_, is_replaced)| *is_replaced);
        for argument in replaced.flat_map(|(location, _)| arguments.at(location)) {
            let Param { name, .. } = argument.param;
            let restricts_request = argument
                .param
                .location()
                .is_none_or(|location| location == ArgumentLocation::Path);
            let is_mentioned = || {
                mentions(http, name)
                    || argument
                        .param
                        .attribute()
                        .is_some_and(|attribute| mentions(http, attribute))
            };
            if restricts_request && !is_mentioned() {
                let message = format!("nothing sends `{name}` to the upstream");
                let hint = "a written `query` or `body` replaces the automatic one, \
                            so use the argument in it";
                self.report
                    .warning("unsent-argument", argument.span, message)
                    .hint(hint);
            }
        }
    }

    /// Checks that a `from` argument is not added to a whole body that is not an object.
    pub(super) fn check_whole_body(&mut self, arguments: &Arguments, http: &map::Http) {
        if let Some(whole) = arguments.at(ArgumentLocation::WholeBody).next()
            && whole.param.schema.json["type"] != "object"
            && http.body.is_none()
        {
            for argument in arguments
                .at(ArgumentLocation::Body)
                .filter(|argument| argument.param.is_filled())
            {
                let message = format!(
                    "`{}` is the whole body and no object, so this cannot join it",
                    whole.param.name
                );
                self.report_invalid_param(
                    argument.span,
                    &message,
                    "give it `in: query` or `in: header`",
                );
            }
        }
    }
}

impl Argument<'_> {
    fn clashes_with(&self, other: &Self) -> bool {
        match self.location {
            Some(ArgumentLocation::Header) => is_same_header(self.name, other.name),
            _ if self.param.is_filled() || other.param.is_filled() => {
                names_overlap(self.name, other.name)
            }
            _ => self.name == other.name,
        }
    }
}

/// Whether it is a caller's argument, and the whole of one of the `filenames`.
fn only_names_a_file(http: &map::Http, param: &Param) -> bool {
    let templates = http.filenames.iter().filter_map(|entry| entry.value.text());
    let mut expressions = templates.filter_map(only_expression);
    !param.is_filled()
        && expressions
            .any(|expression| expression.trim().strip_prefix("args.") == Some(&param.name))
}

/// Whether a template in the `http` section may use the argument or attribute with this name.
fn mentions(http: &map::Http, name: &str) -> bool {
    http.templates()
        .any(|node| has_template_with(node, name) || has_template_with(node, "args }}"))
}
