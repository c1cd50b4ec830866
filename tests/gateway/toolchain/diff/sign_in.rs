//! Tests what `diff` reports about `auth`.

use super::changes;

const MAP: &str = "version: 1
mcp: { enabled: true, builtin_tools: false }
groups: { SUPPORT: {}, BOSSES: {}, TRAINEES: {} }
users:
  anna: { groups: [SUPPORT], password: '${A}' }
  boris: { groups: [SUPPORT] }
auth:
  jwt:
    issuer: https://id.example
    audience: https://gw.example/api/mcp
    jwks_url: https://id.example/keys
    scopes: [mcp]
    user_claim: email
    groups: { Helpdesk: [SUPPORT] }
  sign_in:
    url: https://gw.example
    token_lifetime: 1h
    provider:
      issuer: 'https://id.example'
      client_id: gateway
      client_secret: '${SECRET}'
      user_claim: sub
      groups: { Support Team: [SUPPORT], New Staff: [TRAINEES] }
routes:
  GET /orders: { groups: [SUPPORT], respond: { text: a } }
  GET /payroll: { groups: [BOSSES], respond: { text: a } }
";

fn edited(before: &str, after: &str) -> String {
    assert_eq!(MAP.matches(before).count(), 1, "{before}");
    MAP.replace(before, after)
}

/// Returns the map without the lines from the one that has `first` to the one before `next`.
fn without(first: &str, next: &str) -> String {
    let (head, rest) = MAP.split_once(first).unwrap();
    let (_, tail) = rest.split_once(next).unwrap();
    format!("{head}{next}{tail}")
}

/// Returns the changes of `auth`, each as its kind and subject.
fn auth_changes(old: &str, new: &str) -> Vec<String> {
    let heads = changes(old, new).into_iter();
    let heads = heads.map(|change| change.split(':').next().unwrap().to_owned());
    heads.filter(|head| head.contains(" auth.")).collect()
}

#[test]
fn each_widening_narrows_in_reverse() {
    let provider = "auth.sign_in.provider";
    let no_password = |map: &str| map.replace(", password: '${A}'", "");
    let map = || MAP.to_owned();
    for (old, new, subject) in [
        (without("  jwt:", "  sign_in:"), map(), "auth.jwt"),
        (without("  sign_in:", "routes:"), map(), "auth.sign_in"),
        (without("    provider:", "routes:"), map(), provider),
        (edited("      user_claim: sub\n", ""), map(), provider),
        (map(), edited("    scopes: [mcp]\n", ""), "auth.jwt"),
        (edited("[mcp]", "[mcp, more]"), map(), "auth.jwt"),
        (map(), edited("desk: [", "desk: [BOSSES, "), "auth.jwt"),
        (map(), edited("{ Help", "{ A: SUPPORT, Help"), "auth.jwt"),
        (map(), edited("Team: [", "Team: [BOSSES, "), provider),
        (
            edited("{ Helpdesk: [SUPPORT] }", "{ SUPPORT: [SUPPORT] }"),
            edited("    groups: { Helpdesk: [SUPPORT] }\n", ""),
            "auth.jwt",
        ),
    ] {
        let [old, new] = [no_password(&old), no_password(&new)];
        let found = [auth_changes(&old, &new), auth_changes(&new, &old)];
        let expected = ["widened", "narrowed"].map(|kind| [format!("{kind} {subject}")]);
        assert_eq!(found, expected, "{old}{new}");
    }
}

#[test]
fn another_address_issuer_or_claim_widens_in_both_directions() {
    let provider = "auth.sign_in.provider";
    for (before, after, subject) in [
        ("issuer: https://id", "issuer: https://other", "auth.jwt"),
        ("scopes:", "resource: https://b\n    scopes:", "auth.jwt"),
        ("user_claim: email", "user_claim: oid", "auth.jwt"),
        ("    user_claim: email\n", "", "auth.jwt"),
        (" url: https://gw", " url: https://other", "auth.sign_in"),
        ("'https://id", "'https://other", provider),
        ("client_id: gateway", "client_id: other", provider),
        ("user_claim: sub", "user_claim: email", provider),
        ("client_id:", "groups_claim: r\n      client_id:", provider),
        (
            "client_id:",
            "params: { hd: a }\n      client_id:",
            provider,
        ),
        ("client_id:", "scopes: [roles]\n      client_id:", provider),
    ] {
        let new = edited(before, after);
        let found = [auth_changes(MAP, &new), auth_changes(&new, MAP)];
        let expected = [(); 2].map(|()| [format!("widened {subject}")]);
        assert_eq!(found, expected, "{after}");
    }
}

#[test]
fn a_longer_lifetime_is_to_review_and_a_shorter_one_narrows() {
    let new = edited("lifetime: 1h", "lifetime: 2h\n    grant_lifetime: 7d");
    assert_eq!(
        changes(MAP, &new),
        [
            "narrowed auth.sign_in: its `grant_lifetime` is shorter []",
            "review auth.sign_in: its `token_lifetime` is longer []",
        ]
    );
}

#[test]
fn writing_out_a_default_changes_nothing() {
    let new = edited("lifetime: 1h", "lifetime: 60m\n    grant_lifetime: 30d").replace(
        "scopes:",
        "resource: https://gw.example/api/mcp\n    scopes:",
    );
    assert_eq!(changes(MAP, &new), [""; 0]);
}

#[test]
fn a_mapping_shows_who_gains_which_route() {
    assert_eq!(
        changes(MAP, &edited("Team: [", "Team: [BOSSES, ")),
        [
            "widened auth.sign_in.provider: the claimed `Support Team` now gives `BOSSES` []",
            "widened GET /payroll: gained (in BOSSES) \
             [\"a person from the provider with Support Team\"]",
        ]
    );
}

#[test]
fn a_group_that_no_mapping_gives_has_no_members() {
    let new = edited("orders: { groups: [", "orders: { groups: [BOSSES, ");
    assert_eq!(
        changes(MAP, &new),
        ["review GET /orders: opened to `BOSSES`, which has no members []"]
    );
}

#[test]
fn losing_a_mapped_group_widens_a_route_that_tests_for_it() {
    let text = "{ text: \"{{ 'some' if 'TRAINEES' in caller.groups else 'all' }}\" }";
    let old = MAP.replacen("{ text: a }", text, 1);
    let found = changes(&old, &old.replace(", New Staff: [TRAINEES]", ""));
    let is_gain = |change: &String| {
        change.starts_with("widened GET /orders") && change.contains("Support Team and New Staff")
    };
    assert!(found.iter().any(is_gain), "{found:#?}");
}

#[test]
fn a_user_without_credentials_counts_when_added_and_when_removed() {
    let fewer = edited("  boris: { groups: [SUPPORT] }\n", "");
    let about_boris = |old: &str, new: &str| {
        let mut found = changes(old, new);
        found.retain(|change| change.contains("user boris"));
        found
    };
    assert_eq!(about_boris(&fewer, MAP), ["widened user boris: added []"]);
    assert_eq!(
        about_boris(MAP, &fewer),
        [
            "widened user boris: a person of this name now has the groups that `auth.sign_in.provider` gives []",
            "narrowed user boris: removed []",
            "review user boris: a person of this name now has the groups that `auth.jwt` gives []",
        ]
    );
}

#[test]
fn removing_the_provider_lets_passwords_sign_clients_in() {
    assert_eq!(
        auth_changes(MAP, &without("    provider:", "routes:")),
        ["narrowed auth.sign_in.provider", "review auth.sign_in"]
    );
}

#[test]
fn a_read_only_user_who_is_no_longer_matched_may_gain_writes() {
    let old = edited("boris: {", "boris: { read_only: true,");
    let found = changes(&old, &old.replace("    user_claim: email\n", ""));
    let about = |user: &str| {
        let change = found
            .iter()
            .find(|change| change.contains(&format!(" user {user}: ")));
        change.unwrap().split(' ').next().unwrap()
    };
    assert_eq!(["anna", "boris"].map(about), ["review", "widened"]);
}

#[test]
fn letting_the_jwts_of_users_write_widens() {
    let old = edited("scopes: [mcp]", "scopes: [mcp]\n    read_only: true");
    assert_eq!(auth_changes(&old, MAP), ["widened auth.jwt"]);
}
