//! Finds what an OData request addresses, reads it, and answers in the format that was asked for.

use serde_json::{Value, json};

use super::address::{self, Argument, Options, PUBLICATION, ROOT, Segment};
use super::configuration::Set;
use super::data::Data;
use super::http::{Request, Response};
use super::metadata::metadata;
use super::reading::{Row, View, address_of};
use super::refusal::{Outcome, Refusal};
use super::select::Selection;
use super::totals;
use super::values::Property;

const LIST_OPTIONS: [&str; 8] = [
    "$filter",
    "$select",
    "$expand",
    "$orderby",
    "$skip",
    "$top",
    "$inlinecount",
    "allowedOnly",
];
const ATOM: &str =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<feed xmlns=\"http://www.w3.org/2005/Atom\"/>";

pub struct Call<'a> {
    pub view: View<'a>,
    pub request: &'a Request,
    pub options: Options,
    pub ignores_sent_keys: bool,
}

impl<'a> Call<'a> {
    /// `data` is the copy that a write changes.
    pub fn route(&self, path: &str, data: &mut Data) -> Outcome<Response> {
        let (method, configuration) = (self.request.method.as_str(), self.view.configuration);
        match (method, path) {
            ("GET", "" | "/") => {
                self.options.allow(&[])?;
                let sets = configuration
                    .sets
                    .iter()
                    .map(|set| json!({ "name": set.name, "url": set.name }));
                return self.reply(200, "", json!({ "value": sets.collect::<Value>() }));
            }
            ("GET", "/$metadata") => {
                self.options.allow(&[])?;
                return Ok(Response::new(
                    200,
                    "application/xml",
                    metadata(configuration),
                ));
            }
            (_, "/$batch") => {
                return Err(Refusal::new(501, 0, "Пакетные запросы не поддерживаются"));
            }
            _ => {}
        }
        let segments = address::segments(
            path.strip_prefix('/')
                .ok_or_else(|| Refusal::segment(path))?,
        )?;
        let set = configuration.set(&segments[0].name)?;
        if !self.view.user.may_open(&set.object.name)
            || (method != "GET" && !self.view.user.may_write)
        {
            return Err(Refusal::rights());
        }
        let key = (segments[0].arguments.as_ref())
            .map(|arguments| address::key(set, arguments))
            .transpose()?;
        match (method, key, &segments[1..]) {
            ("GET", None, []) => self.list(set, &set.properties, self.matching(set)?, true),
            (
                "GET",
                None,
                [
                    Segment {
                        name,
                        arguments: None,
                    },
                ],
            ) if name == "$count" => {
                self.options.allow(&["$filter", "allowedOnly"])?;
                Ok(Response::new(
                    200,
                    "text/plain",
                    format!("\u{feff}{}", self.matching(set)?.len()),
                ))
            }
            ("GET", None, [Segment { name, arguments }]) => {
                self.table(set, name, arguments.as_deref().unwrap_or_default())
            }
            ("GET", Some(key), []) => {
                self.options.allow(&["$select"])?;
                self.entity(200, set, &*self.view.one(set, &key)?)
            }
            ("POST", Some(key), [action]) => self.act(set, &key, action, data),
            ("POST" | "PATCH" | "DELETE", key, []) => self.write(set, key, data),
            ("GET", _, [.., last]) => Err(Refusal::segment(&last.name)),
            _ => Err(Refusal::method(method)),
        }
    }

    fn matching(&self, set: &Set) -> Outcome<Vec<Row<'a>>> {
        let filter = self
            .view
            .condition(&set.properties, self.options.get("$filter"))?;
        self.view.matching(set, filter, &self.options)
    }

    fn table(&self, set: &Set, name: &str, arguments: &[Argument]) -> Outcome<Response> {
        let function = totals::functions(set)
            .into_iter()
            .find(|function| function.name == name);
        let function = function.ok_or_else(|| Refusal::segment(name))?;
        if self.options.get("allowedOnly").is_some() {
            return Err(Refusal::option("allowedOnly"));
        }
        let (columns, mut rows) = function.call(self.view, set, arguments, &self.options)?;
        if let Some(filter) = self.view.condition(&columns, self.options.get("$filter"))? {
            rows.retain(|row| filter.holds(row));
        }
        self.list(set, &columns, rows, function.is_slice())
    }

    fn list(
        &self,
        set: &Set,
        columns: &[Property],
        rows: Vec<Row<'a>>,
        are_entities: bool,
    ) -> Outcome<Response> {
        self.options.allow(&LIST_OPTIONS)?;
        let (mut body, pages) = match self.options.get("$inlinecount") {
            None | Some("none") => (json!({}), true),
            // The vendor's guide says that a count turns off `$top` and `$skip`.
            Some("allpages") => (json!({ "odata.count": rows.len().to_string() }), false),
            Some(other) => return Err(Refusal::option(other)),
        };
        let (skip, top) = match pages {
            true => (self.options.parsed("$skip")?, self.options.parsed("$top")?),
            false => (None, None),
        };
        let selection = self.selection(set, columns)?;
        let show = |row: &Row| {
            selection.apply(
                self.view,
                row,
                are_entities.then(|| address_of(set, row)).as_deref(),
            )
        };
        let rows = self.view.order(columns, rows, &self.options)?;
        let page = rows
            .iter()
            .skip(skip.unwrap_or(0))
            .take(top.unwrap_or(usize::MAX));
        body["value"] = page.map(show).collect();
        self.reply(200, &format!("#{}", set.name), body)
    }

    pub fn entity(&self, status: u16, set: &Set, row: &Value) -> Outcome<Response> {
        let shown = self.selection(set, &set.properties)?.apply(
            self.view,
            row,
            Some(&address_of(set, row)),
        );
        self.reply(status, &format!("#{}/@Element", set.name), shown)
    }

    fn selection(&self, set: &Set, columns: &[Property]) -> Outcome<Selection> {
        let (select, expand) = (self.options.list("$select"), self.options.list("$expand"));
        Selection::new(self.view, Some(set), columns, &select, &expand)
    }

    fn reply(&self, status: u16, fragment: &str, mut body: Value) -> Outcome<Response> {
        match self.options.get("$format") {
            None | Some("atom") => return Ok(Response::new(status, "application/atom+xml", ATOM)),
            Some("json" | "application/json" | "application/json;odata=minimalmetadata") => {
                let address = format!("{}/$metadata{fragment}", self.root());
                if let Some(fields) = body.as_object_mut() {
                    fields.shift_insert(0, "odata.metadata".to_owned(), address.into());
                }
            }
            Some("json;odata=nometadata" | "application/json;odata=nometadata") => {}
            Some(other) => return Err(Refusal::new(400, 3, format!("Неизвестный формат {other}"))),
        }
        Ok(Response::json(status, &body))
    }

    pub fn root(&self) -> String {
        format!(
            "http://{}{PUBLICATION}{ROOT}",
            self.request.header("host").unwrap_or_default()
        )
    }
}
