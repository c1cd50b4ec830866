//! What a template reads of `caller` and `args`, and what it does with each value.
//!
//! It walks the tree of the engine's own parser, for the template and all that it includes. It ignores scopes and
//! the order of statements, so it may report a value that is never read. It misses none.

mod conditions;
mod expressions;
mod statements;

use std::collections::{HashMap, HashSet};

use minijinja::Environment;
use minijinja::machinery::ast::Expr;
use minijinja::machinery::parse;

use super::{CallerValue, Use};

/// A template that is deeper, or needs more passes to follow its aliases, is taken to read everything.
const MAX_DEPTH: usize = 100;
const MAX_PASSES: usize = 16;

pub struct Read {
    pub variable: Variable,
    pub usage: Use,
    /// How many branches and loops it stands in. Each of them may pass it over.
    pub branches: usize,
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
    branches: usize,
    /// Whether a branch or a loop includes a template.
    has_optional_include: bool,
    /// The operators, filters and constants of the condition that is being read.
    terms: Vec<String>,
    /// Whether that condition stands under a `not`.
    is_negated: bool,
}

/// One entry for each use, in all the templates of the environment. `main` names the one that is rendered.
pub fn reads_of(environment: &Environment, main: &str) -> Vec<Read> {
    let templates: Vec<_> = environment.templates().collect();
    let trees = templates
        .iter()
        .map(|(name, template)| parse(template.source(), name, environment.syntax().clone()));
    let Ok(trees) = trees.collect::<Result<Vec<_>, _>>() else {
        return everything();
    };
    let mut walk = Walk {
        assigned: environment.globals().map(|(name, _)| name).collect(),
        ..Walk::default()
    };
    // `debug()` prints all that a template sees.
    walk.aliases
        .insert("debug", roots().map(Reference::to).into());
    walk.aliases.extend(
        ["caller", "args"]
            .into_iter()
            .zip(roots().map(|root| vec![Reference::to(root)])),
    );
    for _ in 0..MAX_PASSES {
        walk.reads.clear();
        walk.has_learnt = false;
        for ((name, _), tree) in templates.iter().zip(&trees) {
            walk.branches = usize::from(walk.has_optional_include && *name != main);
            walk.statements(std::slice::from_ref(tree));
        }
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
    roots()
        .map(|variable| Read {
            variable,
            usage: Use::Unknown,
            branches: 0,
        })
        .into()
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
        Self {
            variable,
            is_part: false,
        }
    }

    fn member(self, name: &str) -> Self {
        match &self.variable {
            Variable::Arguments => Self::to(Variable::Argument(name.into())),
            Variable::Caller(value) if let Some(member) = value.member(name) => {
                Self::to(Variable::Caller(member))
            }
            Variable::Caller(_) | Variable::Argument(_) => Self {
                is_part: true,
                ..self
            },
        }
    }
}

impl Walk<'_> {
    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            return self.reads.extend(everything());
        }
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }
}

fn name_of<'t>(expr: &Expr<'t>) -> Option<&'t str> {
    if let Expr::Var(variable) = expr {
        Some(variable.id)
    } else {
        None
    }
}
