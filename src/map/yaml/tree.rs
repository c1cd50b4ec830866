//! Builds a document's nodes from the parser's events, within bounds on depth and aliases.

use std::collections::{BTreeSet, HashMap};

use granit_parser::{ErrorKind, Event, Parser, StructureStyle, Tag};

use super::mapping::MappingReader;
use super::resolver::ScalarResolver;
use super::{Kind, Node, syntax};
use crate::diagnostic::{FileId, Report, Span};

const MAX_DEPTH: usize = 64;
/// How many nodes aliases may add to a file, a long scalar counting once for each 64 bytes.
const MAX_ALIASED_NODES: usize = 1_000_000;

/// What a node comes to with its aliases written out.
#[derive(Clone, Copy, Default)]
struct ExpandedSize {
    weight: usize,
    depth: usize,
}

struct OpenCollection {
    span: Span,
    /// Written with `{ }` or `[ ]`.
    is_flow: bool,
    is_tagged: bool,
    anchor: usize,
    /// Where its items, or its keys and values in turn, start among the builder's `children`.
    first_child: usize,
    size: ExpandedSize,
}

struct Builder<'a> {
    text: &'a str,
    /// Takes the one mistake that ends the reading.
    report: &'a mut Report,
    /// The others, which would only mislead beside that one.
    deferred: Report,
    resolver: ScalarResolver,
    /// The odd line breaks that no value has been found to hold.
    unicode_breaks: BTreeSet<usize>,
    open: Vec<OpenCollection>,
    children: Vec<Node>,
    anchored: HashMap<usize, (Node, ExpandedSize)>,
    anchor_names: HashMap<String, Span>,
    aliased_nodes: usize,
}

/// The file's one document, or nothing after a syntax error.
pub fn parse(file: FileId, report: &mut Report) -> Option<Node> {
    let text = report.file(file).text.clone();
    let options = granit_parser::options! { emit_anchor_events: true, block_scalar_eof_without_line_feed: true };
    let (deferred, resolver, open, children, anchored, anchor_names, aliased_nodes) =
        Default::default();
    let unicode_breaks = syntax::find_unicode_breaks(&text).collect();
    let mut builder = Builder {
        text: &text,
        report,
        deferred,
        resolver,
        unicode_breaks,
        open,
        children,
        anchored,
        anchor_names,
        aliased_nodes,
    };
    for event in Parser::new_from_str_with_options(&text, options) {
        match event {
            Ok((event, span)) => {
                builder.handle_event(event, file.span(span.byte_range().unwrap_or_default()))?
            }
            Err(error) => {
                let at = error.marker().byte_offset().unwrap_or(0);
                match error.kind() {
                    // The parser reads ahead, and meets its own limit first.
                    ErrorKind::RecursionLimitExceeded => builder.report_depth(file.span(at..at)),
                    _ => syntax::report(file, at, &error.info(), builder.report),
                }
                return None;
            }
        }
    }
    builder
        .unicode_breaks
        .iter()
        .for_each(|at| syntax::report_unicode_break(file.span(*at..*at), &mut builder.deferred));
    builder.report.absorb(builder.deferred);
    builder.children.pop().or(Some(Node {
        span: file.span(0..0),
        kind: Kind::Null,
    }))
}

impl Builder<'_> {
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
                        Kind::Invalid
                    }
                };
                self.attach(
                    Node { span, kind },
                    ExpandedSize {
                        weight: 1 + value.len() / 64,
                        depth: 0,
                    },
                    anchor_id,
                )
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
        let kind = match is_mapping {
            _ if is_tagged => self.report_tag(span),
            true => MappingReader {
                span,
                is_flow,
                text: self.text,
                report: &mut self.deferred,
            }
            .read(children),
            false => Kind::List(children.into()),
        };
        self.attach(Node { span, kind }, size, anchor)
    }

    fn attach(&mut self, node: Node, size: ExpandedSize, anchor: usize) -> Option<()> {
        if anchor != 0 {
            self.anchored.insert(anchor, (node.clone(), size));
        }
        if let Some(OpenCollection { size: parent, .. }) = self.open.last_mut() {
            *parent = ExpandedSize {
                weight: parent.weight + size.weight,
                depth: parent.depth.max(size.depth + 1),
            };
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

    /// YAML allows it, but readers differ on which value an alias then has.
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

    fn report_tag(&mut self, span: Span) -> Kind {
        let hint = "quote text that starts with `!`; name other files in `include`, and variables as ${NAME}";
        self.deferred
            .error(
                "syntax",
                span,
                "YAML tags such as `!name` are not supported",
            )
            .hint(hint);
        Kind::Invalid
    }
}

fn is_local(tag: &Tag) -> bool {
    tag.handle().chars().chain(tag.suffix().chars()).next() == Some('!')
}
