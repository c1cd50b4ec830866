//! Reads the maps that `extends` leads to, and puts them in the order in which they apply.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Report, Span, Spanned};
use crate::map::files::Inputs;
use crate::map::layer::{Layer, MapFile};

const MAX_DEPTH: usize = 256;

/// Returns the layers, each after its bases, and the span of the root map, which is the last.
///
/// A base that several maps share applies once, before all of them. If it applied again under the
/// second map, it would bring back what the first had removed or restricted.
pub fn read(path: &Path, inputs: &mut Inputs, report: &mut Report) -> Option<(Vec<Layer>, Span)> {
    let mut chain = Chain {
        inputs,
        report,
        open: Vec::new(),
        seen: HashSet::new(),
        layers: Vec::new(),
    };
    let span = chain.add(path, None)?;
    Some((chain.layers, span))
}

struct Chain<'c, 'i> {
    inputs: &'c mut Inputs<'i>,
    report: &'c mut Report,
    /// The identity and the path of each map whose bases are being read, from the root down.
    open: Vec<(PathBuf, PathBuf)>,
    /// The identity of each file that is part of the map so far.
    seen: HashSet<PathBuf>,
    layers: Vec<Layer>,
}

impl Chain<'_, '_> {
    fn add(&mut self, path: &Path, named_at: Option<Span>) -> Option<Span> {
        let identity = self.inputs.files.identity(path);
        self.seen.insert(identity.clone());
        let file = MapFile::read(path, named_at, self.inputs, self.report)?;

        self.open.push((identity, path.to_owned()));
        let first_own = self.layers.len();
        // Every base is read, so that one run reports the errors of all.
        let mut has_all_bases = true;
        for base in &file.extends {
            has_all_bases &= self.add_base(base, first_own).is_some();
        }
        self.open.pop();

        let span = file.span;
        let mut included = file.included_paths(self.inputs, self.report);
        included.retain(|path| self.seen.insert(self.inputs.files.identity(path)));
        let layer = file.with_included(&included, self.inputs, self.report);
        self.layers.push(layer);
        has_all_bases.then_some(span)
    }

    /// The layers from `first_own` on come from the earlier entries of the same `extends`.
    fn add_base(&mut self, base: &Spanned<PathBuf>, first_own: usize) -> Option<()> {
        let identity = self.inputs.files.identity(base);
        if let Some(start) = self.open.iter().position(|(open, _)| *open == identity) {
            self.report_ring(start, base.span);
            return None;
        }
        if self.open.len() > MAX_DEPTH {
            let message = format!("more than {MAX_DEPTH} maps extend one another");
            self.report
                .error("too-large", base.span, message)
                .hint("join some of them");
            return None;
        }
        if !self.seen.contains(&identity) {
            return self.add(base, Some(base.span)).map(drop);
        }
        let is_base = |layer: &Layer| {
            let path = &self.report.file(layer.files[0]).path;
            self.inputs.files.identity(path) == identity
        };
        if self.layers[first_own..].iter().any(is_base) {
            let message = "an earlier entry has applied this map already, so it does not win here";
            self.report
                .warning("ignored-override", base.span, message)
                .hint("remove it, or list it first");
        }
        Some(())
    }

    fn report_ring(&mut self, start: usize, span: Span) {
        let ring = self.open[start..].iter().chain([&self.open[start]]);
        let names: Vec<_> = ring
            .map(|(_, path)| format!("`{}`", path.display()))
            .collect();
        let message = format!("these maps form a ring: {}", names.join(" extends "));
        self.report
            .error("circular-extends", span, message)
            .hint("move what they share to a third map that both extend");
    }
}
