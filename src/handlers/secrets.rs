//! Redacts a call's `secret` arguments in the text that a source returns.

use serde_json::Value;

use crate::call::Failure;
use crate::handlers::Call;

pub struct Secrets(pub Vec<String>);

impl Secrets {
    pub fn of(call: &Call) -> Self {
        let mut secrets = Self(Vec::new());
        for (param, value) in call.route.argument_values(&call.args) {
            // A service masks its own variables, and the rest of its error is still logged.
            let is_masked_by_service = param.pin().is_some_and(|pin| pin.has_variable)
                && call.route.steps().next().is_none()
                && call.route.undo_handler().is_none()
                && !call.route.operation().requests().is_empty();
            if param.secret && !is_masked_by_service {
                secrets.add(value);
            }
        }
        secrets
    }

    pub fn redact_in(&self, mut failure: Failure) -> Failure {
        failure.redact(&self.0);
        failure
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.0.push(text.clone()),
            Value::Number(number) => self.0.push(number.to_string()),
            Value::Array(items) => {
                for item in items {
                    self.add(item);
                }
            }
            Value::Object(members) => {
                for member in members.values() {
                    self.add(member);
                }
            }
            Value::Null | Value::Bool(_) => {}
        }
    }
}
