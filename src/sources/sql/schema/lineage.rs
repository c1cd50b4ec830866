//! Follows the columns of a view down to those of real tables, through any views between.

use std::collections::BTreeSet;

use sqlparser::ast::{
    Expr, ObjectName, Query, Select, SelectItem, SelectItemQualifiedWildcardKind, SetExpr,
    TableFactor, TableWithJoins,
};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::definitions::{keyword, tokens, words};
use crate::dialect::{SchemaDialect, Table};

/// The maximum depth of views that select from views.
const MAX_VIEW_DEPTH: usize = 16;
/// A longer view is not parsed, because its tree could be too deep for a worker's stack.
const MAX_TOKENS: usize = 2000;
/// With one of these keywords, any column may decide the order. After LIMIT, SQLite may store the
/// rows and read them through an index on all columns.
const ORDERING_WORDS: [Keyword; 6] = [
    Keyword::SELECT,
    Keyword::DISTINCT,
    Keyword::OVER,
    Keyword::NATURAL,
    Keyword::GROUP,
    Keyword::LIMIT,
];

/// Where the rows and columns of a table or view come from. A view whose SQL is not understood gets
/// the default value.
#[derive(Clone, Default)]
pub struct Lineage {
    /// The ids of the real tables that its rows are joined from. The first is its main table.
    pub tables: Vec<String>,
    pub columns: Vec<Derivation>,
    /// Whether it only selects rows and columns of one table, without changing their order.
    pub is_plain: bool,
    /// Whether it is plain, has every row of its table, and computes no column.
    pub only_copies: bool,
    /// The real columns by which its SQL may sort rows, each as a table's id and a column's name.
    pub ordered_by: Vec<(String, String)>,
}

/// Where one column comes from.
#[derive(Clone)]
pub struct Derivation {
    pub name: String,
    /// The real columns that it is computed from, each as a table's id and a column's name.
    pub inputs: Vec<(String, String)>,
    /// Whether it is an unchanged copy of its only input.
    pub is_copy: bool,
}

/// An item of a FROM clause, under the name that the rest of the SELECT has for it.
struct FromItem {
    alias: String,
    lineage: Lineage,
}

struct Tracer<'a> {
    tables: &'a [Table],
    dialect: &'a dyn SchemaDialect,
    depth: usize,
}

impl Lineage {
    pub(super) fn of(table: &Table, tables: &[Table], dialect: &dyn SchemaDialect) -> Self {
        Tracer {
            tables,
            dialect,
            depth: 0,
        }
        .table(table)
        .unwrap_or_default()
    }

    /// Makes the table that `column` comes from the main table, unless that table is `other`.
    pub fn choose_main_table(&mut self, column: &str, other: Option<&String>) {
        let origin = self
            .original(column)
            .map(|(table, _)| table.to_owned())
            .filter(|origin| Some(origin) != other);
        self.tables
            .sort_by_key(|table| (Some(table) != origin.as_ref(), Some(table) == other));
    }

    /// The name under which a real table's column is shown here.
    pub fn copy_of(&self, table: &str, column: &str) -> Option<&str> {
        let is_copy_of_it =
            |derivation: &&Derivation| derivation.original() == Some((table, column));
        self.columns
            .iter()
            .find(is_copy_of_it)
            .map(|derivation| derivation.name.as_str())
    }

    /// The real table and column that the column `name` shows.
    pub fn original(&self, name: &str) -> Option<(&str, &str)> {
        self.columns
            .iter()
            .find(|derivation| derivation.name == name)?
            .original()
    }
}

impl Derivation {
    fn original(&self) -> Option<(&str, &str)> {
        if !self.is_copy {
            return None;
        }
        let (table, column) = self.inputs.first()?;
        Some((table, column))
    }
}

impl Tracer<'_> {
    fn table(&self, table: &Table) -> Option<Lineage> {
        let names = table.columns.iter().map(|column| column.name.clone());
        if !table.is_view {
            let copy = |name: String| Derivation {
                inputs: vec![(table.id.clone(), name.clone())],
                name,
                is_copy: true,
            };
            return Some(Lineage {
                tables: vec![table.id.clone()],
                columns: names.map(copy).collect(),
                is_plain: true,
                only_copies: true,
                ordered_by: Vec::new(),
            });
        }
        let mut tokens = tokens(table.query.as_ref()?, self.dialect);
        if self.dialect.reports_views_as_create_statements() {
            let header_end = tokens
                .iter()
                .position(|token| keyword(token) == Keyword::AS)?;
            tokens.drain(..=header_end);
        }
        if tokens.len() > MAX_TOKENS || self.depth == MAX_VIEW_DEPTH {
            return None;
        }
        let has = |wanted: &[Keyword]| {
            tokens
                .iter()
                .skip(1)
                .map(keyword)
                .any(|word| wanted.contains(&word))
        };
        let may_order_by_anything = has(&ORDERING_WORDS);
        let may_reorder = may_order_by_anything || has(&[Keyword::ORDER]);
        let query = Parser::new(self.dialect.parser())
            .with_tokens(tokens)
            .parse_query()
            .ok()?;
        let (SetExpr::Select(select), None) = (&*query.body, &query.with) else {
            return None;
        };
        let inner = Tracer {
            depth: self.depth + 1,
            ..*self
        };
        let mut sources = Vec::new();
        for joined in &select.from {
            inner.add_sources(joined, &mut sources)?;
        }
        let columns = inner.projection(select, &sources)?;
        let is_plain = !may_reorder && matches!(&sources[..], [only] if only.lineage.is_plain);
        let only_copies = is_plain
            && select.selection.is_none()
            && columns.iter().all(|column| column.is_copy)
            && sources.iter().all(|source| source.lineage.only_copies);
        let ordering = if may_order_by_anything {
            inner.columns(&sources, None).collect()
        } else {
            inner.ordering_columns(&query, select, &sources, &columns)
        };
        let ordering_inputs = ordering
            .into_iter()
            .filter(|_| !is_plain)
            .flat_map(|column| &column.inputs);
        let ordered_by = sources
            .iter()
            .flat_map(|source| &source.lineage.ordered_by)
            .chain(ordering_inputs);
        let mut lineage = Lineage {
            ordered_by: ordered_by
                .cloned()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            tables: sources
                .into_iter()
                .flat_map(|source| source.lineage.tables)
                .collect(),
            columns,
            is_plain,
            only_copies,
        };
        if lineage.columns.len() != table.columns.len() {
            return None;
        }
        for (column, name) in lineage.columns.iter_mut().zip(names) {
            column.name = name;
        }
        Some(lineage)
    }

    fn projection(&self, select: &Select, sources: &[FromItem]) -> Option<Vec<Derivation>> {
        let mut columns = Vec::new();
        for item in &select.projection {
            match item {
                SelectItem::UnnamedExpr(expr) => columns.push(self.expression(expr, sources)),
                SelectItem::ExprWithAlias { expr, alias } => {
                    columns.push(Derivation {
                        name: alias.value.clone(),
                        ..self.expression(expr, sources)
                    });
                }
                SelectItem::Wildcard(_) => columns.extend(self.columns(sources, None).cloned()),
                SelectItem::QualifiedWildcard(
                    SelectItemQualifiedWildcardKind::ObjectName(name),
                    _,
                ) => {
                    columns.extend(self.columns(sources, Some(parts(name)?.last()?)).cloned());
                }
                _ => return None,
            }
        }
        Some(columns)
    }

    /// The columns that are named outside the select list. A number or a whole row in ORDER BY may
    /// refer to any column.
    fn ordering_columns<'s>(
        &'s self,
        query: &Query,
        select: &Select,
        sources: &'s [FromItem],
        selected: &'s [Derivation],
    ) -> Vec<&'s Derivation> {
        let sorting = query
            .order_by
            .as_ref()
            .map(ToString::to_string)
            .unwrap_or_default();
        if tokens(&sorting, self.dialect)
            .iter()
            .any(|token| matches!(token, Token::Number(..) | Token::Mul))
        {
            return self.columns(sources, None).collect();
        }
        let joins = select.from.iter().map(ToString::to_string);
        let clauses: Vec<_> = joins
            .chain(select.selection.as_ref().map(ToString::to_string))
            .chain([sorting])
            .collect();
        let words = words(&clauses.join(" "), self.dialect);
        let is_named = |column: &&Derivation| {
            words
                .iter()
                .any(|word| self.dialect.is_same_name(word, &column.name))
        };
        self.columns(sources, None)
            .chain(selected)
            .filter(is_named)
            .collect()
    }

    fn add_sources(&self, joined: &TableWithJoins, sources: &mut Vec<FromItem>) -> Option<()> {
        for factor in [&joined.relation]
            .into_iter()
            .chain(joined.joins.iter().map(|join| &join.relation))
        {
            match factor {
                TableFactor::NestedJoin {
                    table_with_joins,
                    alias: None,
                } => {
                    self.add_sources(table_with_joins, sources)?;
                }
                TableFactor::Table {
                    name,
                    alias,
                    args: None,
                    ..
                } => {
                    let table = self.named(&parts(name)?)?;
                    let alias = alias
                        .as_ref()
                        .map_or(&table.name, |alias| &alias.name.value)
                        .clone();
                    sources.push(FromItem {
                        alias,
                        lineage: self.table(table)?,
                    });
                }
                _ => return None,
            }
        }
        Some(())
    }

    fn expression(&self, expr: &Expr, sources: &[FromItem]) -> Derivation {
        let named = |alias, name: &str| {
            self.columns(sources, alias)
                .find(|column| self.dialect.is_same_name(&column.name, name))
        };
        let copied = match expr {
            Expr::Identifier(name) => named(None, &name.value),
            Expr::CompoundIdentifier(parts) if let [.., alias, name] = &parts[..] => {
                named(Some(&alias.value), &name.value)
            }
            _ => None,
        };
        copied.cloned().unwrap_or_else(|| {
            let words = words(&expr.to_string(), self.dialect);
            let used = self.columns(sources, None).filter(|derivation| {
                words
                    .iter()
                    .any(|word| self.dialect.is_same_name(word, &derivation.name))
            });
            Derivation {
                name: String::new(),
                inputs: used
                    .flat_map(|derivation| derivation.inputs.clone())
                    .collect(),
                is_copy: false,
            }
        })
    }

    fn columns<'s>(
        &'s self,
        sources: &'s [FromItem],
        alias: Option<&'s str>,
    ) -> impl Iterator<Item = &'s Derivation> {
        let is_meant = move |source: &&FromItem| {
            alias.is_none_or(|alias| self.dialect.is_same_name(alias, &source.alias))
        };
        sources
            .iter()
            .filter(is_meant)
            .flat_map(|source| &source.lineage.columns)
    }

    fn named(&self, name: &[&str]) -> Option<&Table> {
        self.tables.iter().find(|table| match name {
            [unqualified] => {
                table.is_visible && self.dialect.is_same_name(unqualified, &table.name)
            }
            [schema, unqualified] => {
                self.dialect.is_same_name(schema, &table.schema)
                    && self.dialect.is_same_name(unqualified, &table.name)
            }
            _ => false,
        })
    }
}

fn parts(name: &ObjectName) -> Option<Vec<&str>> {
    name.0
        .iter()
        .map(|part| Some(part.as_ident()?.value.as_str()))
        .collect()
}
