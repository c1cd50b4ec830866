//! Decides what an approver sees of a call's result and error, in a request and in its preview.
//!
//! The call runs with its asker's rights. An approver sees all of its outcome only if their own
//! rights would show them as much.

use serde_json::{Value, json};

use super::masking;
use crate::call::{ApprovalError, Failure, Language};
use crate::handlers::Call;
use crate::pipeline::idempotency::rights_on_object;
use crate::pipeline::secrets::Secrets;
use crate::plan::{DataTool, Object, Route};

/// How the rights of an approver compare with those with which a call runs.
pub struct Disclosure<'a> {
    /// The call's route, with the approver as its caller.
    pub approver: &'a Call<'a>,
    pub subject: Option<&'a str>,
    /// What [`asker_view`] returned for the call.
    pub asker_view: &'a Value,
}

/// Returns what decides which data the call's outcome can have.
pub fn asker_view(call: &Call, subject: Option<&str>) -> Value {
    if call.route.data_tool().is_some() {
        return rights_on_objects(call, subject);
    }
    // An outcome can hold a secret in a form that no search would find.
    if Secrets::of(call).0.is_empty() {
        caller_values(call)
    } else {
        Value::Null
    }
}

/// Returns the caller's rights on each business object that the call can reach.
pub fn rights_on_objects(call: &Call, subject: Option<&str>) -> Value {
    let objects = masking::objects(&call.snapshot.plan, call.route, subject).into_iter();
    objects
        .map(|object| (object.name.as_str(), rights_on_object(object, call)))
        .collect()
}

impl Disclosure<'_> {
    /// Whether the approver sees the whole error, and the result of a call that is only tried.
    pub fn shows_all(&self) -> bool {
        match self.approver.route.data_tool() {
            None => may_call(self.approver) && caller_values(self.approver) == *self.asker_view,
            // It lists the asker's own calls.
            Some(DataTool::GetEventLog) => false,
            Some(_) => {
                let objects = self.objects();
                objects.iter().all(|object| self.covers(object, true))
            }
        }
    }

    /// Whether the approver sees the result of an approved call, with `hide` applied to it.
    pub fn shows_result(&self) -> bool {
        let route = self.approver.route;
        match route.data_tool() {
            None => true,
            // A write returns its own object, in which the hidden fields can be masked by name.
            Some(_) if route.writes => self
                .objects()
                .last()
                .is_some_and(|object| self.covers(object, false)),
            Some(_) => self.shows_all(),
        }
    }

    fn objects(&self) -> Vec<&Object> {
        masking::objects(
            &self.approver.snapshot.plan,
            self.approver.route,
            self.subject,
        )
    }

    /// Whether the approver may read each row of the object that the asker could.
    fn covers(&self, object: &Object, with_columns: bool) -> bool {
        let asker = &self.asker_view[object.name.as_str()];
        // A query has nothing of an object that its asker could not read.
        if self.subject.is_none() && asker["may"][0] == false {
            return true;
        }
        let own = rights_on_object(object, self.approver);
        let mut scope = own["scope"].as_object().into_iter().flatten();
        object.is_readable(&self.approver.caller.rights)
            && own["table"] == asker["table"]
            && scope.all(|(column, values)| is_subset(&asker["scope"][column], values))
            && (!with_columns || is_subset(&own["hide"], &asker["hide"]))
    }
}

/// Returns the message for an approver who does not see all, if it has only the words of the
/// gateway or the map. Any error of a business-data tool can tell of its object.
pub fn shared_message(route: &Route, failure: &Failure, language: Language) -> Option<String> {
    (route.data_tool().is_none() && !failure.quotes_source()).then(|| failure.for_journal(language))
}

/// Returns the error for an approver who does not see all. It still says what has been written.
pub fn shared_error(route: &Route, failure: &Failure, language: Language) -> Value {
    let mut whole = failure.to_json(language)["error"].take();
    let mut error = json!({ "code": failure.code() });
    match shared_message(route, failure, language) {
        Some(message) => error["message"] = message.into(),
        None => {
            error["message"] = withheld(failure).message(language).into();
            if matches!(failure, Failure::AfterWrite { .. }) {
                error["hint"] = whole["hint"].take();
            }
        }
    }
    if route.data_tool().is_none() && failure.interruption().is_some() {
        error["details"] = whole["details"].take();
    }
    error
}

/// Returns a failure that has only the status and the code of this one.
pub fn withheld(failure: &Failure) -> Failure {
    ApprovalError::Withheld(failure.status(), failure.code()).into()
}

fn is_subset(part: &Value, whole: &Value) -> bool {
    let lists = part.as_array().zip(whole.as_array());
    lists.is_some_and(|(part, whole)| part.iter().all(|item| whole.contains(item)))
}

fn may_call(call: &Call) -> bool {
    let tool = call.snapshot.plan.calling_tool(call.route);
    let mut routes = tool.map(|(tool, _)| tool).into_iter().chain([call.route]);
    routes.all(|route| {
        route
            .authorize(call.snapshot.gate(), &call.caller.rights)
            .is_ok()
    })
}

/// Returns the caller's values that the route uses. Callers with the same ones make the same call.
fn caller_values(call: &Call) -> Value {
    let caller = json!(call.caller.view);
    let flows = call.route.flows();
    let inputs = flows.iter().flat_map(|flow| &flow.inputs);
    let values = inputs.filter_map(|input| input.caller_value());
    values.map(|value| json!(value.within(&caller))).collect()
}
