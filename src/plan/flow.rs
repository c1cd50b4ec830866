//! Where the values of a call go: each statement, request field and template of a route, with what reaches it.
//!
//! This is the one answer to "which of the caller's values does this route depend on, and where". It is worked out
//! when somebody asks, so loading a map does not pay for it.

use super::{
    ArgumentSource, CallerValue, Param, PathPiece, Pattern, Route, Sql, Statement, Template, Use,
    Variable,
};
use crate::call::ArgumentLocation;

pub struct Flow<'a> {
    pub destination: Destination<'a>,
    /// One for each use. Those of a statement or a path are in the order of its markers.
    pub inputs: Vec<Input<'a>>,
}

pub enum Destination<'a> {
    Statement(&'a Sql, &'a Statement),
    /// The path of the upstream request.
    Path(&'a [PathPiece]),
    /// A field of the upstream request. A member of a value is named as in `filter.region`.
    Field(ArgumentLocation, String),
    /// An argument of a built-in handler.
    Builtin(&'a str),
    /// All the templates of `respond`.
    Answer,
    /// All the messages of `confirm`.
    Questions,
}

pub struct Input<'a> {
    pub provider: Provider,
    /// The argument that carries it, unless a template reads it from `caller`.
    pub argument: Option<&'a str>,
    pub usage: Use,
    /// How many branches and loops of a template it stands in. Each of them may pass it over.
    pub branches: usize,
}

#[derive(Clone, PartialEq)]
pub enum Provider {
    Caller(CallerValue),
    /// The caller's person, in a confirmation's form.
    Person,
    /// The caller chooses it.
    Request,
}

impl Route {
    pub fn flows(&self) -> Vec<Flow<'_>> {
        let mut flows = self.operation().flows(self);
        let answers = self
            .answer_templates()
            .into_iter()
            .flat_map(|template| self.template_inputs(template));
        flows.push(Flow {
            destination: Destination::Answer,
            inputs: answers.collect(),
        });
        let messages = self
            .questions()
            .iter()
            .flat_map(|question| self.template_inputs(&question.message));
        flows.push(Flow {
            destination: Destination::Questions,
            inputs: messages.collect(),
        });
        flows
    }

    pub fn depends_on(&self, value: &CallerValue) -> bool {
        let flows = self.flows();
        flows
            .iter()
            .flat_map(|flow| &flow.inputs)
            .filter_map(Input::caller_value)
            .any(|own| own.includes(value))
    }

    /// Each argument of a statement, or field of a request, that carries one value of the caller, with that value.
    pub fn pins(&self) -> Vec<(String, CallerValue)> {
        let mut pins = Vec::new();
        for flow in self.flows() {
            for input in flow
                .inputs
                .iter()
                .filter(|input| !matches!(input.usage, Use::Tested(_)))
            {
                let value = input
                    .caller_value()
                    .filter(|value| value.name().is_some())
                    .cloned();
                let pin = flow.name_of(input).map(str::to_owned).zip(value);
                pins.extend(pin.filter(|pin| !pins.contains(pin)));
            }
        }
        pins
    }

    pub fn template_inputs(&self, template: &Template) -> Vec<Input<'_>> {
        let mut inputs = Vec::new();
        for read in template.reads() {
            let through = |param| Input {
                branches: read.branches,
                ..Input::of(param, read.usage.through_argument())
            };
            match &read.variable {
                Variable::Caller(value) => inputs.push(Input {
                    provider: Provider::Caller(value.clone()),
                    argument: None,
                    usage: read.usage.clone(),
                    branches: read.branches,
                }),
                Variable::Arguments => inputs.extend(self.params.iter().map(through)),
                Variable::Argument(name) => inputs.extend(
                    self.params
                        .iter()
                        .find(|own| own.name == *name)
                        .map(through),
                ),
            }
        }
        inputs
    }

    pub(super) fn pattern_inputs(&self, pattern: &Pattern) -> Vec<Input<'_>> {
        let of_leaf = |leaf: &Pattern| match leaf {
            Pattern::Argument(index) => vec![Input::of(&self.params[*index], Use::Written)],
            Pattern::Json(template) | Pattern::Text(template) => self.template_inputs(template),
            Pattern::Literal(_) | Pattern::List(_) | Pattern::Object(_) => Vec::new(),
        };
        pattern.leaves().into_iter().flat_map(of_leaf).collect()
    }
}

impl Flow<'_> {
    /// Whether its inputs reach the handler. The others are only shown to the caller or their person.
    pub fn reaches_handler(&self) -> bool {
        !matches!(
            self.destination,
            Destination::Answer | Destination::Questions
        )
    }

    /// What the handler knows this input as.
    pub fn name_of<'s>(&'s self, input: &Input<'s>) -> Option<&'s str> {
        match &self.destination {
            Destination::Statement(..) | Destination::Path(_) => input.argument,
            Destination::Field(_, name) => Some(name),
            Destination::Builtin(name) => Some(name),
            Destination::Answer | Destination::Questions => None,
        }
    }
}

impl<'a> Input<'a> {
    pub(super) fn of(param: &'a Param, usage: Use) -> Self {
        let provider = match &param.supplier {
            ArgumentSource::Attribute(name) => Provider::Caller(CallerValue::named(name)),
            ArgumentSource::Person => Provider::Person,
            ArgumentSource::Request(_) => Provider::Request,
        };
        Self {
            provider,
            argument: Some(&param.name),
            usage,
            branches: 0,
        }
    }

    pub fn caller_value(&self) -> Option<&CallerValue> {
        if let Provider::Caller(value) = &self.provider {
            Some(value)
        } else {
            None
        }
    }
}
