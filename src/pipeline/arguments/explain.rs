//! Turns a validator's errors into argument errors, which have a message in each language.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::paths::LocationSegment;
use serde_json::Value;

use crate::call::{ArgumentError, Problem};
use crate::plan::Param;

/// A larger value gets only its first error. To list them, the validator builds every error before
/// it returns any, and an array may have a million.
const MAX_VALUES_EXPLAINED: usize = 1000;

pub fn errors<'a>(param: &'a Param, value: &'a Value) -> impl Iterator<Item = ArgumentError> + 'a {
    let validator = &param.schema.validator;
    let errors: Vec<_> = if size(value) <= MAX_VALUES_EXPLAINED {
        validator.iter_errors(value).collect()
    } else {
        validator.validate(value).err().into_iter().collect()
    };
    errors
        .into_iter()
        .flat_map(|error| explain(&param.name, &error))
}

fn size(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(size).sum(),
        Value::Object(members) => members.values().map(size).sum(),
        _ => 0,
    }
}

fn explain(name: &str, error: &ValidationError) -> Vec<ArgumentError> {
    let mut path = name.to_owned();
    for segment in error.instance_path() {
        path.push_str(&match segment {
            LocationSegment::Property(field) => format!(".{field}"),
            LocationSegment::Index(index) => format!("[{index}]"),
        });
    }
    let of_field = |field: &str, problem| ArgumentError::new(&format!("{path}.{field}"), problem);
    match error.kind() {
        Kind::Required { property } => vec![of_field(
            property.as_str().unwrap_or_default(),
            Problem::Missing,
        )],
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            unexpected
                .iter()
                .map(|field| of_field(field, Problem::Undeclared { nearest: None }))
                .collect()
        }
        kind => vec![ArgumentError::new(&path, problem(kind))],
    }
}

fn problem(kind: &Kind) -> Problem {
    let compared = |sign, limit: &Value| Problem::Compared {
        sign,
        limit: limit.to_string(),
    };
    match kind {
        Kind::Type {
            kind: TypeKind::Single(expected),
        } => Problem::Type(vec![expected.as_str()]),
        Kind::Type {
            kind: TypeKind::Multiple(expected),
        } => Problem::Type(expected.iter().map(|one| one.as_str()).collect()),
        Kind::Enum { options } => Problem::OneOf(options.to_string()),
        Kind::Constant { expected_value } => compared("=", expected_value),
        Kind::Minimum { limit } => compared(">=", limit),
        Kind::Maximum { limit } => compared("<=", limit),
        Kind::ExclusiveMinimum { limit } => compared(">", limit),
        Kind::ExclusiveMaximum { limit } => compared("<", limit),
        Kind::MinLength { limit } => Problem::Length {
            sign: ">=",
            limit: *limit,
        },
        Kind::MaxLength { limit } => Problem::Length {
            sign: "<=",
            limit: *limit,
        },
        Kind::MinItems { limit } => Problem::Items {
            sign: ">=",
            limit: *limit,
        },
        Kind::MaxItems { limit } => Problem::Items {
            sign: "<=",
            limit: *limit,
        },
        Kind::Pattern { pattern } => Problem::Pattern(pattern.clone()),
        Kind::Format { format } if format == "date" => Problem::Date,
        Kind::Format { format } => Problem::Format(format.clone()),
        other => Problem::Keyword(other.keyword().into()),
    }
}
