//! What a route's handler makes of its arguments.

use super::{Body, Field, Handler, PathPiece, Pattern, Route, Shape, Template, Upstream};

impl Route {
    /// Whether the argument at this index goes into a statement or a request, or a template may read it.
    pub fn uses(&self, index: usize) -> bool {
        let param = &self.params[index];
        let is_handled = match &self.handler {
            Handler::Sql(sql) => {
                sql.shape == Shape::Rows { limit: Some(index) }
                    || sql.statements.iter().flat_map(|statement| &statement.slots).any(|slot| slot.param == index)
            }
            Handler::Http(upstream) => upstream
                .fields()
                .flat_map(|field| field.value.leaves())
                .any(|leaf| matches!(leaf, Pattern::Argument(own) if *own == index)),
            Handler::Builtin(_) => true,
            Handler::Nothing => false,
        };
        let is_read = |template: &Template| {
            template.reads("args", &param.name)
                || param.attribute().is_some_and(|attribute| template.reads("caller", attribute))
        };
        is_handled || self.request_templates().chain(self.answer_templates()).any(is_read)
    }

    /// Those that are filled before the handler has a result.
    pub fn request_templates(&self) -> impl Iterator<Item = &Template> {
        let upstream = if let Handler::Http(upstream) = &self.handler { Some(upstream) } else { None };
        upstream.into_iter().flat_map(|upstream| upstream.fields()).flat_map(|field| field.value.templates())
    }

    pub fn answer_templates(&self) -> Vec<&Template> {
        match self.respond.as_ref().and_then(|respond| respond.body.as_ref()) {
            Some(Body::Template(template)) => vec![template],
            Some(Body::Json(pattern)) => pattern.templates().collect(),
            Some(Body::File(_)) | None => Vec::new(),
        }
    }
}

impl Upstream {
    fn fields(&self) -> impl Iterator<Item = &Field> {
        let in_path = self
            .path
            .iter()
            .filter_map(|piece| if let PathPiece::Placeholder(field) = piece { Some(field) } else { None });
        let in_body = self.body.iter().flat_map(|body| body.whole.iter().chain(&body.fields));
        in_path.chain(&self.query).chain(&self.headers).chain(in_body)
    }
}
