//! Renders a report as text for people and as JSON for programs.

use annotate_snippets::{Annotation, AnnotationKind, Level, Origin, Renderer, Snippet};
use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use serde_json::{Value, json};

use super::{Diagnostic, Report, Severity, Span, redact};

/// A longer line is probably generated text, so only its position is shown.
const MAX_EXCERPT_BYTES: usize = 2000;

impl Report {
    /// Renders each diagnostic with its excerpt, in colour if `stream` supports colour.
    pub fn to_text(&self, stream: &impl RawStream) -> String {
        match AutoStream::choice(stream) {
            ColorChoice::Never => self.to_plain_text(),
            _ => self.render_all(&Renderer::styled()),
        }
    }

    pub fn to_plain_text(&self) -> String {
        self.render_all(&Renderer::plain())
    }

    pub fn to_json(&self) -> Vec<Value> {
        let describe = |diagnostic: &Diagnostic| {
            let mut entry = json!({
                "rule": diagnostic.rule,
                "severity": diagnostic.severity.name(),
                "message": diagnostic.message,
            });
            self.add_position(&mut entry, diagnostic.span);
            if let Some(hint) = &diagnostic.hint {
                entry["hint"] = json!(hint);
            }
            if let Some((span, label)) = diagnostic.related {
                entry["related"] = json!({ "message": label });
                self.add_position(&mut entry["related"], span);
            }
            entry
        };
        self.diagnostics().into_iter().map(describe).collect()
    }

    fn add_position(&self, entry: &mut Value, span: Span) {
        let file = self.file(span.file);
        let (line, column) = file.position(span.start);
        entry["file"] = json!(file.path.to_string_lossy());
        entry["line"] = json!(line);
        entry["column"] = json!(column);
    }

    fn render_all(&self, renderer: &Renderer) -> String {
        self.diagnostics()
            .into_iter()
            .map(|diagnostic| self.render(diagnostic, renderer) + "\n\n")
            .collect()
    }

    fn render(&self, diagnostic: &Diagnostic, renderer: &Renderer) -> String {
        let level = match diagnostic.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let related = diagnostic
            .related
            .map(|(span, label)| (span, AnnotationKind::Context, Some(label)));
        let annotations =
            std::iter::once((diagnostic.span, AnnotationKind::Primary, None)).chain(related);
        let group = level
            .primary_title(&diagnostic.message)
            .id(diagnostic.rule)
            .elements(annotations.map(|(span, kind, label)| self.excerpt(span, kind, label)))
            .elements(diagnostic.hint.iter().map(|hint| Level::HELP.message(hint)));
        renderer.render(&[group])
    }

    fn excerpt(
        &self,
        span: Span,
        kind: AnnotationKind,
        label: Option<&'static str>,
    ) -> annotate_snippets::Element<'_> {
        let file = self.file(span.file);
        let path = file.path.to_string_lossy();
        let line = file.line_at(span.start);
        if line.text.is_empty() || line.text.len() > MAX_EXCERPT_BYTES {
            let (line, column) = file.position(span.start);
            return Origin::path(path).line(line).char_column(column).into();
        }
        let [secrets, plain_keys] = [&self.secrets, &self.plain_keys].map(|spans| {
            let in_file = spans.iter().filter(|other| other.file == span.file);
            in_file.copied().collect::<Vec<_>>()
        });
        let text = redact::redact_line(&line, &secrets, &plain_keys);
        let offset_in_line = |offset: usize| text.floor_char_boundary(offset - line.start);
        let annotation = kind
            .span(offset_in_line(span.start)..offset_in_line(span.end.max(span.start)))
            .label(label);
        Snippet::<Annotation>::source(text)
            .path(path)
            .line_start(line.number)
            .annotation(annotation)
            .into()
    }
}
