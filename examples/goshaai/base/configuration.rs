//! What a base publishes: the sets that its objects give, its users and its HTTP services.

use std::sync::Arc;

use serde_json::Value;

use super::data::Data;
use super::object::{Kind, Object};
use super::refusal::{Outcome, Refusal};
use super::users::User;
use super::values::{Property, Type};

type Function = dyn Fn(&Value, &Data) -> Result<Value, String> + Send + Sync;

#[derive(Default)]
pub struct Configuration {
    pub sets: Vec<Set>,
    pub users: Vec<User>,
    pub functions: Vec<(String, Box<Function>)>,
}

pub struct Set {
    pub name: String,
    pub role: Role,
    pub object: Arc<Object>,
    pub key: Vec<Property>,
    pub properties: Vec<Property>,
}

#[derive(PartialEq)]
pub enum Role {
    /// Objects, a constant, or the records of an independent register.
    Stored,
    /// The read-only lines of the section with this name.
    Section(String),
    /// One entity for each recorder.
    RecordSets,
    /// The read-only records of a register with a recorder.
    Records,
}

impl Configuration {
    pub fn with(mut self, object: Object) -> Self {
        let object = Arc::new(object);
        let mut publish = |suffix: &str, role, key, properties| {
            self.sets.push(Set {
                name: format!("{}{suffix}", object.name),
                role,
                object: object.clone(),
                key,
                properties,
            });
        };
        if object.has_recorder() {
            let records = Property::of("RecordSet", Type::Rows(object.properties()));
            let properties = [object.recorder.clone(), records].concat();
            publish("", Role::RecordSets, object.recorder.clone(), properties);
            let key = match object.kind {
                Kind::InformationRegister => object.period_and_dimensions(),
                _ => object.key(),
            };
            publish("_RecordType", Role::Records, key, object.properties());
        } else {
            publish("", Role::Stored, object.key(), object.properties());
        }
        for Property { name, kind } in &object.fields {
            if let Type::Rows(columns) = kind {
                let role = Role::Section(name.clone());
                publish(
                    &format!("_{name}"),
                    role,
                    columns[..2].to_vec(),
                    columns.clone(),
                );
            }
        }
        self
    }

    pub fn user(mut self, user: User) -> Self {
        self.users.push(user);
        self
    }

    /// Serves `BASE/hs/PATH`. The arguments are the query of a GET or the JSON body of a POST.
    pub fn function(
        mut self,
        path: &str,
        function: impl Fn(&Value, &Data) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        self.functions.push((path.to_owned(), Box::new(function)));
        self
    }

    pub fn set(&self, name: &str) -> Outcome<&Set> {
        let missing = || Refusal::new(404, 8, format!("Тип сущности {name} не найден"));
        self.sets
            .iter()
            .find(|set| set.name == name)
            .ok_or_else(missing)
    }
}
