//! The presentation of a reference, which is the text by which 1C shows it to a person.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;

use super::Base;
use crate::call::Failure;
use crate::objects::model::{Entity, Relation, Row};
use crate::objects::rules::scope::Scope;
use crate::plan::{Caller, Deadline, Rights};
use crate::sources::odata::{Address, Filter, Protocol, is_empty, is_refused_query, set_named_by};

/// 1C gives the presentation of `NAME_Key`, or of the composite field `NAME`, as `NAME` with this.
pub const SUFFIX: &str = "____Presentation";
pub const KEY_SUFFIX: &str = "_Key";
/// The field that holds the name of a catalog's item.
const DESCRIPTION: &str = "Description";

/// A filled reference in a visible field.
struct Link<'r> {
    field: &'r str,
    /// The field that names the set, if the reference is composite.
    type_field: Option<String>,
    target: Target,
}

#[derive(PartialEq, Eq, Hash)]
struct Target {
    set: String,
    key: String,
}

/// What the one request for an object's presentations asks for.
#[derive(Default)]
struct Question<'a> {
    select: BTreeSet<String>,
    expansions: Vec<Expansion<'a>>,
    has_lines: bool,
}

/// A reference to an item of which the caller may see only some fields or rows. The item itself is
/// read, so that its scope can be tested, and its name stands for its presentation.
struct Expansion<'a> {
    navigation: String,
    target: &'a Entity,
    scope: Scope,
}

impl<'a> Base<'a> {
    /// Returns whether the caller may see the presentation of every reference into this set. The
    /// model must be the caller's own.
    ///
    /// A base's code may build a presentation from any field. So the caller must be able to read
    /// each field of each row.
    pub(super) fn shows_presentations(self, set: &str, rights: &Rights) -> bool {
        let is_open = |target: &Entity| {
            target.scope.is_empty()
                && target
                    .relations()
                    .all(|relation| relation.hidden.is_empty())
                && target.sections.len() == self.set_of(target).sections.len()
        };
        self.schema.protocol == Protocol::OneC && self.readable_objects(set, rights).any(is_open)
    }

    /// Puts a presentation after each reference in `data`, which is an object as the caller sees
    /// it. Sends one request, and adds nothing if that fails. A base that refuses to present lines is
    /// asked once more, and never for lines again.
    pub async fn add_presentations(mut self, entity: &Entity, data: &mut Row, caller: &Caller) {
        // The object has been read, and its caller should not wait out the timeout for this.
        self.client.deadline = Deadline::after(self.client.deadline.time_left() / 2);
        self.client.retries = 0;
        let refuses_lines = &self.model.refuses_line_presentations;
        let mut question = self.question(entity, data, caller, !refuses_lines.load(Relaxed));
        let mut answer = self.ask(entity, data, &question).await;
        // The vendor's guide leaves it open whether 1C presents the references in lines.
        if question.has_lines && answer.as_ref().is_err_and(is_refused_query) {
            question = self.question(entity, data, caller, false);
            answer = self.ask(entity, data, &question).await;
            refuses_lines.fetch_or(answer.is_ok(), Relaxed);
        }
        let Ok(Some(answer)) = answer else {
            return;
        };
        // A text is matched by the key that came with it, because the object may have changed.
        let mut texts: HashMap<_, _> = self.expanded_names(&question, &answer).collect();
        for (_, relation, row) in rows_of(entity, &answer) {
            for link in links_in(relation, row) {
                if let Some(text) = row.get(&link.presentation_field())
                    && self.shows_presentations(&link.target.set, &caller.rights)
                {
                    texts.insert(link.target, text.clone());
                }
            }
        }
        label(&entity.head, data, &texts);
        for section in &entity.sections {
            let lines = data.get_mut(&section.name).and_then(Value::as_array_mut);
            for line in lines.into_iter().flatten().filter_map(Value::as_object_mut) {
                label(&section.lines, line, &texts);
            }
        }
    }

    /// Returns the fields that a caller has sent, without the presentations of their references. A
    /// presentation without its reference stays and is refused, because it was meant as a change.
    pub fn without_presentations(self, sent: &Value) -> Value {
        match sent {
            _ if self.schema.protocol != Protocol::OneC => sent.clone(),
            Value::Array(lines) => {
                let lines = lines.iter();
                lines.map(|line| self.without_presentations(line)).collect()
            }
            Value::Object(fields) => {
                let has_reference = |stem: &str| {
                    fields.contains_key(stem) || fields.contains_key(&format!("{stem}{KEY_SUFFIX}"))
                };
                let fields = fields.iter();
                fields
                    .filter(|(name, _)| !name.strip_suffix(SUFFIX).is_some_and(has_reference))
                    .map(|(name, value)| (name, self.without_presentations(value)))
                    .collect()
            }
            _ => sent.clone(),
        }
    }

    fn readable_objects(self, set: &str, rights: &Rights) -> impl Iterator<Item = &'a Entity> {
        let entities = self.model.entities.iter();
        entities.filter(move |own| own.head.table.id == set && own.object.is_readable(rights))
    }

    fn question(
        self,
        entity: &Entity,
        data: &Row,
        caller: &Caller,
        with_lines: bool,
    ) -> Question<'a> {
        let mut question = Question::default();
        if self.schema.protocol != Protocol::OneC {
            return question;
        }
        let rows = rows_of(entity, data);
        for (section, relation, row) in rows.filter(|(section, ..)| with_lines || section.is_none())
        {
            let prefix = section.map(|name| format!("{name}/")).unwrap_or_default();
            for link in links_in(relation, row) {
                if self.shows_presentations(&link.target.set, &caller.rights) {
                    let names = [link.presentation_field(), link.field.to_owned()];
                    let names = names.into_iter().chain(link.type_field);
                    let paths = names.map(|name| format!("{prefix}{name}"));
                    question.select.extend(paths);
                    question.has_lines |= section.is_some();
                } else if section.is_none()
                    && let Some(expansion) = self.expansion(entity, &link, caller)
                {
                    question.select.extend(expansion.paths());
                    question.expansions.push(expansion);
                }
            }
        }
        question
    }

    /// 1C expands only a plain reference, and only in a list, where one filter must find the object.
    fn expansion(self, entity: &Entity, link: &Link, caller: &Caller) -> Option<Expansion<'a>> {
        let property = self.set_of(entity).row.property(link.field)?;
        let reference = property.reference.as_ref()?;
        let mut targets = self.readable_objects(&link.target.set, &caller.rights);
        let target = targets.find(|target| {
            let mut visible = target.head.visible();
            visible.any(|column| column.name == DESCRIPTION)
                && target.scope.iter().all(|rule| !rule.has_path())
        });
        let target = target.filter(|_| entity.key.len() <= 1)?;
        Some(Expansion {
            navigation: reference.navigation.clone(),
            target,
            scope: Scope::of(target, caller, self.model.capabilities).ok()?,
        })
    }

    async fn ask(
        self,
        entity: &Entity,
        data: &Row,
        question: &Question<'_>,
    ) -> Result<Option<Row>, Failure> {
        if question.select.is_empty() {
            return Ok(None);
        }
        let (set, protocol) = (self.set_of(entity), self.schema.protocol);
        let select = Vec::from_iter(question.select.iter().map(String::as_str)).join(",");
        if question.expansions.is_empty() && entity.constant.is_none() {
            let address = Address::of_entity(set, data, protocol)?;
            return self.client.get(address.option("$select", &select)).await;
        }
        let filter = entity.key.first().and_then(|name| {
            let key = std::slice::from_ref(data.get(name)?);
            Filter::among(set.row.property(name)?, key, protocol)
        });
        let address = Address::of_set(&set.name).filter(filter.as_ref());
        let mut address = address.option("$select", &select);
        if !question.expansions.is_empty() {
            let names = question.expansions.iter().map(|own| &*own.navigation);
            address = address.option("$expand", &Vec::from_iter(names).join(","));
        }
        Ok(self.client.list(address, 1).await?.pop())
    }

    /// Returns the name of each expanded item that is in the caller's scope.
    fn expanded_names(
        self,
        question: &Question,
        answer: &Row,
    ) -> impl Iterator<Item = (Target, Value)> {
        question.expansions.iter().filter_map(move |expansion| {
            let set = self.set_of(expansion.target);
            let item = answer.get(&expansion.navigation)?.as_object()?;
            let item = self.schema.protocol.read_row(&set.row, item);
            let target = Target {
                set: set.name.clone(),
                key: item.get(set.row.key.first()?)?.as_str()?.into(),
            };
            let name = item.get(DESCRIPTION)?.clone();
            expansion.scope.admits(&item).then_some((target, name))
        })
    }
}

impl Link<'_> {
    fn presentation_field(&self) -> String {
        let stem = self.field.strip_suffix(KEY_SUFFIX).unwrap_or(self.field);
        format!("{stem}{SUFFIX}")
    }
}

impl Expansion<'_> {
    fn paths(&self) -> impl Iterator<Item = String> {
        let scope = self.target.scope.iter().map(|rule| &rule.column);
        let names = self.target.key.iter().chain(scope).map(String::as_str);
        let names = names.chain([DESCRIPTION]);
        names.map(|name| format!("{}/{name}", self.navigation))
    }
}

/// Returns the object's own row, and then each line with the name of its section.
fn rows_of<'r>(
    entity: &'r Entity,
    object: &'r Row,
) -> impl Iterator<Item = (Option<&'r str>, &'r Relation, &'r Row)> {
    let lines = entity.sections.iter().flat_map(|section| {
        let lines = object.get(&section.name).and_then(Value::as_array);
        let lines = lines.into_iter().flatten().filter_map(Value::as_object);
        lines.map(|line| (Some(section.name.as_str()), &section.lines, line))
    });
    [(None, &entity.head, object)].into_iter().chain(lines)
}

fn links_in<'r>(relation: &'r Relation, row: &'r Row) -> impl Iterator<Item = Link<'r>> {
    let fields = row.keys();
    fields.filter_map(|field| link_in(relation, row, field))
}

fn link_in<'r>(relation: &Relation, row: &Row, field: &'r str) -> Option<Link<'r>> {
    let key = row.get(field).filter(|key| !is_empty(key))?.as_str()?;
    let type_field = relation.type_column(field);
    let set = match &type_field {
        Some(name) => set_named_by(row.get(name)?)?,
        None => &relation.targets.iter().find(|(name, _)| name == field)?.1,
    };
    Some(Link {
        field,
        target: Target {
            set: set.into(),
            key: key.into(),
        },
        type_field,
    })
}

fn label(relation: &Relation, row: &mut Row, texts: &HashMap<Target, Value>) {
    let mut labelled = Row::new();
    for (field, value) in row.iter() {
        labelled.insert(field.clone(), value.clone());
        if let Some(link) = link_in(relation, row, field)
            && let Some(text) = texts.get(&link.target).filter(|text| text.is_string())
        {
            labelled.insert(link.presentation_field(), text.clone());
        }
    }
    *row = labelled;
}
