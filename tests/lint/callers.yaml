groups:
#< missing-key: `version`
  SALES: { title: Sales, east }
#                        ^ unquoted-value: quote the value that holds the comma
  OPS: { title: Operations, profiles: [admin, root] }
#                                             ^ invalid-value: `export_functions`
users:
  typo: { groups: [SALES, SALE] }
#                         ^ unknown-group: did you mean `SALES`?
  title: { groups: Operations }
#                  ^ unknown-group: the title of `OPS`
  commas:
    groups: SALES, OPS
#           ^ unknown-group: as a list
  direct: { profiles: [admin] }
#           ^ unknown-key: only through groups
  literal: { token: abc }
#                   ^ literal-secret: written in the map
  fallback: { password: "${WORD:-abc}" }
#                       ^ literal-secret: `routegate password`
  short: { token: "sha256:abc" }
#                 ^ invalid-value: 64 hex digits
  cut: { password: "$argon2id$v=19$m=19456" }
#                  ^ invalid-value: not a whole one
  open: { token: "${OPEN" }
#                ^ invalid-variable: not closed
  first: { token: "${SAME}", password: "${SAME:-}" }
  second: { token: "${SAME}" }
# ^ shared-token: same token as `first`
  "a:b": {}
# ^ invalid-value: Basic
  named: { attrs: { name: x, region: EU } }
#                   ^ invalid-value: `caller.name`
