//! Prints the allowed forms of an expression. It adds no brackets, so the database's own precedence
//! of operators applies.

use sqlparser::ast::{
    CaseWhen, CastKind, CeilFloorKind, DateTimeField, Expr, Function, FunctionArg, FunctionArgExpr,
    FunctionArgumentClause, FunctionArgumentList, FunctionArguments, InTarget, Interval,
    TypedString, UnaryOperator, WindowFrameBound, WindowSpec, WindowType,
};

use super::{PrintResult, Printer, allowed, clause, refuse_unlisted, refuse_with_alternative};
use crate::dialect::SyntaxForm;

impl Printer<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> PrintResult {
        self.descend(|printer| match expr {
            Expr::Identifier(name) => printer.name(name),
            Expr::CompoundIdentifier(parts) => printer.column(parts),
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

    pub(super) fn window(
        &mut self,
        WindowSpec {
            window_name,
            partition_by,
            order_by,
            window_frame,
        }: &WindowSpec,
    ) -> PrintResult {
        let mut text = self.list(window_name, |printer, name| printer.name(name))?;
        text += &clause("PARTITION BY", self.list(partition_by, Self::expression)?);
        text += &self.order_by(order_by)?;
        if let Some(frame) = window_frame {
            let end = frame
                .end_bound
                .as_ref()
                .unwrap_or(&WindowFrameBound::CurrentRow);
            text += &format!(
                " {} BETWEEN {} AND {}",
                frame.units,
                self.frame_bound(&frame.start_bound)?,
                self.frame_bound(end)?
            );
        }
        Ok(format!("({text})"))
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
            Expr::Array(array) if self.model.dialect.has_array_constructor() => Ok(format!(
                "ARRAY[{}]",
                self.list(&array.elem, Self::expression)?
            )),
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
            Expr::IsDistinctFrom(left, right) => self.infix(left, "IS DISTINCT FROM", right),
            Expr::IsNotDistinctFrom(left, right) => self.infix(left, "IS NOT DISTINCT FROM", right),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => Ok(format!(
                "{} {}BETWEEN {}",
                self.expression(expr)?,
                not(*negated),
                self.infix(low, "AND", high)?
            )),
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
            } => self.pattern(expr, *negated, "LIKE", pattern, escape_char.as_deref()),
            Expr::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char,
            } => self.pattern(expr, *negated, "ILIKE", pattern, escape_char.as_deref()),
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
                &format!(" AS {})", allowed::data_type(data_type, dialect)?),
            ),
            Expr::Cast {
                kind: CastKind::DoubleColon,
                expr,
                data_type,
                format: None,
            } => self.around(
                "",
                expr,
                &format!(" :: {}", allowed::data_type(data_type, dialect)?),
            ),
            Expr::TypedString(TypedString {
                data_type,
                value,
                uses_odbc_syntax: false,
            }) => Ok(format!(
                "CAST({} AS {})",
                self.value(&value.value)?,
                allowed::data_type(data_type, dialect)?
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

    fn function(&mut self, function: &Function) -> PrintResult {
        let Function {
            name,
            uses_odbc_syntax: false,
            parameters: FunctionArguments::None,
            args,
            within_group,
            filter,
            null_treatment: None,
            over,
        } = function
        else {
            return refuse_unlisted(&function.name);
        };
        let [name] = &self.parts(name)?[..] else {
            return refuse_unlisted(name);
        };
        let mut text = match args {
            FunctionArguments::None => return allowed::clock(name, self.model.dialect),
            FunctionArguments::List(arguments) => {
                format!(
                    "{}({})",
                    allowed::function(name, self.model.dialect)?,
                    self.arguments(arguments)?
                )
            }
            FunctionArguments::Subquery(query) if name == "array" => {
                format!("ARRAY({})", self.query(query)?)
            }
            FunctionArguments::Subquery(_) => return refuse_unlisted(name),
        };
        if !within_group.is_empty() {
            text += &format!(" WITHIN GROUP ({})", self.order_by(within_group)?);
        }
        if let Some(condition) = filter {
            text += &self.around(" FILTER (WHERE ", condition, ")")?;
        }
        let window = self.list(over, |printer, over| match over {
            WindowType::WindowSpec(window) => printer.window(window),
            WindowType::NamedWindow(name) => printer.name(name),
        });
        Ok(text + &clause("OVER", window?))
    }

    fn arguments(
        &mut self,
        FunctionArgumentList {
            duplicate_treatment,
            args,
            clauses,
        }: &FunctionArgumentList,
    ) -> PrintResult {
        let arguments = self.list(args, |printer, argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => printer.expression(expr),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Ok("*".into()),
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(table)) => {
                Ok(format!("{}.*", printer.single_name(table)?))
            }
            _ => refuse_unlisted("a named argument"),
        })?;
        let order = match &clauses[..] {
            [] => String::new(),
            [FunctionArgumentClause::OrderBy(terms)] => self.order_by(terms)?,
            _ => return refuse_unlisted("this clause of a function"),
        };
        Ok(format!(
            "{}{arguments}{order}",
            duplicate_treatment
                .map(|word| format!("{word} "))
                .unwrap_or_default()
        ))
    }

    /// The list always has brackets, because without them SQLite reads a name as a table.
    fn membership(&mut self, target: &InTarget, negated: bool) -> PrintResult {
        let members = match target {
            InTarget::List(items) => match &items[..] {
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

    fn frame_bound(&mut self, bound: &WindowFrameBound) -> PrintResult {
        match bound {
            WindowFrameBound::Preceding(Some(distance)) => self.around("", distance, " PRECEDING"),
            WindowFrameBound::Following(Some(distance)) => self.around("", distance, " FOLLOWING"),
            WindowFrameBound::CurrentRow
            | WindowFrameBound::Preceding(None)
            | WindowFrameBound::Following(None) => Ok(bound.to_string()),
        }
    }

    fn infix(&mut self, left: &Expr, operator: &str, right: &Expr) -> PrintResult {
        Ok(format!(
            "{} {operator} {}",
            self.expression(left)?,
            self.expression(right)?
        ))
    }

    fn around(&mut self, before: &str, expr: &Expr, after: &str) -> PrintResult {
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

fn not(negated: bool) -> &'static str {
    if negated { "NOT " } else { "" }
}
