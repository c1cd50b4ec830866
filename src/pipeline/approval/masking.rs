//! Keeps secrets and hidden fields out of what a request shows.

use serde_json::Value;

use crate::call::{Args, redacted};
use crate::pipeline::request_record::mask_hidden_fields;
use crate::plan::{Caller, Layout, Object, Param, Plan, Route};

pub const MASK: &str = "***";

pub fn without_secrets(route: &Route, args: &Args) -> Args {
    let shown = |(index, param): (usize, &Param)| {
        let is_secret = param.secret || param.pin().is_some_and(|pin| pin.has_variable);
        let value = args.given(index)?;
        Some(if is_secret {
            MASK.into()
        } else {
            value.clone()
        })
    };
    route.params.iter().enumerate().map(shown).collect()
}

/// Masks the secrets that a result repeats. Returns whether it found any.
pub fn redact(value: &mut Value, secrets: &[String]) -> bool {
    let in_any = |found, value| redact(value, secrets) | found;
    match value {
        Value::Array(items) => items.iter_mut().fold(false, in_any),
        Value::Object(members) => {
            let mut found = false;
            for (position, (name, mut value)) in std::mem::take(members).into_iter().enumerate() {
                let mut masked = redacted(&name, secrets);
                found |= redact(&mut value, secrets) | (masked != name);
                // Two names may differ only in their secrets.
                if members.contains_key(&masked) {
                    masked += &format!(" ({})", position + 1);
                }
                members.insert(masked, value);
            }
            found
        }
        Value::String(text) => {
            let masked = redacted(text, secrets);
            std::mem::replace(text, masked) != *text
        }
        Value::Number(number) if secrets.contains(&number.to_string()) => {
            *value = MASK.into();
            true
        }
        Value::Number(_) | Value::Bool(_) | Value::Null => false,
    }
}

/// Returns the business objects that a call may read or write. A call that names none, such as a
/// query, may use all of them. The object that a call names is the last.
pub fn objects<'a>(plan: &'a Plan, route: &Route, subject: Option<&str>) -> Vec<&'a Object> {
    let Some(data) = route.data_tool().and(plan.data.as_ref()) else {
        return Vec::new();
    };
    let Some(named) = subject.and_then(|name| data.position(name)) else {
        return data.objects.iter().map(|object| &**object).collect();
    };
    let movements = data.objects[named].movements.iter();
    let indices = movements.map(|movement| movement.register).chain([named]);
    indices.map(|index| &*data.objects[index]).collect()
}

/// The fields of a call's business objects that one viewer may not see.
pub struct HiddenFields(Vec<Layout>);

impl HiddenFields {
    pub fn of(plan: &Plan, route: &Route, subject: Option<&str>, viewer: &Caller) -> Self {
        let for_viewer = |object: &Object| {
            let mut layout = object.layout.clone();
            layout.hide.retain(|column| !column.is_shown_to(viewer));
            (!layout.hide.is_empty()).then_some(layout)
        };
        Self(
            objects(plan, route, subject)
                .into_iter()
                .filter_map(for_viewer)
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn mask(&self, value: &Value) -> Value {
        if self.is_empty() {
            return value.clone();
        }
        mask_hidden_fields(value, &Vec::from_iter(&self.0))
    }
}
