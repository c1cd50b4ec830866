//! Answers one request: signs the user in, finds what is addressed, and picks the format.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::address::{self, Argument, Options, Segment, decode};
use super::configuration::{Configuration, Role, Set};
use super::data::Data;
use super::http::{Request, Response};
use super::metadata::metadata;
use super::object::Kind;
use super::reading::{Row, View, address_of};
use super::refusal::{Outcome, Refusal};
use super::select::Selection;
use super::values::Property;
use super::{totals, writing};

pub const PUBLICATION: &str = "/trade";
pub const ROOT: &str = "/odata/standard.odata";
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

/// A way in which a base, or the web server before it, may misbehave.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Switch {
    /// Every `$filter` and `Condition` is ignored without a word.
    IgnoreFilters,
    /// A POST gets a new `Ref_Key`, whichever it carries.
    IgnoreSentKeys,
    XmlErrors,
    /// Every request is answered by an HTML page with status 200.
    HtmlPage,
}

pub struct Service {
    pub configuration: Configuration,
    pub data: Data,
    pub switches: HashSet<Switch>,
}

struct Call<'a> {
    view: View<'a>,
    request: &'a Request,
    options: Options,
    ignores_sent_keys: bool,
}

impl Service {
    /// `number` counts the requests.
    pub fn answer(&mut self, request: &Request, number: usize) -> Response {
        if self.switches.contains(&Switch::HtmlPage) {
            return Response::page(200, "1С:Предприятие 8");
        }
        let (path, query) = request
            .target
            .split_once('?')
            .unwrap_or((&request.target, ""));
        let Some(path) = decode(path).ok().filter(|_| request.target.is_ascii()) else {
            return Response::page(400, "Bad Request");
        };
        // IIS refuses these in a path, however they are encoded.
        if path.contains(|letter: char| "?+\\".contains(letter) || letter.is_control()) {
            return Response::page(404, "Not Found");
        }
        let mut users = self.configuration.users.iter();
        let Some(user) = users.find(|user| request.user.as_ref() == Some(&user.name)) else {
            return Response::page(401, "Unauthorized")
                .with("WWW-Authenticate", "Basic realm=\"1C\"");
        };
        if let Some(name) = path.strip_prefix(&format!("{PUBLICATION}/hs/")) {
            return self.call_function(name, query, request);
        }
        let Some(path) = path.strip_prefix(&format!("{PUBLICATION}{ROOT}")) else {
            return Response::page(404, "Not Found");
        };
        let view = View {
            configuration: &self.configuration,
            data: &self.data,
            user,
            ignores_filters: self.switches.contains(&Switch::IgnoreFilters),
            shuffle: number,
        };
        let ignores_sent_keys = self.switches.contains(&Switch::IgnoreSentKeys);
        let mut data = self.data.clone();
        let outcome = Options::parse(query).and_then(|options| {
            Call {
                view,
                request,
                options,
                ignores_sent_keys,
            }
            .route(path, &mut data)
        });
        let wants_json = query
            .split('&')
            .any(|pair| pair.starts_with("$format=") && pair.contains("json"));
        match outcome {
            Ok(response) => {
                self.data = data;
                response
            }
            Err(refusal) if wants_json && !self.switches.contains(&Switch::XmlErrors) => {
                refusal.to_json()
            }
            Err(refusal) => refusal.to_xml(),
        }
    }

    fn call_function(&self, name: &str, query: &str, request: &Request) -> Response {
        let Some((_, function)) = self
            .configuration
            .functions
            .iter()
            .find(|(path, _)| path == name)
        else {
            return Response::page(404, "Not Found");
        };
        let arguments = match request.method.as_str() {
            "GET" => url::form_urlencoded::parse(query.as_bytes())
                .into_owned()
                .collect(),
            "POST" => request.json(),
            _ => return Response::page(405, "Method Not Allowed"),
        };
        match function(&arguments, &self.data) {
            Ok(result) => Response::json(200, &result),
            Err(text) => Response::new(500, "text/plain", text),
        }
    }
}

impl<'a> Call<'a> {
    /// `data` is the copy that a write changes.
    fn route(&self, path: &str, data: &mut Data) -> Outcome<Response> {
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
        let mut body = match self.options.get("$inlinecount") {
            None | Some("none") => json!({}),
            Some("allpages") => json!({ "odata.count": rows.len().to_string() }),
            Some(other) => return Err(Refusal::option(other)),
        };
        let selection = self.selection(set, columns)?;
        let show = |row: &Row| {
            selection.apply(
                self.view,
                row,
                are_entities.then(|| address_of(set, row)).as_deref(),
            )
        };
        body["value"] = self
            .view
            .page(columns, rows, &self.options)?
            .iter()
            .map(show)
            .collect();
        self.reply(200, &format!("#{}", set.name), body)
    }

    fn entity(&self, status: u16, set: &Set, row: &Value) -> Outcome<Response> {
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

    fn act(&self, set: &Set, key: &Value, action: &Segment, data: &mut Data) -> Outcome<Response> {
        self.options.allow(&["PostingModeOperational"])?;
        self.options.parsed::<bool>("PostingModeOperational")?;
        let is_bound = set.role == Role::Stored && set.object.kind == Kind::Document;
        let act = match action.name.as_str() {
            "Post" if is_bound => writing::post,
            "Unpost" if is_bound => writing::unpost,
            name => return Err(Refusal::new(400, 11, format!("Метод {name} не найден"))),
        };
        if !self.request.body.is_empty()
            || action
                .arguments
                .as_ref()
                .is_some_and(|given| !given.is_empty())
        {
            return Err(Refusal::new(400, 2, "Метод не принимает тела и аргументов"));
        }
        act(
            self.view.configuration,
            data,
            &set.object,
            &*self.view.one(set, key)?,
        )?;
        Ok(Response::new(200, "text/plain", ""))
    }

    /// `If-Match` is ignored.
    fn write(&self, set: &Set, key: Option<Value>, data: &mut Data) -> Outcome<Response> {
        self.options.allow(&[])?;
        let (method, object) = (self.request.method.as_str(), &*set.object);
        let is_constant = object.kind == Kind::Constant;
        let (status, row) = match (&set.role, method, key) {
            (Role::Section(_), ..) => {
                return Err(Refusal::new(
                    400,
                    13,
                    "Строка табличной части записывается только с объектом",
                ));
            }
            (Role::Stored, "POST", None) if !is_constant => {
                let mut sent = self.sent()?;
                if self.ignores_sent_keys {
                    sent["Ref_Key"] = Value::Null;
                }
                (
                    if object.is_referable() { 201 } else { 200 },
                    writing::create(data, object, &sent)?,
                )
            }
            (Role::Stored, "PATCH", Some(key)) => (
                200,
                writing::change(data, object, &*self.view.one(set, &key)?, &self.sent()?)?,
            ),
            (Role::Stored, "DELETE", Some(key)) if !is_constant => {
                writing::destroy(
                    self.view.configuration,
                    data,
                    object,
                    &*self.view.one(set, &key)?,
                );
                return Ok(Response::new(204, "text/plain", ""));
            }
            (Role::RecordSets, "PATCH", Some(mut key)) => {
                writing::rewrite_records(data, object, &key, &self.sent()?)?;
                key["RecordSet"] = json!([]);
                let written = View { data, ..self.view }
                    .one(set, &key)
                    .map(Row::into_owned);
                return self.entity(200, set, &written.unwrap_or(key));
            }
            _ => return Err(Refusal::method(method)),
        };
        if !self.view.user.may_see(&object.name, &row) {
            return Err(Refusal::rights());
        }
        let response = self.entity(status, set, &row)?;
        Ok(match method {
            "POST" => response.with(
                "Location",
                &format!(
                    "{}/{}",
                    self.root(),
                    address_of(set, &row).replace(char::is_control, "")
                ),
            ),
            _ => response,
        })
    }

    /// Without `$format`, the body is taken for Atom.
    fn sent(&self) -> Outcome<Value> {
        let sent = Some(self.request.json())
            .filter(|sent| sent.is_object() && self.options.get("$format").is_some());
        sent.ok_or_else(|| Refusal::new(400, 3, "Не удалось разобрать тело запроса"))
    }

    fn reply(&self, status: u16, fragment: &str, mut body: Value) -> Outcome<Response> {
        match self.options.get("$format") {
            None | Some("atom") => return Ok(Response::new(status, "application/atom+xml", ATOM)),
            Some("json" | "application/json") => {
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

    fn root(&self) -> String {
        format!(
            "http://{}{PUBLICATION}{ROOT}",
            self.request.header("host").unwrap_or_default()
        )
    }
}
