//! Gives `approve.when` the arguments of a tool as the tool will use them.

use serde_json::Value;

use super::DataCall;
use super::request::ObjectRequest;
use crate::call::{Args, DataError, Failure};
use crate::handlers::Call;
use crate::objects::rules::canonical::Canonical;
use crate::plan::{DataTool, Template, Variable};

/// Returns `None` if the condition reads an argument that could be another spelling of a value
/// that it looks for.
pub async fn canonical_arguments(call: &Call<'_>, condition: &Template) -> Option<Args> {
    let Some(tool) = call.route.data_tool() else {
        return Some(call.args.clone());
    };
    let data_call = DataCall::new(tool, call)?;
    let mut values = Vec::new();
    for (index, param) in call.route.params.iter().enumerate() {
        let is_read = || condition.may_read(&Variable::Argument(param.name.clone()));
        values.push(match call.args.given(index) {
            Some(sent) if is_read() => {
                Some(data_call.canonical(&param.name, sent, condition).await?)
            }
            sent => sent.cloned(),
        });
    }
    Some(values.into_iter().collect())
}

impl DataCall<'_> {
    async fn canonical(&self, argument: &str, sent: &Value, condition: &Template) -> Option<Value> {
        let object = match (self.tool, argument) {
            (_, "limit" | "level") => return Some(sent.clone()),
            // A query or a filter can ask for the same rows in any number of ways.
            (DataTool::Query | DataTool::GetEventLog | DataTool::ListMetadata, _) => return None,
            (_, "name") => {
                let export = self.data.export(self.name());
                return Some(export.map_or(sent.clone(), |export| export.name.as_str().into()));
            }
            (_, "id" | "data" | "record" | "value") => self.data.find(self.name()),
            _ => None,
        };
        // The other arguments have one type, and the tool refuses an unknown object.
        let Some(object) = object else {
            return Some(sent.clone());
        };
        let model = self.model().await.ok()?;
        let sources = condition.sources();
        let canonical = Canonical {
            model: &model,
            entity: &model.entities[object],
            is_named: &|name| sources.values().any(|source| source.contains(name)),
        };
        let value = match argument {
            "id" => canonical.id(sent)?,
            "record" => canonical.fields(sent)?,
            "data" => return canonical.fields(sent),
            _ => return canonical.constant(sent),
        };
        // Only the store knows which texts it takes for one key, so it is asked for its spelling.
        let texts = canonical.texts_of_key(sent);
        if texts.is_empty() {
            return Some(value);
        }
        let found: Value = match self.run_request(object, ObjectRequest::Get, sent).await {
            Ok(output) => serde_json::from_slice(&output.reply.body).ok()?,
            Err(Failure::Data(DataError::NoObject(_))) => return Some(value),
            Err(_) => return None,
        };
        (canonical.texts_of_key(&found["id"]) == texts).then_some(value)
    }
}
