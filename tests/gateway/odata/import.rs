//! Tests `import odata`.

use serde_json::{Value, json};

use super::base::trade::{self, ADMINISTRATOR, ALPHA};
use super::base::{Base, Configuration, Object, Switch, Type, large_metadata};
use super::gateway::{ALL_OBJECTS, PARTNER};
use crate::support::{Mock, Project, Run, respond};

const SHOP: &str = r#"<Edmx Version="4.0"><DataServices><Schema Namespace="n">
<EntityType Name="T"><Key><PropertyRef Name="ID"/></Key><Property Name="ID" Type="Edm.Guid"/></EntityType>
<EntityType Name="P" BaseType="n.T"/>
<Action Name="Post" IsBound="true"><Parameter Name="in" Type="n.P"/></Action>
<Action Name="Unpost" IsBound="true"><Parameter Name="in" Type="n.P"/></Action>
<EntityContainer><EntitySet Name="Invoices" EntityType="n.P"/>
<EntitySet Name="sales_Books" EntityType="n.T"/><EntitySet Name="Document_Order" EntityType="n.T"/>
<EntitySet Name="Catalog_Tags" EntityType="n.T"/><EntitySet Name="tags" EntityType="n.T"/></EntityContainer>
</Schema></DataServices></Edmx>"#;

fn signed_in() -> Project {
    Project::empty()
        .env("ONEC_USER", ADMINISTRATOR.0)
        .env("ONEC_PASSWORD", ADMINISTRATOR.1)
        .env("AGENT_TOKEN", "agent")
}

fn import(project: &Project, address: &str, patterns: &[&str]) -> Run {
    let flags = patterns.iter().flat_map(|pattern| ["--object", pattern]);
    project.run(
        &["import", "odata", address]
            .into_iter()
            .chain(flags)
            .collect::<Vec<_>>(),
    )
}

fn import_file(metadata: impl AsRef<[u8]>, patterns: &[&str]) -> Run {
    import(
        &Project::empty().with("base.edmx", metadata),
        "base.edmx",
        patterns,
    )
}

#[track_caller]
fn map_of(run: &Run) -> Value {
    assert_eq!(run.status, 0, "{}", run.stderr);
    serde_yaml::from_str(&run.stdout).unwrap()
}

fn objects_of(run: &Run) -> Value {
    map_of(run)["data"]["objects"].take()
}

#[track_caller]
fn assert_fails(run: &Run, cause: &str) {
    assert_eq!((run.status, &*run.stdout), (1, ""), "{}", run.stderr);
    assert!(run.stderr.contains(cause), "{}", run.stderr);
}

fn assert_serves_for_reading(project: Project, run: &Run) {
    let project = project.with("routes.yaml", &run.stdout);
    let lint = project.run(&["lint", "--connect", "--deny-warnings"]);
    assert_eq!(lint.status, 0, "{}{}", lint.stdout, lint.stderr);
    let server = project.serve();
    let agent = server.bearer("agent");
    let partner = agent.call("getObject", json!({ "name": PARTNER, "id": ALPHA }));
    assert!(partner.json()["data"]["ИНН"].is_string());
    assert!(!agent.tool_names().contains(&"putObject".into()));
}

#[test]
fn the_map_of_a_base_serves_unchanged() {
    let (base, project) = (trade::start(), signed_in());
    let run = import(&project, &base.url(), &[]);
    let source =
        json!({ "odata": base.url(), "user": "${ONEC_USER}", "password": "${ONEC_PASSWORD}" });
    assert_eq!(map_of(&run)["sources"]["base"], source);
    assert_eq!(
        objects_of(&run),
        serde_yaml::from_str::<Value>(ALL_OBJECTS).unwrap()
    );
    assert_serves_for_reading(project, &run);
}

#[test]
fn the_map_of_a_saved_file_serves_unchanged_and_never_fetches() {
    let base = trade::start();
    let project = signed_in().with("base.edmx", base.metadata());
    let run = import(&project, "base.edmx", &[]);
    assert!(run.stderr.contains("`ONEC_URL`"), "{}", run.stderr);
    assert_serves_for_reading(project.env("ONEC_URL", &base.url()), &run);
    assert!(
        base.requests()
            .iter()
            .all(|request| !request.target.contains("$metadata"))
    );
}

#[test]
fn a_url_is_taken_as_it_is_pasted() {
    let (base, project) = (trade::start(), signed_in());
    let expected = import(&project, &base.url(), &[]);
    let (root, publication) = (base.url(), base.publication());
    for pasted in [
        format!("{root}/"),
        format!("{root}/$metadata"),
        format!("{publication}/"),
        format!("{publication}/ru_RU/"),
        publication,
    ] {
        assert_eq!(
            map_of(&import(&project, &pasted, &[])),
            map_of(&expected),
            "{pasted}"
        );
    }
}

#[test]
fn credentials_in_a_url_are_used_and_never_printed() {
    let base = trade::start();
    let with = |userinfo: &str| base.url().replace("://", &format!("://{userinfo}@"));
    let run = import(&Project::empty(), &with("Менеджер:manager-password"), &[]);
    assert_eq!(map_of(&run)["sources"]["base"]["odata"], base.url());
    assert_eq!(base.take_requests()[0].user.as_deref(), Some("Менеджер"));
    let mut printed = run.stdout + &run.stderr;
    for (address, cause) in [
        (
            with("Менеджер:wrong-password"),
            "refuses the user or the password",
        ),
        (with("127.0.0.1:1/wrong-password"), "is not a URL"),
        (
            with("Менеджер:wrong-password").replace("http://", ""),
            "cannot read the file",
        ),
    ] {
        let run = import(&Project::empty(), &address, &[]);
        assert_fails(&run, cause);
        printed += &run.stderr;
    }
    assert_eq!(base.requests().len(), 1);
    assert!(
        !printed.contains("-password") && !printed.contains("Менеджер"),
        "{printed}"
    );
}

#[test]
fn a_base_that_gives_no_metadata_is_reported_with_the_cause() {
    let (base, project) = (trade::start(), signed_in());
    let elsewhere = base.publication() + "-old";
    assert_fails(
        &import(&project, &elsewhere, &[]),
        "no OData service is published",
    );
    base.switch(Switch::HtmlPage, true);
    assert_fails(&import(&project, &base.url(), &[]), "HTML page");
    base.stop();
    assert_fails(
        &import(&project, &base.url(), &[]),
        "cannot read the service's metadata",
    );
}

#[test]
fn patterns_choose_objects_by_any_of_their_names() {
    let metadata = trade::start().metadata();
    let patterns = ["справочник.склады", "DOCUMENT_Реал*", "*.пр_*"];
    let chosen = json!({
        "Catalog.Склады": {}, "Document.РеализацияТоваров": {}, "InformationRegister.пр_Очередь": {}
    });
    assert_eq!(objects_of(&import_file(&metadata, &patterns)), chosen);
    let run = import_file(&metadata, &["Catalog.*", "Catalog.Банки"]);
    assert_fails(&run, "`--object Catalog.Банки` matches no object");
    assert_fails(&import_file(&metadata, &["[a"]), "is not a pattern");
}

#[test]
fn secrets_are_hidden_and_what_is_left_out_is_grouped() {
    let text = || Type::String(50);
    let accounts = Object::catalog("Почта")
        .field("ПарольSMTP", text())
        .field("УдалитьПарольIMAP", text())
        .field("APIКлюч", text())
        .field("СекретПриложения", text())
        .field("Секретарь", text())
        .field("ПарольУстановлен", Type::Bool)
        .field("КлючУникальности", text())
        .section("Ящики", &[("Токен", text())]);
    let tasks = (0..50).map(|number| Object::catalog(&format!("Задача{number}")));
    let configuration = tasks
        .fold(Configuration::default(), Configuration::with)
        .with(accounts)
        .with(
            Object::information_register("БезопасноеХранилищеДанных").dimension("Владелец", text()),
        )
        .with(Object::constant("пр_ПарольОбмена", text()))
        .with(Object::constant("Логотип", text()));
    let metadata = Base::start(configuration).metadata();
    let metadata = metadata
        .replace("Catalog_Задача", "Task_Задача")
        .replace("Name=\"Value\"", "Name=\"Value_Base64Data\"");
    let run = import_file(metadata, &[]);
    let hidden = [
        "APIКлюч",
        "ПарольSMTP",
        "СекретПриложения",
        "Токен",
        "УдалитьПарольIMAP",
    ];
    let expected = json!({ "Catalog.Почта": { "hide": hidden } });
    assert_eq!(objects_of(&run), expected);
    for note in [
        "and 47 more: the tools have no kind `Task`",
        "`Constant_пр_ПарольОбмена`: the value looks like a secret",
        "1C keeps passwords there",
        "`Constant_Логотип`: it has no column `Value`",
    ] {
        assert!(run.stderr.contains(note), "{}", run.stderr);
    }
    assert!(run.stderr.lines().count() < 10, "{}", run.stderr);
}

#[test]
fn a_set_of_version_4_with_another_name_becomes_a_catalog_or_a_document() {
    let service = Mock::new(|request, socket| match &*request.target {
        "/shop/$metadata" => respond(socket, 200, "Content-Type: application/xml\r\n", SHOP),
        _ => respond(socket, 404, "", ""),
    });
    let run = import(
        &Project::empty(),
        &format!("http://{}/shop/", service.address),
        &[],
    );
    let expected = json!({
        "Catalog.Tags": {},
        "Catalog.tags_": { "table": "tags" },
        "Catalog.sales_Books": { "table": "sales_Books" },
        "Document.Order": {},
        "Document.Invoices": { "table": "Invoices" },
    });
    assert_eq!(objects_of(&run), expected);
    let lint = Project::new(&run.stdout).run(&["lint", "--connect"]);
    assert_eq!(lint.status, 0, "{}", lint.stdout);
}

#[test]
fn a_file_is_read_as_windows_saves_it() {
    let metadata = trade::start().metadata();
    let expected = objects_of(&import_file(&metadata, &[]));
    let marked = format!(
        "\u{feff}{}",
        metadata
            .trim_start_matches('\u{feff}')
            .replace('\n', "\r\n")
    );
    let wide: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(objects_of(&import_file(&marked, &[])), expected);
    assert_eq!(objects_of(&import_file(&wide, &[])), expected);
    assert_fails(&import_file(&wide[2..], &[]), "save it as UTF-8");
    assert_fails(
        &import_file(&metadata[..metadata.rfind('<').unwrap()], &[]),
        "cut short",
    );
}

#[test]
fn thousands_of_objects_are_imported() {
    let run = import_file(large_metadata(), &[]);
    assert!(
        run.stderr.contains("Objects imported: 2400."),
        "{}",
        run.stderr
    );
}
