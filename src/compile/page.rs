//! Compiles the `page` of a route with `sql`, and adds the arguments that pages need.

use serde_json::{Value, json};

use super::Compiler;
use crate::call::ArgumentLocation;
use crate::diagnostic::{Span, Spanned};
use crate::map;
use crate::plan::{Page, Param, Shape, Sql};

impl Compiler<'_> {
    pub(super) fn page(
        &mut self,
        route: &map::Route,
        sql: &Sql,
        params: &mut Vec<Param>,
        writes: bool,
    ) -> Option<Page> {
        let written = route.page.as_ref()?;
        let last = sql.statements.last()?;
        self.check_page_reads(written.span, writes)?;
        if !last.only_queries || !matches!(sql.shape, Shape::Rows { .. }) {
            let hint = "end the route with a SELECT, and leave out `result: row`";
            return self.invalid_page(written.span, "pages need a list of rows", hint);
        }
        if written.key.is_empty() {
            let hint = "name the column or columns that tell one row from another";
            return self.invalid_page(written.span, "`key` names no column", hint);
        }
        let key = self.page_columns(&written.key)?;
        let sort = self.page_columns(&written.sort)?;
        let limit_param = self.page_size_param(route, sql, params)?;
        let cursor_param = self.add_cursor_param(route, params)?;
        let sort_param = match &sort[..] {
            [] => None,
            columns => Some(self.add_page_param("sort", sort_schema(columns), route, params)?),
        };
        Some(Page {
            span: written.span,
            key,
            sort,
            cursor_param,
            limit_param,
            sort_param,
        })
    }

    pub(super) fn check_page_reads(&mut self, span: Span, writes: bool) -> Option<()> {
        if writes {
            let hint = "remove `page`, or say `read_only: true` if the route only reads";
            return self.invalid_page(span, "only a reading route has pages", hint);
        }
        Some(())
    }

    pub(super) fn add_cursor_param(
        &mut self,
        route: &map::Route,
        params: &mut Vec<Param>,
    ) -> Option<usize> {
        self.add_page_param("cursor", cursor_schema(), route, params)
    }

    fn page_columns(&mut self, written: &[Spanned<String>]) -> Option<Vec<String>> {
        let mut columns = Vec::new();
        for column in written {
            if column.is_empty() || column.starts_with('-') {
                let hint = "write the name alone; a caller adds `-` for descending order";
                return self.invalid_page(column.span, "this cannot be a column's name", hint);
            }
            if columns.contains(&column.value) {
                return self.invalid_page(column.span, "this column is listed twice", "keep one");
            }
            columns.push(column.value.clone());
        }
        Some(columns)
    }

    /// A route may declare `limit` itself, to give its pages another default or maximum.
    fn page_size_param(
        &mut self,
        route: &map::Route,
        sql: &Sql,
        params: &[Param],
    ) -> Option<usize> {
        let index = params.iter().position(|param| param.name == "limit")?;
        let span = route.span_of("limit");
        let mut slots = sql.statements.iter().flat_map(|statement| &statement.slots);
        if slots.any(|slot| slot.param == index) {
            let message = "`limit` is the size of a page, so the SQL cannot use it";
            return self.invalid_page(span, message, "remove `LIMIT :limit` from the statement");
        }
        if params[index].schema.json["type"] != "integer" {
            let message = "`limit` is the size of a page, so it must be an integer";
            return self.invalid_page(span, message, "give it `type: integer`, or remove it");
        }
        Some(index)
    }

    fn add_page_param(
        &mut self,
        name: &str,
        schema: Value,
        route: &map::Route,
        params: &mut Vec<Param>,
    ) -> Option<usize> {
        if params.iter().any(|param| param.name == name) {
            let message = format!("`page` adds the argument `{name}`, and the route has one");
            return self.invalid_page(
                route.span_of(name),
                &message,
                "rename this argument, or remove it",
            );
        }
        params.push(Param {
            also_in_body: true,
            ..self.optional_param(name, ArgumentLocation::Query, schema)
        });
        Some(params.len() - 1)
    }

    pub(super) fn invalid_page<T>(&mut self, span: Span, message: &str, hint: &str) -> Option<T> {
        self.report.error("invalid-page", span, message).hint(hint);
        None
    }
}

fn cursor_schema() -> Value {
    json!({
        "type": "string",
        "description": "The `next` of the previous page. Keep the other arguments the same",
    })
}

fn sort_schema(columns: &[String]) -> Value {
    let choices = columns
        .iter()
        .flat_map(|column| [column.clone(), format!("-{column}")]);
    json!({
        "type": "string",
        "enum": choices.collect::<Value>(),
        "description": "The column to sort by. A leading `-` means descending order",
    })
}
