//! Declares one object of a configuration: a catalog, a document, a register or a constant.

use serde_json::Value;

use super::data::Data;
use super::values::{Property, Type, reference};

/// Records by the name of their register. The base adds the recorder, the line and the period.
pub type Movements = Vec<(&'static str, Value)>;
type WriteHandler = dyn Fn(&mut Value) -> Result<(), String> + Send + Sync;
type PostHandler = dyn Fn(&Value, &Data) -> Result<Movements, String> + Send + Sync;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Catalog,
    Document,
    BalanceRegister,
    TurnoverRegister,
    InformationRegister,
    Constant,
}

pub struct Object {
    /// The name of the set, such as `Catalog_Склады`.
    pub name: String,
    pub kind: Kind,
    pub standard: Vec<Property>,
    pub recorder: Vec<Property>,
    pub dimensions: Vec<Property>,
    pub resources: Vec<Property>,
    pub fields: Vec<Property>,
    pub write_handler: Box<WriteHandler>,
    pub post_handler: Box<PostHandler>,
}

impl Object {
    fn new(prefix: &str, name: &str, kind: Kind) -> Self {
        Self {
            name: format!("{prefix}_{name}"),
            kind,
            standard: Vec::new(),
            recorder: Vec::new(),
            dimensions: Vec::new(),
            resources: Vec::new(),
            fields: Vec::new(),
            write_handler: Box::new(|_| Ok(())),
            post_handler: Box::new(|_, _| Ok(Vec::new())),
        }
    }

    fn standard(mut self, name: &str, kind: Type) -> Self {
        self.standard.extend(Property::of(name, kind));
        self
    }

    fn referable(self) -> Self {
        self.standard("Ref", Type::Guid)
            .standard("DataVersion", Type::String(0))
            .standard("DeletionMark", Type::Bool)
    }

    pub fn catalog(name: &str) -> Self {
        Self::new("Catalog", name, Kind::Catalog)
            .referable()
            .standard("Predefined", Type::Bool)
            .standard("PredefinedDataName", Type::String(0))
            .standard("Code", Type::Fixed(9))
            .standard("Description", Type::String(50))
    }

    pub fn document(name: &str) -> Self {
        Self::new("Document", name, Kind::Document)
            .referable()
            .standard("Number", Type::String(11))
            .standard("Date", Type::Date)
            .standard("Posted", Type::Bool)
    }

    /// Its records have a `RecordType`, which is `Receipt` or `Expense`.
    pub fn balance_register(name: &str, recorders: &[&str]) -> Self {
        Self::new("AccumulationRegister", name, Kind::BalanceRegister)
            .periodic()
            .recorded_by(recorders)
            .standard("RecordType", Type::String(0))
    }

    pub fn turnover_register(name: &str, recorders: &[&str]) -> Self {
        Self::new("AccumulationRegister", name, Kind::TurnoverRegister)
            .periodic()
            .recorded_by(recorders)
    }

    pub fn information_register(name: &str) -> Self {
        Self::new("InformationRegister", name, Kind::InformationRegister)
    }

    pub fn constant(name: &str, kind: Type) -> Self {
        Self::new("Constant", name, Kind::Constant)
            .standard("SurrogateKey", Type::Int16)
            .field("Value", kind)
    }

    pub fn hierarchical(self) -> Self {
        let parent = reference(&self.name);
        self.standard("Parent", parent)
            .standard("IsFolder", Type::Bool)
    }

    pub fn periodic(self) -> Self {
        self.standard("Period", Type::Date)
    }

    /// One kind of document gives `Recorder_Key`, and several give a composite `Recorder`.
    pub fn recorded_by(mut self, documents: &[&str]) -> Self {
        let kind = match documents {
            [_] => Type::Guid,
            _ => Type::Composite,
        };
        self.recorder = Property::of("Recorder", kind);
        self.standard("LineNumber", Type::Int64)
            .standard("Active", Type::Bool)
    }

    /// The name of a reference is given without `_Key`.
    pub fn field(mut self, name: &str, kind: Type) -> Self {
        self.fields.extend(Property::of(name, kind));
        self
    }

    pub fn dimension(mut self, name: &str, kind: Type) -> Self {
        self.dimensions.extend(Property::of(name, kind));
        self
    }

    pub fn resource(mut self, name: &str, kind: Type) -> Self {
        self.resources.extend(Property::of(name, kind));
        self
    }

    pub fn section(self, name: &str, columns: &[(&str, Type)]) -> Self {
        let standard = [("Ref", Type::Guid), ("LineNumber", Type::Int64)];
        let columns = (standard.iter().chain(columns))
            .flat_map(|(name, kind)| Property::of(name, kind.clone()));
        self.field(name, Type::Rows(columns.collect()))
    }

    /// The handler runs before each write. It may change the object, or refuse with a text.
    pub fn on_write(
        mut self,
        handler: impl Fn(&mut Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.write_handler = Box::new(handler);
        self
    }

    /// The handler sees the data without the document's earlier movements.
    pub fn on_post(
        mut self,
        handler: impl Fn(&Value, &Data) -> Result<Movements, String> + Send + Sync + 'static,
    ) -> Self {
        self.post_handler = Box::new(handler);
        self
    }

    pub fn is_referable(&self) -> bool {
        matches!(self.kind, Kind::Catalog | Kind::Document)
    }

    pub fn has_recorder(&self) -> bool {
        !self.recorder.is_empty()
    }

    /// Returns the properties of a stored row.
    pub fn properties(&self) -> Vec<Property> {
        [
            &self.recorder[..],
            &self.standard,
            &self.dimensions,
            &self.resources,
            &self.fields,
        ]
        .concat()
    }

    /// Returns the properties that tell the stored rows apart.
    pub fn key(&self) -> Vec<Property> {
        match self.kind {
            Kind::Catalog | Kind::Document | Kind::Constant => self.standard[..1].to_vec(),
            _ if self.has_recorder() => [
                self.recorder.clone(),
                Property::of("LineNumber", Type::Int64),
            ]
            .concat(),
            _ => self.period_and_dimensions(),
        }
    }

    pub fn period_and_dimensions(&self) -> Vec<Property> {
        let period = self
            .standard
            .iter()
            .filter(|property| property.name == "Period");
        period.chain(&self.dimensions).cloned().collect()
    }
}
