//! Compiles `mcp.confirm`, the questions that a person answers before a route runs.

use crate::compile::Compiler;
use crate::diagnostic::Spanned;
use crate::map;
use crate::plan::{ArgumentSource, Choice, Question, Route};

/// Besides choices, these are the only types that a client's form can show.
const FIELD_TYPES: [&str; 4] = ["string", "integer", "number", "boolean"];

impl Compiler<'_> {
    pub(super) fn questions(
        &mut self,
        written: &map::Route,
        section: &map::Publication,
        route: &mut Route,
    ) -> Vec<Question> {
        let mut questions = Vec::new();
        for question in &section.questions {
            let asks = question
                .asks
                .iter()
                .filter_map(|name| self.assign_to_person(name, written, route))
                .collect();
            let key = question
                .key
                .as_deref()
                .map_or("confirm", String::as_str)
                .into();
            if let Some(message) = self.inline_template(&question.message, "confirm") {
                questions.push(Question { key, message, asks });
            }
        }
        questions
    }

    /// Makes an argument one that a person enters and the agent cannot send. Returns its index, or
    /// `None` after reporting why that is not possible.
    fn assign_to_person(
        &mut self,
        name: &Spanned<String>,
        written: &map::Route,
        route: &mut Route,
    ) -> Option<usize> {
        let Some(index) = route
            .params
            .iter()
            .position(|param| param.name == name.value)
        else {
            self.unknown_parameter(name, name.span, &route.params);
            return None;
        };
        let is_placeholder = route.placeholders.contains(&index);
        let param = &mut route.params[index];
        let schema = &param.schema.json;
        let choices = Choice::all_of(schema).or_else(|| Choice::all_of_list(schema));
        let is_plain =
            schema["enum"].is_null() && FIELD_TYPES.iter().any(|it| schema["type"] == *it);
        let fits_form = is_plain || choices.is_some();
        let (reason, hint) = match &param.source {
            ArgumentSource::Person => ("it is asked for twice", "keep it in one question"),
            ArgumentSource::Attribute(_) => {
                ("`from` fills it", "remove `from`, or take it out of `ask`")
            }
            ArgumentSource::Pin(_) => ("a pin fills it", "take it out of `ask`"),
            _ if is_placeholder => (
                "it is a placeholder of the path",
                "ask for another argument",
            ),
            _ if written.is_builtin() => (
                "a built-in tool's arguments are the agent's",
                "ask a plain question",
            ),
            _ if param.secret => (
                "it is secret, and a form's answers pass through the client",
                "take it out of `ask`",
            ),
            _ if !fits_form => (
                "a form cannot show it",
                "give it one `type` of string, integer, number or boolean, or make it a choice of texts or a list of such choices",
            ),
            ArgumentSource::Request(_) => {
                param.source = ArgumentSource::Person;
                return Some(index);
            }
        };
        self.report_invalid_param(
            name.span,
            &format!("a person cannot be asked for `{}`: {reason}", name.value),
            hint,
        );
        None
    }
}
