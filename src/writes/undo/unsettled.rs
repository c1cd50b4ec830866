//! Lists the writes whose answers were lost, and that are not known to have been made.

use serde_json::{Value, json};

use super::report::SKIP;
use super::versioned::Undo;
use crate::call::phrase;
use crate::objects::rules::presentation::present_id;
use crate::objects::store::{Finding, UnsettledWrite};
use crate::store::{WriteOutcome, iso_time};

impl Undo<'_> {
    pub fn unsettled_row(&self, write: &UnsettledWrite) -> Value {
        let reason = match write.finding {
            Finding::Running => phrase!(
                self.language,
                "It is still running, or was interrupted just now: run undo again after its timeout.",
                "Она ещё выполняется или только что прервана: повторите отмену, когда истечёт её время."
            ),
            Finding::NotSeen => phrase!(
                self.language,
                "Its answer was lost, and the object does not show it. It may yet arrive, or have created an object under another key.",
                "Ответ на неё потерян, и в объекте её не видно. Она ещё может выполниться или могла создать объект с другим ключом."
            ),
            Finding::Unclear => phrase!(
                self.language,
                "Its answer was lost, and it may have been made: check the object and its history, and take it back by hand.",
                "Ответ на неё потерян, и она могла быть выполнена: проверьте объект и его историю и отмените её вручную."
            ),
        };
        // The object may be outside the scope of any other caller.
        let entity = self
            .model
            .entity_with_identity(&write.object, &write.identity);
        let entity = entity.filter(|_| self.caller.is_operator);
        json!({
            "time": iso_time(write.time),
            "event": write.event,
            "object": write.object,
            "id": entity.map(|entity| present_id(entity, &write.identity)),
            "action": SKIP,
            "reason": reason,
            "write_outcome": WriteOutcome::Unknown.name(),
        })
    }
}
