//! What a route's handler makes of its arguments.

use super::{Body, CallerValue, Field, PathPiece, Pattern, Route, Template, Upstream, Variable};

impl Route {
    /// Whether the argument at this index goes into a statement or a request, or a template may read it.
    pub fn uses(&self, index: usize) -> bool {
        let param = &self.params[index];
        let is_read =
            |template: &Template| template.may_read(&Variable::Argument(param.name.clone()));
        let is_read_of_caller = |template: &Template| {
            param
                .attribute()
                .is_some_and(|name| template.may_read(&Variable::Caller(CallerValue::named(name))))
        };
        let answers = self.answer_templates();
        self.operation().uses_argument(index)
            // What a person answers is in the journal, even if nothing else reads it.
            || param.is_asked()
            || self.request_templates().any(|template| is_read(template) || is_read_of_caller(template))
            || answers.iter().copied().any(is_read)
            || self.handler.is_absent() && answers.into_iter().any(is_read_of_caller)
    }

    /// Those that are filled before the handler has a result.
    pub fn request_templates(&self) -> impl Iterator<Item = &Template> {
        let sent = self
            .operation()
            .requests()
            .into_iter()
            .flat_map(Upstream::fields)
            .flat_map(|field| field.value.templates());
        sent.chain(self.questions().iter().map(|question| &question.message))
    }

    pub fn answer_templates(&self) -> Vec<&Template> {
        self.respond
            .iter()
            .flat_map(|respond| &respond.body)
            .flat_map(Body::templates)
            .collect()
    }
}

impl Upstream {
    /// The values that the route itself spells out under a name such as `api_key`.
    pub fn written_credentials(&self) -> impl Iterator<Item = String> {
        let fields =
            self.query
                .iter()
                .chain(&self.headers)
                .filter_map(|field| match &field.value {
                    Pattern::Literal(value) => {
                        Some((field.name.clone(), value.as_str()?.to_owned()))
                    }
                    _ => None,
                });
        let pairs =
            fields.chain(url::form_urlencoded::parse(self.fixed_query.as_bytes()).into_owned());
        pairs
            .filter(|(name, value)| is_surely_a_credential(name) && !value.is_empty())
            .map(|(_, value)| value)
    }

    /// The fields of its path.
    pub fn placeholders(&self) -> impl Iterator<Item = &Field> {
        self.path.iter().filter_map(|piece| {
            if let PathPiece::Placeholder(field) = piece {
                Some(field)
            } else {
                None
            }
        })
    }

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

/// A route has fields such as `author` and `sort_key`, which a source's looser test would take for one.
pub fn is_surely_a_credential(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(['-', '_'], "");
    let keys = ["apikey", "accesskey", "authkey", "privatekey", "secretkey"];
    ["authorization", "token", "secret", "password"]
        .iter()
        .chain(&keys)
        .any(|word| letters.ends_with(word))
}
