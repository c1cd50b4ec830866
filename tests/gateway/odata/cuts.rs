//! Cuts the link at each request of each write in turn. The answer, the journal and `undo` must tell
//! the truth about what stands in the base.

use serde_json::{Value, json};

use super::base::Fault;
use super::base::trade::{
    COFFEE, MAIN_WAREHOUSE, NORTH, PARTNERS, PRICES, SALES, STOCK, TEA, TITLE,
};
use super::gateway::{ALL_OBJECTS, Gateway, HEADING, PARTNER, PRICE, SALE};

/// One write, on an object that no other case uses.
struct Case {
    tool: &'static str,
    arguments: Value,
    /// Returns what the object and its movements are in the base.
    look: Box<dyn Fn(&Gateway) -> Value>,
}

/// How a run is spoiled.
#[derive(Clone, Copy, Debug)]
struct Cut {
    request: usize,
    fault: Fault,
    stays_down: bool,
}

fn new_key(number: usize) -> String {
    format!("12345678-0000-0000-0000-{number:012}")
}

fn line(product: &str, count: u32) -> Value {
    json!({ "Номенклатура_Key": product, "Количество": count, "Цена": 0 })
}

/// An object that undo has marked for deletion looks like one that was never created.
fn without_stamp(object: Option<Value>, is_new: bool) -> Value {
    let mut object = object.filter(|object| !is_new || object["DeletionMark"] == false);
    if let Some(Value::Object(fields)) = &mut object {
        fields.remove("DataVersion");
    }
    object.into()
}

fn sale(
    gateway: &Gateway,
    key: &str,
    is_posted: bool,
    tool: &'static str,
    mut arguments: Value,
) -> Case {
    let document = json!({
        "Ref_Key": key, "Number": "1", "Date": "2025-03-01T00:00:00", "Организация_Key": NORTH,
        "Склад_Key": MAIN_WAREHOUSE, "Товары": [line(TEA, 1)],
    });
    gateway.base.put(SALES, document);
    if is_posted {
        gateway.base.post(SALES, key);
    }
    arguments["name"] = SALE.into();
    arguments["id"] = key.into();
    let key = key.to_owned();
    let look = move |gateway: &Gateway| {
        let document = without_stamp(gateway.base.get(SALES, &key), false);
        json!([document, gateway.base.movements(STOCK, &key)])
    };
    Case {
        tool,
        arguments,
        look: Box::new(look),
    }
}

fn record(gateway: &Gateway, number: usize, exists: bool, delete: bool) -> Case {
    let period = format!("{}-01-01T00:00:00", 2100 + number);
    let priced = |price| json!({ "Period": period, "Номенклатура_Key": TEA, "Цена": price });
    if exists {
        gateway.base.put(PRICES, priced(1));
    }
    Case {
        tool: "writeInformationRegister",
        arguments: json!({ "name": PRICE, "record": priced(2), "delete": delete }),
        look: Box::new(move |gateway| {
            let mut records = gateway.base.rows(PRICES).into_iter();
            records.find(|record| record["Period"] == period).into()
        }),
    }
}

/// Runs the write once for each way to cut it. `make` gets a number that is new each time.
fn cut_everywhere(steps: &[&str], make: impl Fn(&Gateway, usize) -> Case) {
    let gateway = Gateway::open(ALL_OBJECTS);
    let clean = make(&gateway, 0);
    gateway.base.take_requests();
    gateway.call(clean.tool, clean.arguments);
    let requests = gateway.base.take_requests().len();
    let mut number = 0;
    for request in 1..=requests {
        for (fault, stays_down) in [
            (Fault::CutBefore, false),
            (Fault::CutAfter, false),
            (Fault::CutBefore, true),
            (Fault::CutAfter, true),
            (Fault::BadGatewayAfter, request % 2 == 0),
        ] {
            number += 1;
            let cut = Cut {
                request,
                fault,
                stays_down,
            };
            check(&gateway, &make(&gateway, number), steps, cut);
        }
    }
}

fn check(gateway: &Gateway, case: &Case, steps: &[&str], cut: Cut) {
    let since = jiff::Timestamp::now().to_string();
    let before = (case.look)(gateway);
    cut.plan(gateway);
    let response = gateway.send(case.tool, case.arguments.clone());
    let applied = cut.end(gateway);
    let context = format!("{cut:?}: {}", response.text);

    let details = &response.json()["error"]["details"];
    let list = |name: &str| details[name].as_array().cloned().unwrap_or_default();
    let [made, unknown, not_made] = ["made", "unknown", "not_made"].map(list);
    let outcome = if response.status == 200 {
        assert_eq!(applied, steps.len(), "{context}");
        "made"
    } else if made.is_empty() && unknown.is_empty() {
        assert_eq!(applied, 0, "{context}");
        "not_made"
    } else {
        let possible = made.len()..=made.len() + unknown.len();
        assert!(possible.contains(&applied), "{context}");
        assert_eq!(
            [&made[..], &unknown, &not_made].concat(),
            steps,
            "{context}"
        );
        if made.is_empty() { "unknown" } else { "made" }
    };
    if !cut.stays_down && cut.fault.is_applied() && applied > 0 && unknown != ["repost"] {
        // The base can be asked, and shows every step but a posting of what was posted already.
        assert_eq!(response.status, 200, "{context}");
    }
    let latest = "SELECT write_outcome FROM routegate_journal WHERE writes = 1 ORDER BY time DESC";
    let journalled: String = gateway
        .server
        .state()
        .query_row(latest, [], |row| row.get(0))
        .unwrap();
    assert_eq!(journalled, outcome, "{context}");

    let has_changed = (case.look)(gateway) != before;
    assert_eq!(has_changed, applied > 0, "{context}");
    let rows = gateway.undo_since(&since, &["--apply"]);
    assert_eq!((case.look)(gateway), before, "{context}: {rows:?}");
    let (skipped, undone): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row["action"] == "skip");
    assert_eq!(!undone.is_empty(), has_changed, "{context}: {rows:?}");
    assert!(skipped.len() <= unknown.len(), "{context}: {rows:?}");
}

impl Cut {
    fn plan(self, gateway: &Gateway) {
        gateway.base.take_requests();
        match self.stays_down {
            true => gateway.base.fail_and_stay_down(self.request, self.fault),
            false => gateway.base.fail(self.request, self.fault),
        }
    }

    /// Mends the link, and returns how many writing requests the base has applied.
    fn end(self, gateway: &Gateway) -> usize {
        gateway.base.restore();
        let requests = (1..).zip(gateway.base.take_requests());
        let is_applied = |number: usize| match number.cmp(&self.request) {
            std::cmp::Ordering::Less => true,
            std::cmp::Ordering::Equal => self.fault.is_applied(),
            std::cmp::Ordering::Greater => !self.stays_down,
        };
        requests
            .filter(|(number, request)| request.method != "GET" && is_applied(*number))
            .count()
    }
}

#[test]
fn creating() {
    cut_everywhere(&["create"], |_, number| {
        let name = format!("Партнёр {number}");
        Case {
            tool: "postObject",
            arguments: json!({ "name": PARTNER, "data": { "Description": name } }),
            look: Box::new(move |gateway| {
                let mut partners = gateway.base.rows(PARTNERS).into_iter();
                without_stamp(
                    partners.find(|partner| partner["Description"] == name),
                    true,
                )
            }),
        }
    });
}

#[test]
fn changing_a_posted_document() {
    cut_everywhere(&["update", "repost"], |gateway, number| {
        let change = json!({ "data": { "Комментарий": "Срочно", "Товары": [line(COFFEE, 1)] } });
        sale(gateway, &new_key(number), true, "putObject", change)
    });
}

#[test]
fn posting() {
    cut_everywhere(&["post"], |gateway, number| {
        sale(
            gateway,
            &new_key(number),
            false,
            "setDocumentPosted",
            json!({ "posted": true }),
        )
    });
}

#[test]
fn unposting() {
    cut_everywhere(&["unpost"], |gateway, number| {
        sale(
            gateway,
            &new_key(number),
            true,
            "setDocumentPosted",
            json!({ "posted": false }),
        )
    });
}

#[test]
fn marking_a_posted_document() {
    cut_everywhere(&["unpost", "mark"], |gateway, number| {
        sale(
            gateway,
            &new_key(number),
            true,
            "setDeletionMark",
            json!({ "mark": true }),
        )
    });
}

#[test]
fn restoring_a_posted_version_of_a_marked_document() {
    cut_everywhere(&["update", "post"], |gateway, number| {
        let key = new_key(number);
        let case = sale(
            gateway,
            &key,
            true,
            "restoreObjectVersion",
            json!({ "version": 1 }),
        );
        let marking = json!({ "name": SALE, "id": key, "mark": true });
        gateway
            .server
            .bearer("south")
            .call("setDeletionMark", marking)
            .json();
        case
    });
}

#[test]
fn writing_a_record() {
    for (step, exists, delete) in [
        ("create", false, false),
        ("update", true, false),
        ("delete", true, true),
    ] {
        cut_everywhere(&[step], |gateway, number| {
            record(gateway, number, exists, delete)
        });
    }
}

#[test]
fn setting_a_constant() {
    cut_everywhere(&["update"], |_, number| Case {
        tool: "setConstant",
        arguments: json!({ "name": HEADING, "value": format!("Заголовок {number}") }),
        look: Box::new(|gateway| without_stamp(gateway.base.rows(TITLE).pop(), false)),
    });
}

#[test]
fn undoing() {
    let gateway = Gateway::open(ALL_OBJECTS);
    let mut number = 0;
    // Undo reads twice, and reads back after its PATCH and after its Post.
    for request in 1..=7 {
        for fault in [Fault::CutBefore, Fault::CutAfter] {
            number += 1;
            let since = jiff::Timestamp::now().to_string();
            let change = json!({ "data": { "Товары": [line(COFFEE, 1)] } });
            let case = sale(&gateway, &new_key(number), true, "putObject", change);
            let before = (case.look)(&gateway);
            gateway.call(case.tool, case.arguments.clone());
            let cut = Cut {
                request,
                fault,
                stays_down: true,
            };
            cut.plan(&gateway);
            let run = gateway
                .server
                .run(&["undo", "--user", "north", "--since", &since, "--apply"]);
            let applied = cut.end(&gateway);
            let context = format!("{cut:?}: {}{}", run.stdout, run.stderr);
            if run.stdout.contains("Undone: 1") {
                assert_eq!((case.look)(&gateway), before, "{context}");
            } else {
                let admits_a_change = ["Done: ", "Not known"]
                    .iter()
                    .any(|words| run.stdout.contains(words));
                assert!(applied == 0 || admits_a_change, "{context}");
            }
            let rows = gateway.undo_since(&since, &["--apply"]);
            assert_eq!((case.look)(&gateway), before, "{context}: {rows:?}");
            assert!(gateway.undo_since(&since, &[]).is_empty(), "{context}");
        }
    }
}
