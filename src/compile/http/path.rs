//! Compiles the path of an upstream request, splitting it around its placeholders.

use super::arguments::Arguments;
use super::field;
use crate::call::ArgumentLocation;
use crate::compile::Compiler;
use crate::diagnostic::Span;
use crate::map::{self, Node, NodeKind};
use crate::plan::{Field, Param, PathPiece, Style};

impl Compiler<'_> {
    /// Returns the pieces of the path, and the fixed query string after it.
    pub(super) fn upstream_path(
        &mut self,
        http: &map::Http,
        route: &map::Route,
        arguments: &mut Arguments,
    ) -> (Vec<PathPiece>, String) {
        let (written, span) = http
            .path
            .as_ref()
            .map_or((&route.key.path, route.key.span), |path| (path, path.span));
        self.path_pieces(written, span, arguments, Vec::new())
    }

    /// Like `upstream_path`, for a step. There each `{{ expression }}` is a placeholder too.
    pub(super) fn step_path(
        &mut self,
        http: &map::Http,
        arguments: &mut Arguments,
        params: &[Param],
    ) -> (Vec<PathPiece>, String) {
        let Some(written) = &http.path else {
            return Default::default();
        };
        let mut outline = String::new();
        let mut expressions = Vec::new();
        let mut rest = written.as_str();
        while let Some((before, inside)) = rest.split_once("{{")
            && let Some((expression, after)) = inside.split_once("}}")
        {
            let range = written.len() - inside.len() - "{{".len()..written.len() - after.len();
            let node = Node {
                span: self.locate(written, range.clone()),
                kind: NodeKind::Text(written[range].into()),
            };
            let value = self.pattern(&node, "http.path", params);
            expressions.push(field(expression.trim(), value, Style::Simple, params));
            outline.extend([before, "{}"]);
            rest = after;
        }
        self.path_pieces(&(outline + rest), written.span, arguments, expressions)
    }

    /// `expressions` fill the placeholders that have no name.
    fn path_pieces(
        &mut self,
        written: &str,
        span: Span,
        arguments: &mut Arguments,
        expressions: Vec<Field>,
    ) -> (Vec<PathPiece>, String) {
        let mut expressions = expressions.into_iter();
        let (path, query) = written
            .trim()
            .split_once('?')
            .unwrap_or((written.trim(), ""));
        if let Some(hint) = path_problem(path, query) {
            self.report
                .error(
                    "invalid-value",
                    span,
                    "this cannot be the path of a request",
                )
                .hint(hint);
            return Default::default();
        }
        let slash = if path.is_empty() || path.starts_with('/') {
            ""
        } else {
            "/"
        };
        let mut pieces = vec![PathPiece::Text(slash.into())];
        for (index, part) in path.split(['{', '}']).enumerate() {
            // The parts alternate between text and the names of placeholders.
            if index % 2 == 0 {
                pieces.push(PathPiece::Text(part.into()));
            } else if part.is_empty()
                && let Some(expression) = expressions.next()
            {
                pieces.push(PathPiece::Placeholder(expression));
            } else if let Some(placeholder) = self.placeholder(part, span, arguments) {
                pieces.push(placeholder);
            }
        }
        (pieces, query.into())
    }

    fn placeholder(
        &mut self,
        name: &str,
        span: Span,
        arguments: &mut Arguments,
    ) -> Option<PathPiece> {
        let all = &mut arguments.0;
        let by_own_name = all.iter().position(|argument| argument.param.name == name);
        let Some(index) =
            by_own_name.or_else(|| all.iter().position(|argument| argument.name == name))
        else {
            self.unknown_parameter(name, span, all.iter().map(|argument| argument.param));
            return None;
        };
        self.check_placeholder_argument(name, all[index].param, span);
        all[index].location = Some(ArgumentLocation::Path);
        Some(PathPiece::Placeholder(
            self.field(&all[index], ArgumentLocation::Path),
        ))
    }
}

/// Returns a hint if the path or its query string is not valid.
fn path_problem(path: &str, query: &str) -> Option<&'static str> {
    let braces: String = path.matches(['{', '}']).collect();
    if path.contains("://") {
        Some("the host belongs in the source; write only what follows the source's URL")
    } else if !braces.replace("{}", "!").chars().all(|pair| pair == '!') || path.contains("${") {
        Some("write a placeholder as `{name}`; a path is not a template and holds no variable")
    } else if query.contains(['{', '}']) {
        Some("arguments reach the query string by themselves, or through `query`")
    } else if path.contains(['#', '\\'])
        || query.contains('#')
        || path.split('/').any(|segment| matches!(segment, "." | ".."))
    {
        Some("remove `#`, `\\` and the segments `.` and `..`")
    } else {
        None
    }
}
