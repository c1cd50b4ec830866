//! Compiles a condition that guards something, and so must fail where it has no true answer.
//!
//! MiniJinja orders any two values, so that `none < 20` and `"5" > 20` both hold. Its operators
//! cannot be replaced, so the condition is written out again with checked functions in their
//! place. The lint rules and `diff` still read the text as it is in the map.

use std::cmp::Ordering;

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::machinery::parse_expr;
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::Compiler;
use crate::diagnostic::Spanned;
use crate::plan::{Expression, Template};

/// What a condition may not do with a value that is `none` or undefined. It may always test one
/// with `is none` or `is defined`, replace it with `default`, or take `none` as false.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MissingValues {
    /// An ordering such as `<` never holds for `none`, as it never does for NULL in SQL.
    NeverOrdered,
    /// The condition fails if it compares one in any way, or computes with one. It also fails if it
    /// compares values of different kinds, because `"2"` may mean 2 to a handler.
    NeverUsed,
}

type Accepts = fn(Ordering) -> bool;

/// The tests that order two values, under each of their names.
const ORDERINGS: [(&[&str], Accepts); 4] = [
    (&["<", "lt", "lessthan"], Ordering::is_lt),
    (&["<=", "le"], Ordering::is_le),
    (&[">", "gt", "greaterthan"], Ordering::is_gt),
    (&[">=", "ge"], Ordering::is_ge),
];

impl Compiler<'_> {
    /// Like `expression`, but the condition fails if it orders anything but two numbers or two
    /// texts. `is defined` and `default` treat `none` and undefined alike.
    pub(super) fn condition(
        &mut self,
        text: &Spanned<String>,
        name: &str,
        missing: MissingValues,
    ) -> Option<Expression> {
        let Expression(written) = self.expression(text, name, UndefinedBehavior::Strict)?;
        match checked(text, name, missing) {
            Ok(environment) => Some(Expression(written.running_as(environment))),
            Err(error) => {
                let detail = error.detail().unwrap_or("syntax error");
                let message = format!("this expression does not compile: {detail}");
                self.report
                    .error("template-syntax", text.span, message)
                    .hint("write a simpler condition");
                None
            }
        }
    }
}

/// Returns an environment that has the checked form of the condition under `name`.
pub(super) fn checked(
    text: &str,
    name: &str,
    missing: MissingValues,
) -> Result<Environment<'static>, Error> {
    let mut writer = Writer {
        missing,
        constants: Vec::new(),
    };
    let source = Expression::template_source(&writer.write(&parse_expr(text)?));
    let mut environment = Template::environment();
    environment.add_global("_constants", writer.constants);
    add_checks(&mut environment, missing);
    environment.add_template_owned(name.to_owned(), source)?;
    Ok(environment)
}

fn add_checks(environment: &mut Environment, missing: MissingValues) {
    environment.add_function("_compare", compare);
    environment.add_filter("_present", |value: &Value| present(value).cloned());
    environment.add_filter("_all_present", |list: &Value| {
        let list: Vec<_> = present(list)?.try_iter()?.collect();
        list.iter().try_for_each(|item| present(item).map(drop))?;
        Ok::<_, Error>(Value::from(list))
    });
    for name in ["default", "d"] {
        environment.add_filter(name, |state: &State, value: &Value, rest: Rest<Value>| {
            let value = present(value).unwrap_or(&Value::UNDEFINED).clone();
            minijinja::filters::default(state, &value, rest)
        });
    }
    environment.add_test("none", move |value: &Value| match missing {
        // A misspelt column must not pass for an empty one.
        MissingValues::NeverOrdered if value.is_undefined() => present(value).map(|_| false),
        _ => Ok(is_missing(value)),
    });
    environment.add_test("undefined", is_missing);
    environment.add_test("defined", |value: &Value| !is_missing(value));
    // Filters such as `selectattr` compare by these tests too.
    for (names, accepts) in ORDERINGS {
        for name in names {
            environment.add_test(*name, move |a: &Value, b: &Value| match missing {
                MissingValues::NeverOrdered if a.is_none() || b.is_none() => Ok(false),
                _ => order(a, b).map(accepts),
            });
        }
    }
    if missing == MissingValues::NeverUsed {
        for (names, is_equal) in [(&["==", "eq", "equalto"][..], true), (&["!=", "ne"], false)] {
            for name in names {
                environment.add_test(*name, move |a: &Value, b: &Value| {
                    Ok::<_, Error>(are_equal(present(a)?, present(b)?)? == is_equal)
                });
            }
        }
        environment.add_test("in", |item: &Value, whole: &Value| {
            is_in(present(item)?, present(whole)?)
        });
    }
}

fn is_missing(value: &Value) -> bool {
    value.is_none() || value.is_undefined()
}

fn present(value: &Value) -> Result<&Value, Error> {
    if is_missing(value) {
        return Err(Error::new(ErrorKind::UndefinedError, "a value is missing"));
    }
    Ok(value)
}

/// Fails if the values, or two of their members in the same place, are of different kinds.
fn are_equal(a: &Value, b: &Value) -> Result<bool, Error> {
    use ValueKind::{Iterable, Map, Seq};
    match (a.kind(), b.kind()) {
        (Seq | Iterable, Seq | Iterable) => {
            for (a, b) in a.try_iter()?.zip(b.try_iter()?) {
                are_equal(&a, &b)?;
            }
        }
        (Map, Map) => {
            for key in a.try_iter()? {
                are_equal(&a.get_item(&key)?, &b.get_item(&key)?)?;
            }
        }
        (a, b) if a != b => return Err(cannot_compare(a, b)),
        _ => {}
    }
    Ok(a == b)
}

/// An item that is not found fails if it could not be compared with each of the others.
fn is_in(item: &Value, whole: &Value) -> Result<bool, Error> {
    if let Some(text) = whole.as_str() {
        let part = item.as_str();
        return Ok(text.contains(part.ok_or_else(|| cannot_compare(item.kind(), whole.kind()))?));
    }
    let mut outcome = Ok(false);
    for other in whole.try_iter()? {
        match are_equal(item, &other) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

fn cannot_compare(a: ValueKind, b: ValueKind) -> Error {
    Error::new(
        ErrorKind::InvalidOperation,
        format!("cannot compare {a} with {b}"),
    )
}

fn order(a: &Value, b: &Value) -> Result<Ordering, Error> {
    let is_nan = |value: &Value| f64::try_from(value.clone()).is_ok_and(f64::is_nan);
    match (a.kind(), b.kind()) {
        (ValueKind::Number, ValueKind::Number) if !is_nan(a) && !is_nan(b) => Ok(a.cmp(b)),
        (ValueKind::String, ValueKind::String) => Ok(a.cmp(b)),
        (a, b) => Err(Error::new(
            ErrorKind::InvalidOperation,
            format!("cannot put {a} and {b} in order"),
        )),
    }
}

/// Evaluates a chain such as `a < b <= c`, which is given as `a, "<", b, "<=", c`. An undefined
/// operand fails, as it does with MiniJinja's own operators.
fn compare(state: &mut State, chain: Rest<Value>) -> Result<bool, Error> {
    for link in chain.windows(3).step_by(2) {
        if link.iter().any(Value::is_undefined) {
            return Err(ErrorKind::UndefinedError.into());
        }
        let operator = link[1].as_str().unwrap_or_default();
        let test = operator.trim_start_matches("not ");
        let holds = state.perform_test(test, &[link[0].clone(), link[2].clone()])?;
        if holds != (test == operator) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Writes an expression in its checked form. Each result can be followed by a filter or a member.
struct Writer {
    missing: MissingValues,
    /// The literals are passed as values, so that none has to be quoted again.
    constants: Vec<Value>,
}

impl Writer {
    fn write(&mut self, expr: &Expr) -> String {
        match expr {
            Expr::Var(variable) => variable.id.into(),
            Expr::Const(constant) => {
                self.constants.push(constant.value.clone());
                format!("_constants[{}]", self.constants.len() - 1)
            }
            Expr::GetAttr(get) => format!("{}.{}", self.write(&get.expr), get.name),
            Expr::GetItem(get) => {
                let subject = self.write(&get.expr);
                format!("{subject}[{}]", self.operand(&get.subscript_expr))
            }
            Expr::Slice(slice) => {
                let bounds = [&slice.start, &slice.stop, &slice.step]
                    .map(|bound| bound.iter().map(|it| self.operand(it)).collect::<String>());
                let bounds = bounds.join(":");
                let bounds = bounds.strip_suffix(':').unwrap_or(&bounds);
                format!("{}[{bounds}]", self.operand(&slice.expr))
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => format!("(not {})", self.write(&unary.expr)),
                UnaryOpKind::Neg => format!("(-{})", self.operand(&unary.expr)),
            },
            Expr::BinOp(binary) => self.binary(&binary.left, binary.op, &binary.right),
            Expr::Compare(chain) => {
                let links = chain.ops.iter().map(|link| (symbol(link.op), &link.expr));
                self.comparison(&chain.expr, links)
            }
            Expr::IfExpr(choice) => {
                let value = self.write(&choice.true_expr);
                let test = self.write(&choice.test_expr);
                match &choice.false_expr {
                    Some(other) => format!("({value} if {test} else {})", self.write(other)),
                    None => format!("({value} if {test})"),
                }
            }
            Expr::Filter(filter) => {
                let subject = filter.expr.iter().map(|subject| match filter.name {
                    "default" | "d" | "as_list" => self.write(subject),
                    // These filters skip or order the missing items of a list.
                    "sum" | "min" | "max" if self.missing == MissingValues::NeverUsed => {
                        format!("{}|_all_present", self.write(subject))
                    }
                    _ => self.operand(subject),
                });
                let subject: String = subject.collect();
                format!(
                    "({subject}|{}({}))",
                    filter.name,
                    self.arguments(&filter.args)
                )
            }
            Expr::Test(test) => {
                let subject = match test.name {
                    "none" | "defined" | "undefined" => self.write(&test.expr),
                    _ => self.operand(&test.expr),
                };
                format!(
                    "({subject} is {}({}))",
                    test.name,
                    self.arguments(&test.args)
                )
            }
            Expr::Call(call) => {
                format!("{}({})", self.write(&call.expr), self.arguments(&call.args))
            }
            Expr::List(list) => format!("[{}]", self.items(&list.items)),
            Expr::Tuple(tuple) => format!("({})", self.items(&tuple.items)),
            Expr::Map(map) => {
                let member =
                    |(key, value)| format!("{}: {},", self.operand(key), self.operand(value));
                let members: String = map.keys.iter().zip(&map.values).map(member).collect();
                format!("({{ {members} }})")
            }
        }
    }

    /// Writes a value that the condition computes with.
    fn operand(&mut self, expr: &Expr) -> String {
        let written = self.write(expr);
        if self.missing == MissingValues::NeverOrdered || matches!(expr, Expr::Const(_)) {
            return written;
        }
        format!("({written}|_present)")
    }

    fn binary(&mut self, left: &Expr, operator: BinOpKind, right: &Expr) -> String {
        let is_none =
            |expr: &Expr| matches!(expr, Expr::Const(constant) if constant.value.is_none());
        let mut comparison = |kind| self.comparison(left, [(symbol(kind), right)]);
        let sign = match operator {
            BinOpKind::Eq | BinOpKind::Ne if is_none(left) || is_none(right) => {
                let subject = self.write(if is_none(left) { right } else { left });
                let is_equal = matches!(operator, BinOpKind::Eq);
                return format!(
                    "({subject} is {})",
                    if is_equal { "none" } else { "not none" }
                );
            }
            BinOpKind::ScAnd => return format!("({} and {})", self.write(left), self.write(right)),
            BinOpKind::ScOr => return format!("({} or {})", self.write(left), self.write(right)),
            BinOpKind::Eq => return comparison(CompareOpKind::Eq),
            BinOpKind::Ne => return comparison(CompareOpKind::Ne),
            BinOpKind::Lt => return comparison(CompareOpKind::Lt),
            BinOpKind::Lte => return comparison(CompareOpKind::Lte),
            BinOpKind::Gt => return comparison(CompareOpKind::Gt),
            BinOpKind::Gte => return comparison(CompareOpKind::Gte),
            BinOpKind::In => return comparison(CompareOpKind::In),
            BinOpKind::Add => "+",
            BinOpKind::Sub => "-",
            BinOpKind::Mul => "*",
            BinOpKind::Div => "/",
            BinOpKind::FloorDiv => "//",
            BinOpKind::Rem => "%",
            BinOpKind::Pow => "**",
            BinOpKind::Concat => "~",
        };
        format!("({} {sign} {})", self.operand(left), self.operand(right))
    }

    fn comparison<'e>(
        &mut self,
        first: &Expr,
        links: impl IntoIterator<Item = (&'static str, &'e Expr<'e>)>,
    ) -> String {
        let mut chain = self.write(first);
        for (operator, next) in links {
            chain += &format!(", '{operator}', {}", self.write(next));
        }
        format!("_compare({chain})")
    }

    fn items(&mut self, items: &[Expr]) -> String {
        items.iter().map(|item| self.operand(item) + ",").collect()
    }

    fn arguments(&mut self, arguments: &[CallArg]) -> String {
        let argument = |argument: &CallArg| match argument {
            CallArg::Pos(value) => self.operand(value),
            CallArg::Kwarg(name, value) => format!("{name}={}", self.operand(value)),
            CallArg::PosSplat(list) => format!("*{}", self.operand(list)),
            CallArg::KwargSplat(map) => format!("**{}", self.operand(map)),
        };
        arguments
            .iter()
            .map(argument)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

fn symbol(operator: CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
