//! Finds and compiles templates, together with those that they include.

use std::ops::Range;
use std::path::{Component, Path};

use minijinja::machinery::parse_expr;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};

use super::Compiler;
use crate::diagnostic::{Span, Spanned};
use crate::plan::{Expression, Template};

const INCLUDING_TAGS: [&str; 4] = ["include", "extends", "import", "from"];

/// Collects a template and its includes while they are being loaded.
struct TemplateBuilder {
    environment: Environment<'static>,
    names: Vec<Spanned<String>>,
}

impl Default for TemplateBuilder {
    fn default() -> Self {
        Self {
            environment: Template::environment(),
            names: Vec::new(),
        }
    }
}

impl TemplateBuilder {
    fn finish(self, name: &str) -> Template {
        Template::new(self.environment, name, self.names)
    }
}

impl Compiler<'_> {
    /// Compiles a template file, or returns it from the cache.
    pub(super) fn file_template(&mut self, name: &Spanned<String>) -> Option<Template> {
        let (folder, name) = self
            .map
            .files
            .find_template(name, self.inputs.files, self.report);
        let name = &name;
        let path = folder.join(&name.value);
        if let Some(known) = self.templates.get(&path) {
            return Some(known.clone());
        }
        let mut builder = TemplateBuilder::default();
        self.add_file(&mut builder, &folder, name)?;
        Some(
            self.templates
                .entry(path)
                .or_insert(builder.finish(name))
                .clone(),
        )
    }

    /// Compiles a template that is written in the map. The extension of `name` selects the
    /// escaping, as it does for a file.
    pub(super) fn inline_template(
        &mut self,
        text: &Spanned<String>,
        name: &str,
    ) -> Option<Template> {
        let mut builder = TemplateBuilder::default();
        let folder = self.map.files.templates_folder(text.span, self.report);
        self.add_template(&mut builder, &folder, name, text)
            .map(|()| builder.finish(name))
    }

    /// Compiles a condition. `undefined` decides whether a missing value makes it fail.
    pub(super) fn expression(
        &mut self,
        text: &Spanned<String>,
        name: &str,
        undefined: UndefinedBehavior,
    ) -> Option<Expression> {
        let mut builder = TemplateBuilder::default();
        builder.environment.set_undefined_behavior(undefined);
        let source = Expression::template_source(text);
        let added = parse_expr(text).and_then(|_| {
            builder
                .environment
                .add_template_owned(name.to_owned(), source)
        });
        if let Err(error) = added {
            let hint = "write one condition without `{{ }}`, such as `response.status == 403`";
            self.report_syntax(text, "expression", &error, hint);
            return None;
        }
        self.add_names(&mut builder, name, text)?;
        self.check_filters(text, filter_names(text, true), &builder.environment);
        Some(Expression(builder.finish(name)))
    }

    fn add_file(
        &mut self,
        builder: &mut TemplateBuilder,
        folder: &Path,
        name: &Spanned<String>,
    ) -> Option<()> {
        let relative = Path::new(&name.value);
        let stays_inside = relative
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let path = folder.join(relative);
        let is_not_found = |error: std::io::Error| error.kind() == std::io::ErrorKind::NotFound;
        if !stays_inside || self.inputs.files.read(&path).is_err_and(is_not_found) {
            self.report_unknown_template(folder, name);
            return None;
        }
        let file = self.inputs.text(&path, Some(name.span), self.report)?;
        let text = self.report.file(file).text.to_string();
        self.add_template(
            builder,
            folder,
            name,
            &file.span(0..text.len()).with_value(text),
        )
    }

    fn report_unknown_template(&mut self, folder: &Path, name: &Spanned<String>) {
        let existing = self
            .inputs
            .files
            .matching(folder, "**/*")
            .unwrap_or_default();
        let existing = existing
            .iter()
            .filter_map(|path| path.strip_prefix(folder).ok()?.to_str());
        let message = format!("there is no `{}` under `{}`", name.value, folder.display());
        self.report
            .error("unknown-template", name.span, message)
            .suggest(
                name.trim_start_matches("templates/"),
                existing,
                "create the file there; `template` takes its name below that folder",
            );
    }

    /// Adds a template, and the files that it includes. Returns `None` after reporting an error.
    fn add_template(
        &mut self,
        builder: &mut TemplateBuilder,
        folder: &Path,
        name: &str,
        text: &Spanned<String>,
    ) -> Option<()> {
        if let Err(error) = builder
            .environment
            .add_template_owned(name.to_owned(), text.value.clone())
        {
            self.report_syntax(
                text,
                "template",
                &error,
                "close every `{{ }}`, `{% %}` and block",
            );
            return None;
        }
        self.add_names(builder, name, text)?;
        self.check_filters(text, filter_names(text, false), &builder.environment);
        let mut all_found = true;
        for range in included_names(text) {
            let included = self
                .locate(text, range.clone())
                .with_value(text[range].to_owned());
            if builder.environment.get_template(&included).is_err() {
                all_found &= self.add_file(builder, folder, &included).is_some();
            }
        }
        all_found.then_some(())
    }

    fn report_syntax(
        &mut self,
        text: &Spanned<String>,
        kind: &str,
        error: &minijinja::Error,
        hint: &str,
    ) {
        let span = self.locate(text, error.range().unwrap_or(0..0));
        let detail = error.detail().unwrap_or("syntax error");
        let message = format!("this {kind} does not compile: {detail}");
        self.report
            .error("template-syntax", span, message)
            .hint(hint);
    }

    /// Records each name that the template reads, with its position in `text`.
    fn add_names(
        &self,
        builder: &mut TemplateBuilder,
        name: &str,
        text: &Spanned<String>,
    ) -> Option<()> {
        let template = builder.environment.get_template(name).ok()?;
        for variable in template.undeclared_variables(true) {
            let whole = self.locate(text, 0..text.len());
            let span = self.report.file(whole.file).find_word(whole, &variable);
            builder
                .names
                .push(span.unwrap_or(whole).with_value(variable));
        }
        Some(())
    }

    /// Warns of unknown filters. The engine itself looks a filter up only when it renders it.
    fn check_filters(
        &mut self,
        text: &Spanned<String>,
        names: Vec<Range<usize>>,
        environment: &Environment,
    ) {
        for range in names {
            let filter = &text[range.clone()];
            let used = environment.render_str(&format!("{{{{ 0 | {filter} }}}}"), ());
            if used.is_err_and(|error| error.kind() == ErrorKind::UnknownFilter) {
                let span = self.locate(text, range);
                let message = format!("there is no filter `{filter}`");
                let hint = "the route answers 500 when it comes to this; \
                            minijinja's manual lists the filters";
                self.report
                    .warning("unknown-template-name", span, message)
                    .hint(hint);
            }
        }
    }

    pub(super) fn locate(&self, text: &Spanned<String>, part: Range<usize>) -> Span {
        self.report.file(text.span.file).locate(text, part)
    }
}

/// Returns the position of the name in each `{% include "name" %}` or similar tag. Only a literal
/// name is loaded, so nothing that a caller sends can choose a file.
fn included_names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_comment = |at: usize| text[..at].rfind("{#") > text[..at].rfind("#}");
    text.match_indices("{%").filter_map(move |(at, _)| {
        let tag = text[at + 2..].trim_start_matches(['-', '+']).trim_start();
        let argument = INCLUDING_TAGS
            .iter()
            .find_map(|word| tag.strip_prefix(word))?
            .trim_start();
        let name = argument.strip_prefix(['"', '\''])?;
        let start = text.len() - name.len();
        (!is_in_comment(at)).then_some(start..start + name.find(['"', '\''])?)
    })
}

/// Returns the position of each word that follows a `|` inside a tag and outside a string. The
/// text of an expression starts inside a tag.
fn filter_names(text: &str, mut in_tag: bool) -> Vec<Range<usize>> {
    let mut names = Vec::new();
    let mut quote = None;
    for (at, character) in text.char_indices() {
        let is_next = |marks: [&str; 2]| marks.iter().any(|mark| text[at..].starts_with(mark));
        match (character, quote) {
            _ if !in_tag => in_tag = is_next(["{{", "{%"]),
            (_, Some(open)) if character == open => quote = None,
            (_, Some(_)) => {}
            ('"' | '\'', None) => quote = Some(character),
            ('|', None) => {
                let name = text[at + 1..].trim_start();
                let length = name
                    .find(|c: char| !c.is_alphanumeric() && c != '_')
                    .unwrap_or(name.len());
                let start = text.len() - name.len();
                names.push(start..start + length);
            }
            _ => in_tag = !is_next(["}}", "%}"]),
        }
    }
    names
}
