//! Keeps a call's `secret` arguments out of what a source says of it.

use serde_json::Value;

use crate::call::Failure;
use crate::handlers::Call;

pub struct Secrets(pub Vec<String>);

impl Secrets {
    pub fn of(call: &Call) -> Self {
        let mut secrets = Self(Vec::new());
        call.route
            .argument_values(&call.args)
            .filter(|(param, _)| param.secret)
            .for_each(|(_, value)| secrets.add(value));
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
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(members) => members.values().for_each(|member| self.add(member)),
            Value::Null | Value::Bool(_) => {}
        }
    }
}
