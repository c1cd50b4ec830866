//! Prints the allowed forms of a function call, with its arguments and its window.

use sqlparser::ast::{
    Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgOperator, FunctionArgumentClause,
    FunctionArgumentList, FunctionArguments, WindowFrameBound, WindowSpec, WindowType,
};

use super::{PrintResult, Printer, allowed, clause, refuse_unlisted};
use crate::dialect::SchemaName;
use crate::objects::sql::resolve::find_in_schema;

impl<'a> Printer<'a> {
    pub(super) fn function(&mut self, function: &Function) -> PrintResult {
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
        let name = &self.parts(name)?.join(".");
        self.note_call(name, over.is_some());
        let mut text = match args {
            FunctionArguments::None => return allowed::clock(name, self.model.dialect),
            FunctionArguments::List(arguments) => {
                let function = allowed::function(name, self.model.dialect).or_else(|refusal| {
                    self.sql_function(name)
                        .map(SchemaName::full_name)
                        .ok_or(refusal)
                })?;
                format!("{function}({})", self.arguments(arguments, &function)?)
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

    /// Finds a function that the map lists. It may read any table, so it is only for a caller who
    /// may read some object.
    pub(super) fn sql_function(&self, name: &str) -> Option<&'a SchemaName> {
        find_in_schema(&self.model.sql_functions, name).filter(|_| !self.views.is_empty())
    }

    pub(super) fn argument(&mut self, argument: &FunctionArg) -> PrintResult {
        match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.expression(expr),
            FunctionArg::Unnamed(FunctionArgExpr::Wildcard) => Ok("*".into()),
            FunctionArg::Unnamed(FunctionArgExpr::QualifiedWildcard(table)) => {
                Ok(format!("{}.*", self.single_name(table)?))
            }
            FunctionArg::Named {
                name,
                arg: FunctionArgExpr::Expr(expr),
                operator: FunctionArgOperator::RightArrow,
            }
            | FunctionArg::ExprNamed {
                name: Expr::Identifier(name),
                arg: FunctionArgExpr::Expr(expr),
                operator: FunctionArgOperator::RightArrow,
            } => self.around(&format!("{} => ", self.name(name)?), expr, ""),
            _ => refuse_unlisted("this form of argument"),
        }
    }

    fn arguments(
        &mut self,
        FunctionArgumentList {
            duplicate_treatment,
            args,
            clauses,
        }: &FunctionArgumentList,
        function: &str,
    ) -> PrintResult {
        let arguments = self.list(args, |printer, argument| {
            let argument = printer.argument(argument)?;
            Ok(match printer.model.dialect.like_folding() {
                Some(fold) if function == "like" => format!("{fold}({argument})"),
                _ => argument,
            })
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

    fn frame_bound(&mut self, bound: &WindowFrameBound) -> PrintResult {
        match bound {
            WindowFrameBound::Preceding(Some(distance)) => self.around("", distance, " PRECEDING"),
            WindowFrameBound::Following(Some(distance)) => self.around("", distance, " FOLLOWING"),
            WindowFrameBound::CurrentRow
            | WindowFrameBound::Preceding(None)
            | WindowFrameBound::Following(None) => Ok(bound.to_string()),
        }
    }
}
