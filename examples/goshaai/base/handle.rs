//! A running base, with its log and direct access to its data. Misuse of these controls panics.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::address::{PUBLICATION, ROOT};
use super::configuration::Configuration;
use super::data::{Data, has_values, identity};
use super::faults::Plan;
use super::http::Request;
use super::metadata::metadata;
use super::object::{Kind, Object};
use super::refusal::Outcome;
use super::server::Listening;
use super::service::{Service, Switch};
use super::values::{Property, Type, find};
use super::writing;

/// It serves until [`Base::stop`] or the end of the process.
#[derive(Clone)]
pub struct Base(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub address: SocketAddr,
    pub service: Mutex<Service>,
    pub log: Mutex<Vec<Request>>,
    pub plan: Mutex<Plan>,
    pub listening: Mutex<Option<Listening>>,
}

impl Base {
    /// Serves an empty base on a free loopback port.
    pub fn start(configuration: Configuration) -> Self {
        Self::serve(TcpListener::bind("127.0.0.1:0").unwrap(), configuration)
    }

    pub fn serve(listener: TcpListener, configuration: Configuration) -> Self {
        let service = Service {
            configuration: Configuration::default(),
            data: Data::default(),
            switches: [].into(),
        };
        let base = Self(Arc::new(Shared {
            address: listener.local_addr().unwrap(),
            service: Mutex::new(service),
            log: Mutex::default(),
            plan: Mutex::default(),
            listening: Mutex::default(),
        }));
        base.reconfigure(configuration);
        base.listen(listener);
        base
    }

    /// Publishes another configuration over the same data.
    pub fn reconfigure(&self, configuration: Configuration) {
        let mut service = self.0.service.lock();
        for set in &configuration.sets {
            if set.object.kind == Kind::Constant && service.data.rows(&set.name).next().is_none() {
                writing::store(&mut service.data, &set.object, &json!({})).unwrap();
            }
        }
        service.configuration = configuration;
    }

    /// Returns the address of the publication, under which `/hs/…` is served.
    pub fn publication(&self) -> String {
        format!("http://{}{PUBLICATION}", self.0.address)
    }

    /// Returns the root of the OData interface, without a slash at its end.
    pub fn url(&self) -> String {
        self.publication() + ROOT
    }

    pub fn metadata(&self) -> String {
        metadata(&self.0.service.lock().configuration)
    }

    pub fn switch(&self, switch: Switch, on: bool) {
        let switches = &mut self.0.service.lock().switches;
        match on {
            true => switches.insert(switch),
            false => switches.remove(&switch),
        };
    }

    /// Returns the requests that have arrived, even those that were not applied.
    pub fn requests(&self) -> Vec<Request> {
        self.0.log.lock().clone()
    }

    /// Returns the requests as [`Base::requests`] does, and empties the log.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.0.log.lock())
    }

    /// Returns the stored rows in the order of their keys. A register's rows are flat.
    pub fn rows(&self, set: &str) -> Vec<Value> {
        self.edit(set, |_, data, object| {
            Ok(data.rows(&object.name).cloned().collect())
        })
    }

    pub fn get(&self, set: &str, key: &str) -> Option<Value> {
        self.edit(set, |_, data, object| {
            Ok(data.get(&object.name, key).cloned())
        })
    }

    pub fn movements(&self, register: &str, recorder: &str) -> Vec<Value> {
        let mut rows = self.rows(register);
        rows.retain(|row| row["Recorder"] == recorder || row["Recorder_Key"] == recorder);
        rows
    }

    /// Sums a resource over the movements that have all the values of `dimensions`.
    pub fn total(&self, register: &str, dimensions: Value, resource: &str) -> f64 {
        self.edit(register, |_, data, object| {
            Ok(data.total(&object.name, &dimensions, resource))
        })
    }

    /// Stores a row, or a list of rows, and runs no handler. If the key is taken, only the given
    /// fields change. The lines of sections are numbered here.
    pub fn put(&self, set: &str, rows: Value) {
        let rows = match rows {
            Value::Array(rows) => rows,
            row => vec![row],
        };
        self.edit(set, |_, data, object| {
            for mut sent in rows {
                prepare(&object.properties(), &mut sent);
                let draft = writing::draft(data, object, &sent)?;
                let mut row = data
                    .get(&object.name, &identity(&object.key(), &draft))
                    .unwrap_or(&draft)
                    .clone();
                for name in sent.as_object().unwrap().keys() {
                    row[name] = draft[name].clone();
                }
                writing::store(data, object, &row)?;
            }
            Ok(())
        });
    }

    /// Destroys the rows that have all of these values.
    pub fn remove(&self, set: &str, values: Value) {
        self.edit(set, |_, data, object| {
            data.remove(object, |row| has_values(row, &values));
            Ok(())
        });
    }

    /// Posts a document, with its handlers.
    pub fn post(&self, set: &str, key: &str) {
        let document = self.get(set, key).expect("the document exists");
        self.edit(set, |configuration, data, object| {
            writing::post(configuration, data, object, &document)
        });
    }

    pub fn unpost(&self, set: &str, key: &str) {
        let document = self.get(set, key).expect("the document exists");
        self.edit(set, |configuration, data, object| {
            writing::unpost(configuration, data, object, &document)
        });
    }

    fn edit<T>(
        &self,
        set: &str,
        action: impl FnOnce(&Configuration, &mut Data, &Object) -> Outcome<T>,
    ) -> T {
        let Service {
            configuration,
            data,
            ..
        } = &mut *self.0.service.lock();
        (configuration.set(set))
            .and_then(|set| action(configuration, data, &set.object))
            .unwrap_or_else(|refusal| panic!("{set}: {}", refusal.text))
    }
}

/// Numbers the lines, and catches the misspelt name that the base itself would drop.
fn prepare(properties: &[Property], row: &mut Value) {
    for (name, value) in row.as_object_mut().expect("a row is an object") {
        let property = find(properties, name).unwrap_or_else(|| panic!("there is no field {name}"));
        if let (Type::Rows(columns), Some(lines)) = (&property.kind, value.as_array_mut()) {
            for (line, number) in lines.iter_mut().zip(1..) {
                line["LineNumber"] = number.into();
                prepare(columns, line);
            }
        }
    }
}
