//! The arguments of `undo`, and the part of it that is the same for every store.

use serde_json::Value;

use crate::call::Failure;
use crate::handlers::{Call, event_log};
use crate::objects::model::Model;
use crate::objects::store::{UndoStore, UnsettledWrite};
use crate::writes::undo::{Undo, UndoReport, list_unversioned_writes};

pub struct UndoRequest<'a> {
    call: &'a Call<'a>,
    pub user: &'a str,
    pub since: i64,
    pub applies: bool,
    /// The fingerprint of the preview that the undo must match.
    pub previewed: Option<&'a str>,
    unversioned: Vec<Value>,
}

impl<'a> UndoRequest<'a> {
    pub async fn of(call: &'a Call<'a>) -> Result<Self, Failure> {
        let user = call.text("user").unwrap_or_default();
        let since = event_log::time_argument(call, "since")?.unwrap_or_default();
        let journal = call.snapshot.state.store();
        Ok(Self {
            call,
            user,
            since,
            applies: *call.argument("apply") == true,
            previewed: call.text("previewed"),
            unversioned: list_unversioned_writes(journal, &call.snapshot.plan, user, since).await?,
        })
    }

    /// Undo puts hidden values back and shows none, so `model` is that of a caller who sees none.
    pub async fn run(
        &self,
        model: &Model,
        store: &mut impl UndoStore,
        unsettled: &[UnsettledWrite],
    ) -> Result<UndoReport, Failure> {
        let undo = Undo {
            model,
            caller: self.call.caller,
            language: self.call.snapshot.plan.project.language,
        };
        let mut listed = self.unversioned.clone();
        listed.extend(unsettled.iter().map(|write| undo.unsettled_row(write)));
        let rows = undo.run(store, self.user, self.since).await?;
        Ok(UndoReport::new(rows, listed))
    }
}
