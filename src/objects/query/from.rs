//! Prints the allowed forms of a FROM clause: joins, tables and their aliases.

use std::slice::Iter;

use sqlparser::ast::{
    Join, JoinConstraint, TableAlias, TableFactor, TableFunctionArgs, TableWithJoins,
};

use super::filter::Filter;
use super::tables::{JoinKind, join_parts};
use super::{MAX_PRINTED_BYTES, PrintResult, Printer, RESERVED, allowed, refuse_unlisted};
use crate::dialect::{TableFunction, quoted};

impl Printer<'_> {
    /// `filters` has the filter of each table, in order. It may end early.
    pub(super) fn join_list(
        &mut self,
        TableWithJoins { relation, joins }: &TableWithJoins,
        filters: &mut Iter<Filter>,
    ) -> PrintResult {
        let mut text = self.table(relation, filters.next())?;
        for Join {
            relation,
            global: _,
            join_operator,
        } in joins
        {
            let Some((kind, constraint)) = join_parts(join_operator) else {
                return refuse_unlisted("this kind of JOIN");
            };
            let kind = match kind {
                JoinKind::Inner => "",
                JoinKind::Left => " LEFT",
                JoinKind::Right => " RIGHT",
                JoinKind::Full => " FULL",
                JoinKind::Cross => " CROSS",
            };
            let join = format!("{kind} JOIN {}", self.table(relation, filters.next())?);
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
    fn table(&mut self, table: &TableFactor, filter: Option<&Filter>) -> PrintResult {
        self.descend(|printer| match table {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.len() + partitions.len() + index_directives.len() == 0
                && (args.is_none() || printer.views.takes_arguments(name.0.len())) =>
            {
                printer.named_table(table, &printer.parts(name)?, alias.as_ref(), filter)
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                sample: None,
            } => {
                let lateral = if *lateral { "LATERAL " } else { "" };
                let columns = printer.result_columns(subquery);
                Ok(format!(
                    "{lateral}({}){}",
                    printer.query(subquery)?,
                    printer.alias(alias.as_ref(), None, columns)?
                ))
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias,
            } => Ok(format!(
                "({}){}",
                printer.join_list(table_with_joins, &mut [].iter())?,
                printer.alias(alias.as_ref(), None, Vec::new())?
            )),
            TableFactor::Table {
                name,
                alias,
                args: Some(TableFunctionArgs { args, .. }),
                with_ordinality,
                ..
            }
            | TableFactor::Function {
                name,
                alias,
                args,
                with_ordinality,
                ..
            } => {
                let arguments = printer.list(args, Self::argument)?;
                let name = printer.parts(name)?.join(".");
                printer.table_function(&name, &arguments, *with_ordinality, alias.as_ref())
            }
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_ordinality,
                ..
            } => {
                let arguments = printer.list(array_exprs, Self::expression)?;
                printer.table_function("unnest", &arguments, *with_ordinality, alias.as_ref())
            }
            _ => refuse_unlisted("this form of table"),
        })
    }

    fn named_table(
        &mut self,
        table: &TableFactor,
        name: &[String],
        alias: Option<&TableAlias>,
        filter: Option<&Filter>,
    ) -> PrintResult {
        let (source, columns) = if let Some(table) = self.common_table(name) {
            (table.printed.clone(), table.columns.clone())
        } else {
            let view = self.views.find(name)?;
            // A filter only saves time, so it must leave room for the query itself.
            let fits =
                |filter: &&Filter| filter.bytes() + MAX_PRINTED_BYTES / 2 < self.remaining_bytes;
            let source = match filter.filter(fits) {
                _ if self.notes.is_some() => self.fetched_table(table, view)?,
                Some(filter) if filter.speeds_up(view) => {
                    let condition = filter.sql(view, &mut self.binder, self.model.dialect);
                    self.views
                        .filtered_sql(view, &condition, filter.leading_order())
                }
                _ => self.views.sql(view, &mut self.binder),
            };
            let columns = view.relation().visible().map(|column| column.name.clone());
            (source, columns.collect())
        };
        Ok(self.count_bytes(source)?
            + &self.alias(alias, name.last().map(String::as_str), columns)?)
    }

    /// The function is printed inside a subquery, so that `alias.name` can never call the function
    /// `name` on its value. In a select list, its rows are made only as they are needed.
    fn table_function(
        &mut self,
        name: &str,
        arguments: &str,
        is_numbered: bool,
        alias: Option<&TableAlias>,
    ) -> PrintResult {
        let dialect = self.model.dialect;
        let (name, function, form) = match (
            allowed::table_function(name, dialect),
            self.sql_function(name),
        ) {
            (Ok((name, form)), _) => (name, dialect.builtin_function(name), form),
            (_, Some(listed)) => (&*listed.name, listed.full_name(), TableFunction::Rows),
            (Err(refusal), None) => return Err(refusal),
        };
        let call = format!("{function}({arguments})");
        let column = alias.map_or_else(|| Ok(quoted(name)), |alias| self.name(&alias.name))?;
        let is_renamed = alias.is_some_and(|alias| !alias.columns.is_empty());
        let mut rows = match form {
            TableFunction::VirtualTable if is_numbered => {
                return refuse_unlisted("WITH ORDINALITY");
            }
            TableFunction::VirtualTable => {
                return Ok(call + &self.alias(alias, Some(name), Vec::new())?);
            }
            TableFunction::Rows => format!("SELECT * FROM {call} AS {column}"),
            TableFunction::NamedValues if alias.is_none() || column == quoted("value") => {
                format!("SELECT {call} AS value")
            }
            TableFunction::NamedValues if !is_renamed => {
                format!("SELECT value, value AS {column} FROM {call}")
            }
            TableFunction::Values | TableFunction::NamedValues => {
                format!("SELECT {call} AS {column}")
            }
        };
        if is_numbered {
            let number = dialect.builtin_function("row_number");
            rows =
                format!("SELECT *, {number}() OVER () AS ordinality FROM ({rows}) {RESERVED}row");
        }
        Ok(format!(
            "LATERAL ({rows}){}",
            self.alias(alias, Some(name), Vec::new())?
        ))
    }

    /// This is the only place where a table gets its name. `columns` are those that it certainly
    /// has, unless the alias renames them.
    fn alias(
        &mut self,
        alias: Option<&TableAlias>,
        otherwise: Option<&str>,
        columns: Vec<String>,
    ) -> PrintResult {
        let (name, column_names) = match (alias, otherwise) {
            (Some(alias), _) => (self.fold_name(&alias.name)?, self.column_names(alias)?),
            (None, Some(name)) => (name.into(), String::new()),
            (None, None) => return Ok(String::new()),
        };
        self.aliases.note_table(&name, self.renamed(columns, alias));
        Ok(format!(" AS {}{column_names}", quoted(&name)))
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
