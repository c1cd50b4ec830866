//! Writes the list tool and the get tool of one table.

use serde_json::{Map, Value, json};

use super::columns::{claim_name, fits_a_page, is_blob, is_sortable};
use super::details::Details;
use crate::dialect::{Column, ImportDialect, Kind, Table};
use crate::import::draft::{Draft, Tool};
use crate::import::names::{self, ArgumentKeys, RESERVED_SEGMENTS};

/// With more arguments, the useful ones would be hard to find.
const MAX_FILTERED_COLUMNS: usize = 60;

/// An argument's suffix, its operator, and the words that describe it.
type Comparison = (&'static str, &'static str, &'static str);

const EQUAL: Comparison = ("", "=", "is this");
const FROM: Comparison = ("_from", ">=", "is at or after this");
const TO_DATE: Comparison = ("_to", "<=", "is at or before this");
const TO_TIME: Comparison = (
    "_to",
    "<=",
    "is at or before this (a date alone is its midnight)",
);

struct ToolWriter<'a> {
    table: &'a Table,
    details: &'a Details,
    dialect: &'static dyn ImportDialect,
    keys: ArgumentKeys,
    params: Map<String, Value>,
    conditions: Vec<String>,
}

/// `table` has only the columns that the tools show.
pub fn add(
    table: &Table,
    details: &Details,
    slug: &str,
    dialect: &'static dyn ImportDialect,
    draft: &mut Draft,
) {
    let origin = format!("`{}`", table.title());
    let path = if RESERVED_SEGMENTS.contains(&slug) {
        format!("/tables/-/{slug}")
    } else {
        format!("/{slug}")
    };
    if table.columns.len() > MAX_FILTERED_COLUMNS {
        draft.note(&format!(
            "only the first {MAX_FILTERED_COLUMNS} columns of {origin} have filters"
        ));
    }
    let writer = || ToolWriter {
        table,
        details,
        dialect,
        keys: ArgumentKeys::default(),
        params: Map::new(),
        conditions: Vec::new(),
    };
    draft.add(&origin, writer().list(&path, slug));
    if table.key().is_empty() {
        draft.note(&format!(
            "{origin} has no key, so it has no get tool, and each page sorts all the rows that \
             match: if some columns tell its rows apart, name them in `page.key`"
        ));
    } else {
        draft.add(&origin, writer().get(&path, slug));
    }
}

impl ToolWriter<'_> {
    fn list(mut self, path: &str, slug: &str) -> Tool {
        let [_, _, _, search] =
            ["limit", "cursor", "sort", "search"].map(|name| self.keys.claim(name, ""));
        let filtered = self.table.columns.iter().take(MAX_FILTERED_COLUMNS);
        let filtered: Vec<_> = filtered.filter(|column| is_sortable(column)).collect();
        for column in &filtered {
            self.add_filters(column);
        }
        self.add_search(&filtered, search);

        let mut taken = column_names(&self.table.columns);
        let mut key = column_names(self.table.key());
        let mut items = Vec::new();
        let mut blobs = Vec::new();
        for column in &self.table.columns {
            // Without a get tool, the list is the only way to a blob.
            if is_blob(column) && !key.is_empty() {
                let size = claim_name(&column.name, "_bytes", &mut taken);
                let [name, size] = [&column.name, &size].map(|name| self.dialect.quote_name(name));
                items.push(format!("length({name}) AS {size}"));
                blobs.push(column.name.as_str());
            } else {
                items.push(self.dialect.selected(column));
            }
        }
        if key.is_empty() {
            let name = claim_name("row_number", "", &mut taken);
            items.insert(0, self.row_number(&name));
            key.push(name);
        }

        let mut description = format!(
            "List the rows of {}. Each filter that is given narrows the list",
            self.table.title()
        );
        if !blobs.is_empty() {
            let blobs = blobs.join(", ");
            description += &format!(". It gives only the size of {blobs}: use get_{slug} for that");
        }
        Tool {
            route: format!("GET {path}"),
            code: format!("list_{slug}"),
            description: description + &self.about(),
            page: Some(page(key, &filtered)),
            handler: ("sql", json!({ "query": self.select(&items) })),
            params: self.params,
        }
    }

    fn get(mut self, path: &str, slug: &str) -> Tool {
        for column in self.table.key() {
            let description = format!("The row's {}", column.name);
            let argument = self.add_argument(column, "", &description);
            let condition = self.comparison(column, "=", &argument);
            self.conditions.push(condition);
        }
        let columns = self.table.columns.iter();
        let items: Vec<_> = columns
            .map(|column| self.dialect.selected(column))
            .collect();
        let placeholders = self.params.keys().flat_map(|name| ["/{", name, "}"]);
        let query = self.select(&items);
        Tool {
            route: format!("GET {path}{}", placeholders.collect::<String>()),
            code: format!("get_{slug}"),
            description: format!(
                "One row of {}, by its key{}",
                self.table.title(),
                self.about()
            ),
            page: None,
            handler: ("sql", json!({ "result": "row", "query": query })),
            params: self.params,
        }
    }

    fn add_filters(&mut self, column: &Column) {
        let comparisons: &[_] = match column.kind {
            Kind::Date => &[EQUAL, FROM, TO_DATE],
            Kind::LocalDateTime | Kind::ZonedDateTime => &[EQUAL, FROM, TO_TIME],
            _ => &[EQUAL],
        };
        for (suffix, sign, words) in comparisons {
            let description = format!("Only rows whose {} {words}", column.name);
            let argument = self.add_argument(column, suffix, &description);
            let condition = self.comparison(column, sign, &argument);
            self.conditions
                .push(format!("(:{argument} IS NULL OR {condition})"));
        }
    }

    fn add_search(&mut self, columns: &[&Column], argument: String) {
        let texts = columns.iter().filter(|column| column.kind == Kind::Text);
        let tests: Vec<_> = texts
            .map(|column| self.dialect.search(column, &argument))
            .collect();
        if tests.is_empty() {
            return;
        }
        self.conditions.push(format!(
            "(:{argument} IS NULL\n    OR {})",
            tests.join("\n    OR ")
        ));
        let description = "Only rows with this in any text column";
        self.params.insert(
            argument,
            json!({ "type": "string", "description": description }),
        );
    }

    /// Declares an argument for the column, and returns its key.
    fn add_argument(&mut self, column: &Column, suffix: &str, description: &str) -> String {
        let wanted = names::to_ascii(&column.name, "") + suffix;
        let starts_well = wanted.starts_with(|c: char| !c.is_ascii_digit());
        let wanted = if starts_well {
            wanted
        } else {
            format!("column_{wanted}")
        };
        let argument = self.keys.claim(&wanted, "column");
        let mut schema = schema_of(column);
        if let Some(values) = self.details.enum_values(column) {
            schema["enum"] = values.into();
        }
        schema["description"] = format!("{description}{}", sentence(&column.comment)).into();
        self.params.insert(argument.clone(), schema);
        argument
    }

    fn comparison(&self, column: &Column, sign: &str, argument: &str) -> String {
        let exact = self.dialect.comparison(column, sign, argument);
        match self.dialect.index_range(self.table, column, sign, argument) {
            Some(range) if self.details.leads_an_index(column) => {
                format!("{exact}\n    AND {range}")
            }
            _ => exact,
        }
    }

    /// Numbers the rows in an order that is the same at each call. Equal rows get a number each.
    fn row_number(&self, name: &str) -> String {
        let columns = self.table.columns.iter();
        let order: Vec<_> = columns
            .filter(|column| is_sortable(column))
            .map(|column| self.dialect.quote_name(&column.name))
            .collect();
        let window = if order.is_empty() {
            String::new()
        } else {
            format!("ORDER BY {}", order.join(", "))
        };
        let name = self.dialect.quote_name(name);
        format!("row_number() OVER ({window}) AS {name}")
    }

    /// The columns are listed by name, so a column that is added later is not shown until the map
    /// lists it.
    fn select(&self, items: &[String]) -> String {
        let filter = if self.conditions.is_empty() {
            String::new()
        } else {
            format!("WHERE {}\n", self.conditions.join("\n  AND "))
        };
        format!(
            "SELECT {}\nFROM {}\n{filter}",
            items.join(", "),
            self.dialect.table_name(self.table)
        )
    }

    fn about(&self) -> String {
        sentence(&self.table.comment)
    }
}

fn page(key: Vec<String>, filtered: &[&Column]) -> Value {
    let mut page = match &key[..] {
        [only] => json!({ "key": only }),
        _ => json!({ "key": key }),
    };
    let is_choice = |column: &&Column| column.kind != Kind::Boolean && fits_a_page(column);
    let sort = column_names(filtered.iter().copied().filter(is_choice));
    if !sort.is_empty() {
        page["sort"] = sort.into();
    }
    page
}

fn schema_of(column: &Column) -> Value {
    match column.kind {
        // This is the type of a BOOLEAN on MySQL, where it can hold other small numbers too.
        Kind::Integer if column.declared.eq_ignore_ascii_case("tinyint(1)") => {
            json!({ "type": ["integer", "boolean"] })
        }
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
    }
}

fn column_names<'c>(columns: impl IntoIterator<Item = &'c Column>) -> Vec<String> {
    let columns = columns.into_iter();
    columns.map(|column| column.name.clone()).collect()
}

/// Returns a comment from the database, in the form in which it continues a description.
fn sentence(comment: &Option<String>) -> String {
    match comment.as_deref().map(str::trim) {
        None | Some("") => String::new(),
        Some(comment) => format!(". {comment}"),
    }
}
