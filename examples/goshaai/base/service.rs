//! Answers one request: signs the user in, and passes it to OData or to an HTTP service.

use std::collections::HashSet;

use super::address::{Options, PUBLICATION, ROOT, decode};
use super::call::Call;
use super::configuration::Configuration;
use super::data::Data;
use super::http::{Request, Response};
use super::reading::View;
use super::refusal::Refusal;

/// A way in which a base, or the web server before it, may misbehave.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Switch {
    /// Every `$filter` and `Condition` is ignored without a word.
    IgnoreFilters,
    /// Every `$orderby` is ignored without a word.
    IgnoreOrder,
    /// A POST gets a new `Ref_Key`, whichever it carries.
    IgnoreSentKeys,
    /// `$select` may not name the presentation of a field of a section.
    RefuseLinePresentations,
    XmlErrors,
    /// Every request is answered by an HTML page with status 200.
    HtmlPage,
}

pub struct Service {
    pub configuration: Configuration,
    pub data: Data,
    pub switches: HashSet<Switch>,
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
        let names_a_line = |path: &str| path.contains('/') && path.ends_with("____Presentation");
        let options = decode(query).unwrap_or_default();
        if self.switches.contains(&Switch::RefuseLinePresentations)
            && let Some(path) = options
                .split([',', '&', '='])
                .find(|path| names_a_line(path))
        {
            return Refusal::segment(path).to_json();
        }
        let view = View {
            configuration: &self.configuration,
            data: &self.data,
            user,
            ignores_filters: self.switches.contains(&Switch::IgnoreFilters),
            ignores_order: self.switches.contains(&Switch::IgnoreOrder),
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
