//! Analyses the statements of a template: what they write, and which names they give to values.

use minijinja::machinery::ast::{Expr, IfCond, Macro, Stmt};

use super::{MAX_DEPTH, Walk, name_of};
use crate::plan::Use;

impl<'t> Walk<'t> {
    pub(super) fn statements(&mut self, statements: &[Stmt<'t>]) {
        for statement in statements {
            self.descend(|walk| walk.statement(statement));
        }
    }

    fn statement(&mut self, statement: &Stmt<'t>) {
        match statement {
            Stmt::Template(template) => self.statements(&template.children),
            Stmt::Block(block) => self.statements(&block.body),
            Stmt::EmitExpr(emit) if self.is_captured => self.read(&emit.expr, Use::Unknown),
            Stmt::EmitExpr(emit) => self.read(&emit.expr, Use::Written),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
            Stmt::IfCond(first) => self.choice(first),
            Stmt::ForLoop(each) => {
                match &each.iter {
                    // Only a list of one item makes an alias. In a longer list, `loop.previtem`
                    // could also reach the items.
                    Expr::List(list) if let [only] = &list.items[..] => {
                        self.assign(&each.target, only)
                    }
                    items => {
                        self.declare(&each.target);
                        self.unknown([items]);
                    }
                }
                if let Some(filter) = &each.filter_expr {
                    self.condition(filter, Some(true));
                }
                self.branch(&each.body);
                self.branch(&each.else_body);
            }
            Stmt::WithBlock(with) => {
                for (target, value) in &with.assignments {
                    self.assign(target, value);
                }
                self.statements(&with.body);
            }
            // A name that a template sets also becomes a member of the module that `import`
            // creates, so its uses cannot be followed.
            Stmt::Set(set) if self.has_imports => {
                self.declare(&set.target);
                self.unknown([&set.expr]);
            }
            Stmt::Set(set) => self.assign(&set.target, &set.expr),
            Stmt::SetBlock(set) => {
                self.declare(&set.target);
                self.unknown(&set.filter);
                self.captured(&set.body);
            }
            Stmt::FilterBlock(block) => {
                self.unknown([&block.filter]);
                self.captured(&block.body);
            }
            Stmt::AutoEscape(block) => {
                self.unknown([&block.enabled]);
                self.statements(&block.body);
            }
            Stmt::Extends(extends) => self.unknown([&extends.name]),
            Stmt::Include(include) => {
                if self.branches > 0 && !self.has_optional_include {
                    self.has_optional_include = true;
                    self.has_learnt = true;
                }
                self.unknown([&include.name]);
            }
            Stmt::Import(import) => {
                self.import(&import.expr);
                if let Some(name) = name_of(&import.name) {
                    self.has_learnt |= self.modules.insert(name);
                }
            }
            Stmt::FromImport(import) => {
                self.import(&import.expr);
                for alias in import.names.iter().flat_map(|(_, alias)| alias) {
                    self.declare(alias);
                }
            }
            Stmt::Macro(definition) => {
                let parameters: Vec<_> = definition.args.iter().filter_map(name_of).collect();
                let known = self.macros.entry(definition.name).or_default();
                if !known.contains(&parameters) {
                    known.push(parameters);
                    self.has_learnt = true;
                }
                self.macro_body(definition);
            }
            Stmt::CallBlock(block) => {
                self.call(&block.call);
                self.macro_body(&block.macro_decl);
            }
            Stmt::Do(statement) => self.call(&statement.call),
        }
    }

    /// Analyses an `if` with its `elif` and `else` arms. The parser nests each `elif` in the arm
    /// before it, so this uses a loop to keep a long chain from counting as depth.
    fn choice(&mut self, mut arm: &IfCond<'t>) {
        loop {
            let only_adds_text =
                arm.false_body.is_empty() && !self.is_captured && only_writes(&arm.true_body, 0);
            self.condition(&arm.expr, only_adds_text.then_some(true));
            self.branch(&arm.true_body);
            let [Stmt::IfCond(next)] = &arm.false_body[..] else {
                break;
            };
            arm = next;
        }
        self.branch(&arm.false_body);
    }

    fn branch(&mut self, body: &[Stmt<'t>]) {
        self.branches += 1;
        self.statements(body);
        self.branches -= 1;
    }

    fn import(&mut self, template: &Expr<'t>) {
        if !self.has_imports {
            self.has_imports = true;
            self.has_learnt = true;
        }
        self.unknown([template]);
    }

    fn macro_body(&mut self, definition: &Macro<'t>) {
        for parameter in &definition.args {
            self.declare(parameter);
        }
        // The defaults belong to the last parameters.
        let parameters = definition.args.iter().rev();
        for (parameter, default) in parameters.zip(definition.defaults.iter().rev()) {
            self.assign(parameter, default);
        }
        self.captured(&definition.body);
    }

    fn captured(&mut self, body: &[Stmt<'t>]) {
        let outer = std::mem::replace(&mut self.is_captured, true);
        self.statements(body);
        self.is_captured = outer;
    }

    fn assign(&mut self, target: &Expr<'t>, value: &Expr<'t>) {
        self.declare(target);
        match name_of(target) {
            Some(name) => self.alias(&[name], value),
            None => self.unknown([value]),
        }
    }

    fn declare(&mut self, target: &Expr<'t>) {
        let items = match target {
            Expr::Var(variable) => {
                self.has_learnt |= self.assigned.insert(variable.id);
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
    pub(super) fn alias(&mut self, names: &[&'t str], value: &Expr<'t>) {
        for reference in self.follow(value) {
            for name in names {
                let known = self.aliases.entry(name).or_default();
                if !known.contains(&reference) {
                    known.push(reference.clone());
                    self.has_learnt = true;
                }
            }
        }
    }
}

/// Whether the body does nothing but write text. A body that sets a name, leaves a loop or runs
/// another template may also remove text from another part of the output.
fn only_writes(body: &[Stmt], depth: usize) -> bool {
    let all_write = |bodies: [&[Stmt]; 2]| {
        depth < MAX_DEPTH && bodies.iter().all(|body| only_writes(body, depth + 1))
    };
    body.iter().all(|statement| match statement {
        Stmt::EmitRaw(_) | Stmt::EmitExpr(_) => true,
        Stmt::IfCond(choice) => all_write([&choice.true_body, &choice.false_body]),
        Stmt::ForLoop(each) => all_write([&each.body, &each.else_body]),
        _ => false,
    })
}
