//! What a template reads of `caller` and `args`, and what it does with each value.
//!
//! It walks the tree of the engine's own parser, for the template and all that it includes. It ignores scopes and
//! the order of statements, so it may report a value that is never read. It misses none.

use std::collections::{HashMap, HashSet};

use minijinja::machinery::ast::{BinOp, BinOpKind, Call, CallArg, Expr, Macro, Stmt, UnaryOpKind};
use minijinja::machinery::parse;
use minijinja::{Environment, Value};

use super::{CallerValue, Condition, Test, Use};

/// Filters that change how a value is spelt, and keep each item of a list.
const FORMATTING_FILTERS: [&str; 15] = [
    "capitalize",
    "e",
    "escape",
    "join",
    "list",
    "lower",
    "replace",
    "safe",
    "sort",
    "string",
    "title",
    "tojson",
    "trim",
    "upper",
    "urlencode",
];
/// A template that is deeper, or needs more passes to follow its aliases, is taken to read everything.
const MAX_DEPTH: usize = 100;
const MAX_PASSES: usize = 16;

pub struct Read {
    pub variable: Variable,
    pub usage: Use,
}

#[derive(Clone, PartialEq)]
pub enum Variable {
    Caller(CallerValue),
    /// The whole of `args`.
    Arguments,
    Argument(String),
}

/// What an expression may stand for.
#[derive(Clone, PartialEq)]
struct Reference {
    variable: Variable,
    /// It is only a member of the variable, such as `caller.company.id`.
    is_part: bool,
}

#[derive(Default)]
struct Walk<'t> {
    reads: Vec<Read>,
    aliases: HashMap<&'t str, Vec<Reference>>,
    /// The parameters of each macro with this name.
    macros: HashMap<&'t str, Vec<Vec<&'t str>>>,
    /// The names that `import` gives to whole templates.
    modules: HashSet<&'t str>,
    /// The names that get a value in any other way, and so may not be the macro or module that they seem.
    assigned: HashSet<&'t str>,
    has_imports: bool,
    /// Whether this pass has learnt something that an earlier statement may need.
    has_learnt: bool,
    /// Whether text that is written here becomes a value, as it does in a macro.
    is_captured: bool,
    depth: usize,
}

/// One entry for each use, in all the templates of the environment.
pub fn reads_of(environment: &Environment) -> Vec<Read> {
    let templates: Vec<_> = environment.templates().collect();
    let trees = templates.iter().map(|(name, template)| parse(template.source(), name, environment.syntax().clone()));
    let Ok(trees) = trees.collect::<Result<Vec<_>, _>>() else { return everything() };
    let mut walk = Walk { assigned: environment.globals().map(|(name, _)| name).collect(), ..Walk::default() };
    // `debug()` prints all that a template sees.
    walk.aliases.insert("debug", roots().map(Reference::to).into());
    walk.aliases.extend(["caller", "args"].into_iter().zip(roots().map(|root| vec![Reference::to(root)])));
    for _ in 0..MAX_PASSES {
        walk.reads.clear();
        walk.has_learnt = false;
        walk.statements(&trees);
        if !walk.has_learnt {
            return walk.reads;
        }
    }
    everything()
}

fn roots() -> [Variable; 2] {
    [Variable::Caller(CallerValue::Whole), Variable::Arguments]
}

fn everything() -> Vec<Read> {
    roots().map(|variable| Read { variable, usage: Use::Unknown }).into()
}

impl Variable {
    pub(super) fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Caller(own), Self::Caller(other)) => own.includes(other),
            (Self::Arguments, Self::Argument(_)) => true,
            _ => self == other,
        }
    }
}

impl Reference {
    fn to(variable: Variable) -> Self {
        Self { variable, is_part: false }
    }

    fn member(self, name: &str) -> Self {
        match &self.variable {
            Variable::Arguments => Self::to(Variable::Argument(name.into())),
            Variable::Caller(value) if let Some(member) = value.member(name) => Self::to(Variable::Caller(member)),
            Variable::Caller(_) | Variable::Argument(_) => Self { is_part: true, ..self },
        }
    }
}

impl<'t> Walk<'t> {
    fn statements(&mut self, statements: &[Stmt<'t>]) {
        for statement in statements {
            self.descend(|walk| walk.statement(statement));
        }
    }

    fn statement(&mut self, statement: &Stmt<'t>) {
        match statement {
            Stmt::Template(template) => self.statements(&template.children),
            Stmt::Block(block) => self.statements(&block.body),
            Stmt::EmitExpr(emit) => self.read(&emit.expr, if self.is_captured { Use::Unknown } else { Use::Written }),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
            Stmt::IfCond(branch) => {
                self.condition(&branch.expr, branch.false_body.is_empty().then_some(true));
                self.statements(&branch.true_body);
                self.statements(&branch.false_body);
            }
            Stmt::ForLoop(each) => {
                match &each.iter {
                    // With more items, `loop.previtem` would be another way to them.
                    Expr::List(list) if let [only] = &list.items[..] => self.assign(&each.target, only),
                    items => {
                        self.declare(&each.target);
                        self.unknown([items]);
                    }
                }
                each.filter_expr.iter().for_each(|filter| self.condition(filter, Some(true)));
                self.statements(&each.body);
                self.statements(&each.else_body);
            }
            Stmt::WithBlock(with) => {
                with.assignments.iter().for_each(|(target, value)| self.assign(target, value));
                self.statements(&with.body);
            }
            // What a template sets is also a member of the module that `import` makes of it.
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
            Stmt::Include(include) => self.unknown([&include.name]),
            Stmt::Import(import) => {
                self.import(&import.expr);
                self.has_learnt |= name_of(&import.name).is_some_and(|name| self.modules.insert(name));
            }
            Stmt::FromImport(import) => {
                self.import(&import.expr);
                import.names.iter().flat_map(|(_, alias)| alias).for_each(|alias| self.declare(alias));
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

    fn import(&mut self, template: &Expr<'t>) {
        self.has_learnt |= !std::mem::replace(&mut self.has_imports, true);
        self.unknown([template]);
    }

    fn macro_body(&mut self, definition: &Macro<'t>) {
        definition.args.iter().for_each(|parameter| self.declare(parameter));
        for (parameter, default) in definition.args.iter().rev().zip(definition.defaults.iter().rev()) {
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
        match target {
            Expr::Var(variable) => self.has_learnt |= self.assigned.insert(variable.id),
            Expr::List(list) => list.items.iter().for_each(|item| self.declare(item)),
            Expr::Tuple(tuple) => tuple.items.iter().for_each(|item| self.declare(item)),
            _ => {}
        }
    }

    /// Naming a value is no use of it. Each use of the name is.
    fn alias(&mut self, names: &[&'t str], value: &Expr<'t>) {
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

    fn read(&mut self, expr: &Expr<'t>, usage: Use) {
        let is_output = matches!(usage, Use::Written | Use::Formatted);
        self.descend(|walk| match expr {
            Expr::BinOp(both) if is_output && matches!(both.op, BinOpKind::Concat) => {
                walk.read(&both.left, Use::Formatted);
                walk.read(&both.right, Use::Formatted);
            }
            Expr::Filter(filter)
                if is_output
                    && FORMATTING_FILTERS.contains(&filter.name)
                    && filter.args.iter().all(|argument| value_of(argument).as_const().is_some()) =>
            {
                filter.expr.iter().for_each(|subject| walk.read(subject, Use::Formatted));
            }
            _ => {
                for Reference { variable, is_part } in walk.follow(expr) {
                    let usage = if is_part && !is_output { Use::Unknown } else { usage.clone() };
                    walk.reads.push(Read { variable, usage });
                }
            }
        });
    }

    fn unknown<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr<'t>>)
    where
        't: 'e,
    {
        all.into_iter().for_each(|expr| self.read(expr, Use::Unknown));
    }

    /// `opens_when` is the outcome that adds text, if the other outcome adds none.
    fn condition(&mut self, expr: &Expr<'t>, opens_when: Option<bool>) {
        self.descend(|walk| match expr {
            Expr::UnaryOp(not) if matches!(not.op, UnaryOpKind::Not) => {
                walk.condition(&not.expr, opens_when.map(|outcome| !outcome));
            }
            Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => {
                walk.condition(&both.left, opens_when);
                walk.condition(&both.right, opens_when);
            }
            Expr::BinOp(both) if let Some((subject, test)) = test_of(both, opens_when) => {
                walk.read(subject, Use::Tested(test));
            }
            _ => walk.unknown([expr]),
        });
    }

    /// What the expression may stand for. If it makes a new value, each of its operands is read.
    fn follow(&mut self, expr: &Expr<'t>) -> Vec<Reference> {
        match expr {
            Expr::Var(variable) => return self.aliases.get(variable.id).cloned().unwrap_or_default(),
            Expr::GetAttr(get) => return self.members(&get.expr, get.name),
            Expr::GetItem(get) if let Some(name) = text_of(&get.subscript_expr) => {
                return self.members(&get.expr, &name);
            }
            Expr::Filter(filter)
                if let ("attr", Some(subject), [CallArg::Pos(name)]) =
                    (filter.name, &filter.expr, &filter.args[..])
                    && let Some(name) = text_of(name) =>
            {
                return self.members(subject, &name);
            }
            Expr::Const(_) => {}
            Expr::GetItem(get) => self.unknown([&get.expr, &get.subscript_expr]),
            Expr::Slice(slice) => {
                self.unknown([&slice.expr]);
                self.unknown([&slice.start, &slice.stop, &slice.step].into_iter().flatten());
            }
            Expr::UnaryOp(one) => self.unknown([&one.expr]),
            Expr::BinOp(both) if let Some((subject, test)) = test_of(both, None) => {
                self.read(subject, Use::Tested(test));
            }
            Expr::BinOp(both) => self.unknown([&both.left, &both.right]),
            Expr::Compare(chain) => self.unknown(chain.ops.iter().map(|next| &next.expr).chain([&chain.expr])),
            Expr::IfExpr(choice) => {
                self.condition(&choice.test_expr, None);
                self.unknown(choice.false_expr.iter().chain([&choice.true_expr]));
            }
            Expr::Filter(filter) => self.unknown(filter.args.iter().map(value_of).chain(&filter.expr)),
            Expr::Test(test) => self.unknown(test.args.iter().map(value_of).chain([&test.expr])),
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.unknown(&list.items),
            Expr::Tuple(tuple) => self.unknown(&tuple.items),
            Expr::Map(map) => self.unknown(map.keys.iter().chain(&map.values)),
        }
        Vec::new()
    }

    fn members(&mut self, owner: &Expr<'t>, name: &str) -> Vec<Reference> {
        let mut owners = Vec::new();
        self.descend(|walk| owners = walk.follow(owner));
        owners.into_iter().map(|owner| owner.member(name)).collect()
    }

    fn call(&mut self, call: &Call<'t>) {
        match &call.expr {
            // In a macro, `caller()` is the body of the `call` block.
            Expr::Var(variable) if variable.id == "caller" => {}
            Expr::GetAttr(method) => self.unknown([&method.expr]),
            function => self.unknown([function]),
        }
        let has_splat = call.args.iter().any(|own| matches!(own, CallArg::PosSplat(_) | CallArg::KwargSplat(_)));
        let Some(signatures) = self.macros_called(&call.expr).filter(|_| !has_splat).cloned() else {
            return self.unknown(call.args.iter().map(value_of));
        };
        for (position, argument) in call.args.iter().enumerate() {
            let names = match argument {
                CallArg::Kwarg(name, _) => vec![*name],
                _ => signatures.iter().filter_map(|parameters| parameters.get(position).copied()).collect(),
            };
            self.alias(&names, value_of(argument));
        }
    }

    /// The parameters of each macro that `function` may be. Nothing if it may be anything else.
    fn macros_called(&self, function: &Expr<'t>) -> Option<&Vec<Vec<&'t str>>> {
        let is_module = |name| self.modules.contains(name) && !self.assigned.contains(name);
        let name = match function {
            Expr::GetAttr(member) if name_of(&member.expr).is_some_and(is_module) => member.name,
            other => name_of(other)?,
        };
        self.macros.get(name).filter(|_| name != "caller" && !self.assigned.contains(name))
    }

    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.reads.extend(everything());
        }
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }
}

/// A comparison with a constant, and the other side of it.
fn test_of<'e, 't>(both: &'e BinOp<'t>, opens_when: Option<bool>) -> Option<(&'e Expr<'t>, Test)> {
    let equality = || match both.right.as_const() {
        Some(constant) => Some((&both.left, Condition::Equals(constant))),
        None => Some((&both.right, Condition::Equals(both.left.as_const()?))),
    };
    let (subject, condition) = match both.op {
        BinOpKind::Eq | BinOpKind::Ne => equality()?,
        BinOpKind::In => (&both.right, Condition::Contains(both.left.as_const()?)),
        _ => return None,
    };
    let is_negated = matches!(both.op, BinOpKind::Ne);
    Some((subject, Test { condition, opens_when: opens_when.map(|outcome| outcome != is_negated) }))
}

fn name_of<'t>(expr: &Expr<'t>) -> Option<&'t str> {
    if let Expr::Var(variable) = expr { Some(variable.id) } else { None }
}

fn text_of(expr: &Expr) -> Option<String> {
    expr.as_const().as_ref().and_then(Value::as_str).map(str::to_owned)
}

fn value_of<'e, 't>(argument: &'e CallArg<'t>) -> &'e Expr<'t> {
    match argument {
        CallArg::Pos(value) | CallArg::Kwarg(_, value) | CallArg::PosSplat(value) | CallArg::KwargSplat(value) => value,
    }
}
