//! Builds a document's nodes from the parser's events, with limits on depth and on aliases.

use std::collections::{BTreeSet, HashMap};

use granit_parser::{ErrorKind, Event, Parser, StructureStyle, Tag};

use super::mapping::MappingReader;
use super::resolver::ScalarResolver;
use super::{Node, NodeKind, syntax};
use crate::diagnostic::{FileId, Report, Span};

const MAX_DEPTH: usize = 64;
/// How many nodes aliases may add to a file. A long scalar counts once for each 64 bytes.
const MAX_ALIASED_NODES: usize = 1_000_000;

/// The size of a node once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    weight: usize,
    depth: usize,
}

/// A mapping or list whose end has not been read yet.
struct OpenCollection {
    span: Span,
    /// Whether it is written with `{ }` or `[ ]`.
    is_flow: bool,
    is_tagged: bool,
    anchor: usize,
    /// The index in the builder's `children` of its first item, or of its first key. Keys and
    /// values alternate.
    first_child: usize,
    size: ExpandedSize,
}

struct Builder<'a> {
    text: &'a str,
    /// Receives the one error that stops the parse.
    report: &'a mut Report,
    /// Collects the other errors. They are reported only if the parse finishes, because they would
    /// mislead next to an error that stops it.
    deferred: Report,
    resolver: ScalarResolver,
    /// The offsets of the Unicode breaks that are not inside any scalar read so far.
    unicode_breaks: BTreeSet<usize>,
    open: Vec<OpenCollection>,
    children: Vec<Node>,
    anchored: HashMap<usize, (Node, ExpandedSize)>,
    anchor_names: HashMap<String, Span>,
    aliased_nodes: usize,
}

/// Parses the file's only document. Returns `None` after an error that stops the parse.
pub fn parse(file: FileId, report: &mut Report) -> Option<Node> {
    let text = report.file(file).text.clone();
    let options = granit_parser::options! {
        emit_anchor_events: true,
        block_scalar_eof_without_line_feed: true
    };
    let mut builder = Builder {
        text: &text,
        report,
        deferred: Report::default(),
        resolver: ScalarResolver::default(),
        unicode_breaks: syntax::find_unicode_breaks(&text).collect(),
        open: Vec::new(),
        children: Vec::new(),
        anchored: HashMap::new(),
        anchor_names: HashMap::new(),
        aliased_nodes: 0,
    };
    for event in Parser::new_from_str_with_options(&text, options) {
        match event {
            Ok((event, span)) => {
                builder.handle_event(event, file.span(span.byte_range().unwrap_or_default()))?
            }
            Err(error) => {
                let at = error.marker().byte_offset().unwrap_or(0);
                match error.kind() {
                    // The parser reads ahead, so it can reach its own depth limit before ours.
                    ErrorKind::RecursionLimitExceeded => builder.report_depth(file.span(at..at)),
                    _ => syntax::report(file, at, &error.info(), builder.report),
                }
                return None;
            }
        }
    }
    for &at in &builder.unicode_breaks {
        syntax::report_unicode_break(file.span(at..at), &mut builder.deferred);
    }
    builder.report.merge(builder.deferred);
    builder.children.pop().or(Some(Node {
        span: file.span(0..0),
        kind: NodeKind::Null,
    }))
}

impl Builder<'_> {
    /// Returns `None` if the parse must stop. The other methods that return `Option<()>` do the
    /// same.
    fn handle_event(&mut self, event: Event, span: Span) -> Option<()> {
        match event {
            Event::Scalar { value, .. }
                if self.open.is_empty() && (value.is_empty() || span.start == span.end) =>
            {
                Some(())
            }
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                self.unicode_breaks
                    .extract_if(span.start..span.end, |_| true)
                    .for_each(drop);
                let kind = match self.resolver.resolve(&value, style, tag.as_deref()) {
                    _ if tag.as_deref().is_some_and(is_local) => self.report_tag(span),
                    Some(kind) => kind,
                    None => {
                        self.deferred
                            .error("syntax", span, "this value is not what its tag says")
                            .hint("remove the tag");
                        NodeKind::Invalid
                    }
                };
                let size = ExpandedSize {
                    weight: 1 + value.len() / 64,
                    depth: 0,
                };
                self.attach(Node { span, kind }, size, anchor_id)
            }
            Event::SequenceStart {
                style,
                anchor_id,
                tag,
                ..
            }
            | Event::MappingStart {
                style,
                anchor_id,
                tag,
                ..
            } => {
                self.check_depth(1, span)?;
                self.open.push(OpenCollection {
                    span,
                    is_flow: style == StructureStyle::Flow,
                    is_tagged: tag.as_deref().is_some_and(is_local),
                    anchor: anchor_id,
                    first_child: self.children.len(),
                    size: ExpandedSize {
                        weight: 1,
                        depth: 1,
                    },
                });
                Some(())
            }
            Event::SequenceEnd { .. } => self.close(span, false),
            Event::MappingEnd { .. } => self.close(span, true),
            Event::Alias { anchor_id, .. } => self.expand_alias(anchor_id, span),
            Event::Anchor { name, .. } => self.name_anchor(name.into_owned(), span),
            _ => Some(()),
        }
    }

    fn close(&mut self, end: Span, is_mapping: bool) -> Option<()> {
        let OpenCollection {
            span,
            is_flow,
            is_tagged,
            anchor,
            first_child,
            size,
        } = self.open.pop()?;
        let children = self.children.split_off(first_child);
        let span = if is_flow {
            Span {
                end: end.end,
                ..span
            }
        } else {
            children.first().map_or(span, |first| first.span)
        };
        let kind = if is_tagged {
            self.report_tag(span)
        } else if is_mapping {
            let reader = MappingReader {
                span,
                is_flow,
                text: self.text,
                report: &mut self.deferred,
            };
            reader.read(children)
        } else {
            NodeKind::List(children.into())
        };
        self.attach(Node { span, kind }, size, anchor)
    }

    /// Adds a finished node to the innermost open collection. An `anchor` of zero means that the
    /// node has no anchor.
    fn attach(&mut self, node: Node, size: ExpandedSize, anchor: usize) -> Option<()> {
        if anchor != 0 {
            self.anchored.insert(anchor, (node.clone(), size));
        }
        if let Some(parent) = self.open.last_mut() {
            parent.size.weight += size.weight;
            parent.size.depth = parent.size.depth.max(size.depth + 1);
        } else if !self.children.is_empty() {
            let hint = "remove the `---` above it, or move it to a file named in `include`";
            self.report
                .error("syntax", node.span, "a second YAML document starts here")
                .hint(hint);
            return None;
        }
        self.children.push(node);
        Some(())
    }

    fn expand_alias(&mut self, anchor: usize, span: Span) -> Option<()> {
        let Some((target, size)) = self.anchored.get(&anchor).cloned() else {
            self.report
                .error(
                    "syntax",
                    span,
                    "this alias stands inside the value that it names",
                )
                .hint("remove it");
            return None;
        };
        self.check_depth(size.depth, span)?;
        self.aliased_nodes += size.weight;
        if self.aliased_nodes > MAX_ALIASED_NODES {
            let message =
                format!("aliases expand this file by more than {MAX_ALIASED_NODES} values");
            self.report
                .error("too-large", span, message)
                .hint("use fewer aliases of large values");
            return None;
        }
        self.attach(target, size, 0)
    }

    /// Refuses an anchor name that is used twice. YAML allows that, but parsers disagree on which
    /// value an alias then has.
    fn name_anchor(&mut self, name: String, span: Span) -> Option<()> {
        let Some(first) = self.anchor_names.insert(name.clone(), span) else {
            return Some(());
        };
        self.report
            .error(
                "duplicate",
                span,
                format!("the anchor `&{name}` is defined twice"),
            )
            .related(first, "first defined here")
            .hint("give each anchor its own name");
        None
    }

    fn check_depth(&mut self, added: usize, span: Span) -> Option<()> {
        if self.open.len() + added > MAX_DEPTH {
            self.report_depth(span);
            return None;
        }
        Some(())
    }

    fn report_depth(&mut self, span: Span) {
        let message = format!("values are nested more than {MAX_DEPTH} deep");
        self.report
            .error("too-large", span, message)
            .hint("flatten this value");
    }

    fn report_tag(&mut self, span: Span) -> NodeKind {
        let hint = "quote text that starts with `!`; \
                    name other files in `include`, and variables as ${NAME}";
        self.deferred
            .error(
                "syntax",
                span,
                "YAML tags such as `!name` are not supported",
            )
            .hint(hint);
        NodeKind::Invalid
    }
}

/// Returns whether this is a local tag such as `!name`, rather than a standard tag of YAML.
fn is_local(tag: &Tag) -> bool {
    tag.handle().chars().chain(tag.suffix().chars()).next() == Some('!')
}
