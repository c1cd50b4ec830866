//! Collects the declarations of an EDMX document.

use std::collections::HashMap;
use std::io::BufRead;

use super::declarations::{
    Declarations, Field, FieldKind, Marks, Navigation, Operation, Set, Structure,
};
use super::elements::{Element, Elements};
use crate::sources::odata::{Edm, Protocol};

const ONEC_NAMESPACE: &str = "StandardODATA";
/// The standard allows 511 characters. A namespace is copied into the name of each of its types.
const MAX_NAMESPACE_BYTES: usize = 511;

struct Document<R> {
    xml: Elements<R>,
    declared: Declarations,
    /// The marks of `Annotations` elements, by their targets.
    annotated: Vec<(String, Marks)>,
}

pub fn document(text: impl BufRead) -> Result<(Protocol, Declarations), String> {
    let mut document = Document {
        xml: Elements::new(text),
        declared: Declarations::default(),
        annotated: Vec::new(),
    };
    let protocol = document.root()?;
    document.annotate();
    document.xml.finish()?;
    Ok((protocol, document.declared))
}

impl<R: BufRead> Document<R> {
    fn root(&mut self) -> Result<Protocol, String> {
        let root = self.xml.root()?;
        if root.name != "Edmx" {
            return Err("the metadata is XML, but its root element is not `Edmx`".into());
        }
        let mut protocol = None;
        while let Some(part) = self.xml.child(&root)? {
            while let Some(child) = self.xml.child(&part)? {
                match child.name.as_str() {
                    "Include" => drop(self.namespace(&child)?),
                    "Schema" => {
                        protocol = Some(protocol_of(&root, &part, &child)?);
                        self.schema(&child)?;
                    }
                    _ => {}
                }
            }
        }
        protocol.ok_or_else(|| "the metadata has no `Schema`".into())
    }

    fn namespace(&mut self, element: &Element) -> Result<String, String> {
        let namespace = element.need("Namespace")?;
        if namespace.len() > MAX_NAMESPACE_BYTES {
            return Err(format!(
                "the metadata has a namespace of over {MAX_NAMESPACE_BYTES} bytes"
            ));
        }
        if let Some(alias) = element.get("Alias") {
            self.declared
                .aliases
                .insert(alias.into(), namespace.clone());
        }
        Ok(namespace)
    }

    fn schema(&mut self, schema: &Element) -> Result<(), String> {
        let namespace = self.namespace(schema)?;
        while let Some(child) = self.xml.child(schema)? {
            let name = format!("{namespace}.{}", child.get("Name").unwrap_or_default());
            match child.name.as_str() {
                "EntityType" | "ComplexType" => {
                    let structure = self.structure(&child)?;
                    self.declared.structures.insert(name, structure);
                }
                "EnumType" => drop(self.declared.scalars.insert(name, Edm::Other)),
                "TypeDefinition" => {
                    let edm = child.get("UnderlyingType").and_then(primitive);
                    self.declared.scalars.extend(edm.map(|edm| (name, edm)));
                }
                "Association" => {
                    let ends = self.pairs(&child, "End", ["Role", "Type"])?;
                    self.declared.associations.insert(name, ends);
                }
                "EntityContainer" => self.container(&child)?,
                "Action" if child.is("IsBound", "true") => self.operation(&child)?,
                "Annotations" if child.get("Qualifier").is_none() => {
                    let marks = self.marks(&child)?;
                    self.annotated.push((child.need("Target")?, marks));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn structure(&mut self, element: &Element) -> Result<Structure, String> {
        let mut structure = Structure {
            base: element.get("BaseType").map(String::from),
            ..Structure::default()
        };
        while let Some(child) = self.xml.child(element)? {
            match child.name.as_str() {
                "Key" => {
                    while let Some(part) = self.xml.child(&child)? {
                        structure.key.push(part.need("Name")?);
                    }
                }
                "Property" if has_plain_name(&child) => structure.fields.push(self.field(&child)?),
                "NavigationProperty" if has_plain_name(&child) => {
                    structure.navigations.push(self.navigation(&child)?);
                }
                _ => {}
            }
        }
        structure.fields.shrink_to_fit();
        structure.navigations.shrink_to_fit();
        Ok(structure)
    }

    fn field(&mut self, element: &Element) -> Result<Field, String> {
        let mut marks = self.marks(element)?;
        marks.is_mandatory |= element.is("Nullable", "false");
        let default = element.get("DefaultValue").map(|text| (*text).into());
        marks.has_default |= default.is_some();
        let kind = element.need("Type")?;
        Ok(Field {
            name: element.need("Name")?,
            kind: primitive(&kind).map_or(FieldKind::Named(kind), FieldKind::Plain),
            max_length: element.get("MaxLength").and_then(|text| text.parse().ok()),
            default,
            marks,
        })
    }

    fn navigation(&mut self, element: &Element) -> Result<Navigation, String> {
        let mut navigation = Navigation {
            name: element.need("Name")?,
            target: element
                .need("Relationship")
                .or_else(|_| element.need("Type"))?,
            role: element.get("ToRole").map(String::from),
            partner: element.get("Partner").map(String::from),
            is_owning: element.is("ContainsTarget", "true"),
            constraints: Vec::new(),
        };
        while let Some(child) = self.xml.child(element)? {
            match child.name.as_str() {
                "OnDelete" => navigation.is_owning |= child.is("Action", "Cascade"),
                "ReferentialConstraint" => {
                    let pair = (child.need("Property")?, child.need("ReferencedProperty")?);
                    navigation.constraints.push(pair);
                }
                _ => {}
            }
        }
        Ok(navigation)
    }

    fn container(&mut self, container: &Element) -> Result<(), String> {
        while let Some(child) = self.xml.child(container)? {
            match child.name.as_str() {
                "EntitySet" if has_plain_name(&child) => {
                    let bindings =
                        self.pairs(&child, "NavigationPropertyBinding", ["Path", "Target"])?;
                    self.declared.sets.push(Set {
                        name: child.need("Name")?,
                        entity_type: child.need("EntityType")?,
                        bindings: bindings.into_iter().collect(),
                    });
                }
                "FunctionImport" if child.is("IsBindable", "true") => self.operation(&child)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn operation(&mut self, element: &Element) -> Result<(), String> {
        let mut parameters = self.pairs(element, "Parameter", ["Name", "Type"])?;
        if parameters.is_empty() || !has_plain_name(element) {
            return Ok(());
        }
        let mut names = parameters.iter().map(|(name, _)| name);
        let place = names.position(|name| name == "bindingParameter");
        let (_, binding) = parameters.remove(place.unwrap_or(0));
        self.declared.operations.push(Operation {
            name: element.need("Name")?,
            binding,
            parameters: parameters.into_iter().map(|(name, _)| name).collect(),
            returns: element.get("ReturnType").map(String::from),
            is_action: !element.is("IsSideEffecting", "false"),
        });
        Ok(())
    }

    /// Returns two attributes of each child that is called `name`.
    fn pairs(
        &mut self,
        parent: &Element,
        name: &str,
        [first, second]: [&str; 2],
    ) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        while let Some(child) = self.xml.child(parent)? {
            if child.name == name {
                pairs.push((child.need(first)?, child.need(second)?));
            }
        }
        pairs.shrink_to_fit();
        Ok(pairs)
    }

    /// Reads the annotations inside an element.
    fn marks(&mut self, parent: &Element) -> Result<Marks, String> {
        let mut marks = Marks::default();
        while let Some(child) = self.xml.child(parent)? {
            let Some(term) = child
                .get("Term")
                .filter(|_| child.get("Qualifier").is_none())
            else {
                continue;
            };
            match self.declared.full_name(term).as_str() {
                "Org.OData.Core.V1.Computed" => marks.is_computed = self.is_true(&child)?,
                "Org.OData.Core.V1.ComputedDefaultValue" => {
                    marks.has_default = self.is_true(&child)?;
                }
                "com.sap.vocabularies.Common.v1.FieldControl" => {
                    let member = child.get("EnumMember").unwrap_or_default();
                    marks.is_mandatory = member.ends_with("/Mandatory");
                }
                _ => {}
            }
        }
        Ok(marks)
    }

    /// An annotation with no value is true. One that depends on the row is not.
    fn is_true(&mut self, annotation: &Element) -> Result<bool, String> {
        Ok(match self.xml.child(annotation)? {
            Some(value) => value.name == "Bool" && self.xml.text()? == "true",
            None => !annotation.is("Bool", "false") && annotation.get("Path").is_none(),
        })
    }

    /// Gives each field the marks that name it from outside its type.
    fn annotate(&mut self) {
        let mut types = HashMap::<String, HashMap<&str, Marks>>::new();
        for (target, marks) in &self.annotated {
            if let Some((owner, field)) = target.split_once('/') {
                let fields = types.entry(self.declared.full_name(owner)).or_default();
                fields.entry(field).or_default().add(*marks);
            }
        }
        for (name, marks) in types {
            let structure = self.declared.structures.get_mut(&name);
            for field in structure.into_iter().flat_map(|known| &mut known.fields) {
                let more = marks.get(field.name.as_str()).copied();
                field.marks.add(more.unwrap_or_default());
            }
        }
    }
}

fn protocol_of(root: &Element, services: &Element, schema: &Element) -> Result<Protocol, String> {
    let version = services.get("DataServiceVersion");
    let version = match version.or(root.get("Version")).unwrap_or_default() {
        "4.0" | "4.01" => return Ok(Protocol::V4),
        "3.0" if schema.is("Namespace", ONEC_NAMESPACE) => return Ok(Protocol::OneC),
        "3.0" => "version 3 from a service other than 1C",
        "1.0" | "2.0" => "version 2 or older",
        _ => "an unknown version",
    };
    Err(format!(
        "the metadata is of OData in {version}, and only 1C's standard interface and version 4 \
         are supported"
    ))
}

/// Names go into URLs as they are, so whatever has punctuation in its name is left out.
fn has_plain_name(element: &Element) -> bool {
    let is_plain = |letter: char| match letter {
        '_' => true,
        _ if letter.is_ascii() => letter.is_ascii_alphanumeric(),
        _ => !letter.is_whitespace() && !letter.is_control(),
    };
    let name = element.get("Name").unwrap_or_default();
    !name.is_empty() && name.chars().all(is_plain)
}

fn primitive(name: &str) -> Option<Edm> {
    Some(match name.strip_prefix("Edm.")? {
        "String" => Edm::String,
        "Guid" => Edm::Guid,
        "Boolean" => Edm::Boolean,
        "Byte" | "SByte" | "Int16" | "Int32" => Edm::Integer,
        "Int64" => Edm::Int64,
        "Single" | "Double" => Edm::Double,
        "Decimal" => Edm::Decimal,
        "Date" => Edm::Date,
        "DateTime" => Edm::DateTime,
        "DateTimeOffset" => Edm::DateTimeOffset,
        "Binary" => Edm::Binary,
        "Time" | "TimeOfDay" | "Duration" => Edm::Other,
        _ => return None,
    })
}
