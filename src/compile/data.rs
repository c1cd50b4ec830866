//! Compiles the `data` section: its objects, their groups and the references between them.

use std::collections::HashMap;
use std::sync::Arc;

use super::Compiler;
use super::sources::BUSINESS_DATA;
use crate::dialect::{Dialect, Engine, OWN_NAME};
use crate::map::{self, Definition, Source};
use crate::plan::{
    Data, Movement, Name, Object, Route, SourceId, VERSIONS_TABLE, folded_name, is_same_name,
};

impl Compiler<'_> {
    pub(super) fn data(&mut self, written: &map::Data, routes: &[Route]) -> Option<Data> {
        let source = self.source_of(written.source.as_ref(), written.span, &BUSINESS_DATA);
        let dialect = match source {
            Some((_, Source::Database { engine, .. })) => engine.dialect(),
            _ => Engine::EMBEDDED.dialect(),
        };
        if dialect.data().is_none() {
            let span = written
                .source
                .as_ref()
                .map_or(written.span, |source| source.span);
            let hint = "reach a MySQL database through `sql` routes";
            self.report
                .error(
                    "unsupported",
                    span,
                    "`data` works on SQLite and PostgreSQL, and on OData",
                )
                .hint(hint);
        }
        let service = match source {
            Some((_, Source::Service(service))) => Some(&**service),
            _ => None,
        };
        self.check_distinct(written);
        // The default groups are resolved here so that they are checked even if no object uses
        // them.
        self.groups(&written.read);
        self.groups(&written.write);
        let object = |Definition { name, body }: &Definition<map::Object>| {
            Some(Arc::new(self.object(
                name,
                body.as_ref()?,
                written,
                dialect,
                service,
            )))
        };
        let objects: Vec<_> = written.objects.iter().map(object).collect();
        let names = written
            .objects
            .iter()
            .map(|object| folded_name(&object.name));
        Some(Data {
            span: written.span,
            source: match source? {
                (index, Source::Database { .. }) => SourceId::Database(index),
                (index, Source::Service(_) | Source::Server(_)) => SourceId::Service(index),
            },
            objects: objects.into_iter().collect::<Option<_>>()?,
            positions: names.zip(0..).collect(),
            exports: written.exports.clone(),
            sql_functions: written.sql_functions.clone(),
            tools: routes
                .iter()
                .filter_map(|route| Some((route.data_tool()?, route.id)))
                .collect(),
        })
    }

    /// `service` is the OData service that holds the object, if it is not in a database.
    fn object(
        &mut self,
        name: &Name,
        written: &map::Object,
        data: &map::Data,
        dialect: &'static dyn Dialect,
        service: Option<&map::Service>,
    ) -> Object {
        let layout = &written.layout;
        let section_tables = layout.sections.iter().map(|section| &section.table);
        for table in section_tables.chain([&layout.table]) {
            let unqualified = table.rsplit('.').next();
            if unqualified.is_some_and(|name| is_same_name(name, VERSIONS_TABLE)) {
                let message = "this table holds every version whole, hidden columns and all";
                self.report
                    .error("invalid-value", table.span, message)
                    .hint("agents read it with listObjectHistory");
            }
            if unqualified.is_some_and(|name| name.to_lowercase().starts_with(OWN_NAME)) {
                let message =
                    "this table holds the rows that `undo` records, hidden columns and all";
                self.report
                    .error("invalid-value", table.span, message)
                    .hint("operators read it with `routegate undo`");
            }
        }
        for hidden in &layout.hide {
            self.groups(&hidden.except);
        }
        let mut movements = Vec::new();
        for Definition { name, body } in &written.movements {
            let (register, query) = if service.is_some() {
                // Only the metadata says whether a register has a recorder.
                let query = name.span.with_value(Vec::new());
                (self.object_named(name, data), Some(query))
            } else {
                let register = self.register_named(name, data);
                let query = body.as_ref().and_then(|text| {
                    Some(text.span.with_value(self.movement_query(text, dialect)?))
                });
                (register, query)
            };
            if let Some(register) = register
                && let Some(query) = query
            {
                movements.push(Movement { register, query });
            }
        }
        let register = |movement: &Movement| {
            let Definition { name, body } = &data.objects[movement.register];
            Some((name.as_str(), body.as_ref()?))
        };
        let registers: Vec<_> = movements.iter().filter_map(register).collect();
        let secrets = service.map_or(&[][..], |service| &service.secrets);
        let [reading, writing, posting] =
            self.object_requirements(name, written, &registers, data, secrets);
        Object {
            name: name.clone(),
            kind: written.kind,
            title: written
                .title
                .clone()
                .unwrap_or_else(|| name.split_once('.').unwrap_or_default().1.into()),
            layout: layout.clone(),
            reading,
            writing,
            posting,
            based_on: written
                .based_on
                .iter()
                .filter_map(|name| self.object_named(name, data))
                .collect(),
            movements,
        }
    }

    fn object_named(&mut self, name: &Name, data: &map::Data) -> Option<usize> {
        let names = || data.objects.iter().map(|object| object.name.as_str());
        let found = names().position(|known| is_same_name(known, name));
        if found.is_none() {
            let unknown = self.report.error(
                "unknown-object",
                name.span,
                format!("no object is named `{}`", name.value),
            );
            unknown.suggest(
                name,
                names(),
                "declare it under `objects`, or correct the name",
            );
        }
        found
    }

    fn register_named(&mut self, name: &Name, data: &map::Data) -> Option<usize> {
        let index = self.object_named(name, data)?;
        if data.objects[index].body.as_ref()?.layout.recorder.is_none() {
            self.report
                .error(
                    "invalid-value",
                    name.span,
                    format!("`{}` is not a register with a `recorder`", name.value),
                )
                .hint("give the register `recorder`: the column that holds the document's id");
        }
        Some(index)
    }

    /// Reports objects and exports whose names differ only in case.
    fn check_distinct(&mut self, data: &map::Data) {
        let mut seen = HashMap::new();
        let object_names = data.objects.iter().map(|object| &object.name);
        let export_names = data.exports.iter().map(|export| &export.name);
        for name in object_names.chain(export_names) {
            let first = *seen.entry(name.trim().to_lowercase()).or_insert(name.span);
            if first != name.span {
                self.report
                    .error(
                        "duplicate",
                        name.span,
                        format!("`{}` is defined twice", name.value),
                    )
                    .related(first, "first defined here")
                    .hint("rename one: these names are the same in any case");
            }
        }
    }
}
