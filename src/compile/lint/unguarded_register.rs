//! Warns of a `write` that guards nothing. An OData service writes an accumulation register when it
//! posts a document, and the gateway knows of that only from the document's `movements`.

use crate::diagnostic::Report;
use crate::map::RouteMap;
use crate::plan::{ObjectKind, Plan};

pub fn check(map: &RouteMap, plan: &Plan, report: &mut Report) {
    let (Some(written), Some(data)) = (&map.data, &plan.data) else {
        return;
    };
    if !data.is_on_odata() {
        return;
    }
    let is_listed = |index: usize| {
        let mut movements = data.objects.iter().flat_map(|object| &object.movements);
        movements.any(|movement| movement.register == index)
    };
    for (index, register) in written.objects.iter().enumerate() {
        if let Some(body) = &register.body
            && body.kind == ObjectKind::AccumulationRegister
            && body.write.is_some()
            && !is_listed(index)
        {
            let name = &register.name;
            let message = format!(
                "`write` does not guard `{}`, because no document lists it in `movements`",
                name.value
            );
            report
                .warning("unguarded-register", name.span, message)
                .hint("list it in each document that the base posts to it, or remove `write`");
        }
    }
}
