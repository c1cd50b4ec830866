//! Compiles a route's `mcp` section into the tool, resource or prompt that agents see.

mod completions;
mod descriptor;
mod questions;
mod resources;
mod toolsets;

pub use descriptor::input_schema;

use std::collections::HashMap;

use super::Compiler;
use crate::map::{self, WrittenSchema};
use crate::plan::{
    Output, Publication, PublicationKind, ResultKind, Route, RouteId, RouteType, is_portable_name,
};

impl Compiler<'_> {
    pub(super) fn publication(
        &mut self,
        written: &map::Route,
        route: &mut Route,
    ) -> Option<Publication> {
        let question = written
            .publication
            .as_ref()
            .and_then(|section| section.questions.first());
        if let Some(question) = question
            && written.kind != RouteType::Mcp
        {
            self.report
                .error(
                    "conflicting-keys",
                    question.message.span,
                    "nobody would be asked, since the route is not of type `mcp`",
                )
                .hint("give it `type: mcp`");
        }
        let section = published_section(written)?;
        let code = &section.code;
        if !is_portable_name(code) {
            self.report
                .error(
                    "tool-code",
                    code.span,
                    format!(
                        "`{}` cannot be a {}'s code",
                        code.value,
                        section.kind.name()
                    ),
                )
                .hint("use 1 to 64 Latin letters, digits, `_`, `.` and `-`");
        }
        self.check_kind(written, section, route);
        // Questions are compiled first, because they take arguments away from the agent.
        let questions = self.questions(written, section, route);
        let mut publication = Publication {
            kind: section.kind,
            code: code.value.clone(),
            title: section.title.clone(),
            description: section
                .description
                .as_ref()
                .map_or("", |description| description.trim())
                .into(),
            descriptor: String::new(),
            output: section
                .output
                .as_ref()
                .map(|schema| self.output(schema, route)),
            uri: section.uri.as_ref().and_then(|uri| self.uri(uri, route)),
            questions,
            completions: self.completions(section, route),
        };
        self.check_completed_variables(section, &publication);
        let may_wait = self.may_wait(written);
        if may_wait {
            publication.description = self.description_with_approval(&publication.description);
        }
        publication.descriptor =
            descriptor::build(&publication, section, route, may_wait).to_string();
        Some(publication)
    }

    /// Returns the published routes by their codes, and reports codes that are used twice.
    pub(super) fn codes(&mut self) -> HashMap<String, RouteId> {
        let routes = &self.map.routes;
        let mut codes = HashMap::new();
        for (id, route) in routes.iter().enumerate() {
            let Some(publication) = published_section(route) else {
                continue;
            };
            let first = *codes.entry(publication.code.value.clone()).or_insert(id);
            if first != id
                && let Some(earlier) = published_section(&routes[first])
            {
                let message = format!("the code `{}` is used twice", publication.code.value);
                self.report
                    .error("duplicate", publication.code.span, message)
                    .related(earlier.code.span, "first used here")
                    .hint("give each tool, resource and prompt its own code");
            }
        }
        codes
    }

    /// Checks that the route is suitable for its kind of publication.
    fn check_kind(&mut self, written: &map::Route, section: &map::Publication, route: &Route) {
        let kind = section.kind.name();
        if section.kind == PublicationKind::Tool {
            self.check_ignored_arguments(written);
        } else if route.writes {
            self.report
                .error(
                    "invalid-value",
                    section.code.span,
                    format!("clients fetch a {kind} unasked, and this route writes"),
                )
                .hint("publish it as a tool, or say `read_only: true` if it only reads");
        }
        let Some(map::Body::Items { key, .. }) = written
            .respond
            .as_ref()
            .and_then(|respond| respond.body.as_ref())
        else {
            return;
        };
        let (subject, hint) = match (key.value, section.kind) {
            ("content", PublicationKind::Tool) if section.output.is_some() => {
                ("a tool with `output`", "keep one of them")
            }
            ("content", PublicationKind::Tool) | ("messages", PublicationKind::Prompt) => return,
            _ => (
                &*format!("a {kind}"),
                "`content` is for tools, `messages` for prompts, and a resource has one body",
            ),
        };
        self.report
            .error(
                "conflicting-keys",
                key.span,
                format!("{subject} cannot answer with `{}`", key.value),
            )
            .hint(hint);
    }

    fn check_ignored_arguments(&mut self, written: &map::Route) {
        let ignored = &self.map.mcp.settings.ignore_arguments;
        let sent = written
            .params
            .iter()
            .filter(|param| param.body.as_ref().is_some_and(|body| body.from.is_none()));
        for param in sent.filter(|param| ignored.contains(&param.name)) {
            let message = format!(
                "`{}` is in `mcp.ignore_arguments`, so this tool would never get it",
                param.name.value
            );
            self.report
                .error("invalid-param", param.name.span, message)
                .hint("rename the argument");
        }
    }

    fn output(&mut self, written: &WrittenSchema, route: &Route) -> Output {
        let mut json = written.json.clone();
        let wrapped = json.entry("type").or_insert("object".into()) != "object";
        if wrapped
            && route.returns_handler_result()
            && matches!(
                route.operation().result(),
                ResultKind::Sql(_) | ResultKind::Page
            )
        {
            self.report
                .error(
                    "invalid-schema",
                    written.locate("/type"),
                    "this route always answers with an object",
                )
                .hint("write `type: object`; rows are the array under `properties.rows`");
        }
        Output {
            schema: self.schema(json.into(), written),
            wrapped,
        }
    }
}

/// Returns the route's `mcp` section, which has an effect only on a route of type `mcp`.
fn published_section(route: &map::Route) -> Option<&map::Publication> {
    if route.kind == RouteType::Mcp {
        route.publication.as_ref()
    } else {
        None
    }
}
