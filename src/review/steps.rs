//! Finds the checks that a route's steps have lost.

use super::change::{Diff, Impact};
use crate::plan::{Action, Route, Shape, Step};

/// Any other change of a step is left for review, as a change of the handler.
pub fn compare(before: &Route, after: &Route, diff: &mut Diff) {
    let (earlier, now) = (checks(before), checks(after));
    let lost = earlier.len().saturating_sub(now.len());
    let is_gone = |(_, check): &&(&Step, String)| now.iter().all(|(_, kept)| kept != check);
    for (step, _) in earlier.iter().filter(is_gone).take(lost) {
        let message = format!("the check of `{}` no longer stops every call", step.name);
        diff.add(Impact::Widened, &after.key, message);
    }
}

/// Returns each step that always runs and may refuse the call, with a text that identifies it.
fn checks(route: &Route) -> Vec<(&Step, String)> {
    let text = |step: &Step| match &step.action {
        _ if step.when.is_some() => None,
        Action::Require(condition) => Some(format!("{:?}", condition.0.tokens().into_values())),
        Action::Sql(sql) if !step.writes && sql.shape == Shape::Row => {
            Some(sql.statements.last()?.text.clone())
        }
        Action::Sql(_) | Action::Http(_) | Action::Forward(_) => {
            let message = step.otherwise.as_ref()?.tokens();
            Some(format!("{:?}", message.into_values()))
        }
    };
    let steps = route.operation().steps().iter();
    steps.filter_map(|step| Some((step, text(step)?))).collect()
}
