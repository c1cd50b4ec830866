//! Finds whether a route uses an argument, and lists the templates that could read it.

use super::{Body, CallerValue, Field, PathPiece, Pattern, Route, Template, Upstream, Variable};

impl Route {
    /// Whether the argument at this index goes into a statement or a request, or a template may
    /// read it.
    pub fn uses(&self, index: usize) -> bool {
        let param = &self.params[index];
        let is_read =
            |template: &Template| template.may_read(&Variable::Argument(param.name.clone()));
        let is_read_of_caller = |template: &Template| {
            param
                .attribute()
                .is_some_and(|name| template.may_read(&Variable::Caller(CallerValue::named(name))))
        };
        let response_templates = self.answer_templates();
        self.operation().uses_argument(index)
            // A person's answer is stored in the journal, even if nothing else reads it.
            || param.is_asked()
            || self.request_templates().any(|template| is_read(template) || is_read_of_caller(template))
            || response_templates.iter().copied().any(is_read)
            || (self.handler.is_absent() && response_templates.into_iter().any(is_read_of_caller))
    }

    /// Returns the templates that are rendered before the handler has a result.
    pub fn request_templates(&self) -> impl Iterator<Item = &Template> {
        let sent = self
            .operation()
            .requests()
            .into_iter()
            .flat_map(Upstream::fields)
            .flat_map(|field| field.value.templates());
        sent.chain(self.questions().iter().map(|question| &question.message))
    }

    /// Returns the templates of the `respond` section.
    pub fn answer_templates(&self) -> Vec<&Template> {
        self.respond
            .iter()
            .flat_map(|respond| &respond.body)
            .flat_map(Body::templates)
            .collect()
    }
}

impl Upstream {
    /// Returns the literal values that the route sends under a name such as `api_key`.
    pub fn written_credentials(&self) -> impl Iterator<Item = String> {
        let literal = |field: &Field| match &field.value {
            Pattern::Literal(value) => Some((field.name.clone(), value.as_str()?.to_owned())),
            _ => None,
        };
        let in_fields = self.query.iter().chain(&self.headers).filter_map(literal);
        let in_fixed_query = url::form_urlencoded::parse(self.fixed_query.as_bytes()).into_owned();
        in_fields
            .chain(in_fixed_query)
            .filter(|(name, value)| is_surely_a_credential(name) && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// Returns the fields in the path.
    pub fn placeholders(&self) -> impl Iterator<Item = &Field> {
        self.path.iter().filter_map(|piece| {
            if let PathPiece::Placeholder(field) = piece {
                Some(field)
            } else {
                None
            }
        })
    }

    /// Returns all fields: those in the path, the query, the headers and the body.
    pub fn fields(&self) -> impl Iterator<Item = &Field> {
        let in_body = self
            .body
            .iter()
            .flat_map(|body| body.whole.iter().chain(&body.fields));
        self.placeholders()
            .chain(&self.query)
            .chain(&self.headers)
            .chain(in_body)
    }
}

/// Whether this is clearly the name of a credential. The test is stricter than
/// `may_be_credential_name`, because a route has fields such as `author` and `sort_key`.
pub fn is_surely_a_credential(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['-', '_'], "");
    let keys = ["apikey", "accesskey", "authkey", "privatekey", "secretkey"];
    ["authorization", "token", "secret", "password"]
        .iter()
        .chain(&keys)
        .any(|word| letters.ends_with(word))
}
