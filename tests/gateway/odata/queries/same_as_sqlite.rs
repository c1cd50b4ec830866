//! Asks the same of a base and of a SQLite file with the same data.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::key;
use crate::odata::base::trade::{self, *};
use crate::odata::base::{Base, Switch};
use crate::odata::gateway::{Gateway, map};
use crate::support::{Project, Server};

const PARTNER_COUNT: usize = 60;
const SALE_COUNT: usize = 400;

/// Each object, with what a map for a database must say besides its table.
#[rustfmt::skip]
const OBJECTS: [(&str, &str); 11] = [
    ("Catalog.Контрагенты", ""),
    ("Catalog.Номенклатура", ""),
    ("Catalog.Склады", ""),
    ("Document.ПоступлениеТоваров", ""),
    ("Document.РеализацияТоваров", "sections: { Товары: { table: Document_РеализацияТоваров_Товары, owner: Ref_Key }, Услуги: { table: Document_РеализацияТоваров_Услуги, owner: Ref_Key } },"),
    ("AccumulationRegister.ТоварыНаСкладах", "recorder: Recorder, dimensions: [Склад_Key], resources: [Количество],"),
    ("AccumulationRegister.Продажи", "recorder: Recorder_Key, dimensions: [Номенклатура_Key], resources: [Количество],"),
    ("InformationRegister.Цены", "dimensions: [Номенклатура_Key], period: Period, resources: [Цена],"),
    ("InformationRegister.пр_Очередь", "dimensions: [Задание], resources: [Попытки],"),
    ("Constant.ЗаголовокСистемы", "column: Value,"),
    ("Constant.ОсновнойСклад", "column: Value_Key,"),
];

struct Twins {
    gateway: Gateway,
    file: Server,
}

impl Twins {
    /// `rules` has the settings of some objects.
    fn open(rules: &[(&str, &str)]) -> Self {
        let base = trade::start();
        generate(&base);
        let objects = |is_file: bool| {
            let entry = |(name, layout): (&str, &str)| {
                let rule = rules
                    .iter()
                    .find(|rule| rule.0 == name)
                    .map_or("", |rule| rule.1);
                let layout = if is_file { layout } else { "" };
                format!(
                    "{name}: {{ table: {}, {layout} {rule} }}\n",
                    name.replace('.', "_")
                )
            };
            OBJECTS.map(entry).concat()
        };
        let file_map = map(&objects(true)).replace("write: [WRITERS]", "");
        let source = file_map
            .lines()
            .find(|line| line.contains("odata:"))
            .unwrap();
        let file = Project::new(&file_map.replace(source, "  base: { sqlite: data.db }"));
        copy(&base, &file.database());
        Self {
            file: file.serve(),
            gateway: Gateway::over(base, &map(&objects(false))),
        }
    }

    /// Returns the answer of both.
    #[track_caller]
    fn agree_on(&self, text: &str) -> Value {
        let repeated: Vec<_> = (0..90).map(|number| key(1, number % 45)).collect();
        let params = json!({
            "from": "2025-02-01", "to": "2025-02-28", "products": [TEA, SUGAR],
            "receipt": NORTH_RECEIPT, "sale": NORTH_SALE, "repeated": repeated,
        });
        let arguments = json!({ "text": text, "params": params, "limit": 300 });
        let expected = self
            .file
            .bearer("north")
            .post("/data/query", arguments.clone());
        self.gateway.base.take_requests();
        let answer = self.gateway.send("query", arguments);
        assert_eq!(
            answer.json(),
            expected.json(),
            "{text}\n{:#?}",
            self.gateway.asked()
        );
        answer.json()
    }

    fn agree_on_reports(&self) {
        let reports: Vec<_> = include_str!("reports.sql").lines().skip(1).collect();
        assert!(reports.len() >= 30);
        for ignores_filters in [false, true] {
            self.gateway
                .base
                .switch(Switch::IgnoreFilters, ignores_filters);
            for report in &reports {
                let answer = self.agree_on(report);
                assert!(answer["rows"][0].is_object(), "{report}: {answer}");
            }
        }
    }
}

fn pick<T: Copy>(random: &mut TestRng, choices: &[T]) -> T {
    choices[random.next_u32() as usize % choices.len()]
}

fn generate(base: &Base) {
    let random = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[1; 32]);
    for number in 0..PARTNER_COUNT {
        let name = pick(
            random,
            &[
                "ООО Альфа",
                "ооо альфа",
                "ИП Ёлкин",
                "Tea & Co",
                "Д'Арк [100%]",
            ],
        );
        let partner = json!({
            "Ref_Key": key(1, number), "Code": number.to_string(), "Description": format!("{name} {number}"),
            "Регион": pick(random, &["Москва", "москва", "Казань", ""]), "DeletionMark": number % 9 == 0,
            "КредитныйЛимит": pick(random, &[0.0, 0.1, 1500.5, 50_000.0]), "Parent_Key": BUYERS,
        });
        base.put(PARTNERS, partner);
    }
    let places = [
        (NORTH, MAIN_WAREHOUSE, NORTH_RECEIPT),
        (SOUTH, SPARE_WAREHOUSE, SOUTH_RECEIPT),
    ];
    for (_, _, receipt) in places {
        let lines = [TEA, COFFEE, SUGAR]
            .map(|product| json!({ "Номенклатура_Key": product, "Количество": 9000 }));
        base.put(RECEIPTS, json!({ "Ref_Key": receipt, "Товары": lines }));
        base.post(RECEIPTS, receipt);
    }
    for number in 0..SALE_COUNT {
        let mut line = |_| {
            let (count, price) = (
                random.next_u32() % 9 + 1,
                f64::from(random.next_u32() % 2000) / 4.0,
            );
            json!({
                "Номенклатура_Key": pick(random, &[TEA, COFFEE, SUGAR]), "Количество": count, "Цена": price,
                "Сумма": f64::from(count) * price, "Себестоимость": count * 40,
            })
        };
        let lines: Vec<_> = (0..number % 4).map(&mut line).collect();
        let total: f64 = lines
            .iter()
            .map(|line| line["Сумма"].as_f64().unwrap())
            .sum();
        let (organization, warehouse, _) = pick(random, &places);
        let (month, day) = (random.next_u32() % 4 + 1, random.next_u32() % 28 + 1);
        let time = pick(random, &["00:00:00", "12:00:00", "23:59:59"]);
        let sale = json!({
            "Ref_Key": key(2, number), "Number": format!("N{number:04}"), "Date": format!("2025-{month:02}-{day:02}T{time}"),
            "Организация_Key": organization, "Склад_Key": warehouse, "СуммаДокумента": total, "Товары": lines,
            "Контрагент_Key": key(1, random.next_u32() as usize % PARTNER_COUNT),
            "Комментарий": pick(random, &["", "", "", "Срочно", "срочно", "Черновик"]),
        });
        base.put(SALES, sale);
        if number % 3 == 0 {
            base.post(SALES, &key(2, number));
        }
    }
}

fn copy(base: &Base, database: &rusqlite::Connection) {
    database
        .execute_batch("PRAGMA foreign_keys = OFF; BEGIN")
        .unwrap();
    for (name, _) in OBJECTS {
        let set = name.replace('.', "_");
        let rows = base.rows(&set);
        copy_table(database, &set, &rows);
        for section in ["Товары", "Услуги"].iter().filter(|_| set == SALES) {
            let lines = rows.iter().flat_map(|row| row[section].as_array().unwrap());
            copy_table(
                database,
                &format!("{set}_{section}"),
                &lines.cloned().collect::<Vec<_>>(),
            );
        }
    }
    database.execute_batch("COMMIT").unwrap();
}

fn copy_table(database: &rusqlite::Connection, table: &str, rows: &[Value]) {
    let fields = rows[0].as_object().unwrap().iter();
    let fields = fields.filter(|(name, value)| !value.is_array() && *name != "DataVersion");
    let names: Vec<_> = fields.map(|(name, _)| name.as_str()).collect();
    let column = |name: &&str| {
        let mut values = rows.iter().map(|row| &row[name]);
        let declared = match (*name, values.find(|value| !value.is_null())) {
            ("Ref_Key", _) if !names.contains(&"LineNumber") => "TEXT PRIMARY KEY",
            ("Контрагент_Key", _) => "TEXT REFERENCES Catalog_Контрагенты",
            ("LineNumber" | "Попытки", _) | (_, Some(Value::Bool(_))) => "INTEGER",
            (_, Some(Value::Number(_))) => "REAL",
            _ => "TEXT",
        };
        format!("{name} {declared}")
    };
    let columns: Vec<_> = names.iter().map(column).collect();
    let value = |name: &&str| {
        format!(
            "iif(json_type(value, '$.{name}') = 'text', rtrim(value ->> '{name}'), value ->> '{name}')"
        )
    };
    let values: Vec<_> = names.iter().map(value).collect();
    database
        .execute_batch(&format!("CREATE TABLE {table} ({})", columns.join(", ")))
        .unwrap();
    let insert = format!(
        "INSERT INTO {table} SELECT {} FROM json_each(?)",
        values.join(", ")
    );
    database
        .execute(&insert, [json!(rows).to_string()])
        .unwrap();
}

#[test]
fn reports_give_the_same_rows() {
    Twins::open(&[]).agree_on_reports();
}

#[test]
fn reports_give_the_same_rows_under_scope_and_hide() {
    let scope = "scope: { Организация_Key: caller.organization }";
    let twins = Twins::open(&[
        ("Catalog.Контрагенты", "hide: [ИНН]"),
        (
            "Document.РеализацияТоваров",
            &format!("hide: [Организация_Key], {scope}"),
        ),
        ("AccumulationRegister.ТоварыНаСкладах", scope),
        ("AccumulationRegister.Продажи", scope),
    ]);
    twins.agree_on_reports();
}

#[test]
fn mistakes_give_the_same_errors() {
    let twins = Twins::open(&[("Catalog.Контрагенты", "hide: [ИНН]")]);
    for text in [
        "SELECT ИНН FROM Catalog.Контрагенты",
        "SELECT Code FROM Catalog.Контрагенты WHERE ИНН = '0000000021'",
        "SELECT Code FROM Catalog.Контрагенты, Catalog.Склады",
        "SELECT * FROM Catalog_Организации",
        "SELECT * FROM Catalog_Склад",
        "SELECT * FROM sqlite_schema",
        "SELECT * FROM routegate_table_0",
        "SELECT load_extension('x') FROM Catalog.Склады",
        "SELECT * FROM Catalog.Склады WHERE Code = :missing",
        "DELETE FROM Catalog_Склады",
    ] {
        assert!(twins.agree_on(text)["error"].is_object(), "{text}");
        assert_eq!(twins.gateway.asked(), [""; 0], "{text}");
    }
}

/// The query joins `d`, a sale, with `p`, its partner.
fn random_condition(random: &mut TestRng, depth: u32) -> String {
    #[rustfmt::skip]
    const TIMES: &[&str] = &[
        "'2025-02-01'", "'2025-02-03T12:00:00'", "'2025-02-03 12:00'", "'2025-02-10T00:00:00'", "'2025-03'",
        "'2025-02-31'", "'2025-02-03T23:59:59.5'", "'2025'", "2025", "''", "'9999-12-31'", "'я'", "NULL",
    ];
    const NUMBERS: &[&str] = &[
        "0", "0.1", "1500.5", "'1500.5'", "-1", "5e4", "TRUE", "'x'", "1e300",
    ];
    const TEXTS: &[&str] = &[
        "'Москва'",
        "'москва'",
        "'Москва '",
        "''",
        "'Срочно'",
        "7",
        "'7'",
    ];
    const FLAGS: &[&str] = &["0", "1", "2", "TRUE", "FALSE", "'1'"];
    let keys = [key(1, 3), key(1, 4).to_uppercase(), BETA.into(), "x".into()]
        .map(|key| format!("'{key}'"));
    let keys = &keys.each_ref().map(String::as_str)[..];
    #[rustfmt::skip]
    let (column, values) = pick(random, &[
        ("d.Date", TIMES), ("d.Date", TIMES), ("date(d.Date)", TIMES), ("strftime('%Y-%m', d.Date)", TIMES),
        ("d.СуммаДокумента", NUMBERS), ("p.КредитныйЛимит", NUMBERS), ("p.Регион", TEXTS), ("p.Code", TEXTS),
        ("d.Комментарий", TEXTS), ("d.Posted", FLAGS), ("p.DeletionMark", FLAGS), ("d.Контрагент_Key", keys),
    ]);
    let [one, other] = [0; 2].map(|_| pick(random, values));
    let not = pick(random, &["", "", "NOT "]);
    let operator = pick(random, &["=", "=", "<>", "<", "<=", ">", ">="]);
    let patterns = [
        "%АЛЬФА%",
        "ооо _льфа 1%",
        "%ёлк%",
        "%TEA & c%",
        "%'' %",
        "%[1%",
        "2025-02-0%",
        "%T12%",
        "мос%",
    ];
    let searched = pick(random, &["p.Description", "p.Description", column]);
    let form = random.next_u32() % if depth == 0 { 8 } else { 16 };
    let pattern = pick(random, &patterns);
    let suffix = pick(
        random,
        &["", " IS NULL", " IS TRUE", " IS FALSE", " IS NOT TRUE"],
    );
    let mut inner = || random_condition(random, depth - 1);
    match form {
        0 | 1 => format!("{not}{column} {operator} {one}"),
        2 => format!("{one} {operator} {column}"),
        3 => format!("{column} {not}BETWEEN {one} AND {other}"),
        4 => format!("{column} {not}IN ({one}, {other})"),
        5 => format!("{searched} {not}LIKE '{pattern}'"),
        6 => format!("{not}{column}{suffix}"),
        7 => format!("{column} IS {not}DISTINCT FROM {one}"),
        8..=10 => format!("{} AND {}", inner(), inner()),
        11 | 12 => format!("{} OR {}", inner(), inner()),
        _ => format!("{not}({}){suffix}", inner()),
    }
}

#[test]
fn random_conditions_give_the_same_rows() {
    let twins = Twins::open(&[]);
    let random = &mut TestRng::from_seed(RngAlgorithm::ChaCha, &[2; 32]);
    let mut filtered = 0;
    for _ in 0..150 {
        let join = pick(random, &["JOIN", "LEFT JOIN"]);
        let place = pick(random, &["WHERE", "WHERE", "AND"]);
        let condition = random_condition(random, 2);
        let answer = twins.agree_on(&format!(
            "SELECT count(*), count(p.Code), total(d.СуммаДокумента) FROM Document.РеализацияТоваров d \
             {join} Catalog.Контрагенты p ON p.Ref_Key = d.Контрагент_Key {place} {condition}"
        ));
        assert!(answer["rows"].is_array(), "{condition}: {answer}");
        let first = twins.gateway.asked().into_iter().next();
        filtered += usize::from(first.is_none_or(|request| request.contains("$filter")));
    }
    assert!(filtered > 25, "{filtered}");
}
