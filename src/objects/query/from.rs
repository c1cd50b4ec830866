//! Prints the allowed forms of a FROM clause: joins, tables and their aliases.

use sqlparser::ast::{
    FunctionArg, FunctionArgExpr, Join, JoinConstraint, JoinOperator, TableAlias, TableFactor,
    TableWithJoins,
};

use super::{PrintResult, Printer, allowed, clause, refuse_unlisted};
use crate::dialect::quoted;

impl Printer<'_> {
    pub(super) fn join_list(
        &mut self,
        TableWithJoins { relation, joins }: &TableWithJoins,
    ) -> PrintResult {
        let mut text = self.table(relation)?;
        for Join {
            relation,
            global: _,
            join_operator,
        } in joins
        {
            let (kind, constraint) = match join_operator {
                JoinOperator::Join(constraint) | JoinOperator::Inner(constraint) => {
                    ("", constraint)
                }
                JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) => {
                    (" LEFT", constraint)
                }
                JoinOperator::Right(constraint) | JoinOperator::RightOuter(constraint) => {
                    (" RIGHT", constraint)
                }
                JoinOperator::FullOuter(constraint) => (" FULL", constraint),
                JoinOperator::CrossJoin(constraint) => (" CROSS", constraint),
                _ => return refuse_unlisted("this kind of JOIN"),
            };
            let join = format!("{kind} JOIN {}", self.table(relation)?);
            text += &match constraint {
                JoinConstraint::On(condition) => {
                    format!("{join} ON {}", self.expression(condition)?)
                }
                JoinConstraint::Using(columns) => {
                    format!(
                        "{join} USING ({})",
                        self.list(columns, |printer, column| printer.single_name(column))?
                    )
                }
                JoinConstraint::Natural => format!(" NATURAL{join}"),
                JoinConstraint::None => join,
                JoinConstraint::UsingAlias(..) => return refuse_unlisted("USING ... AS"),
            };
        }
        Ok(text)
    }

    /// This is the only place where a table is printed.
    fn table(&mut self, table: &TableFactor) -> PrintResult {
        self.descend(|printer| match table {
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.len() + partitions.len() + index_directives.len() == 0 => {
                let name = printer.parts(name)?;
                let source = match printer.common_table(&name) {
                    Some(renamed) => renamed,
                    None => printer.views.sql(&name, &mut printer.binder)?,
                };
                Ok(printer.count_bytes(source)? + &printer.alias(alias.as_ref(), name.last())?)
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                sample: None,
            } => {
                let lateral = if *lateral { "LATERAL " } else { "" };
                Ok(format!(
                    "{lateral}({}){}",
                    printer.query(subquery)?,
                    printer.alias(alias.as_ref(), None)?
                ))
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => Ok(format!(
                "({}){}",
                printer.join_list(table_with_joins)?,
                printer.alias(alias.as_ref(), None)?
            )),
            TableFactor::Table {
                name,
                alias,
                args: Some(call),
                with_ordinality: false,
                ..
            } => {
                let arguments = printer.list(&call.args, |printer, argument| match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => printer.expression(expr),
                    _ => refuse_unlisted("a named argument"),
                });
                printer.series(&printer.parts(name)?, &arguments?, alias.as_ref())
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_ordinality: false,
                ..
            } => {
                let arguments = printer.list(array_exprs, Self::expression)?;
                printer.series(&["unnest".into()], &arguments, alias.as_ref())
            }
            _ => refuse_unlisted("this form of table"),
        })
    }

    /// The function is printed inside a subquery, so that `alias.name` can never call the function
    /// `name` on its value.
    fn series(
        &mut self,
        name: &[String],
        arguments: &str,
        alias: Option<&TableAlias>,
    ) -> PrintResult {
        let function = allowed::series(name, self.model.dialect)?;
        let column = alias.map_or_else(|| Ok(quoted(&function)), |alias| self.name(&alias.name))?;
        Ok(format!(
            "LATERAL (SELECT {}({arguments}) AS {column}){}",
            self.model.dialect.builtin_function(&function),
            self.alias(alias, Some(&function))?
        ))
    }

    fn common_table(&self, name: &[String]) -> Option<String> {
        let [name] = name else { return None };
        self.common_tables
            .iter()
            .rfind(|(written, _)| self.model.dialect.is_same_name(written, name))
            .map(|(_, renamed)| renamed.clone())
    }

    fn alias(&mut self, alias: Option<&TableAlias>, otherwise: Option<&String>) -> PrintResult {
        match alias {
            Some(alias) => Ok(format!(
                " AS {}{}",
                self.name(&alias.name)?,
                self.column_names(alias)?
            )),
            None => Ok(clause(
                "AS",
                otherwise.map(|name| quoted(name)).unwrap_or_default(),
            )),
        }
    }

    pub(super) fn column_names(&mut self, alias: &TableAlias) -> PrintResult {
        if alias.at.is_some()
            || alias
                .columns
                .iter()
                .any(|column| column.data_type.is_some())
        {
            return refuse_unlisted("a type in an alias");
        }
        let names = self.list(&alias.columns, |printer, column| printer.name(&column.name))?;
        Ok(if names.is_empty() {
            names
        } else {
            format!(" ({names})")
        })
    }
}
