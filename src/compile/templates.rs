//! Finds and compiles templates, together with those that they include.

use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use minijinja::{Environment, ErrorKind};

use super::Compiler;
use crate::diagnostic::{Span, Spanned};
use crate::plan::Template;

const FOLDER: &str = "templates";
const LOADING_TAGS: [&str; 4] = ["include", "extends", "import", "from"];

/// A template and its includes, as they are being added.
struct Draft {
    environment: Environment<'static>,
    names: Vec<Spanned<String>>,
}

impl Default for Draft {
    fn default() -> Self {
        Self {
            environment: Template::environment(),
            names: Vec::new(),
        }
    }
}

impl Draft {
    fn finish(self, name: &str) -> Template {
        Template::new(self.environment, name, self.names)
    }
}

impl Compiler<'_> {
    pub(super) fn file_template(&mut self, name: &Spanned<String>) -> Option<Template> {
        let folder = self.templates_folder(name);
        let path = folder.join(&name.value);
        if let Some(known) = self.templates.get(&path) {
            return Some(known.clone());
        }
        let mut draft = Draft::default();
        self.add_file(&mut draft, &folder, name)?;
        Some(
            self.templates
                .entry(path)
                .or_insert(draft.finish(name))
                .clone(),
        )
    }

    /// The extension of `name` decides the escaping, as a file's does.
    pub(super) fn inline_template(
        &mut self,
        text: &Spanned<String>,
        name: &str,
    ) -> Option<Template> {
        let mut draft = Draft::default();
        let folder = self.folder_of(self.map.file.span(0..0)).join(FOLDER);
        self.add(&mut draft, &folder, name, text)
            .map(|()| draft.finish(name))
    }

    /// `templates/` beside an included file serves it first, then the one beside the root.
    fn templates_folder(&mut self, name: &Spanned<String>) -> PathBuf {
        let own = self.folder_of(name.span).join(FOLDER);
        let root = self.folder_of(self.map.file.span(0..0)).join(FOLDER);
        if own != root && self.inputs.files.read(&own.join(&name.value)).is_ok() {
            own
        } else {
            root
        }
    }

    fn add_file(&mut self, draft: &mut Draft, folder: &Path, name: &Spanned<String>) -> Option<()> {
        let relative = Path::new(&name.value);
        let stays_inside = relative
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let path = folder.join(relative);
        if !stays_inside
            || self
                .inputs
                .files
                .read(&path)
                .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
        {
            self.unknown_template(folder, name);
            return None;
        }
        let file = self.inputs.text(&path, Some(name.span), self.report)?;
        let text = self.report.file(file).text.to_string();
        self.add(draft, folder, name, &file.span(0..text.len()).holding(text))
    }

    fn unknown_template(&mut self, folder: &Path, name: &Spanned<String>) {
        let present = self
            .inputs
            .files
            .matching(folder, "**/*")
            .unwrap_or_default();
        let present = present
            .iter()
            .filter_map(|path| path.strip_prefix(folder).ok()?.to_str());
        let message = format!("there is no `{}` under `{}`", name.value, folder.display());
        self.report
            .error("unknown-template", name.span, message)
            .suggest(
                name.trim_start_matches("templates/"),
                present,
                "create the file there; `template` takes its name below that folder",
            );
    }

    fn add(
        &mut self,
        draft: &mut Draft,
        folder: &Path,
        name: &str,
        text: &Spanned<String>,
    ) -> Option<()> {
        if let Err(error) = draft
            .environment
            .add_template_owned(name.to_owned(), text.value.clone())
        {
            let span = self.locate(text, error.range().unwrap_or(0..0));
            let message = format!(
                "this template does not compile: {}",
                error.detail().unwrap_or("syntax error")
            );
            self.report
                .error("template-syntax", span, message)
                .hint("close every `{{ }}`, `{% %}` and block");
            return None;
        }
        for read in draft
            .environment
            .get_template(name)
            .ok()?
            .undeclared_variables(true)
        {
            let whole = self.locate(text, 0..text.len());
            draft.names.push(
                self.report
                    .file(whole.file)
                    .find_word(whole, &read)
                    .unwrap_or(whole)
                    .holding(read),
            );
        }
        self.check_filters(text, &draft.environment);
        let mut all_found = true;
        for range in loaded_names(text) {
            let loaded = self
                .locate(text, range.clone())
                .holding(text[range].to_owned());
            if draft.environment.get_template(&loaded).is_err() {
                all_found &= self.add_file(draft, folder, &loaded).is_some();
            }
        }
        all_found.then_some(())
    }

    /// The engine looks for a filter only when it is used.
    fn check_filters(&mut self, text: &Spanned<String>, environment: &Environment) {
        for range in filter_names(text) {
            let filter = &text[range.clone()];
            let used = environment.render_str(&format!("{{{{ 0 | {filter} }}}}"), ());
            if used.is_err_and(|error| error.kind() == ErrorKind::UnknownFilter) {
                self.report
                    .warning(
                        "unknown-template-name",
                        self.locate(text, range),
                        format!("there is no filter `{filter}`"),
                    )
                    .hint("the route answers 500 when it comes to this; minijinja's manual lists the filters");
            }
        }
    }

    pub(super) fn locate(&self, text: &Spanned<String>, part: Range<usize>) -> Span {
        self.report.file(text.span.file).locate(text, part)
    }
}

/// Where each `{% include "name" %}` and its like has its name. Only a name written out is
/// loaded, so nothing that a caller sends can choose a file.
fn loaded_names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_in_comment = |at: usize| text[..at].rfind("{#") > text[..at].rfind("#}");
    text.match_indices("{%").filter_map(move |(at, _)| {
        let tag = text[at + 2..].trim_start_matches(['-', '+']).trim_start();
        let argument = LOADING_TAGS
            .iter()
            .find_map(|word| tag.strip_prefix(word))?
            .trim_start();
        let name = argument.strip_prefix(['"', '\''])?;
        let start = text.len() - name.len();
        (!is_in_comment(at)).then_some(start..start + name.find(['"', '\''])?)
    })
}

/// Each word after a `|` that is inside a tag and outside its strings.
fn filter_names(text: &str) -> Vec<Range<usize>> {
    let (mut names, mut in_tag, mut quote) = (Vec::new(), false, None);
    for (at, character) in text.char_indices() {
        let is_next = |marks: [&str; 2]| marks.iter().any(|mark| text[at..].starts_with(mark));
        match (character, quote) {
            _ if !in_tag => in_tag = is_next(["{{", "{%"]),
            (_, Some(open)) => quote = Some(open).filter(|open| *open != character),
            ('"' | '\'', None) => quote = Some(character),
            ('|', None) => {
                let name = text[at + 1..].trim_start();
                let length = name
                    .find(|c: char| !c.is_alphanumeric() && c != '_')
                    .unwrap_or(name.len());
                names.push(text.len() - name.len()..text.len() - name.len() + length);
            }
            _ => in_tag = !is_next(["}}", "%}"]),
        }
    }
    names
}
