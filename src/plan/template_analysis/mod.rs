//! Finds what a template reads from `caller` and `args`, and what it does with each value. It also
//! finds which parts of the handler's answer the template needs.
//!
//! The analysis walks the syntax tree from the template engine's own parser, for the template and
//! for everything that it includes. It ignores scopes and the order of statements, so it may report
//! a value that is never read. It never misses a value that is read.

mod conditions;
mod expressions;
mod statements;

use std::collections::{HashMap, HashSet};

use minijinja::Environment;
use minijinja::machinery::ast::Expr;
use minijinja::machinery::parse;

use super::{CallerValue, ValueUse};

/// A template that is nested deeper than this is assumed to read everything.
const MAX_DEPTH: usize = 100;
/// A template whose aliases need more passes than this is assumed to read everything.
const MAX_PASSES: usize = 16;

/// What the analysis has found in a template.
pub struct Analysis {
    pub reads: Vec<Read>,
    pub answer: AnswerUse,
}

/// The parts of a handler's answer that a template may need. The others are not prepared.
#[derive(Clone, Copy, Default)]
pub struct AnswerUse {
    pub result: bool,
    /// Whether the template looks into `result`, as `result.order` and `result | items` do.
    pub result_member: bool,
    /// Whether the template asks `result is string`.
    pub result_as_text: bool,
    pub response: bool,
    /// Whether the template needs more of `response` than its status.
    pub headers: bool,
}

/// One use of a variable in a template.
pub struct Read {
    pub variable: Variable,
    pub usage: ValueUse,
    /// The number of branches and loops around the use. Each of them may skip it.
    pub branches: usize,
}

/// A part of `caller` or of `args`.
#[derive(Clone, PartialEq)]
pub enum Variable {
    Caller(CallerValue),
    /// The whole of `args`.
    Arguments,
    Argument(String),
}

/// A value that an expression may refer to.
#[derive(Clone, PartialEq)]
enum Reference {
    Input {
        variable: Variable,
        /// Whether the value is only a member of the variable, such as `caller.company.id`.
        is_part: bool,
    },
    Result,
    Response,
}

/// The state of the analysis. It passes over the templates until a pass finds nothing new.
#[derive(Default)]
struct Analyzer<'t> {
    reads: Vec<Read>,
    answer: AnswerUse,
    /// The values that each name may refer to.
    aliases: HashMap<&'t str, Vec<Reference>>,
    /// The parameters of each macro with this name.
    macros: HashMap<&'t str, Vec<Vec<&'t str>>>,
    /// The names that `import` gives to whole templates.
    modules: HashSet<&'t str>,
    /// The names that get a value in any other way. Such a name might not refer to the macro or
    /// module that has the same name.
    assigned: HashSet<&'t str>,
    has_imports: bool,
    /// Whether this pass found something that may affect an earlier statement.
    has_changed: bool,
    /// Whether the text that is written here becomes a value, as it does in a macro.
    is_captured: bool,
    depth: usize,
    branches: usize,
    /// Whether a branch or a loop includes a template.
    has_optional_include: bool,
    /// The operators, filters and constants of the current condition.
    terms: Vec<String>,
    /// Whether the current condition is inside a `not`.
    is_negated: bool,
}

/// Analyses all templates of the environment. `main` is the name of the template that is rendered.
pub fn analyze(environment: &Environment, main: &str) -> Analysis {
    let templates: Vec<_> = environment.templates().collect();
    let trees = templates
        .iter()
        .map(|(name, template)| parse(template.source(), name, environment.syntax().clone()));
    let Ok(trees) = trees.collect::<Result<Vec<_>, _>>() else {
        return Analysis::of_everything();
    };
    let mut analyzer = Analyzer {
        assigned: environment.globals().map(|(name, _)| name).collect(),
        ..Analyzer::default()
    };
    let [caller, args] = roots().map(Reference::to);
    let names = [
        ("caller", caller),
        ("args", args),
        ("result", Reference::Result),
        ("response", Reference::Response),
    ];
    for (name, reference) in names {
        // `debug()` prints everything that a template can see.
        for name in [name, "debug"] {
            let references = analyzer.aliases.entry(name).or_default();
            references.push(reference.clone());
        }
    }
    for _ in 0..MAX_PASSES {
        analyzer.reads.clear();
        analyzer.has_changed = false;
        for ((name, _), tree) in templates.iter().zip(&trees) {
            analyzer.branches = usize::from(analyzer.has_optional_include && *name != main);
            analyzer.visit_statements(std::slice::from_ref(tree));
        }
        if !analyzer.has_changed {
            return Analysis {
                reads: analyzer.reads,
                answer: analyzer.answer,
            };
        }
    }
    Analysis::of_everything()
}

fn roots() -> [Variable; 2] {
    [Variable::Caller(CallerValue::All), Variable::Arguments]
}

impl Analysis {
    /// Returns the result for a template that cannot be analysed: it may use any value in any way.
    fn of_everything() -> Self {
        let reads = roots().map(|variable| Read {
            variable,
            usage: ValueUse::Unknown,
            branches: 0,
        });
        Self {
            reads: reads.into(),
            answer: AnswerUse {
                result: true,
                result_member: true,
                result_as_text: false,
                response: true,
                headers: true,
            },
        }
    }
}

impl Variable {
    pub(super) fn includes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Caller(value), Self::Caller(other)) => value.includes(other),
            (Self::Arguments, Self::Argument(_)) => true,
            _ => self == other,
        }
    }
}

impl Reference {
    fn to(variable: Variable) -> Self {
        Self::Input {
            variable,
            is_part: false,
        }
    }
}

impl Analyzer<'_> {
    /// Records that the template mentions this value, even if it never uses it.
    fn mention(&mut self, reference: &Reference) {
        match reference {
            Reference::Input { .. } => {}
            Reference::Result => self.answer.result = true,
            Reference::Response => self.answer.response = true,
        }
    }

    fn may_be_result(&self, expr: &Expr) -> bool {
        let references = name_of(expr).and_then(|name| self.aliases.get(name));
        references.is_some_and(|references| references.contains(&Reference::Result))
    }

    /// Returns the member of a value, unless it is a part of the answer, which is not followed.
    fn member(&mut self, owner: Reference, name: &str) -> Option<Reference> {
        match owner {
            Reference::Input { variable, .. } => Some(match variable {
                Variable::Arguments => Reference::to(Variable::Argument(name.into())),
                Variable::Caller(ref value) if let Some(member) = value.member(name) => {
                    Reference::to(Variable::Caller(member))
                }
                Variable::Caller(_) | Variable::Argument(_) => Reference::Input {
                    variable,
                    is_part: true,
                },
            }),
            Reference::Result => {
                self.answer.result_member = true;
                None
            }
            Reference::Response => {
                self.answer.headers |= name != "status";
                None
            }
        }
    }

    fn descend(&mut self, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            let everything = Analysis::of_everything();
            self.reads.extend(everything.reads);
            self.answer = everything.answer;
            return;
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
