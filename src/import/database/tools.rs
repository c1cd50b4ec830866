//! The list tool and the get tool of one table.

use serde_json::{Map, Value, json};

use crate::import::draft::{Draft, Tool};
use crate::import::names::{self, ArgumentKeys, RESERVED_SEGMENTS};
use crate::plan::{Engine, MAX_ROWS};
use crate::sources::sql::schema::{Column, Kind, Table};

/// More arguments would only bury the useful ones.
const MAX_FILTERED: usize = 60;

struct Writer<'a> {
    table: &'a Table,
    engine: Engine,
    keys: ArgumentKeys,
    params: Map<String, Value>,
    conditions: Vec<String>,
}

pub fn add(table: &Table, slug: &str, engine: Engine, draft: &mut Draft) {
    let (title, writer) = (table.title(), || Writer::new(table, engine));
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
    if table.columns.len() > MAX_FILTERED {
        draft.note(&format!(
            "only the first {MAX_FILTERED} columns of `{title}` have filters"
        ));
    }

    let (params, query) = writer().list(&key);
    let description =
        format!("List the rows of {title}. Each argument that is given narrows the list{about}");
    let (route, code, handler) = (
        format!("GET {path}"),
        format!("list_{slug}"),
        ("sql", json!({ "query": query })),
    );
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
        let (params, query) = writer().get(&key);
        let route = format!(
            "GET {path}{}",
            params
                .keys()
                .flat_map(|name| ["/{", name, "}"])
                .collect::<String>()
        );
        let (code, description) = (
            format!("get_{slug}"),
            format!("One row of {title}, by its key{about}"),
        );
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

impl<'a> Writer<'a> {
    fn new(table: &'a Table, engine: Engine) -> Self {
        Self {
            table,
            engine,
            keys: ArgumentKeys::default(),
            params: Map::new(),
            conditions: Vec::new(),
        }
    }

    fn list(mut self, key: &[&Column]) -> (Map<String, Value>, String) {
        let [_, offset, search] = ["limit", "offset", "search"].map(|own| self.keys.claim(own, ""));
        let mut searched = Vec::new();
        for column in self.table.columns.iter().take(MAX_FILTERED) {
            let (kind, name) = (column.kind, self.quoted(&column.name));
            let comparisons: &[_] = match kind {
                Kind::Bytes | Kind::Json | Kind::List | Kind::Other => &[],
                Kind::Date | Kind::Moment | Kind::ZonedMoment => &[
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
            searched.extend((kind == Kind::Text).then(|| match self.engine {
                Engine::Postgres => format!("strpos(lower({name}), lower(:{search})) > 0"),
                Engine::Sqlite => format!("instr(lower({name}), lower(:{search})) > 0"),
                Engine::Mysql => {
                    format!("instr(lower(convert({name} USING utf8mb4)), lower(:{search})) > 0")
                }
            }));
        }
        if !searched.is_empty() {
            self.conditions.push(format!(
                "(:{search} IS NULL\n    OR {})",
                searched.join("\n    OR ")
            ));
            self.params
                .insert(search, json!({ "type": "string", "description": "Only rows with this in any text column" }));
        }
        let mut query = self.select();
        // Without a key there is no order, and so no next page.
        if !key.is_empty() {
            let order: Vec<_> = key.iter().map(|column| self.quoted(&column.name)).collect();
            query += &format!(
                "ORDER BY {}\nLIMIT {} OFFSET :{offset}\n",
                order.join(", "),
                MAX_ROWS + 1
            );
            let schema = json!({ "type": "integer", "minimum": 0, "default": 0, "description": "How many rows to pass over" });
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
        let argument = self.keys.claim(
            &if starts_well {
                wanted
            } else {
                format!("column_{wanted}")
            },
            "column",
        );
        let (kind, name) = (column.kind, self.quoted(&column.name));
        let mut schema = match kind {
            Kind::Integer => json!({ "type": "integer" }),
            Kind::Number | Kind::Single => json!({ "type": "number" }),
            Kind::Decimal => json!({ "type": ["string", "number"], "pattern": r"^-?\d+(\.\d+)?$" }),
            Kind::Moment => {
                json!({ "type": "string", "pattern": r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?$" })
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
        let condition = match (kind, self.engine) {
            (Kind::Untyped, _) => format!("CAST({name} AS TEXT) {sign} :{argument}"),
            (Kind::Moment, Engine::Sqlite) => {
                format!("julianday({name}, 'auto') {sign} julianday(:{argument})")
            }
            (Kind::Single, Engine::Postgres) => format!("{name} {sign} CAST(:{argument} AS real)"),
            (Kind::Single, _) => format!("{name} {sign} CAST(:{argument} AS FLOAT)"),
            (Kind::Decimal, Engine::Mysql) => {
                format!("{name} {sign} CAST(:{argument} AS DECIMAL(65, 25))")
            }
            (Kind::Bytes, Engine::Sqlite) => format!("{name} {sign} unhex(:{argument})"),
            (Kind::Bytes, Engine::Postgres) => {
                format!("{name} {sign} decode(:{argument}, 'base64')")
            }
            (Kind::Bytes, Engine::Mysql) => format!("{name} {sign} from_base64(:{argument})"),
            _ => format!("{name} {sign} :{argument}"),
        };
        (argument, condition)
    }

    /// The columns are listed, so that one added later is not shown until the map says so.
    fn select(&self) -> String {
        let shown = |column: &Column| match self.quoted(&column.name) {
            // SQLite cannot read Base64, so a key that must come back is shown in hex.
            name if self.engine == Engine::Sqlite
                && column.key > 0
                && column.kind == Kind::Bytes =>
            {
                format!("hex({name}) AS {name}")
            }
            name => name,
        };
        let columns: Vec<_> = self.table.columns.iter().map(shown).collect();
        let schema = (self.engine == Engine::Postgres).then_some(&self.table.schema);
        let place: Vec<_> = schema
            .into_iter()
            .chain([&self.table.name])
            .map(|name| self.quoted(name))
            .collect();
        let filter = if self.conditions.is_empty() {
            String::new()
        } else {
            format!("WHERE {}\n", self.conditions.join("\n  AND "))
        };
        format!(
            "SELECT {}\nFROM {}\n{filter}",
            columns.join(", "),
            place.join(".")
        )
    }

    fn quoted(&self, name: &str) -> String {
        let quote = if self.engine == Engine::Mysql {
            "`"
        } else {
            "\""
        };
        format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2)))
    }
}
