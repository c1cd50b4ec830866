//! Applies `$select` and `$expand`, and adds presentations and links.

use serde_json::{Value, json};

use super::configuration::{Role, Set};
use super::reading::View;
use super::refusal::{Outcome, Refusal};
use super::values::{EMPTY_KEY, Property, Type, find, navigation, text};

const PRESENTATION: &str = "____Presentation";

pub struct Selection(Vec<Item>);

enum Item {
    Field(String),
    /// The address behind the navigation with this name.
    Link(String),
    Presentation(Property),
    OwnPresentation(String),
    Section(String, Selection),
    Expanded {
        name: String,
        target: String,
        inner: Selection,
    },
}

impl Selection {
    /// `set` is absent for the lines of a section and for totals.
    pub fn new(
        view: View,
        set: Option<&Set>,
        properties: &[Property],
        select: &[&str],
        expand: &[&str],
    ) -> Outcome<Self> {
        let in_section = set.is_some_and(|set| matches!(set.role, Role::Section(_)));
        if let Some(path) = expand
            .iter()
            .find(|path| in_section || navigation(properties, head(path)).is_none())
        {
            return Err(Refusal::option(&format!("$expand={path}")));
        }
        let mut items = Vec::new();
        if select.is_empty() {
            items.extend(
                properties
                    .iter()
                    .map(|property| Item::Field(property.name.clone())),
            );
            let references = properties
                .iter()
                .filter(|property| property.target().is_some());
            items.extend(references.map(|property| Item::Link(property.field().to_owned())));
        }
        for path in select {
            let name = head(path);
            let is_section =
                find(properties, name).is_some_and(|found| matches!(found.kind, Type::Rows(_)));
            // `**` leaves out even a section that is named beside it.
            if is_section && select.contains(&"**") && !select.contains(&"*") {
                continue;
            }
            if name == *path {
                items.extend(plain(set, properties, name).ok_or_else(|| Refusal::segment(name))?);
                continue;
            }
            let is_whole = is_section && (select.contains(&"*") || select.contains(&name));
            let (mut select, inner) = (below(select, name), below(expand, name));
            select.extend(is_whole.then_some("*"));
            items.push(
                match (find(properties, name), navigation(properties, name)) {
                    (
                        Some(Property {
                            kind: Type::Rows(columns),
                            ..
                        }),
                        _,
                    ) => Item::Section(
                        name.to_owned(),
                        Self::new(view, None, columns, &select, &[])?,
                    ),
                    (_, Some((_, target))) if expand.iter().any(|path| head(path) == name) => {
                        let set = view.configuration.set(target)?;
                        let inner = Self::new(view, Some(set), &set.properties, &select, &inner)?;
                        Item::Expanded {
                            name: name.to_owned(),
                            target: target.to_owned(),
                            inner,
                        }
                    }
                    _ => return Err(Refusal::segment(path)),
                },
            );
        }
        Ok(Self(items))
    }

    /// Links start with `address`, and a row without one gets none.
    pub fn apply(&self, view: View, row: &Value, address: Option<&str>) -> Value {
        let mut shown = json!({});
        for item in &self.0 {
            match item {
                Item::Field(name) if shown.get(name).is_none() => shown[name] = row[name].clone(),
                Item::Field(_) => {}
                Item::Link(name) => {
                    if let (Some(address), Some(key)) =
                        (address, row[format!("{name}_Key")].as_str())
                        && key != EMPTY_KEY
                    {
                        shown[format!("{name}@navigationLinkUrl")] =
                            format!("{address}/{name}").into();
                    }
                }
                Item::Presentation(property) => {
                    shown[format!("{}{PRESENTATION}", property.field())] =
                        present(view, property, row);
                }
                Item::OwnPresentation(set) => {
                    shown["Presentation"] =
                        view.data.presentation(set, text(&row["Ref_Key"])).into();
                }
                Item::Section(name, inner) => {
                    let lines = row[name].as_array().into_iter().flatten();
                    shown[name] = lines.map(|line| inner.apply(view, line, None)).collect();
                }
                Item::Expanded {
                    name,
                    target,
                    inner,
                } => {
                    let found = view.data.get(target, text(&row[format!("{name}_Key")]));
                    shown[name] = found.map(|found| inner.apply(view, found, None)).into();
                }
            }
        }
        shown
    }
}

fn plain(set: Option<&Set>, properties: &[Property], name: &str) -> Option<Vec<Item>> {
    let field = |property: &Property| Item::Field(property.name.clone());
    let is_flat = |property: &&Property| !matches!(property.kind, Type::Rows(_));
    let items: Vec<_> = match (name, name.strip_suffix(PRESENTATION)) {
        ("*", _) => properties.iter().map(field).collect(),
        ("**", _) => properties.iter().filter(is_flat).map(field).collect(),
        ("Presentation", _) => {
            let set = set.filter(|set| set.role == Role::Stored && set.object.is_referable())?;
            vec![Item::OwnPresentation(set.name.clone())]
        }
        (_, Some(wanted)) => (properties.iter())
            .filter(|property| {
                property.name != "Ref_Key" && (wanted == "*" || property.field() == wanted)
            })
            .filter(|property| matches!(property.kind, Type::Reference(_) | Type::Composite))
            .map(|property| Item::Presentation(property.clone()))
            .collect(),
        _ => vec![field(find(properties, name)?)],
    };
    (!items.is_empty() || name.starts_with('*')).then_some(items)
}

fn present(view: View, property: &Property, row: &Value) -> Value {
    let value = &row[&property.name];
    let type_name = text(&row[format!("{}_Type", property.name)]);
    match (
        property
            .target()
            .or(type_name.strip_prefix("StandardODATA.")),
        value.as_str(),
    ) {
        (Some(target), Some(key)) if !key.is_empty() => view.data.presentation(target, key).into(),
        _ => value.clone(),
    }
}

fn head(path: &str) -> &str {
    path.split_once('/').map_or(path, |(head, _)| head)
}

fn below<'a>(paths: &[&'a str], name: &str) -> Vec<&'a str> {
    paths
        .iter()
        .filter_map(|path| path.strip_prefix(name)?.strip_prefix('/'))
        .collect()
}
