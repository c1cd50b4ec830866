//! Builds the requirements that a caller must meet for each route and each business object.

use std::sync::Arc;

use serde_json::Value;

use super::Compiler;
use super::sent_attribute::{SentAttribute, sent_attribute};
use super::sources::{SERVER, SERVICE};
use crate::map;
use crate::plan::{
    AttributeRule, Builtin, ConsoleTask, Handler, Layout, Param, Pattern, Requirement,
    Requirements, RouteType, Schema, Upstream,
};

impl Compiler<'_> {
    /// Returns the route's requirements. Their order decides which refusal a caller gets.
    pub(super) fn route_requirements(
        &mut self,
        written: &map::Route,
        params: &[Param],
        handler: &Handler,
        writes: bool,
    ) -> Requirements {
        let mut requirements = self.membership_requirements(written.access.as_ref());
        requirements.extend(self.attribute_requirements(params, handler));
        requirements.extend(self.secret_requirements(handler));
        // Revoking one's own client only takes rights away, so a read-only caller may do it.
        if writes && handler.builtin() != Some(Builtin::ConsoleTask(ConsoleTask::RevokeGrant)) {
            requirements.push(Requirement::WritingCaller);
        }
        if writes && written.kind == RouteType::Mcp && self.map.mcp.settings.read_only {
            requirements.push(Requirement::ReadOnlyMode);
        }
        requirements.into_iter().collect()
    }

    /// Returns the requirements for reading, writing and posting the object, in that order. Each
    /// list includes the one before it. `secrets` are those that the source needs of each caller.
    pub(super) fn object_requirements(
        &mut self,
        name: &str,
        written: &map::Object,
        registers: &[(&str, &map::Object)],
        data: &map::Data,
        secrets: &[String],
    ) -> [Requirements; 3] {
        let readers = self.groups(written.read.as_ref().unwrap_or(&data.read));
        let mut requirements = vec![Requirement::Reader {
            object: name.into(),
            groups: readers,
        }];
        requirements.extend(scope_requirements(&written.layout));
        requirements.extend(secrets.iter().cloned().map(Requirement::Secret));
        let reading = requirements.iter().cloned().collect();

        let writers = self.groups(written.write.as_ref().unwrap_or(&data.write));
        requirements.push(Requirement::Writer {
            object: name.into(),
            groups: writers,
        });
        let writing = requirements.iter().cloned().collect();

        for (name, register) in registers {
            // If a register has no `write` of its own, any caller who may post its documents may
            // write it.
            if let Some(writers) = &register.write {
                let groups = writers
                    .iter()
                    .filter_map(|group| self.known_groups.id(group))
                    .collect();
                requirements.push(Requirement::Writer {
                    object: (*name).into(),
                    groups,
                });
            }
            requirements.extend(scope_requirements(&register.layout));
        }
        [reading, writing, requirements.into_iter().collect()]
    }

    fn membership_requirements(&mut self, written: Option<&map::Access>) -> Vec<Requirement> {
        match written {
            Some(map::Access::Public) => Vec::new(),
            Some(map::Access::Restricted { groups, profile }) => {
                let groups = groups
                    .as_ref()
                    .map(|names| Requirement::Group(self.groups(names)));
                groups
                    .into_iter()
                    .chain(profile.map(Requirement::Profile))
                    .collect()
            }
            // If the route's access could not be read, the route is closed to everyone.
            None => vec![Requirement::Group(Vec::new())],
        }
    }

    /// Returns the requirements for each attribute that fills a `from` argument, or that is a whole
    /// text field of an upstream request or a whole argument of a `forward`.
    fn attribute_requirements(&mut self, params: &[Param], handler: &Handler) -> Vec<Requirement> {
        let operation = handler.operation();
        let requests = operation.requests().into_iter();
        let fields = requests.flat_map(Upstream::text_fields).map(|it| &it.value);
        // A tool may take an empty argument for no filter, as a service takes an empty field.
        let forwards = operation.forwards().into_iter();
        let arguments = forwards
            .flat_map(|it| &it.arguments)
            .map(|(_, value)| value);
        let sent_as_text: Vec<_> = fields.chain(arguments).flat_map(Pattern::leaves).collect();
        let mut requirements = Vec::new();
        for (index, param) in params.iter().enumerate() {
            if let Some(attribute) = param.attribute() {
                let is_sent = sent_as_text
                    .iter()
                    .any(|leaf| matches!(leaf, Pattern::Argument(used) if *used == index));
                requirements.push(Requirement::Attribute(attribute.into()));
                requirements.push(self.value_requirement(attribute, param.schema.clone(), is_sent));
            }
        }
        for leaf in sent_as_text {
            if let Pattern::Json(template) = leaf
                && let Some(SentAttribute { name, has_default }) = sent_attribute(template)
            {
                let any_value = self.internal_schema(Value::Bool(true));
                if !has_default {
                    requirements.push(Requirement::Attribute(name.clone()));
                }
                requirements.push(self.value_requirement(&name, any_value, true));
            }
        }
        requirements
    }

    /// Returns a requirement for each `${secret:NAME}` of the sources that the handler calls.
    fn secret_requirements(&self, handler: &Handler) -> Vec<Requirement> {
        let operation = handler.operation();
        let requests = operation.requests().into_iter();
        let services = requests.filter_map(|request| self.nth_source(&SERVICE, request.service));
        let forwards = operation.forwards().into_iter();
        let servers = forwards.filter_map(|forward| self.nth_source(&SERVER, forward.server));
        services
            .chain(servers)
            .flat_map(|source| source.body.iter().flat_map(map::Source::secrets))
            .cloned()
            .map(Requirement::Secret)
            .collect()
    }

    /// Returns the requirement that an attribute's value is usable. Routes that put the same
    /// condition on an attribute share one rule, so a caller's values are checked only once.
    fn value_requirement(
        &mut self,
        attribute: &str,
        schema: Arc<Schema>,
        refuses_empty: bool,
    ) -> Requirement {
        let is_same = |known: &AttributeRule| {
            known.attribute == attribute
                && known.refuses_empty == refuses_empty
                && Arc::ptr_eq(&known.schema.validator, &schema.validator)
        };
        let rule = self
            .attribute_rules
            .iter()
            .position(is_same)
            .unwrap_or_else(|| {
                self.attribute_rules.push(AttributeRule {
                    attribute: attribute.into(),
                    schema,
                    refuses_empty,
                });
                self.attribute_rules.len() - 1
            });
        Requirement::Value {
            attribute: attribute.into(),
            rule,
        }
    }
}

fn scope_requirements(layout: &Layout) -> impl Iterator<Item = Requirement> {
    layout
        .scope
        .iter()
        .map(|(_, attribute)| Requirement::Attribute(attribute.clone()))
}
