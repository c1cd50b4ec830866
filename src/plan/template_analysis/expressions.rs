//! Analyses the expressions of a template, to find which values each one refers to or consumes.

use minijinja::Value;
use minijinja::machinery::ast::{BinOpKind, Call, CallArg, Expr, Filter};

use super::conditions::{as_comparison, term_of};
use super::{Analyzer, Read, Reference, name_of};
use crate::plan::ValueUse;

/// These filters change only the format of a value, and keep every item of a list.
const FORMATTING_FILTERS: [&str; 17] = [
    "capitalize",
    "e",
    "escape",
    "float",
    "int",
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

impl<'t> Analyzer<'t> {
    /// Records that the values in the expression are used in this way.
    pub(super) fn read(&mut self, expr: &Expr<'t>, usage: ValueUse) {
        let is_output = matches!(usage, ValueUse::Written | ValueUse::Formatted);
        self.descend(|analyzer| match expr {
            Expr::BinOp(binary) if is_output && matches!(binary.op, BinOpKind::Concat) => {
                analyzer.read(&binary.left, ValueUse::Formatted);
                analyzer.read(&binary.right, ValueUse::Formatted);
            }
            Expr::Filter(filter) if is_output && let Some(usage) = use_through_filter(filter) => {
                if let Some(subject) = &filter.expr {
                    analyzer.read(subject, usage);
                }
            }
            _ => {
                for reference in analyzer.resolve(expr) {
                    analyzer.answer.headers |= reference == Reference::Response;
                    let Reference::Input { variable, is_part } = reference else {
                        continue;
                    };
                    let usage = if is_part && !is_output {
                        ValueUse::Unknown
                    } else {
                        usage.clone()
                    };
                    analyzer.reads.push(Read {
                        variable,
                        usage,
                        branches: analyzer.branches,
                    });
                }
            }
        });
    }

    /// Records that the values in these expressions are used in a way that cannot be followed.
    pub(super) fn read_unknown<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr<'t>>)
    where
        't: 'e,
    {
        for expr in all {
            self.read(expr, ValueUse::Unknown);
        }
    }

    /// Returns the values that the expression may refer to. If the expression computes a new value,
    /// this records a read of each operand and returns an empty list.
    pub(super) fn resolve(&mut self, expr: &Expr<'t>) -> Vec<Reference> {
        self.terms.extend(term_of(expr));
        match expr {
            Expr::Var(variable) => {
                let references = self.aliases.get(variable.id).cloned().unwrap_or_default();
                for reference in &references {
                    self.mention(reference);
                }
                return references;
            }
            Expr::GetAttr(get) => return self.resolve_member(&get.expr, get.name),
            Expr::GetItem(get) if let Some(name) = text_of(&get.subscript_expr) => {
                return self.resolve_member(&get.expr, &name);
            }
            Expr::Filter(filter)
                if let ("attr", Some(subject), [CallArg::Pos(name)]) =
                    (filter.name, &filter.expr, &filter.args[..])
                    && let Some(name) = text_of(name) =>
            {
                return self.resolve_member(subject, &name);
            }
            Expr::Const(_) => {}
            Expr::GetItem(get) => self.read_unknown([&get.expr, &get.subscript_expr]),
            Expr::Slice(slice) => {
                self.read_unknown([&slice.expr]);
                self.read_unknown(
                    [&slice.start, &slice.stop, &slice.step]
                        .into_iter()
                        .flatten(),
                );
            }
            Expr::UnaryOp(unary) => self.read_unknown([&unary.expr]),
            Expr::BinOp(binary) if let Some((subject, test)) = as_comparison(binary, None) => {
                self.terms.push(format!("{test:?}"));
                self.visit_comparison(subject, test);
            }
            Expr::BinOp(binary) => self.read_unknown([&binary.left, &binary.right]),
            Expr::Compare(chain) => {
                self.read_unknown(chain.ops.iter().map(|next| &next.expr).chain([&chain.expr]))
            }
            Expr::IfExpr(if_else) => {
                self.visit_condition(&if_else.test_expr, None);
                self.read_unknown(if_else.false_expr.iter().chain([&if_else.true_expr]));
            }
            Expr::Filter(filter) => {
                self.answer.result_member |= matches!(filter.name, "items" | "dictsort")
                    && filter.expr.iter().any(|expr| self.may_be_result(expr));
                self.read_unknown(filter.args.iter().map(value_of).chain(&filter.expr))
            }
            Expr::Test(test) => {
                if self.may_be_result(&test.expr) {
                    self.answer.result_member |= test.name == "mapping";
                    self.answer.result_as_text |= test.name == "string";
                }
                self.read_unknown(test.args.iter().map(value_of).chain([&test.expr]))
            }
            Expr::Call(call) => self.visit_call(call),
            Expr::List(list) => self.read_unknown(&list.items),
            Expr::Tuple(tuple) => self.read_unknown(&tuple.items),
            Expr::Map(map) => self.read_unknown(map.keys.iter().chain(&map.values)),
        }
        Vec::new()
    }

    fn resolve_member(&mut self, owner: &Expr<'t>, name: &str) -> Vec<Reference> {
        let mut owners = Vec::new();
        self.descend(|analyzer| owners = analyzer.resolve(owner));
        owners
            .into_iter()
            .filter_map(|owner| self.member(owner, name))
            .collect()
    }

    /// Records a call. The arguments of a known macro become aliases, and all other arguments are
    /// unknown uses.
    pub(super) fn visit_call(&mut self, call: &Call<'t>) {
        match &call.expr {
            // In a macro, `caller()` is the body of the `call` block.
            Expr::Var(variable) if variable.id == "caller" => {}
            Expr::GetAttr(method) => self.read_unknown([&method.expr]),
            function => self.read_unknown([function]),
        }
        let has_splat = call
            .args
            .iter()
            .any(|argument| matches!(argument, CallArg::PosSplat(_) | CallArg::KwargSplat(_)));
        let signatures = match self.macros_called(&call.expr) {
            Some(signatures) if !has_splat => signatures.clone(),
            _ => return self.read_unknown(call.args.iter().map(value_of)),
        };
        for (position, argument) in call.args.iter().enumerate() {
            let names = match argument {
                CallArg::Kwarg(name, _) => vec![*name],
                _ => signatures
                    .iter()
                    .filter_map(|parameters| parameters.get(position).copied())
                    .collect(),
            };
            self.add_alias(&names, value_of(argument));
        }
    }

    /// Returns the parameters of each macro that `function` may refer to, or `None` if it may refer
    /// to something that is not a macro.
    fn macros_called(&self, function: &Expr<'t>) -> Option<&Vec<Vec<&'t str>>> {
        let is_module = |name| self.modules.contains(name) && !self.assigned.contains(name);
        let name = match function {
            Expr::GetAttr(member) if name_of(&member.expr).is_some_and(is_module) => member.name,
            other => name_of(other)?,
        };
        if name == "caller" || self.assigned.contains(name) {
            return None;
        }
        self.macros.get(name)
    }
}

/// Returns how the filter passes its subject to the output, or `None` if it may do anything else.
fn use_through_filter(filter: &Filter) -> Option<ValueUse> {
    let usage = match filter.name {
        "default" | "d" => ValueUse::Defaulted,
        name if FORMATTING_FILTERS.contains(&name) => ValueUse::Formatted,
        _ => return None,
    };
    filter
        .args
        .iter()
        .all(|argument| value_of(argument).as_const().is_some())
        .then_some(usage)
}

fn text_of(expr: &Expr) -> Option<String> {
    expr.as_const()
        .as_ref()
        .and_then(Value::as_str)
        .map(str::to_owned)
}

fn value_of<'e, 't>(argument: &'e CallArg<'t>) -> &'e Expr<'t> {
    match argument {
        CallArg::Pos(value)
        | CallArg::Kwarg(_, value)
        | CallArg::PosSplat(value)
        | CallArg::KwargSplat(value) => value,
    }
}
