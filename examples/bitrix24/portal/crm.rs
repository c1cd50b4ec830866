//! The methods `crm.item.*`, for deals and contacts. An employee sees only their own items.

use serde_json::{Map, Value, json};

use super::access::ADMINISTRATOR;
use super::server::Refusal;

const DEAL: u64 = 2;
const CONTACT: u64 = 3;
const PAGE_SIZE: usize = 50;

type Item = Map<String, Value>;

/// An item's id is its position in the list, counted from 1.
pub struct Crm {
    deals: Vec<Item>,
    contacts: Vec<Item>,
}

impl Crm {
    /// The employee 7 has 120 deals, and the employee 8 has 10. Each has one contact.
    pub fn sample() -> Self {
        let mut crm = Self {
            deals: Vec::new(),
            contacts: Vec::new(),
        };
        for number in 1..=130 {
            let fields = json!({ "title": format!("Order {number}"), "opportunity": number * 10 });
            add(&mut crm.deals, DEAL, 7 + number / 121, &fields);
        }
        for (owner, name) in [(7, "Buyer"), (8, "Supplier")] {
            add(&mut crm.contacts, CONTACT, owner, &json!({ "name": name }));
        }
        crm
    }

    pub fn call(&mut self, method: &str, user: u64, input: &Value) -> Result<Value, Refusal> {
        let (kind, items) = match input["entityTypeId"].as_u64() {
            Some(DEAL) => (DEAL, &mut self.deals),
            Some(CONTACT) => (CONTACT, &mut self.contacts),
            _ => return Err(Refusal::new(400, "NOT_FOUND", "No such type of item")),
        };
        let item = match method {
            "crm.item.list" => return list(items, kind, user, input),
            "crm.item.get" => find(items, user, input)?,
            "crm.item.add" => add(items, kind, user, &input["fields"]),
            "crm.item.update" => update(find(items, user, input)?, &input["fields"]),
            _ => {
                return Err(Refusal::new(
                    404,
                    "ERROR_METHOD_NOT_FOUND",
                    "No such method",
                ));
            }
        };
        Ok(json!({ "result": { "item": item } }))
    }
}

fn blank(kind: u64, id: usize, owner: u64) -> Item {
    let item = if kind == DEAL {
        json!({
            "id": id, "assignedById": owner, "title": "", "stageId": "NEW", "opportunity": 0,
            "currencyId": "EUR", "contactId": null, "comments": null,
        })
    } else {
        json!({
            "id": id, "assignedById": owner, "name": "", "lastName": "", "post": null,
            "comments": null, "fm": [],
        })
    };
    item.as_object().cloned().unwrap_or_default()
}

fn may_read(item: &Item, user: u64) -> bool {
    user == ADMINISTRATOR || item["assignedById"] == user
}

/// Both failures have the status 400.
fn find<'a>(items: &'a mut [Item], user: u64, input: &Value) -> Result<&'a mut Item, Refusal> {
    match items.iter_mut().find(|item| item["id"] == input["id"]) {
        Some(item) if may_read(item, user) => Ok(item),
        Some(_) => Err(Refusal::new(400, "ACCESS_DENIED", "Access denied")),
        None => Err(Refusal::new(400, "NOT_FOUND", "Item not found")),
    }
}

fn add<'a>(items: &'a mut Vec<Item>, kind: u64, owner: u64, fields: &Value) -> &'a mut Item {
    let position = items.len();
    items.push(blank(kind, position + 1, owner));
    update(&mut items[position], fields)
}

/// An unknown field is ignored without a word.
fn update<'a>(item: &'a mut Item, fields: &Value) -> &'a mut Item {
    for (name, value) in fields.as_object().into_iter().flatten() {
        match (name.as_str(), item.get_mut(name)) {
            ("id", _) | (_, None) => {}
            ("fm", Some(Value::Array(channels))) => {
                channels.extend(value.as_array().into_iter().flatten().cloned());
                channels.extend(value.get("n0").cloned());
            }
            (_, Some(stored)) => *stored = value.clone(),
        }
    }
    item
}

fn list(items: &[Item], kind: u64, user: u64, input: &Value) -> Result<Value, Refusal> {
    let mut found: Vec<_> = items.iter().filter(|item| may_read(item, user)).collect();
    for (key, wanted) in input["filter"].as_object().into_iter().flatten() {
        let field = key.trim_start_matches(['%', '=']);
        if !blank(kind, 0, 0).contains_key(field) {
            return Err(Refusal::new(400, "INVALID_ARG_VALUE", "Unknown field"));
        }
        let lowercase = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
        found.retain(|item| {
            if key.starts_with('%') {
                lowercase(&item[field]).contains(&lowercase(wanted))
            } else {
                item[field] == *wanted
            }
        });
    }
    let start = input["start"].as_u64().unwrap_or(0) as usize;
    let page = found.iter().skip(start).take(PAGE_SIZE);
    let page: Vec<_> = page.map(|item| selected(item, &input["select"])).collect();
    let end = start + page.len();
    let mut answer = json!({ "result": { "items": page }, "total": found.len() });
    if end < found.len() {
        answer["next"] = end.into();
    }
    Ok(answer)
}

/// Phones and e-mail addresses come only with `*`.
fn selected(item: &Item, select: &Value) -> Item {
    let has = |name: &str| {
        select
            .as_array()
            .is_none_or(|all| all.contains(&name.into()))
    };
    let mut item = item.clone();
    item.retain(|name, _| has("*") || (has(name) && name != "fm"));
    item
}
