//! Warns of a register that several kinds of document write to without a `recorder_type`. Order 5
//! and receipt 5 have the same id, so the register must also record which of them wrote a row.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{Plan, is_same_name};

pub fn check(map: &RouteMap, _: &Plan, report: &mut Report) {
    let all = map.data.iter().flat_map(|data| &data.objects);
    let objects = all.filter_map(|object| Some((object.name.as_str(), object.body.as_ref()?)));
    for (name, register) in objects.clone() {
        let mut documents = objects.clone().filter(|(_, object)| {
            object
                .movements
                .iter()
                .any(|moved| is_same_name(&moved.name, name))
        });
        if let (Some(recorder), None) = (&register.layout.recorder, &register.layout.recorder_type)
            && let Some((first, document)) = documents.next()
            && let Some((other, _)) =
                documents.find(|(_, other)| *other.layout.table != *document.layout.table)
        {
            let message = format!("this column cannot tell a `{first}` from a `{other}`");
            let hint = "name a text column in `recorder_type`; \
                        without one, posting is refused where their ids meet";
            report
                .warning("shared-recorder", recorder.span, message)
                .hint(hint);
        }
    }
}
