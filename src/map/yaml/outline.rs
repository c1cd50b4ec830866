//! The shape of a YAML document with the position of each node, and the bounds on it.

use std::collections::HashMap;
use std::rc::Rc;

use granit_parser::{Event, Parser, StructureStyle};

use super::syntax;
use crate::diagnostic::{FileId, Report, Span};

const DEEPEST: usize = 64;
/// How many nodes aliases may add to a file, a long scalar counting once for each 64 bytes.
const MOST_ALIASED: usize = 1_000_000;

pub enum Document {
    Empty,
    Content(Outline),
}

#[derive(Clone)]
pub struct Outline {
    pub span: Span,
    /// A list's items, or a mapping's keys and values in turn.
    pub children: Option<Rc<[Outline]>>,
    /// Written with `{ }` or `[ ]`.
    pub flow: bool,
    weight: usize,
    depth: usize,
}

struct OpenCollection {
    span: Span,
    flow: bool,
    anchor: usize,
    children: Vec<Outline>,
}

struct Builder<'a> {
    report: &'a mut Report,
    open: Vec<OpenCollection>,
    anchored: HashMap<usize, Outline>,
    anchor_names: HashMap<String, Span>,
    aliased: usize,
    root: Option<Outline>,
}

pub fn read(file: FileId, text: &str, report: &mut Report) -> Option<Document> {
    let options = granit_parser::options! { emit_anchor_events: true, emit_comments: false };
    let mut builder = Builder {
        report,
        open: Vec::new(),
        anchored: HashMap::new(),
        anchor_names: HashMap::new(),
        aliased: 0,
        root: None,
    };
    for event in Parser::new_from_str_with_options(text, options) {
        match event {
            Ok((event, span)) => builder.take(event, file.span(span.byte_range().unwrap_or_default()))?,
            Err(error) => {
                syntax::report(file, error.marker().byte_offset().unwrap_or(0), &error.info(), builder.report);
                return None;
            }
        }
    }
    Some(builder.root.map_or(Document::Empty, Document::Content))
}

impl Builder<'_> {
    fn take(&mut self, event: Event, span: Span) -> Option<()> {
        match event {
            Event::Scalar { value, anchor_id, .. } => {
                let scalar = Outline { span, children: None, flow: false, weight: 1 + value.len() / 64, depth: 0 };
                let is_empty_document = self.open.is_empty() && (value.is_empty() || span.start == span.end);
                if is_empty_document { Some(()) } else { self.attach(scalar, anchor_id) }
            }
            Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                self.check_depth(1, span)?;
                let flow = style == StructureStyle::Flow;
                self.open.push(OpenCollection { span, flow, anchor: anchor_id, children: Vec::new() });
                Some(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(span),
            Event::Alias { anchor_id, .. } => self.expand(anchor_id, span),
            Event::Anchor { name, .. } => self.name_anchor(name.into_owned(), span),
            _ => Some(()),
        }
    }

    fn close(&mut self, end: Span) -> Option<()> {
        let OpenCollection { span, flow, anchor, children } = self.open.pop()?;
        let outline = Outline {
            span: if flow { Span { end: end.end, ..span } } else { children.first().map_or(span, |first| first.span) },
            flow,
            weight: 1 + children.iter().map(|child| child.weight).sum::<usize>(),
            depth: 1 + children.iter().map(|child| child.depth).max().unwrap_or(0),
            children: Some(children.into()),
        };
        self.attach(outline, anchor)
    }

    fn attach(&mut self, outline: Outline, anchor: usize) -> Option<()> {
        if anchor != 0 {
            self.anchored.insert(anchor, outline.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(outline),
            None if self.root.is_none() => self.root = Some(outline),
            None => {
                let hint = "remove the `---` above it, or move it to a file named in `include`";
                self.report.error("syntax", outline.span, "a second YAML document starts here").hint(hint);
                return None;
            }
        }
        Some(())
    }

    fn expand(&mut self, anchor: usize, span: Span) -> Option<()> {
        let Some(target) = self.anchored.get(&anchor).cloned() else {
            self.report.error("syntax", span, "this alias stands inside the value that it names").hint("remove it");
            return None;
        };
        self.check_depth(target.depth, span)?;
        self.aliased += target.weight;
        if self.aliased > MOST_ALIASED {
            let message = format!("aliases expand this file by more than {MOST_ALIASED} values");
            self.report.error("too-large", span, message).hint("use fewer aliases of large values");
            return None;
        }
        self.attach(target, 0)
    }

    /// serde_yaml gives an alias the wrong value once an anchor's name is reused.
    fn name_anchor(&mut self, name: String, span: Span) -> Option<()> {
        let Some(first) = self.anchor_names.insert(name.clone(), span) else { return Some(()) };
        self.report
            .error("duplicate", span, format!("the anchor `&{name}` is defined twice"))
            .related(first, "first defined here")
            .hint("give each anchor its own name");
        None
    }

    fn check_depth(&mut self, added: usize, span: Span) -> Option<()> {
        if self.open.len() + added > DEEPEST {
            let message = format!("values are nested more than {DEEPEST} deep");
            self.report.error("too-large", span, message).hint("flatten this value");
            return None;
        }
        Some(())
    }
}
