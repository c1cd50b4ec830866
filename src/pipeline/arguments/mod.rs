//! Checks what a caller sent against a route's params, and reports all errors at once.

mod explain;

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::call::{Args, Argument, ArgumentError, ArgumentValue, Failure, Problem};
use crate::diagnostic::nearest;
use crate::handlers::Call;
use crate::plan::{
    ArgumentSource, Caller, Param, Question, SchemaView, coerce, may_pass_for_pin, names_overlap,
};

/// Returns the value of each param, in the order of the params. `pins` has the value of each pin.
pub fn check(
    params: &[Param],
    caller: &Caller,
    pins: &[Value],
    arguments: Vec<Argument>,
) -> Result<Args, Failure> {
    let mut errors = Vec::new();
    let given = match_to_params(params, arguments, &mut errors);
    let mut values = Vec::with_capacity(given.len());
    for (param, given) in params.iter().zip(given) {
        values.push(match &param.source {
            ArgumentSource::Request(_) => from_request(param, given, &mut errors),
            _ => filled(param, caller, pins)?,
        });
    }
    let values = Args::from_iter(values);
    check_periods(params, &values, &mut errors);
    Failure::from_argument_errors(errors).map(|()| values)
}

/// Returns the value of an argument that the gateway fills, and `None` for any other.
pub fn filled(param: &Param, caller: &Caller, pins: &[Value]) -> Result<Option<Value>, Failure> {
    match &param.source {
        ArgumentSource::Attribute(name) => from_attribute(param, caller, name).map(Some),
        ArgumentSource::Pin(pin) => from_pin(param, &pins[pin.index]).map(Some),
        ArgumentSource::Person | ArgumentSource::Request(_) => Ok(None),
    }
}

/// Returns the call's arguments together with a person's answers to these questions.
pub fn with_answers(
    call: &Call,
    questions: &[Question],
    answers: &Map<String, Value>,
) -> Result<Args, Failure> {
    let mut errors = Vec::new();
    let value = |(index, param): (usize, &Param)| {
        let is_asked = questions
            .iter()
            .any(|question| question.asks.contains(&index));
        if !is_asked {
            return call.args.given(index).cloned();
        }
        let answer = answers.get(&param.name).cloned().map(ArgumentValue::Json);
        from_request(param, Vec::from_iter(answer), &mut errors)
    };
    let values = call.route.params.iter().enumerate().map(value).collect();
    Failure::from_argument_errors(errors).map(|()| values)
}

fn match_to_params(
    params: &[Param],
    arguments: Vec<Argument>,
    errors: &mut Vec<ArgumentError>,
) -> Vec<Vec<ArgumentValue>> {
    let mut given: Vec<Vec<ArgumentValue>> = params.iter().map(|_| Vec::new()).collect();
    // A param that the gateway fills has no location, so for a caller it does not exist.
    let sendable = || {
        params
            .iter()
            .enumerate()
            .filter_map(|(index, param)| Some((index, param, param.location()?)))
    };
    for Argument {
        name,
        location,
        value,
    } in arguments
    {
        match sendable().find(|(_, param, _)| param.name == name) {
            Some((index, param, _))
                if location.is_none_or(|location| param.is_accepted_in(location)) =>
            {
                given[index].push(value)
            }
            _ if errors.len() >= Failure::MAX_ARGUMENT_ERRORS => {}
            Some((_, _, expected)) => {
                errors.push(ArgumentError::new(&name, Problem::Misplaced(expected)))
            }
            None => {
                let nearest = nearest(&name, sendable().map(|(_, param, _)| param.name.as_str()))
                    .map(str::to_owned);
                errors.push(ArgumentError::new(&name, Problem::Undeclared { nearest }));
            }
        }
    }
    given
}

fn from_attribute(param: &Param, caller: &Caller, name: &str) -> Result<Value, Failure> {
    let value = caller
        .attributes
        .get(name)
        .ok_or_else(|| Failure::MissingAttribute(name.into()))?;
    param
        .schema
        .argument_from(value)
        .ok_or_else(|| Failure::UnusableAttribute(name.into()))
}

fn from_pin(param: &Param, value: &Value) -> Result<Value, Failure> {
    let converted = param.pinned_value(value);
    converted.ok_or_else(|| Failure::internal("a pin does not fit its argument"))
}

fn from_request(
    param: &Param,
    given: Vec<ArgumentValue>,
    errors: &mut Vec<ArgumentError>,
) -> Option<Value> {
    let is_accepted = |value: &Value| param.schema.validator.is_valid(value);
    let is_blank = |value: &Value| value.is_null() || value == "";
    let mut value = match coerce::merge_occurrences(given, SchemaView::of(&param.schema.json)) {
        Ok(Some(value)) if param.required || !is_blank(&value) || is_accepted(&value) => value,
        Ok(_) => {
            if param.is_needed() {
                errors.push(ArgumentError::new(&param.name, Problem::Missing));
            }
            return param.default.clone();
        }
        Err(problem) => {
            errors.push(ArgumentError::new(&param.name, problem));
            return None;
        }
    };
    match coerce::convert(&mut value, SchemaView::of(&param.schema.json)) {
        Ok(()) if let Some(name) = reserved_key(param, &value) => errors.push(ArgumentError::new(
            &param.name,
            Problem::Replaces(name.clone()),
        )),
        Ok(()) if is_accepted(&value) => return Some(value),
        Ok(()) => errors.extend(explain::errors(param, &value).take(Failure::MAX_ARGUMENT_ERRORS)),
        Err(problem) => errors.push(ArgumentError::new(&param.name, problem)),
    }
    None
}

/// Returns the pinned name that a key of the object would be taken for. A list is a batch of objects.
fn reserved_key<'p>(param: &'p Param, value: &Value) -> Option<&'p String> {
    param.reserved_keys.iter().find(|name| {
        let objects = value.as_array().into_iter().flatten().chain([value]);
        let keys = objects.filter_map(Value::as_object).flat_map(Map::keys);
        // Some parsers decode the escapes in the name of a part.
        keys.map(|key| percent_decode_str(key).decode_utf8_lossy())
            .any(|key| may_pass_for_pin(name, &key) || names_overlap(name, &key))
    })
}

fn check_periods(params: &[Param], values: &Args, errors: &mut Vec<ArgumentError>) {
    for (param, end) in params.iter().zip(values.iter()) {
        if let Some(start) = param.not_before
            && let Some(start_text) = values[start].as_str()
            && let Some(end_text) = end.as_str()
            && end_text < start_text
        {
            errors.push(ArgumentError::new(
                &param.name,
                Problem::Before(params[start].name.clone()),
            ));
        }
    }
}
