//! The compiled `data` section: a source's business objects, and who may read and write them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Caller, Requirements, Rights, RouteId, SourceId};
use crate::diagnostic::{Span, Spanned};

/// The table in which the gateway stores the versions of business objects.
pub const VERSIONS_TABLE: &str = "routegate_versions";

/// The standard names of an object's flags on an OData service.
pub const DELETION_MARK: &str = "DeletionMark";
pub const POSTED: &str = "Posted";
/// The type of the composite field `NAME` of an OData service is in `NAME` with this ending.
pub const TYPE_SUFFIX: &str = "_Type";

/// The name of an object, a table or a column, with its position in the map.
pub type Name = Spanned<String>;

/// The compiled `data` section.
pub struct Data {
    pub span: Span,
    /// A database, or a service that speaks OData.
    pub source: SourceId,
    pub objects: Vec<Arc<Object>>,
    /// The index of each object, by its [`folded_name`].
    pub positions: HashMap<String, usize>,
    pub exports: Vec<Export>,
    /// The functions of the database that `query` may call, besides those that it always allows.
    pub sql_functions: Vec<Name>,
    /// The route of each built-in tool, unless the map removed it or replaced its handler.
    pub tools: Vec<(DataTool, RouteId)>,
}

/// A business object, with the requirements for reading, writing and posting it.
pub struct Object {
    pub name: Name,
    pub kind: ObjectKind,
    pub title: String,
    pub layout: Layout,
    pub reading: Requirements,
    pub writing: Requirements,
    /// The requirements for writing the object and each register that its movements go to.
    pub posting: Requirements,
    /// The objects that this one may be based on, as indices into `Data::objects`.
    pub based_on: Vec<usize>,
    pub movements: Vec<Movement>,
}

/// An object's tables and columns, as the map names them. The compiler cannot check that they exist
/// in the database.
#[derive(Clone)]
pub struct Layout {
    pub table: Name,
    pub key: Vec<Name>,
    pub hide: Vec<HiddenColumn>,
    /// Pairs of a column and the caller's attribute that the column must equal. The column may be
    /// in another table, at the end of a path of foreign keys such as `inventory_id.store_id`.
    pub scope: Vec<(Name, String)>,
    pub deletion_mark: Option<Name>,
    pub posted: Option<Name>,
    pub sections: Vec<SectionLayout>,
    pub recorder: Option<Name>,
    pub recorder_type: Option<Name>,
    pub dimensions: Vec<Name>,
    pub period: Option<Name>,
    pub resources: Vec<Name>,
    /// The column that contains the value of a constant.
    pub column: Option<Name>,
}

/// One entry of `hide`.
#[derive(Clone)]
pub struct HiddenColumn {
    pub name: Name,
    /// The groups whose members see the column. These are names, because versions store them.
    pub except: Vec<Name>,
}

/// The child table of one section of an object.
#[derive(Clone)]
pub struct SectionLayout {
    pub name: Name,
    pub table: Name,
    /// The columns that refer to the object, one for each column of the object's key.
    pub owner: Vec<Name>,
}

/// The rows that posting a document writes to one register.
pub struct Movement {
    /// An index into `Data::objects`.
    pub register: usize,
    /// The SELECT that produces the rows, split at each `:id`. It is empty on an OData service.
    pub query: Spanned<Vec<String>>,
}

/// An export function or an export procedure.
#[derive(Clone)]
pub struct Export {
    pub name: Name,
    /// The tool that calls it.
    pub tool: DataTool,
    pub description: String,
    /// The route that runs it. This route is not served at any path.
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

/// A built-in tool that works on business objects.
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
}

impl Data {
    pub fn is_on_odata(&self) -> bool {
        matches!(self.source, SourceId::Service(_))
    }

    /// Returns the index of the object with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(&folded_name(name)).copied()
    }

    /// Returns the index of the object that a caller means, who may write its kind in either language.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.position(name).or_else(|| {
            let translated = with_translated_kind(name).filter(|_| self.export(name).is_none())?;
            self.position(&translated)
        })
    }

    /// Returns the name of an object, function or procedure as the map spells it.
    pub fn subject(&self, name: &str) -> Option<&str> {
        match self.find(name) {
            Some(index) => Some(self.objects[index].name.as_str()),
            None => Some(self.export(name)?.name.as_str()),
        }
    }

    pub fn export(&self, name: &str) -> Option<&Export> {
        self.exports
            .iter()
            .find(|export| is_same_name(&export.name, name))
    }
}

impl Object {
    /// Returns the requirements for using `tool` on this object. They apply in addition to the
    /// requirements of the tool's route.
    ///
    /// Any other writing tool also checks `posting` if it finds that the document is posted.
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

    /// Returns the key columns that the map names. If there are none, the object's key is the
    /// table's primary key.
    pub fn named_key(&self) -> Vec<&Name> {
        let layout = &self.layout;
        if self.is_keyed_by_dimensions() {
            layout.dimensions.iter().chain(&layout.period).collect()
        } else {
            layout.key.iter().collect()
        }
    }

    pub fn is_keyed_by_dimensions(&self) -> bool {
        self.layout.key.is_empty()
            && self.writing_tool() == Some(DataTool::WriteInformationRegister)
    }

    /// Returns the tool that changes the object's content, or `None` for a register that only
    /// posting changes.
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

    /// Returns every tool that can write the object.
    pub fn writing_tools(&self) -> Vec<DataTool> {
        let Some(main) = self.writing_tool() else {
            return Vec::new();
        };
        let mut tools = vec![main, DataTool::RestoreObjectVersion];
        if main == DataTool::PutObject {
            tools.push(DataTool::PostObject);
        }
        if self.layout.deletion_mark.is_some() {
            tools.push(DataTool::SetDeletionMark);
        }
        if self.layout.posted.is_some() {
            tools.push(DataTool::SetDocumentPosted);
        }
        tools
    }
}

impl Layout {
    /// Returns the entry of `hide` that covers this column.
    pub fn hiding(&self, column: &str) -> Option<&HiddenColumn> {
        let mut hide = self.hide.iter();
        hide.find(|hidden| is_same_name(&hidden.name, column))
    }
}

impl HiddenColumn {
    pub fn is_shown_to(&self, caller: &Caller) -> bool {
        self.except.iter().any(|group| caller.is_in(group))
    }
}

impl ObjectKind {
    /// Each kind with its English and its Russian name.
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

    /// Returns the name that 1C gives to the entity set of an object of this kind.
    pub fn default_set(self, short_name: &str) -> String {
        format!("{}_{}", self.name(), short_name.trim())
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMED
            .iter()
            .find(|(_, names)| names.iter().any(|known| is_same_name(known, name)))
            .map(|(kind, _)| *kind)
    }
}

impl DataTool {
    pub const NAMED: [(&'static str, Self); 15] = [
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

    /// Whether the tool's `name` argument, if it has one, is the object that the tool works on.
    pub fn names_an_object(self) -> bool {
        !matches!(
            self,
            Self::ListMetadata | Self::CallExportFunction | Self::CallExportProcedure
        )
    }
}

/// Compares two names of objects without regard to case, as 1C does.
pub fn is_same_name(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

/// Returns an object's name with its kind in the other language.
pub fn with_translated_kind(name: &str) -> Option<String> {
    let (prefix, rest) = name.split_once('.')?;
    let (_, names) = ObjectKind::NAMED[ObjectKind::named(prefix)? as usize];
    let other = names.into_iter().find(|own| !is_same_name(own, prefix))?;
    Some(format!("{other}.{rest}"))
}

/// Returns a key that is equal for two names if [`is_same_name`] holds for them.
pub fn folded_name(name: &str) -> String {
    folded(name).collect()
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.trim().chars().flat_map(char::to_lowercase)
}
