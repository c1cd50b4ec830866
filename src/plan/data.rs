//! A database described as business objects, and who may read and write each.

use std::sync::Arc;

use super::{Requirements, Rights, RouteId};
use crate::diagnostic::{Span, Spanned};

pub const VERSIONS_TABLE: &str = "routegate_versions";

pub type Name = Spanned<String>;

pub struct Data {
    pub span: Span,
    /// An index into the plan's databases.
    pub database: usize,
    pub objects: Vec<Arc<Object>>,
    pub exports: Vec<Export>,
    /// The route of each tool that the map has not removed or given a handler of its own.
    pub tools: Vec<(DataTool, RouteId)>,
    /// A route that no path leads to.
    pub undo: RouteId,
}

pub struct Object {
    pub name: Name,
    pub kind: ObjectKind,
    pub title: String,
    pub layout: Layout,
    pub reading: Requirements,
    pub writing: Requirements,
    /// Those of writing it, and of each register that it moves.
    pub posting: Requirements,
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
        self.objects
            .iter()
            .position(|object| is_same_name(&object.name, name))
    }

    /// The map's own spelling of the name of an object, function or procedure.
    pub fn subject(&self, name: &str) -> Option<&str> {
        let object = self.position(name).map(|index| &self.objects[index].name);
        object
            .or_else(|| Some(&self.export(name)?.name))
            .map(|name| name.as_str())
    }

    pub fn export(&self, name: &str) -> Option<&Export> {
        self.exports
            .iter()
            .find(|export| is_same_name(&export.name, name))
    }
}

impl Object {
    /// What using `tool` on it requires, once the tool's own route has let the caller in.
    ///
    /// Another writing tool also needs `posting` if it finds the document posted.
    pub fn requirements(&self, tool: DataTool) -> &Requirements {
        match tool {
            DataTool::SetDocumentPosted => &self.posting,
            _ if DataTool::READING.contains(&tool) => &self.reading,
            _ => &self.writing,
        }
    }

    pub fn is_readable(&self, rights: &Rights) -> bool {
        self.reading.are_met(rights)
    }

    /// The columns that the map makes its key. With none, its key is the table's primary key.
    pub fn named_key(&self) -> Vec<&Name> {
        let layout = &self.layout;
        match self.is_keyed_by_dimensions() {
            true => layout.dimensions.iter().chain(&layout.period).collect(),
            false => layout.key.iter().collect(),
        }
    }

    pub fn is_keyed_by_dimensions(&self) -> bool {
        self.layout.key.is_empty()
            && self.writing_tool() == Some(DataTool::WriteInformationRegister)
    }

    /// The tool that changes its content. Nothing for a register that only posting changes.
    pub fn writing_tool(&self) -> Option<DataTool> {
        match self.kind {
            ObjectKind::Catalog | ObjectKind::Document => Some(DataTool::PutObject),
            ObjectKind::Constant => Some(DataTool::SetConstant),
            ObjectKind::InformationRegister if self.layout.recorder.is_none() => {
                Some(DataTool::WriteInformationRegister)
            }
            ObjectKind::InformationRegister | ObjectKind::AccumulationRegister => None,
        }
    }

    /// Every tool that can write it.
    pub fn writing_tools(&self) -> Vec<DataTool> {
        let Some(main) = self.writing_tool() else {
            return Vec::new();
        };
        let mut tools = vec![main, DataTool::RestoreObjectVersion];
        tools.extend((main == DataTool::PutObject).then_some(DataTool::PostObject));
        tools.extend(
            self.layout
                .deletion_mark
                .as_ref()
                .map(|_| DataTool::SetDeletionMark),
        );
        tools.extend(
            self.layout
                .posted
                .as_ref()
                .map(|_| DataTool::SetDocumentPosted),
        );
        tools
    }
}

impl ObjectKind {
    /// Each with its English and its Russian name.
    pub const NAMED: [(Self, [&'static str; 2]); 5] = [
        (Self::Catalog, ["Catalog", "Справочник"]),
        (Self::Document, ["Document", "Документ"]),
        (
            Self::AccumulationRegister,
            ["AccumulationRegister", "РегистрНакопления"],
        ),
        (
            Self::InformationRegister,
            ["InformationRegister", "РегистрСведений"],
        ),
        (Self::Constant, ["Constant", "Константа"]),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].1[0]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED
            .iter()
            .find(|(_, names)| names.iter().any(|own| is_same_name(own, name)))
            .map(|(kind, _)| *kind)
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

    /// The tools that show an object's rows or its metadata.
    pub const READING: [Self; 5] = [
        Self::Query,
        Self::GetObject,
        Self::ListObjectHistory,
        Self::GetMetadata,
        Self::ListMetadata,
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    /// Whether its argument `name`, if it has one, is an object that it works on.
    pub fn names_an_object(self) -> bool {
        !matches!(
            self,
            Self::ListMetadata | Self::CallExportFunction | Self::CallExportProcedure
        )
    }
}

/// Names of objects are the same in any case, as in 1C.
pub fn is_same_name(one: &str, other: &str) -> bool {
    one.trim()
        .chars()
        .flat_map(char::to_lowercase)
        .eq(other.trim().chars().flat_map(char::to_lowercase))
}
