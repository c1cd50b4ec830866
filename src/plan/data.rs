//! A database described as business objects, and who may read and write each.

use std::sync::Arc;

use super::{GroupId, Rights, RouteId};
use crate::call::{Failure, Refusal};
use crate::diagnostic::{Span, Spanned};

pub const VERSIONS_TABLE: &str = "routegate_versions";

pub type Name = Spanned<String>;

pub struct Data {
    pub span: Span,
    /// An index into the plan's databases.
    pub database: usize,
    pub objects: Vec<Arc<Object>>,
    pub exports: Vec<Export>,
    /// A route that no path leads to.
    pub undo: RouteId,
}

pub struct Object {
    pub name: Name,
    pub kind: ObjectKind,
    pub title: String,
    pub layout: Layout,
    pub readers: Vec<GroupId>,
    pub writers: Vec<GroupId>,
    /// Without a `write` of its own, a register is written by whoever may post its documents.
    pub names_its_writers: bool,
    /// Indices into the objects.
    pub based_on: Vec<usize>,
    pub movements: Vec<Movement>,
}

/// An object's tables and columns, as the map names them. Only the database can say if they exist.
#[derive(Clone)]
pub struct Layout {
    pub table: Name,
    pub key: Vec<Name>,
    pub hide: Vec<Name>,
    /// Each column, with the attribute of the caller that it must equal.
    pub scope: Vec<(Name, String)>,
    pub deletion_mark: Option<Name>,
    pub posted: Option<Name>,
    pub sections: Vec<SectionLayout>,
    pub recorder: Option<Name>,
    pub recorder_type: Option<Name>,
    pub dimensions: Vec<Name>,
    pub period: Option<Name>,
    pub resources: Vec<Name>,
    /// A constant's.
    pub column: Option<Name>,
}

#[derive(Clone)]
pub struct SectionLayout {
    pub name: Name,
    pub table: Name,
    /// A column for each of the object's key.
    pub owner: Vec<Name>,
}

pub struct Movement {
    /// An index into the objects.
    pub register: usize,
    /// The SELECT, split at each `:id`.
    pub query: Spanned<Vec<String>>,
}

/// A function or a procedure.
#[derive(Clone)]
pub struct Export {
    pub name: Name,
    /// The tool that calls it.
    pub tool: DataTool,
    pub description: String,
    /// A route that no path leads to.
    pub route: RouteId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Catalog,
    Document,
    AccumulationRegister,
    InformationRegister,
    Constant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataTool {
    Query,
    GetObject,
    GetEventLog,
    ListMetadata,
    GetMetadata,
    ListObjectHistory,
    PostObject,
    PutObject,
    SetDeletionMark,
    SetDocumentPosted,
    WriteInformationRegister,
    SetConstant,
    RestoreObjectVersion,
    CallExportFunction,
    CallExportProcedure,
    /// The operator's, and no agent's.
    Undo,
}

impl Data {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.objects.iter().position(|object| is_same_name(&object.name, name))
    }

    /// The map's own spelling of the name of an object, function or procedure.
    pub fn subject(&self, name: &str) -> Option<&str> {
        let object = self.position(name).map(|index| &self.objects[index].name);
        object.or_else(|| Some(&self.export(name)?.name)).map(|name| name.as_str())
    }

    pub fn export(&self, name: &str) -> Option<&Export> {
        self.exports.iter().find(|export| is_same_name(&export.name, name))
    }
}

/// The rule inside a tool, after the route's own has let the caller in.
impl Object {
    pub fn authorize_read(&self, rights: &Rights) -> Result<(), Failure> {
        if !rights.is_in_any(&self.readers) {
            return Err(Refusal::NotReadable(self.name.value.clone()).into());
        }
        rights.require_attributes(self.layout.scope.iter().map(|(_, attribute)| attribute.as_str()))
    }

    pub fn authorize_write(&self, rights: &Rights) -> Result<(), Failure> {
        self.authorize_read(rights)?;
        self.require_writer(rights)
    }

    /// For a register, whose rows change when the caller posts a document.
    pub fn authorize_movement(&self, rights: &Rights) -> Result<(), Failure> {
        if self.names_its_writers { self.require_writer(rights) } else { Ok(()) }
    }

    pub fn is_readable(&self, rights: &Rights) -> bool {
        self.authorize_read(rights).is_ok()
    }

    /// Whether only posting changes it.
    pub fn is_recorded(&self) -> bool {
        self.kind == ObjectKind::AccumulationRegister || self.layout.recorder.is_some()
    }

    fn require_writer(&self, rights: &Rights) -> Result<(), Failure> {
        if rights.is_in_any(&self.writers) { Ok(()) } else { Err(Refusal::NotWritable(self.name.value.clone()).into()) }
    }
}

impl ObjectKind {
    /// Each with its English and its Russian name.
    pub const NAMED: [(Self, [&'static str; 2]); 5] = [
        (Self::Catalog, ["Catalog", "Справочник"]),
        (Self::Document, ["Document", "Документ"]),
        (Self::AccumulationRegister, ["AccumulationRegister", "РегистрНакопления"]),
        (Self::InformationRegister, ["InformationRegister", "РегистрСведений"]),
        (Self::Constant, ["Constant", "Константа"]),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1[0]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(_, names)| names.iter().any(|own| is_same_name(own, name))).map(|(kind, _)| *kind)
    }
}

impl DataTool {
    pub const NAMED: [(&'static str, Self); 16] = [
        ("query", Self::Query),
        ("getObject", Self::GetObject),
        ("getEventLog", Self::GetEventLog),
        ("listMetadata", Self::ListMetadata),
        ("getMetadata", Self::GetMetadata),
        ("listObjectHistory", Self::ListObjectHistory),
        ("postObject", Self::PostObject),
        ("putObject", Self::PutObject),
        ("setDeletionMark", Self::SetDeletionMark),
        ("setDocumentPosted", Self::SetDocumentPosted),
        ("writeInformationRegister", Self::WriteInformationRegister),
        ("setConstant", Self::SetConstant),
        ("restoreObjectVersion", Self::RestoreObjectVersion),
        ("callExportFunction", Self::CallExportFunction),
        ("callExportProcedure", Self::CallExportProcedure),
        ("undo", Self::Undo),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }
}

/// Names of objects are the same in any case, as in 1C.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one.trim().chars().flat_map(char::to_lowercase).eq(other.trim().chars().flat_map(char::to_lowercase))
}
