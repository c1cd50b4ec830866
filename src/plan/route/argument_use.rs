//! Finds whether a route uses an argument, and lists the templates that could read it.

use crate::plan::{
    Body, CallerValue, ErrorRule, Forward, Route, Template, Upstream, UpstreamPage, Variable,
};

impl Route {
    /// Whether the argument at this index goes into a statement or a request, or a template may
    /// read it.
    pub fn uses(&self, index: usize) -> bool {
        let param = &self.params[index];
        let is_read =
            |template: &Template| template.may_read(&Variable::Argument(param.name.clone()));
        let is_read_as_attribute = |template: &Template| {
            param
                .attribute()
                .is_some_and(|name| template.may_read(&Variable::Caller(CallerValue::named(name))))
        };
        if self.page.iter().any(|page| page.uses_argument(index)) {
            return true;
        }
        // A person's answer is stored in the journal, even if nothing else reads it.
        if self.operations().any(|it| it.uses_argument(index)) || param.is_asked() {
            return true;
        }
        let mut in_request = self.request_templates().chain(self.error_templates());
        if in_request.any(|template| is_read(template) || is_read_as_attribute(template)) {
            return true;
        }
        let in_response = self.response_templates();
        in_response.iter().copied().any(is_read)
            || (self.handler.is_respond_only() && in_response.into_iter().any(is_read_as_attribute))
    }

    /// Returns the templates that are rendered before the handler has a result.
    pub fn request_templates(&self) -> impl Iterator<Item = &Template> {
        let fields = self.requests().flat_map(Upstream::fields);
        let of_steps = self
            .steps()
            .flat_map(|step| step.conditions().chain(&step.otherwise));
        let sent = fields
            .flat_map(|field| field.value.templates())
            .chain(self.forwards().flat_map(Forward::templates))
            .chain(of_steps);
        sent.chain(self.templates_for_people())
    }

    /// Returns the templates of `errors`, both those of the route and those of its source.
    pub fn error_templates(&self) -> impl Iterator<Item = &Template> {
        self.requests()
            .flat_map(Upstream::error_rules)
            .flat_map(ErrorRule::templates)
    }

    /// Returns the templates that make the response: those of `page`, and those of `respond`.
    pub fn response_templates(&self) -> Vec<&Template> {
        let of_page = self
            .upstream_page()
            .into_iter()
            .flat_map(UpstreamPage::templates);
        of_page.chain(self.respond_templates()).collect()
    }

    pub fn respond_templates(&self) -> impl Iterator<Item = &Template> {
        let body = self.respond.iter().flat_map(|respond| &respond.body);
        body.flat_map(Body::templates)
    }

    pub fn upstream_page(&self) -> Option<&UpstreamPage> {
        let mut requests = self.operation().requests().into_iter();
        requests.find_map(|request| request.page.as_deref())
    }
}
