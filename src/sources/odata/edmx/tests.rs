use super::*;
use crate::sources::odata::{Edm, RowType};

fn onec(schema: &str) -> String {
    format!(
        r#"<?xml version="1.0"?><edmx:Edmx xmlns:edmx="e" Version="1.0">
        <edmx:DataServices xmlns:m="m" m:DataServiceVersion="3.0">
        <Schema Namespace="StandardODATA">{schema}</Schema></edmx:DataServices></edmx:Edmx>"#
    )
}

fn v4(schemas: &str) -> String {
    format!(
        r#"<Edmx Version="4.0"><Reference><Include Alias="C" Namespace="Org.OData.Core.V1"/>
        </Reference><DataServices>{schemas}</DataServices></Edmx>"#
    )
}

/// Writes a type of 1C from fields such as `Name:String`. A navigation is `Name>Target`.
fn structure(tag: &str, name: &str, key: &str, members: &str) -> String {
    let key = key.split_whitespace();
    let key: String = key
        .map(|part| format!(r#"<PropertyRef Name="{part}"/>"#))
        .collect();
    let (mut inside, mut after) = (format!("<Key>{key}</Key>"), String::new());
    for member in members.split_whitespace() {
        if let Some((field, target)) = member.split_once('>') {
            inside += &format!(
                r#"<NavigationProperty Name="{field}" Relationship="StandardODATA.{name}_{field}"
                FromRole="Begin" ToRole="End"/>"#
            );
            after += &format!(
                r#"<Association Name="{name}_{field}"><End Role="Begin" Type="StandardODATA.{name}"/>
                <End Role="End" Type="StandardODATA.{target}"/></Association>"#
            );
        } else if let Some((field, kind)) = member.split_once(':') {
            let kind = match kind.strip_prefix('*') {
                Some(item) => format!("Collection(StandardODATA.{item})"),
                None => format!("Edm.{kind}"),
            };
            inside += &format!(r#"<Property Name="{field}" Type="{kind}" Nullable="false"/>"#);
        }
    }
    format!(r#"<{tag} Name="{name}">{inside}</{tag}>{after}"#)
}

fn base() -> Schema {
    let entities = [
        (
            "Catalog_пр_Товары",
            "Ref_Key",
            "Ref_Key:Guid Predefined:Boolean DataVersion:String",
        ),
        (
            "Catalog_пр_Товары_Архив",
            "Ref_Key",
            "Ref_Key:Guid Файл:Stream Файл_Type:String a'b:String",
        ),
        (
            "Document_Заказ",
            "Ref_Key",
            "Ref_Key:Guid Склад_Key:Guid Основание:String Основание_Type:String
             Строки:*Document_Заказ_Строки_RowType",
        ),
        (
            "Document_Заказ_Строки",
            "Ref_Key LineNumber",
            "Ref_Key:Guid LineNumber:Int64 Товар_Key:Guid Товар>Catalog_пр_Товары",
        ),
        (
            "Register_Запас",
            "Recorder_Key",
            "Recorder_Key:Guid RecordSet:*Register_Запас_RowType",
        ),
        (
            "Register_Запас_RecordType",
            "Recorder_Key LineNumber",
            "Recorder_Key:Guid LineNumber:Int64 Товар_Key:Guid Товар>Catalog_пр_Товары",
        ),
    ];
    let (mut types, mut container) = (String::new(), String::new());
    for (name, key, members) in entities {
        types += &structure("EntityType", name, key, members);
        container += &format!(r#"<EntitySet Name="{name}" EntityType="StandardODATA.{name}"/>"#);
    }
    for name in [
        "Document_Заказ_Строки_RowType",
        "Register_Запас_RowType",
        "Остаток",
    ] {
        types += &structure("ComplexType", name, "", "Товар_Key:Guid");
    }
    let rows = r#"IsSideEffecting="false" ReturnType="Collection(StandardODATA.Остаток)""#;
    for (name, binding, more) in [
        ("Post", "Document_Заказ", ""),
        ("Unpost", "Document_Заказ", ""),
        ("Balance", "Register_Запас", rows),
        ("SliceLast", "Register_Запас_RecordType", rows),
    ] {
        container += &format!(
            r#"<FunctionImport Name="{name}" IsBindable="true" {more}>
            <Parameter Name="bindingParameter" Type="StandardODATA.{binding}"/>
            <Parameter Name="Period" Type="Edm.DateTime"/></FunctionImport>"#
        );
    }
    let text = onec(&format!(
        "{types}<EntityContainer>{container}</EntityContainer>"
    ));
    parse(format!("\u{feff}{text}").as_bytes()).unwrap()
}

fn target<'a>(row: &'a RowType, name: &str) -> Option<(&'a str, &'a str)> {
    let reference = row.property(name).unwrap().reference.as_ref()?;
    Some((&reference.navigation, &reference.set))
}

fn names(row: &RowType) -> Vec<&str> {
    row.properties.iter().map(|field| &*field.name).collect()
}

#[test]
fn a_name_that_extends_another_is_no_section() {
    let schema = base();
    assert_eq!(schema.protocol, Protocol::OneC);
    let parts = schema.sets.values().filter(|set| set.is_part);
    let parts: Vec<_> = parts.map(|set| &set.name).collect();
    assert_eq!(
        parts,
        ["Document_Заказ_Строки", "Register_Запас_RecordType"]
    );
    assert!(schema.sets["Catalog_пр_Товары"].sections.is_empty());
}

#[test]
fn a_document_has_sections_references_and_composite_fields() {
    let schema = base();
    let order = &schema.sets["Document_Заказ"];
    assert!(order.is_postable && !schema.sets["Catalog_пр_Товары"].is_postable);
    assert_eq!(target(&order.row, "Склад_Key"), None);
    assert!(order.row.property("Основание").unwrap().is_composite);
    assert!(order.row.properties.iter().all(|field| !field.is_required));
    let lines = order.section("Строки").unwrap();
    assert_eq!(lines.set.as_deref(), Some("Document_Заказ_Строки"));
    assert_eq!(lines.owner, ["Ref_Key"]);
    assert_eq!(lines.row.key, ["Ref_Key", "LineNumber"]);
    assert_eq!(
        target(&lines.row, "Товар_Key"),
        Some(("Товар", "Catalog_пр_Товары"))
    );
    let goods = &schema.sets["Catalog_пр_Товары"].row;
    assert!(goods.property("Predefined").unwrap().is_computed);
    assert!(!goods.property("DataVersion").unwrap().is_computed);
    let archive = &schema.sets["Catalog_пр_Товары_Архив"].row;
    assert_eq!(names(archive), ["Ref_Key", "Файл_Type"]);
}

#[test]
fn a_register_has_its_records_and_the_virtual_tables_of_both_sets() {
    let schema = base();
    let register = &schema.sets["Register_Запас"];
    assert!(register.sections.is_empty());
    assert_eq!(
        register.records.as_deref(),
        Some("Register_Запас_RecordType")
    );
    let [balance, slice] = register.virtual_tables.as_slice() else {
        panic!("two virtual tables");
    };
    assert_eq!(
        (&*balance.name, &*balance.set),
        ("Balance", "Register_Запас")
    );
    assert_eq!(
        (&*slice.name, &*slice.set),
        ("SliceLast", "Register_Запас_RecordType")
    );
    assert_eq!(balance.parameters, ["Period"]);
    assert_eq!(
        target(&balance.row, "Товар_Key"),
        Some(("Товар", "Catalog_пр_Товары"))
    );
}

const SHOP: &str = r#"
<Schema Namespace="shop.api">
  <EntityContainer Name="Shop">
    <EntitySet Name="Orders" EntityType="m.Order">
      <NavigationPropertyBinding Path="lines" Target="shop.api.Shop/Lines"/>
      <NavigationPropertyBinding Path="children" Target="Orders"/>
      <NavigationPropertyBinding Path="notes/about" Target="Orders"/>
    </EntitySet>
    <EntitySet Name="Lines" EntityType="shop.model.Line">
      <NavigationPropertyBinding Path="up" Target="Orders"/>
    </EntitySet>
    <EntitySet Name="Foreign" EntityType="elsewhere.Thing"/>
  </EntityContainer>
  <Action Name="Post" IsBound="true"><Parameter Name="in" Type="m.Order"/></Action>
  <Action Name="Unpost" IsBound="true"><Parameter Name="in" Type="m.Keyed"/></Action>
  <Annotations Target="m.Keyed/ID"><Annotation Term="C.ComputedDefaultValue"/></Annotations>
</Schema>
<Schema Namespace="shop.model" Alias="m">
  <EnumType Name="Colour"/>
  <TypeDefinition Name="Money" UnderlyingType="Edm.Decimal"/>
  <EntityType Name="Keyed">
    <Key><PropertyRef Name="ID"/></Key><Property Name="ID" Type="Edm.Guid" Nullable="false"/>
  </EntityType>
  <EntityType Name="Order" BaseType="m.Keyed">
    <Property Name="title" Type="Edm.String" Nullable="false" MaxLength="20">
      <Annotation Term="C.Computed"><Bool>false</Bool></Annotation>
    </Property>
    <Property Name="colour" Type="m.Colour" Nullable="false" DefaultValue="red"/>
    <Property Name="total" Type="m.Money"><Annotation Term="C.Computed" Bool="true"/></Property>
    <Property Name="tags" Type="Collection(Edm.String)"/>
    <NavigationProperty Name="lines" Type="Collection(m.Line)" Partner="up">
      <OnDelete Action="Cascade"/>
    </NavigationProperty>
    <NavigationProperty Name="children" Type="Collection(m.Order)">
      <OnDelete Action="Cascade"/>
    </NavigationProperty>
    <NavigationProperty Name="notes" Type="Collection(m.Note)" ContainsTarget="true"/>
    <NavigationProperty Name="seen" Type="Collection(m.Note)"/>
  </EntityType>
  <EntityType Name="Line" BaseType="m.Keyed">
    <Property Name="up_ID" Type="Edm.Guid" Nullable="false"/>
    <NavigationProperty Name="up" Type="m.Order">
      <ReferentialConstraint Property="up_ID" ReferencedProperty="ID"/>
    </NavigationProperty>
  </EntityType>
  <EntityType Name="Note" BaseType="m.Keyed">
    <Property Name="about_ID" Type="Edm.Guid"/>
    <NavigationProperty Name="about" Type="m.Order">
      <ReferentialConstraint Property="about_ID" ReferencedProperty="ID"/>
    </NavigationProperty>
  </EntityType>
</Schema>"#;

#[test]
fn version_4_follows_aliases_ancestors_and_annotations() {
    let schema = parse(v4(SHOP).as_bytes()).unwrap();
    assert_eq!(schema.sets.keys().collect::<Vec<_>>(), ["Lines", "Orders"]);
    let orders = &schema.sets["Orders"];
    assert!(orders.is_postable && !schema.sets["Lines"].is_postable);
    assert_eq!(orders.row.key, ["ID"]);
    let fields = orders.row.properties.iter();
    let fields = fields.map(|field| {
        (
            &*field.name,
            field.edm,
            field.is_required,
            field.is_computed,
        )
    });
    let expected = [
        ("ID", Edm::Guid, false, false),
        ("title", Edm::String, true, false),
        ("colour", Edm::Other, false, false),
        ("total", Edm::Decimal, false, true),
    ];
    assert_eq!(fields.collect::<Vec<_>>(), expected);
    assert_eq!(orders.row.properties[1].max_length, Some(20));
}

#[test]
fn a_section_of_version_4_is_contained_or_deleted_with_its_owner() {
    let schema = parse(v4(SHOP).as_bytes()).unwrap();
    let [lines, notes] = schema.sets["Orders"].sections.as_slice() else {
        panic!("two sections");
    };
    assert!(schema.sets["Lines"].is_part && !schema.sets["Orders"].is_part);
    assert_eq!(lines.set.as_deref(), Some("Lines"));
    assert_eq!(lines.owner, ["up_ID"]);
    assert!(!lines.row.property("up_ID").unwrap().is_required);
    assert!(notes.set.is_none() && notes.owner.is_empty());
    assert_eq!(target(&notes.row, "about_ID"), Some(("about", "Orders")));
}

#[test]
fn what_is_not_supported_is_refused_with_its_cause() {
    let ring = r#"<Schema Namespace="n"><EntityType Name="A" BaseType="n.A"/>
        <EntityContainer><EntitySet Name="A" EntityType="n.A"/></EntityContainer></Schema>"#;
    for (text, cause) in [
        (String::new(), "is empty"),
        ("\u{feff} \r\n".into(), "is empty"),
        (r#"{"value":[]}"#.into(), "is JSON"),
        ("Not found".into(), "is not XML"),
        ("<!DOCTYPE html><html>".into(), "HTML page"),
        ("<HTML><p>".into(), "HTML page"),
        ("<service/>".into(), "not `Edmx`"),
        (r#"<!DOCTYPE a [<!ENTITY b "c">]><Edmx/>"#.into(), "DOCTYPE"),
        (onec("").replace("3.0", "2.0"), "version 2"),
        (onec("").replace("StandardODATA", "Other"), "other than 1C"),
        (v4(""), "no `Schema`"),
        (v4(ring), "inherits from itself"),
        (onec(&"<a>".repeat(100)), "elements deep"),
        (onec(&"a".repeat(2 << 20)), "over 1 MiB"),
        (onec("<a></b>"), "not well-formed"),
        (onec("") + "<a/>", "after its root"),
    ] {
        let error = parse(text.as_bytes()).err().unwrap();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}

#[test]
fn a_document_that_is_cut_anywhere_is_refused() {
    let text = onec(&structure("EntityType", "Товар", "", "Имя:String"));
    for length in text.find("<edmx:Data").unwrap()..text.len() {
        let error = parse(&text.as_bytes()[..length]).err().unwrap();
        assert!(error.contains("cut short"), "{length}: {error}");
    }
}
