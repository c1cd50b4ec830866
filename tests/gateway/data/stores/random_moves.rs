//! Compares the gateway with a plain model, over random writes and random moves of parents.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{OUT_OF_SCOPE, RENTAL, RENTALS, Stores};
use crate::support::Engine;

on_both_engines!(the_gateway_agrees_with_a_model_while_parents_move);

const STEPS: i64 = 200;
const USERS: [(&str, &[i64]); 3] = [("ann", &[1]), ("bob", &[2]), ("meg", &[1, 2])];
/// The last copy does not exist.
const COPIES: [i64; 5] = [11, 12, 21, 31, 99];

/// What the database should hold. Each write gives its rental a new amount, which names that write.
struct Model {
    store_of_copy: BTreeMap<i64, i64>,
    /// The copy and the amount of each rental.
    rentals: BTreeMap<i64, (i64, i64)>,
    /// For each amount, the stores in which a rental has been while it had that amount.
    seen_in: BTreeMap<i64, Vec<i64>>,
}

impl Model {
    fn has_copy(&self, scope: &[i64], copy: i64) -> bool {
        self.store_of_copy
            .get(&copy)
            .is_some_and(|store| scope.contains(store))
    }

    fn has_rental(&self, scope: &[i64], id: i64) -> bool {
        self.rentals
            .get(&id)
            .is_some_and(|(copy, _)| self.has_copy(scope, *copy))
    }

    fn note_what_each_store_sees(&mut self) {
        for (copy, amount) in self.rentals.values() {
            self.seen_in
                .entry(*amount)
                .or_default()
                .push(self.store_of_copy[copy]);
        }
    }
}

fn the_gateway_agrees_with_a_model_while_parents_move(engine: Engine) {
    let script =
        "DELETE FROM extra; DELETE FROM rental; UPDATE inventory SET store_id = 2 WHERE id = 31";
    let stores = Stores::open(engine, script, RENTALS);
    let mut model = Model {
        store_of_copy: [(11, 1), (12, 1), (21, 2), (31, 2)].into(),
        rentals: BTreeMap::new(),
        seen_in: BTreeMap::new(),
    };
    let mut runner = TestRunner::deterministic();
    let mut outcomes = BTreeMap::<_, usize>::new();
    for amount in 0..STEPS {
        let choices = (0..USERS.len(), 1..5_i64, 0..COPIES.len(), 0..6);
        let (user, id, copy, action) = choices.new_tree(&mut runner).unwrap().current();
        let (user, scope) = USERS[user];
        let copy = COPIES[copy];
        if action == 0
            && let Some(store) = model.store_of_copy.get_mut(&copy)
        {
            *store = 3 - *store;
            stores.database.run(&format!(
                "UPDATE inventory SET store_id = {store} WHERE id = {copy}"
            ));
        } else {
            let data = json!({ "id": id, "inventory_id": copy, "amount": amount });
            let exists = model.rentals.contains_key(&id);
            let result = if exists {
                stores.put(user, RENTAL, id, data)
            } else {
                stores.post(user, RENTAL, data)
            };
            let refusal = if exists && !model.has_rental(scope, id) {
                Some("NOT_FOUND")
            } else {
                (!model.has_copy(scope, copy)).then_some(OUT_OF_SCOPE)
            };
            if let Some(refusal) = refusal {
                result.fails_with(refusal);
            } else {
                assert_eq!(result.json()["data"]["amount"], amount);
                model.rentals.insert(id, (copy, amount));
            }
            *outcomes.entry(refusal).or_default() += 1;
        }
        model.note_what_each_store_sees();

        let visible = model
            .rentals
            .iter()
            .filter(|(id, _)| model.has_rental(scope, **id));
        let expected: Value = visible.map(|(_, (_, amount))| *amount).collect();
        assert_eq!(
            stores.query(user, "SELECT amount AS x FROM rental ORDER BY id"),
            expected
        );
        if model.has_rental(scope, id) {
            for shown in stores
                .history(user, RENTAL, id, "amount")
                .as_array()
                .unwrap()
            {
                let seen_in = &model.seen_in[&shown.as_i64().unwrap()];
                assert!(
                    seen_in.iter().any(|store| scope.contains(store)),
                    "{user} sees {shown}"
                );
            }
        }
    }
    assert_eq!(
        outcomes.values().filter(|count| **count > 20).count(),
        3,
        "{outcomes:?}"
    );
}
