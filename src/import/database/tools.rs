//! Writes the list tool and the get tool of one table.

use serde_json::{Map, Value, json};

use crate::dialect::{Column, Dialect, Kind, Table};
use crate::import::draft::{Draft, Tool};
use crate::import::names::{self, ArgumentKeys, RESERVED_SEGMENTS};
use crate::plan::MAX_ROWS;

/// With more arguments, the useful ones would be hard to find.
const MAX_FILTERED_COLUMNS: usize = 60;

struct QueryWriter<'a> {
    table: &'a Table,
    dialect: &'static dyn Dialect,
    keys: ArgumentKeys,
    params: Map<String, Value>,
    conditions: Vec<String>,
}

pub fn add(table: &Table, slug: &str, dialect: &'static dyn Dialect, draft: &mut Draft) {
    let title = table.title();
    let path = if RESERVED_SEGMENTS.contains(&slug) {
        format!("/tables/-/{slug}")
    } else {
        format!("/{slug}")
    };
    let about = table
        .comment
        .as_ref()
        .map(|comment| format!(". {}", comment.trim()))
        .unwrap_or_default();
    let key = table.key();
    if table.columns.len() > MAX_FILTERED_COLUMNS {
        draft.note(&format!(
            "only the first {MAX_FILTERED_COLUMNS} columns of `{title}` have filters"
        ));
    }

    let (params, query) = QueryWriter::new(table, dialect).list(&key);
    let description =
        format!("List the rows of {title}. Each argument that is given narrows the list{about}");
    let route = format!("GET {path}");
    let code = format!("list_{slug}");
    let handler = ("sql", json!({ "query": query }));
    draft.add(
        &format!("`{title}`"),
        Tool {
            route,
            code,
            description,
            params,
            handler,
        },
    );
    if !key.is_empty() {
        let (params, query) = QueryWriter::new(table, dialect).get(&key);
        let route = format!(
            "GET {path}{}",
            params
                .keys()
                .flat_map(|name| ["/{", name, "}"])
                .collect::<String>()
        );
        let code = format!("get_{slug}");
        let description = format!("One row of {title}, by its key{about}");
        let handler = ("sql", json!({ "result": "row", "query": query }));
        draft.add(
            &format!("`{title}`"),
            Tool {
                route,
                code,
                description,
                params,
                handler,
            },
        );
    }
}

impl<'a> QueryWriter<'a> {
    fn new(table: &'a Table, dialect: &'static dyn Dialect) -> Self {
        Self {
            table,
            dialect,
            keys: ArgumentKeys::default(),
            params: Map::new(),
            conditions: Vec::new(),
        }
    }

    fn list(mut self, key: &[&Column]) -> (Map<String, Value>, String) {
        let [_, offset, search] =
            ["limit", "offset", "search"].map(|name| self.keys.claim(name, ""));
        let mut searched = Vec::new();
        for column in self.table.columns.iter().take(MAX_FILTERED_COLUMNS) {
            let kind = column.kind;
            let comparisons: &[_] = match kind {
                Kind::Bytes | Kind::Json | Kind::List | Kind::Other => &[],
                Kind::Date | Kind::LocalDateTime | Kind::ZonedDateTime => &[
                    ("", "=", "is"),
                    ("_from", ">=", "is at or after"),
                    (
                        "_to",
                        "<=",
                        if kind == Kind::Date {
                            "is at or before"
                        } else {
                            "is at or before (a date alone is its midnight)"
                        },
                    ),
                ],
                _ => &[("", "=", "is")],
            };
            for (suffix, sign, words) in comparisons {
                let (argument, condition) = self.compare(
                    column,
                    suffix,
                    sign,
                    &format!("Only rows whose {} {words} this", column.name),
                );
                self.conditions
                    .push(format!("(:{argument} IS NULL OR {condition})"));
            }
            if kind == Kind::Text {
                searched.push(self.dialect.imported_search(column, &search));
            }
        }
        if !searched.is_empty() {
            self.conditions.push(format!(
                "(:{search} IS NULL\n    OR {})",
                searched.join("\n    OR ")
            ));
            let description = "Only rows with this in any text column";
            self.params.insert(
                search,
                json!({ "type": "string", "description": description }),
            );
        }
        let mut query = self.select();
        // Without a key there is no order, and so no next page.
        if !key.is_empty() {
            let order: Vec<_> = key
                .iter()
                .map(|column| self.dialect.quote_name(&column.name))
                .collect();
            query += &format!(
                "ORDER BY {}\nLIMIT {} OFFSET :{offset}\n",
                order.join(", "),
                MAX_ROWS + 1
            );
            let schema = json!({
                "type": "integer",
                "minimum": 0,
                "default": 0,
                "description": "How many rows to pass over",
            });
            self.params.insert(offset, schema);
        }
        (self.params, query)
    }

    fn get(mut self, key: &[&Column]) -> (Map<String, Value>, String) {
        for column in key {
            let (_, condition) =
                self.compare(column, "", "=", &format!("The row's {}", column.name));
            self.conditions.push(condition);
        }
        let query = self.select();
        (self.params, query)
    }

    /// Declares an argument for the column. Returns its key and the comparison.
    fn compare(
        &mut self,
        column: &Column,
        suffix: &str,
        sign: &str,
        description: &str,
    ) -> (String, String) {
        let wanted = names::to_ascii(&column.name, "") + suffix;
        let starts_well = wanted.starts_with(|c: char| !c.is_ascii_digit());
        let wanted = if starts_well {
            wanted
        } else {
            format!("column_{wanted}")
        };
        let argument = self.keys.claim(&wanted, "column");
        let kind = column.kind;
        let mut schema = match kind {
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number | Kind::Float32 => json!({ "type": "number" }),
            Kind::Decimal => json!({ "type": ["string", "number"], "pattern": r"^-?\d+(\.\d+)?$" }),
            Kind::LocalDateTime => {
                let pattern = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$";
                json!({ "type": "string", "pattern": pattern })
            }
            Kind::Boolean => json!({ "type": "boolean" }),
            Kind::Date => json!({ "type": "string", "format": "date" }),
            _ => json!({ "type": "string" }),
        };
        let comment = column
            .comment
            .as_deref()
            .map(str::trim)
            .filter(|comment| !comment.is_empty());
        schema["description"] = comment
            .map_or(description.into(), |comment| {
                format!("{description}. {comment}")
            })
            .into();
        self.params.insert(argument.clone(), schema);
        let condition = self.dialect.imported_comparison(column, sign, &argument);
        (argument, condition)
    }

    /// The columns are listed by name, so a column that is added later is not shown until the map
    /// lists it.
    fn select(&self) -> String {
        let columns: Vec<_> = self
            .table
            .columns
            .iter()
            .map(|column| self.dialect.imported_column(column))
            .collect();
        let filter = if self.conditions.is_empty() {
            String::new()
        } else {
            format!("WHERE {}\n", self.conditions.join("\n  AND "))
        };
        format!(
            "SELECT {}\nFROM {}\n{filter}",
            columns.join(", "),
            self.dialect.imported_table_name(self.table)
        )
    }
}
