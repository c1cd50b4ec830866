//! The systems behind the routes, and which of them a handler means.

use super::Compiler;
use crate::diagnostic::{Span, Spanned, quoted_list};
use crate::map;
use crate::plan::Source;

impl Compiler<'_> {
    pub(super) fn sources(&mut self) -> Vec<Source> {
        let written = self.map.sources.iter().filter_map(|source| Some((&source.name, source.body.as_ref()?)));
        written.map(|(name, source)| self.source(name, source)).collect()
    }

    fn source(&mut self, name: &Spanned<String>, written: &map::Source) -> Source {
        if written.sqlite.literal().is_some_and(|path| path == ":memory:" || path.starts_with("file:")) {
            self.report
                .error("invalid-value", written.sqlite.span, "`sqlite` takes the path of a file")
                .hint("name a file, and give `init` a script to create it from");
        }
        let folder = self.folder_of(name.span);
        let init = written.init.as_ref().and_then(|script| {
            let file = self.inputs.text(&folder.join(&script.value), Some(script.span), self.report)?;
            Some(script.span.holding(self.report.file(file).text.to_string()))
        });
        Source { name: name.value.clone(), span: name.span, folder, file: written.sqlite.clone(), init }
    }

    /// The index of the source that `named` says, or of the only one there is.
    pub(super) fn source_of(&mut self, named: Option<&Spanned<String>>, handler: Span) -> Option<usize> {
        let sources = &self.map.sources;
        let names = || sources.iter().map(|source| source.name.as_str());
        let found = match named {
            Some(named) => names().position(|name| name == named.value),
            None => (sources.len() == 1).then_some(0),
        };
        if found.is_some() || !self.map.complete {
            return found;
        }
        match named {
            Some(named) => self
                .report
                .error("unknown-source", named.span, format!("no source is named `{}`", named.value))
                .suggest(named, names(), "declare it under `sources`, or correct the name"),
            None if sources.is_empty() => self
                .report
                .error("unknown-source", handler, "the map has no database to run this on")
                .hint("declare one under `sources`, as `shop: { sqlite: shop.db }`"),
            None => self
                .report
                .error("missing-key", handler, "the map has several databases, so `sql` needs `source`")
                .hint(format!("name one of {}", quoted_list(names()))),
        };
        None
    }
}
