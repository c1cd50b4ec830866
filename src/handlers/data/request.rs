//! The arguments of the tools that work on one object.

use serde_json::{Map, Value};

use crate::call::{Failure, Reply};
use crate::handlers::Call;
use crate::objects::model::Entity;
use crate::objects::store::ObjectStore;
use crate::objects::tools::Session;
use crate::plan::DataTool;

/// A tool that works on one object, with its arguments.
#[derive(Clone, Copy)]
pub enum ObjectRequest<'a> {
    Get,
    ListHistory {
        before: Option<i64>,
        limit: usize,
    },
    Create {
        data: &'a Value,
    },
    Update {
        data: &'a Value,
        version: Option<i64>,
    },
    SetDeletionMark {
        mark: bool,
    },
    SetPosted {
        posted: bool,
    },
    WriteRecord {
        record: &'a Value,
        delete: bool,
    },
    SetConstant {
        value: &'a Value,
    },
    Restore {
        version: i64,
    },
}

impl<'a> ObjectRequest<'a> {
    /// Returns `None` for a tool that does not work on one object.
    pub fn of(tool: DataTool, call: &'a Call) -> Option<Self> {
        let is_true = |name| *call.argument(name) == true;
        Some(match tool {
            DataTool::GetObject => Self::Get,
            DataTool::ListObjectHistory => Self::ListHistory {
                before: call.argument("before").as_i64(),
                limit: call.limit(),
            },
            DataTool::PostObject => Self::Create {
                data: call.argument("data"),
            },
            DataTool::PutObject => Self::Update {
                data: call.argument("data"),
                version: call.argument("version").as_i64(),
            },
            DataTool::SetDeletionMark => Self::SetDeletionMark {
                mark: is_true("mark"),
            },
            DataTool::SetDocumentPosted => Self::SetPosted {
                posted: is_true("posted"),
            },
            DataTool::WriteInformationRegister => Self::WriteRecord {
                record: call.argument("record"),
                delete: is_true("delete"),
            },
            DataTool::SetConstant => Self::SetConstant {
                value: call.argument("value"),
            },
            DataTool::RestoreObjectVersion => Self::Restore {
                version: call.argument("version").as_i64().unwrap_or_default(),
            },
            DataTool::Query
            | DataTool::GetEventLog
            | DataTool::ListMetadata
            | DataTool::GetMetadata
            | DataTool::CallExportFunction
            | DataTool::CallExportProcedure => return None,
        })
    }

    pub fn writes(self) -> bool {
        !matches!(self, Self::Get | Self::ListHistory { .. })
    }

    /// Returns the argument that holds the fields to write, if the tool has one.
    pub fn fields_mut(&mut self) -> Option<&mut &'a Value> {
        match self {
            Self::Create { data } | Self::Update { data, .. } => Some(data),
            Self::WriteRecord { record, .. } => Some(record),
            _ => None,
        }
    }

    pub async fn run(
        self,
        mut session: Session<'_, impl ObjectStore>,
        entity: &Entity,
        id: &Value,
    ) -> Result<Reply, Failure> {
        let no_fields = Map::new();
        match self {
            Self::Get => session.get_object(entity, id).await,
            Self::ListHistory { before, limit } => {
                session.list_history(entity, id, before, limit).await
            }
            Self::Create { data } => {
                let data = data.as_object().unwrap_or(&no_fields);
                session.post_object(entity, data).await
            }
            Self::Update { data, version } => {
                let data = data.as_object().unwrap_or(&no_fields);
                session.put_object(entity, id, data, version).await
            }
            Self::SetDeletionMark { mark } => session.set_deletion_mark(entity, id, mark).await,
            Self::SetPosted { posted } => session.set_document_posted(entity, id, posted).await,
            Self::WriteRecord { record, delete } => {
                let record = record.as_object().unwrap_or(&no_fields);
                session.write_record(entity, record, delete).await
            }
            Self::SetConstant { value } => session.set_constant(entity, value).await,
            Self::Restore { version } => session.restore_version(entity, id, version).await,
        }
    }
}
