//! Finds where the values of a call go: into which statements, request fields and templates.
//!
//! This is the only analysis of which caller values a route depends on, and where. It runs on
//! demand, so it does not slow down loading a map.

use crate::call::ArgumentLocation;
use crate::plan::{
    ArgumentSource, CallerValue, Param, PathPiece, Pattern, Route, Sql, Statement, Template,
    ValueUse, Variable,
};

/// One destination in a route, with the values that reach it.
pub struct Flow<'a> {
    pub destination: Destination<'a>,
    /// There is one input for each use of a value. For a statement or a path, the inputs are in the
    /// order of its markers.
    pub inputs: Vec<Input<'a>>,
}

/// A part of a route that receives values.
pub enum Destination<'a> {
    Statement(&'a Sql, &'a Statement),
    /// The path of the upstream request.
    Path(&'a [PathPiece]),
    /// A field of the upstream request. A member of an object has a name such as `filter.region`.
    Field(ArgumentLocation, String),
    /// A variable in the URI of another server's resource, by its place there.
    Uri(String),
    /// An argument of a built-in handler.
    Builtin(&'a str),
    /// The `when` or the `require` of a step.
    Condition,
    /// All the rules of `errors` of a request and of its source, or the `else` of a step.
    Errors,
    /// All the templates of `page` and `respond`.
    Response,
    /// All the messages of `confirm`, and the templates of `approve`.
    Questions,
}

/// One use of a value in a destination.
pub struct Input<'a> {
    pub source: InputSource,
    /// The argument that carries the value, or `None` if a template reads it from `caller`.
    pub argument: Option<&'a str>,
    pub usage: ValueUse,
    /// The number of template branches and loops around the use. Each of them may skip it.
    pub branches: usize,
}

/// Where the value of an input comes from.
#[derive(Clone, PartialEq)]
pub enum InputSource {
    /// The gateway takes the value from the caller's name, groups or attributes.
    Caller(CallerValue),
    /// The source fixes the value for every caller.
    Pin,
    /// A person enters the value in a confirmation form.
    Person,
    /// The caller chooses the value and sends it in the request.
    Request,
}

impl Route {
    /// Returns every destination of this route, with the values that reach it.
    pub fn flows(&self) -> Vec<Flow<'_>> {
        let mut flows = self.operation().flows(self);
        let response_inputs = self
            .response_templates()
            .into_iter()
            .flat_map(|template| self.template_inputs(template));
        flows.push(Flow {
            destination: Destination::Response,
            inputs: response_inputs.collect(),
        });
        let messages = self
            .templates_for_people()
            .flat_map(|template| self.template_inputs(template));
        flows.push(Flow {
            destination: Destination::Questions,
            inputs: messages.collect(),
        });
        flows
    }

    /// Whether the route may read this value of the caller.
    pub fn depends_on(&self, value: &CallerValue) -> bool {
        let flows = self.flows();
        flows
            .iter()
            .flat_map(|flow| &flow.inputs)
            .filter_map(Input::caller_value)
            .any(|used| used.includes(value))
    }

    /// Returns each statement argument or request field that carries a single value of the caller,
    /// paired with that value.
    pub fn caller_bindings(&self) -> Vec<(String, CallerValue)> {
        let mut bindings = Vec::new();
        for flow in self.flows() {
            for input in &flow.inputs {
                if !matches!(input.usage, ValueUse::Tested(_))
                    && let Some(value) = input.caller_value()
                    && value.name().is_some()
                    && let Some(name) = flow.name_of(input)
                {
                    let binding = (name.to_owned(), value.clone());
                    if !bindings.contains(&binding) {
                        bindings.push(binding);
                    }
                }
            }
        }
        bindings
    }

    /// Returns an input for each use that the template makes of an argument or of `caller`.
    pub fn template_inputs(&self, template: &Template) -> Vec<Input<'_>> {
        let mut inputs = Vec::new();
        for read in template.reads() {
            let through_argument = |param| Input {
                branches: read.branches,
                ..Input::of(param, read.usage.through_argument())
            };
            match &read.variable {
                Variable::Caller(value) => inputs.push(Input {
                    source: InputSource::Caller(value.clone()),
                    argument: None,
                    usage: read.usage.clone(),
                    branches: read.branches,
                }),
                Variable::Arguments => inputs.extend(self.params.iter().map(through_argument)),
                Variable::Argument(name) => {
                    if let Some(param) = self.params.iter().find(|param| param.name == *name) {
                        inputs.push(through_argument(param));
                    }
                }
            }
        }
        inputs
    }

    pub fn pattern_inputs(&self, pattern: &Pattern) -> Vec<Input<'_>> {
        let leaf_inputs = |leaf: &Pattern| match leaf {
            Pattern::Argument(index) => vec![Input::of(&self.params[*index], ValueUse::Written)],
            Pattern::Json(template) | Pattern::Text(template) => self.template_inputs(template),
            Pattern::Literal(_) | Pattern::List(_) | Pattern::Object(_) => Vec::new(),
        };
        pattern.leaves().into_iter().flat_map(leaf_inputs).collect()
    }
}

impl Flow<'_> {
    /// Whether the inputs reach the handler. Other inputs are only shown to the caller, or to the
    /// person who confirms the call.
    pub fn reaches_handler(&self) -> bool {
        !matches!(
            self.destination,
            Destination::Errors | Destination::Response | Destination::Questions
        )
    }

    /// Returns the name under which the handler receives this input.
    pub fn name_of<'s>(&'s self, input: &Input<'s>) -> Option<&'s str> {
        match &self.destination {
            Destination::Statement(..) | Destination::Path(_) | Destination::Uri(_) => {
                input.argument
            }
            Destination::Field(_, name) => Some(name),
            Destination::Builtin(name) => Some(name),
            Destination::Condition
            | Destination::Errors
            | Destination::Response
            | Destination::Questions => None,
        }
    }
}

impl<'a> Input<'a> {
    pub(super) fn of(param: &'a Param, usage: ValueUse) -> Self {
        let source = match &param.source {
            ArgumentSource::Attribute(name) => InputSource::Caller(CallerValue::named(name)),
            ArgumentSource::Pin(_) => InputSource::Pin,
            ArgumentSource::Person => InputSource::Person,
            ArgumentSource::Request(_) => InputSource::Request,
        };
        Self {
            source,
            argument: Some(&param.name),
            usage,
            branches: 0,
        }
    }

    pub fn caller_value(&self) -> Option<&CallerValue> {
        if let InputSource::Caller(value) = &self.source {
            Some(value)
        } else {
            None
        }
    }
}
