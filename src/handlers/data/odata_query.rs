//! Runs the tool `query` on an OData service.

use super::DataCall;
use super::odata::Access;
use crate::call::Failure;
use crate::objects::model::Row;
use crate::objects::odata::query;
use crate::runtime::ODataData;
use crate::sources::sql::{Job, QueryResult};

pub async fn run(
    data_call: &DataCall<'_>,
    source: &ODataData,
    text: &str,
    params: &Row,
) -> Result<QueryResult, Failure> {
    let call = data_call.call;
    let access = Access::new(call, source, call.caller, call.caller).await?;
    let limited = |job: Job| data_call.limited(job);
    query::run(access.base(), call.caller, text, params, limited).await
}
