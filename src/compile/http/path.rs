//! Compiles the path of an upstream request, splitting it around its placeholders.

use super::arguments::Arguments;
use crate::call::ArgumentLocation;
use crate::compile::Compiler;
use crate::diagnostic::Span;
use crate::map;
use crate::plan::PathPiece;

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
        let param = all[index].param;
        if !param.required && param.default.is_none() && !param.is_filled() {
            let message = format!("`{name}` fills a placeholder, so it cannot be absent");
            self.report_invalid_param(span, &message, "give it `required: true` or a `default`");
        }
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
