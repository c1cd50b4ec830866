//! What an agent must know to write an object of 1C, and cannot tell from the types of its fields.

use super::Base;
use crate::call::{Language, phrase};
use crate::objects::model::Entity;
use crate::sources::odata::{EMPTY_REFERENCE, Protocol};

impl Base<'_> {
    /// Returns the `notes` of `getMetadata`.
    pub fn notes(self, entity: &Entity, language: Language) -> Vec<String> {
        let mut notes = Vec::new();
        let counter = entity.head.counter();
        if let Some(key) = counter.filter(|key| entity.key.contains(&key.name)) {
            let key = &key.name;
            notes.push(phrase!(
                language,
                "A new object gets its `{key}` by itself, so leave that field out.",
                "Новый объект получает `{key}` сам, поэтому не передавайте это поле."
            ));
        }
        if self.schema.protocol != Protocol::OneC {
            return notes;
        }
        notes.push(phrase!(
            language,
            "A field that ends in `_Key` holds the GUID of another object, or `{EMPTY_REFERENCE}` if it is empty. A date is local time with no zone, such as `2025-01-31T09:00:00`.",
            "Поле с окончанием `_Key` содержит GUID другого объекта или `{EMPTY_REFERENCE}`, если оно не заполнено. Дата — местное время без пояса, например `2025-01-31T09:00:00`."
        ));
        notes.push(phrase!(
            language,
            "The base does not say which fields it requires or how long a text may be. Look at an existing object before you create one.",
            "База не сообщает, какие поля обязательны и какой длины может быть строка. Прежде чем создавать объект, посмотрите на существующий."
        ));
        if !entity.sections.is_empty() {
            notes.push(phrase!(
                language,
                "Send each existing line with the `LineNumber` that it was read with, and a new line without one. The lines are stored in the order in which they are sent.",
                "Существующую строку передавайте с тем `LineNumber`, с которым она прочитана, а новую — без него. Строки записываются в том порядке, в котором переданы."
            ));
        }
        let has_composite = entity.relations().any(|relation| {
            let mut visible = relation.visible();
            visible.any(|column| relation.type_column(&column.name).is_some())
        });
        if has_composite {
            notes.push(phrase!(
                language,
                "Send a field that has a `type_field` together with that field. The type is `StandardODATA.` and the `table` of the object that it refers to.",
                "Поле, у которого есть `type_field`, передавайте вместе с этим полем. Тип — это `StandardODATA.` и `table` объекта, на который оно ссылается."
            ));
        }
        notes
    }
}
