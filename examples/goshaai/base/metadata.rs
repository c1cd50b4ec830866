//! Writes `$metadata` in 1C's shape, which tells no lengths, titles or required fields.

use super::configuration::{Configuration, Role, Set};
use super::object::Kind;
use super::totals::functions;
use super::values::{Property, Type};

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<edmx:Edmx xmlns:edmx="http://schemas.microsoft.com/ado/2007/06/edmx" Version="1.0">
<edmx:DataServices xmlns:m="http://schemas.microsoft.com/ado/2007/08/dataservices/metadata" m:DataServiceVersion="3.0" m:MaxDataServiceVersion="3.0">
<Schema xmlns="http://schemas.microsoft.com/ado/2009/11/edm" Namespace="StandardODATA">
"#;
const ALLOWED_LENGTH: &str = r#"<EnumType Name="AllowedLength" UnderlyingType="Edm.Int32">
  <Member Name="Variable"/>
  <Member Name="Fixed"/>
</EnumType>
"#;

#[derive(Default)]
struct Schema {
    entity_types: String,
    complex_types: String,
    associations: String,
    sets: String,
    functions: String,
}

pub fn metadata(configuration: &Configuration) -> String {
    let mut schema = Schema::default();
    for set in &configuration.sets {
        schema.add_entity_type(set);
        schema.add_functions(set);
    }
    [
        HEAD,
        &schema.entity_types,
        &schema.complex_types,
        ALLOWED_LENGTH,
        ALLOWED_LENGTH,
        &schema.associations,
        "<EntityContainer Name=\"EnterpriseV8\" m:IsDefaultEntityContainer=\"true\">\n",
        &schema.sets,
        &schema.functions,
        "</EntityContainer>\n</Schema>\n</edmx:DataServices>\n</edmx:Edmx>\n",
    ]
    .concat()
}

impl Schema {
    fn add_entity_type(&mut self, set: &Set) {
        let name = &set.name;
        self.sets +=
            &format!("  <EntitySet Name=\"{name}\" EntityType=\"StandardODATA.{name}\"/>\n");
        let is_open = set
            .properties
            .iter()
            .any(|property| property.kind == Type::Composite);
        let open = if is_open { " OpenType=\"true\"" } else { "" };
        self.entity_types += &format!("<EntityType Name=\"{name}\"{open}>\n  <Key>\n");
        for part in in_order(&set.key) {
            self.entity_types += &format!("    <PropertyRef Name=\"{}\"/>\n", part.name);
        }
        self.entity_types += "  </Key>\n";
        self.entity_types += &properties(name, &set.properties, &set.key);
        for property in &set.properties {
            match &property.kind {
                Type::Reference(target) => self.add_navigation(name, property.field(), target),
                Type::Rows(columns) => {
                    self.add_complex_type(&row_type(name, &property.name), columns)
                }
                _ => {}
            }
        }
        self.entity_types += "</EntityType>\n";
    }

    fn add_navigation(&mut self, owner: &str, name: &str, target: &str) {
        self.entity_types += &format!(
            "  <NavigationProperty Name=\"{name}\" Relationship=\"StandardODATA.{owner}_{name}\" \
             FromRole=\"Begin\" ToRole=\"End\"/>\n"
        );
        self.associations += &format!(
            "<Association Name=\"{owner}_{name}\">\n  \
             <End Role=\"Begin\" Type=\"StandardODATA.{owner}\" Multiplicity=\"*\"/>\n  \
             <End Role=\"End\" Type=\"StandardODATA.{target}\" Multiplicity=\"0..1\"/>\n\
             </Association>\n"
        );
    }

    fn add_complex_type(&mut self, name: &str, columns: &[Property]) {
        let columns = properties(name, columns, &[]);
        self.complex_types += &format!("<ComplexType Name=\"{name}\">\n{columns}</ComplexType>\n");
    }

    fn add_functions(&mut self, set: &Set) {
        for function in functions(set) {
            let mut result = set.name.clone();
            if !function.is_slice() {
                result = format!("{result}_{}", function.name.trim_end_matches('s'));
                self.add_complex_type(
                    &result,
                    &function.columns(&set.object, &set.object.dimensions),
                );
            }
            let traits = format!(
                "IsSideEffecting=\"false\" ReturnType=\"Collection(StandardODATA.{result})\""
            );
            self.add_function(set, function.name, &traits, function.parameters);
        }
        if set.role == Role::Stored && set.object.kind == Kind::Document {
            for name in ["Post", "Unpost"] {
                self.add_function(
                    set,
                    name,
                    "IsSideEffecting=\"true\"",
                    &["PostingModeOperational"],
                );
            }
        }
    }

    fn add_function(&mut self, set: &Set, name: &str, traits: &str, parameters: &[&str]) {
        self.functions += &format!(
            "  <FunctionImport Name=\"{name}\" IsBindable=\"true\" {traits}>\n    \
             <Parameter Name=\"bindingParameter\" Type=\"StandardODATA.{}\"/>\n",
            set.name
        );
        for parameter in parameters {
            let kind = match *parameter {
                "PostingModeOperational" => "Boolean",
                "Condition" | "Dimensions" => "String",
                _ => "DateTime",
            };
            self.functions +=
                &format!("    <Parameter Name=\"{parameter}\" Type=\"Edm.{kind}\"/>\n");
        }
        self.functions += "  </FunctionImport>\n";
    }
}

fn properties(owner: &str, properties: &[Property], key: &[Property]) -> String {
    let line = |property: &Property| {
        let name = &property.name;
        let kind = match property.kind {
            Type::String(_) | Type::Fixed(_) | Type::Composite | Type::Discriminator => {
                "Edm.String"
            }
            Type::Number | Type::Money => "Edm.Double",
            Type::Int16 => "Edm.Int16",
            Type::Int64 => "Edm.Int64",
            Type::Bool => "Edm.Boolean",
            Type::Date => "Edm.DateTime",
            Type::Guid | Type::Reference(_) => "Edm.Guid",
            Type::Rows(_) => &format!("Collection(StandardODATA.{})", row_type(owner, name)),
        };
        let nullable = !key.contains(property) && name != "RecordSet";
        format!("  <Property Name=\"{name}\" Type=\"{kind}\" Nullable=\"{nullable}\"/>\n")
    };
    in_order(properties).map(line).collect()
}

/// The `X_Type` halves come last, apart from their fields.
fn in_order(properties: &[Property]) -> impl Iterator<Item = &Property> {
    let half = |last| {
        properties
            .iter()
            .filter(move |property| (property.kind == Type::Discriminator) == last)
    };
    half(false).chain(half(true))
}

fn row_type(owner: &str, section: &str) -> String {
    match section {
        "RecordSet" => format!("{owner}_RowType"),
        _ => format!("{owner}_{section}_RowType"),
    }
}
