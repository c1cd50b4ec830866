//! Prints the allowed forms of an expression. It adds no brackets, so the database's own precedence
//! of operators applies.

use sqlparser::ast::{
    AccessExpr, BinaryOperator, CaseWhen, CastKind, CeilFloorKind, DateTimeField, Expr, InTarget,
    Interval, Subscript, TypedString, UnaryOperator,
};

use super::{PrintResult, Printer, allowed, clause, refuse_unlisted, refuse_with_alternative};
use crate::dialect::SyntaxForm;

impl Printer<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> PrintResult {
        self.descend(|printer| match expr {
            Expr::Identifier(name) => printer.name(name),
            Expr::CompoundIdentifier(parts) => printer.column(parts),
            Expr::Value(_) if let Some(marker) = printer.bound.replacement(expr) => Ok(marker),
            Expr::Value(value) => printer.value(&value.value),
            Expr::BinaryOp { left, op, right } => {
                printer.infix(left, &allowed::operator(op, printer.model.dialect)?, right)
            }
            Expr::Function(function) => printer.function(function),
            other => printer.compound(other),
        })
    }

    pub(super) fn tuple(&mut self, items: &[Expr]) -> PrintResult {
        Ok(format!("({})", self.list(items, Self::expression)?))
    }

    fn compound(&mut self, expr: &Expr) -> PrintResult {
        match expr {
            Expr::Nested(inner) => self.around("(", inner, ")"),
            Expr::Tuple(items) => self.tuple(items),
            Expr::Subquery(query) => Ok(format!("({})", self.query(query)?)),
            Expr::Exists { subquery, negated } => Ok(format!(
                "{}EXISTS ({})",
                not(*negated),
                self.query(subquery)?
            )),
            Expr::UnaryOp {
                op: op @ (UnaryOperator::Not | UnaryOperator::Minus | UnaryOperator::Plus),
                expr,
            } => self.around(&format!("{op} "), expr, ""),
            Expr::Case {
                case_token: _,
                end_token: _,
                operand,
                conditions,
                else_result,
            } => {
                let mut text = format!("CASE {}", self.list(operand.as_deref(), Self::expression)?);
                for CaseWhen { condition, result } in conditions {
                    text += &format!(" WHEN {}", self.infix(condition, "THEN", result)?);
                }
                Ok(text
                    + &clause("ELSE", self.list(else_result.as_deref(), Self::expression)?)
                    + " END")
            }
            Expr::Array(array) if self.model.dialect.has_arrays() => Ok(format!(
                "ARRAY[{}]",
                self.list(&array.elem, Self::expression)?
            )),
            Expr::CompoundFieldAccess { root, access_chain } if self.model.dialect.has_arrays() => {
                self.subscripts(root, access_chain)
            }
            Expr::Rollup(sets) => self.grouping("ROLLUP", sets),
            Expr::Cube(sets) => self.grouping("CUBE", sets),
            Expr::GroupingSets(sets) => self.grouping("GROUPING SETS", sets),
            other => self.predicate(other),
        }
    }

    /// Prints the conditions that have a syntax of their own, such as IS NULL, IN and LIKE.
    fn predicate(&mut self, expr: &Expr) -> PrintResult {
        match expr {
            Expr::IsNull(tested) => self.around("", tested, " IS NULL"),
            Expr::IsNotNull(tested) => self.around("", tested, " IS NOT NULL"),
            Expr::IsTrue(tested) => self.around("", tested, " IS TRUE"),
            Expr::IsNotTrue(tested) => self.around("", tested, " IS NOT TRUE"),
            Expr::IsFalse(tested) => self.around("", tested, " IS FALSE"),
            Expr::IsNotFalse(tested) => self.around("", tested, " IS NOT FALSE"),
            Expr::IsUnknown(tested) => self.around("", tested, " IS UNKNOWN"),
            Expr::IsNotUnknown(tested) => self.around("", tested, " IS NOT UNKNOWN"),
            Expr::IsDistinctFrom(left, right) => self.infix(left, "IS DISTINCT FROM", right),
            Expr::IsNotDistinctFrom(left, right) => self.infix(left, "IS NOT DISTINCT FROM", right),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => Ok(self.expression(expr)? + &self.range(low, high, *negated)?),
            Expr::In {
                expr,
                target,
                negated,
                global: false,
            } => Ok(self.expression(expr)? + &self.membership(target, *negated)?),
            Expr::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => self.like(expr, *negated, "LIKE", pattern, escape_char.as_deref()),
            Expr::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => self.like(expr, *negated, "ILIKE", pattern, escape_char.as_deref()),
            Expr::Like {
                negated,
                any: true,
                expr,
                pattern,
                escape_char: None,
            } => self.quantified(expr, &format!("{}LIKE", not(*negated)), "ANY", pattern),
            Expr::ILike {
                negated,
                any: true,
                expr,
                pattern,
                escape_char: None,
            } => self.quantified(expr, &format!("{}ILIKE", not(*negated)), "ANY", pattern),
            Expr::SimilarTo {
                negated,
                expr,
                pattern,
                escape_char,
            } => self.pattern(
                expr,
                *negated,
                "SIMILAR TO",
                pattern,
                escape_char.as_deref(),
            ),
            Expr::AnyOp {
                left,
                compare_op,
                right,
                is_some: _,
            } => self.quantified(
                left,
                &allowed::operator(compare_op, self.model.dialect)?,
                "ANY",
                right,
            ),
            Expr::AllOp {
                left,
                compare_op,
                right,
            } => self.quantified(
                left,
                &allowed::operator(compare_op, self.model.dialect)?,
                "ALL",
                right,
            ),
            other => self.special_form(other),
        }
    }

    /// Prints the functions and literals that have a syntax of their own.
    fn special_form(&mut self, expr: &Expr) -> PrintResult {
        const PLAIN: CeilFloorKind = CeilFloorKind::DateTimeField(DateTimeField::NoDateTime);
        let dialect = self.model.dialect;
        if let Some((form, label)) = optional_form(expr)
            && let Some(alternative) = dialect.alternative_to(form)
        {
            return refuse_with_alternative(label, alternative);
        }
        match expr {
            Expr::Cast {
                kind: CastKind::Cast,
                expr,
                data_type,
                format: None,
            } => self.around(
                "CAST(",
                expr,
                &format!(" AS {})", allowed::data_type(data_type, self.model)?),
            ),
            Expr::Cast {
                kind: CastKind::DoubleColon,
                expr,
                data_type,
                format: None,
            } => self.around(
                "",
                expr,
                &format!(" :: {}", allowed::data_type(data_type, self.model)?),
            ),
            Expr::TypedString(TypedString {
                data_type,
                value,
                uses_odbc_syntax: false,
            }) => Ok(format!(
                "CAST({} AS {})",
                self.value(&value.value)?,
                allowed::data_type(data_type, self.model)?
            )),
            Expr::Interval(Interval {
                value,
                leading_field,
                leading_precision: None,
                last_field: None,
                fractional_seconds_precision: None,
            }) => {
                let unit = leading_field
                    .as_ref()
                    .map(allowed::time_field)
                    .transpose()?
                    .unwrap_or_default();
                self.around("CAST(", value, &format!(" AS interval {unit})"))
            }
            Expr::AtTimeZone {
                timestamp,
                time_zone,
            } => self.infix(timestamp, "AT TIME ZONE", time_zone),
            Expr::Collate { expr, collation } => self.around(
                "",
                expr,
                &format!(" COLLATE {}", self.single_name(collation)?),
            ),
            Expr::Extract {
                field,
                syntax: _,
                expr,
            } => self.around(
                &format!("EXTRACT({} FROM ", allowed::time_field(field)?),
                expr,
                ")",
            ),
            Expr::Position { expr, r#in } => Ok(format!(
                "{}({})",
                dialect.builtin_function("strpos"),
                self.list([&**r#in, expr], Self::expression)?
            )),
            Expr::Ceil { expr, field } if *field == PLAIN => self.around(
                &format!("{}(", allowed::function("ceil", dialect)?),
                expr,
                ")",
            ),
            Expr::Floor { expr, field } if *field == PLAIN => self.around(
                &format!("{}(", allowed::function("floor", dialect)?),
                expr,
                ")",
            ),
            Expr::Substring {
                expr,
                substring_from,
                substring_for,
                special: _,
                shorthand,
            } => {
                let name =
                    allowed::function(if *shorthand { "substr" } else { "substring" }, dialect)?;
                let start = substring_from
                    .as_ref()
                    .map_or(Ok("1".into()), |start| self.expression(start))?;
                let length = clause(",", self.list(substring_for.as_deref(), Self::expression)?);
                self.around(&format!("{name}("), expr, &format!(", {start}{length})"))
            }
            Expr::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = allowed::function(
                    allowed::trim_function(trim_where.as_ref(), dialect),
                    dialect,
                )?;
                let arguments = [&**expr]
                    .into_iter()
                    .chain(trim_what.as_deref())
                    .chain(trim_characters.iter().flatten());
                Ok(format!(
                    "{name}({})",
                    self.list(arguments, Self::expression)?
                ))
            }
            Expr::CompoundFieldAccess { .. } | Expr::JsonAccess { .. } => {
                refuse_unlisted("a field or item of a value")
            }
            _ => refuse_unlisted("this form of expression"),
        }
    }

    fn range(&mut self, low: &Expr, high: &Expr, negated: bool) -> PrintResult {
        let bounds = self.infix(low, "AND", high)?;
        Ok(format!(" {}BETWEEN {bounds}", not(negated)))
    }

    /// The list always has brackets, because without them SQLite reads a name as a table.
    fn membership(&mut self, target: &InTarget, negated: bool) -> PrintResult {
        let members = match target {
            InTarget::List(items) => match &items[..] {
                [only] if let Some(markers) = self.bound.replacement(only) => markers,
                [only] if let Some(values) = self.list_parameter(only)? => {
                    self.list(values, Self::parameter_value)?
                }
                _ => self.list(items, Self::expression)?,
            },
            InTarget::Subquery(query) => self.query(query)?,
            InTarget::Unnest(_) | InTarget::Table { .. } => {
                return refuse_unlisted("IN without brackets");
            }
        };
        if members.is_empty() {
            return Ok(self.model.dialect.empty_list_test(negated).into());
        }
        Ok(format!(" {}IN ({members})", not(negated)))
    }

    /// Prints `array[1]` or `table.column[1:2]`. A field after a dot could be a call of a function.
    fn subscripts(&mut self, root: &Expr, chain: &[AccessExpr]) -> PrintResult {
        let (mut text, subscripts) = match (root, chain) {
            (Expr::Identifier(table), [AccessExpr::Dot(Expr::Identifier(column)), rest @ ..]) => {
                (self.column(&[table.clone(), column.clone()])?, rest)
            }
            _ => (self.around("(", root, ")")?, chain),
        };
        for subscript in subscripts {
            text += &match subscript {
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    self.around("[", index, "]")?
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => format!(
                    "[{} : {}]",
                    self.list(lower_bound, Self::expression)?,
                    self.list(upper_bound, Self::expression)?
                ),
                _ => return refuse_unlisted("a field of a value"),
            };
        }
        Ok(text)
    }

    /// Where LIKE ignores case, it is made to do so in every language. ILIKE then means the same.
    fn like(
        &mut self,
        text: &Expr,
        negated: bool,
        operator: &str,
        pattern: &Expr,
        escape: Option<&Expr>,
    ) -> PrintResult {
        let Some(fold) = self.model.dialect.like_folding() else {
            return self.pattern(text, negated, operator, pattern, escape);
        };
        Ok(format!(
            "{} {}LIKE {}{}",
            self.around(&format!("{fold}("), text, ")")?,
            not(negated),
            self.folded(fold, pattern)?,
            clause(
                "ESCAPE",
                self.list(escape, |printer, escape| printer.folded(fold, escape))?
            )
        ))
    }

    /// In `a LIKE b = c`, the parser takes `b = c` for the pattern, and the database only `b`.
    fn folded(&mut self, fold: &str, pattern: &Expr) -> PrintResult {
        self.descend(|printer| match pattern {
            Expr::BinaryOp { left, op, right } if ends_pattern(op) => {
                let operator = allowed::operator(op, printer.model.dialect)?;
                Ok(printer.folded(fold, left)?
                    + &printer.around(&format!(" {operator} "), right, "")?)
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => Ok(printer.folded(fold, expr)? + &printer.range(low, high, *negated)?),
            Expr::In {
                expr,
                target,
                negated,
                global: false,
            } => Ok(printer.folded(fold, expr)? + &printer.membership(target, *negated)?),
            _ => printer.around(&format!("{fold}("), pattern, ")"),
        })
    }

    fn pattern(
        &mut self,
        text: &Expr,
        negated: bool,
        operator: &str,
        pattern: &Expr,
        escape: Option<&Expr>,
    ) -> PrintResult {
        Ok(
            self.infix(text, &format!("{}{operator}", not(negated)), pattern)?
                + &clause("ESCAPE", self.list(escape, Self::expression)?),
        )
    }

    fn quantified(
        &mut self,
        left: &Expr,
        operator: &str,
        quantifier: &str,
        right: &Expr,
    ) -> PrintResult {
        let members = match self.list_parameter(right)? {
            Some(items) if let Some(array) = self.model.dialect.array_text(items) => {
                self.count_bytes(self.string(&array)?)?
            }
            _ => self.expression(right)?,
        };
        Ok(format!(
            "{} {operator} {quantifier}({members})",
            self.expression(left)?
        ))
    }

    fn grouping(&mut self, keyword: &str, sets: &[Vec<Expr>]) -> PrintResult {
        Ok(format!(
            "{keyword} ({})",
            self.list(sets, |printer, set| printer.tuple(set))?
        ))
    }

    fn infix(&mut self, left: &Expr, operator: &str, right: &Expr) -> PrintResult {
        Ok(format!(
            "{} {operator} {}",
            self.expression(left)?,
            self.expression(right)?
        ))
    }

    pub(super) fn around(&mut self, before: &str, expr: &Expr, after: &str) -> PrintResult {
        Ok(format!("{before}{}{after}", self.expression(expr)?))
    }
}

/// The form of an expression that only some engines have, and its name in an error message.
fn optional_form(expr: &Expr) -> Option<(SyntaxForm, &'static str)> {
    match expr {
        Expr::Interval(_) => Some((SyntaxForm::Interval, "INTERVAL")),
        Expr::TypedString(_) => Some((SyntaxForm::TypedString, "DATE '...'")),
        Expr::Extract { .. } => Some((SyntaxForm::Extract, "EXTRACT")),
        Expr::Position { .. } => Some((SyntaxForm::Position, "POSITION")),
        Expr::Cast {
            kind: CastKind::DoubleColon,
            ..
        } => Some((SyntaxForm::DoubleColonCast, "::")),
        _ => None,
    }
}

/// Whether SQLite gives this operator the precedence of LIKE.
fn ends_pattern(operator: &BinaryOperator) -> bool {
    ["=", "<>", "GLOB", "NOT GLOB"].contains(&operator.to_string().as_str())
}

fn not(negated: bool) -> &'static str {
    if negated { "NOT " } else { "" }
}
