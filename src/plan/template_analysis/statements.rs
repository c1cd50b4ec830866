//! Analyses the statements of a template: what they write, and which names they give to values.

use minijinja::machinery::ast::{Expr, IfCond, Macro, Stmt};

use super::{Analyzer, MAX_DEPTH, name_of};
use crate::plan::ValueUse;

impl<'t> Analyzer<'t> {
    pub(super) fn visit_statements(&mut self, statements: &[Stmt<'t>]) {
        for statement in statements {
            self.descend(|analyzer| analyzer.visit_statement(statement));
        }
    }

    fn visit_statement(&mut self, statement: &Stmt<'t>) {
        match statement {
            Stmt::Template(template) => self.visit_statements(&template.children),
            Stmt::Block(block) => self.visit_statements(&block.body),
            Stmt::EmitExpr(emit) if self.is_captured => self.read(&emit.expr, ValueUse::Unknown),
            Stmt::EmitExpr(emit) => self.read(&emit.expr, ValueUse::Written),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
            Stmt::IfCond(first) => self.visit_if_chain(first),
            Stmt::ForLoop(for_loop) => {
                match &for_loop.iter {
                    // Only a list of one item makes an alias. In a longer list, `loop.previtem`
                    // could also reach the items.
                    Expr::List(list) if let [only] = &list.items[..] => {
                        self.assign(&for_loop.target, only)
                    }
                    items => {
                        self.answer.result_member |= self.may_be_result(items);
                        self.declare(&for_loop.target);
                        self.read_unknown([items]);
                    }
                }
                if let Some(filter) = &for_loop.filter_expr {
                    self.visit_condition(filter, Some(true));
                }
                self.visit_branch(&for_loop.body);
                self.visit_branch(&for_loop.else_body);
            }
            Stmt::WithBlock(with) => {
                for (target, value) in &with.assignments {
                    self.assign(target, value);
                }
                self.visit_statements(&with.body);
            }
            // A name that a template sets also becomes a member of the module that `import`
            // creates, so its uses cannot be followed.
            Stmt::Set(set) if self.has_imports => {
                self.declare(&set.target);
                self.read_unknown([&set.expr]);
            }
            Stmt::Set(set) => self.assign(&set.target, &set.expr),
            Stmt::SetBlock(set) => {
                self.declare(&set.target);
                self.read_unknown(&set.filter);
                self.visit_captured(&set.body);
            }
            Stmt::FilterBlock(block) => {
                self.read_unknown([&block.filter]);
                self.visit_captured(&block.body);
            }
            Stmt::AutoEscape(block) => {
                self.read_unknown([&block.enabled]);
                self.visit_statements(&block.body);
            }
            Stmt::Extends(extends) => self.read_unknown([&extends.name]),
            Stmt::Include(include) => {
                if self.branches > 0 && !self.has_optional_include {
                    self.has_optional_include = true;
                    self.has_changed = true;
                }
                self.read_unknown([&include.name]);
            }
            Stmt::Import(import) => {
                self.visit_import(&import.expr);
                if let Some(name) = name_of(&import.name) {
                    self.has_changed |= self.modules.insert(name);
                }
            }
            Stmt::FromImport(import) => {
                self.visit_import(&import.expr);
                for alias in import.names.iter().flat_map(|(_, alias)| alias) {
                    self.declare(alias);
                }
            }
            Stmt::Macro(definition) => {
                let parameters: Vec<_> = definition.args.iter().filter_map(name_of).collect();
                let known = self.macros.entry(definition.name).or_default();
                if !known.contains(&parameters) {
                    known.push(parameters);
                    self.has_changed = true;
                }
                self.visit_macro(definition);
            }
            Stmt::CallBlock(block) => {
                self.visit_call(&block.call);
                self.visit_macro(&block.macro_decl);
            }
            Stmt::Do(statement) => self.visit_call(&statement.call),
        }
    }

    /// Analyses an `if` with its `elif` and `else` arms. The parser nests each `elif` in the arm
    /// before it, so this uses a loop to keep a long chain from counting as depth.
    fn visit_if_chain(&mut self, mut arm: &IfCond<'t>) {
        loop {
            let only_adds_text = arm.false_body.is_empty()
                && !self.is_captured
                && only_writes_text(&arm.true_body, 0);
            self.visit_condition(&arm.expr, only_adds_text.then_some(true));
            self.visit_branch(&arm.true_body);
            let [Stmt::IfCond(next)] = &arm.false_body[..] else {
                break;
            };
            arm = next;
        }
        self.visit_branch(&arm.false_body);
    }

    fn visit_branch(&mut self, body: &[Stmt<'t>]) {
        self.branches += 1;
        self.visit_statements(body);
        self.branches -= 1;
    }

    fn visit_import(&mut self, template: &Expr<'t>) {
        if !self.has_imports {
            self.has_imports = true;
            self.has_changed = true;
        }
        self.read_unknown([template]);
    }

    fn visit_macro(&mut self, definition: &Macro<'t>) {
        for parameter in &definition.args {
            self.declare(parameter);
        }
        // The defaults belong to the last parameters.
        let parameters = definition.args.iter().rev();
        for (parameter, default) in parameters.zip(definition.defaults.iter().rev()) {
            self.assign(parameter, default);
        }
        self.visit_captured(&definition.body);
    }

    fn visit_captured(&mut self, body: &[Stmt<'t>]) {
        let outer = std::mem::replace(&mut self.is_captured, true);
        self.visit_statements(body);
        self.is_captured = outer;
    }

    fn assign(&mut self, target: &Expr<'t>, value: &Expr<'t>) {
        self.declare(target);
        match name_of(target) {
            Some(name) => self.add_alias(&[name], value),
            None => self.read_unknown([value]),
        }
    }

    fn declare(&mut self, target: &Expr<'t>) {
        let items = match target {
            Expr::Var(variable) => {
                self.has_changed |= self.assigned.insert(variable.id);
                return;
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            _ => return,
        };
        for item in items {
            self.declare(item);
        }
    }

    /// Records that `names` may refer to `value`. This is not a use of the value, but each use of
    /// one of the names is.
    pub(super) fn add_alias(&mut self, names: &[&'t str], value: &Expr<'t>) {
        for reference in self.resolve(value) {
            for name in names {
                let known = self.aliases.entry(name).or_default();
                if !known.contains(&reference) {
                    known.push(reference.clone());
                    self.has_changed = true;
                }
            }
        }
    }
}

/// Whether the body does nothing but write text. A body that sets a name, leaves a loop or runs
/// another template may also remove text from another part of the output.
fn only_writes_text(body: &[Stmt], depth: usize) -> bool {
    let all_write = |bodies: [&[Stmt]; 2]| {
        depth < MAX_DEPTH && bodies.iter().all(|body| only_writes_text(body, depth + 1))
    };
    body.iter().all(|statement| match statement {
        Stmt::EmitRaw(_) | Stmt::EmitExpr(_) => true,
        Stmt::IfCond(if_else) => all_write([&if_else.true_body, &if_else.false_body]),
        Stmt::ForLoop(for_loop) => all_write([&for_loop.body, &for_loop.else_body]),
        _ => false,
    })
}
