version: 2
#        ^ invalid-value: only `version: 1`
projekt: { language: de }
#< unknown-key: did you mean `project`?
#                    ^ invalid-value: `en`, `ru`
api:
  enabled:
# ^ wrong-type: found no value
  base_path: https://gw.example/api
#            ^ invalid-value: no host
  cors:
    origins: [https://app.example, app.example/page]
#                                  ^ invalid-value: scheme and host
    headers: X-A, X-B
#            ^ invalid-value: each name apart
mcp:
  enabled: maybe
#          ^ invalid-value: `true` or `false`
  readOnly: false
# ^ unknown-key: did you mean `read_only`?
  server_name: ${NAME}
#              ^ unexpanded-variable: not expanded here
  instructions: !include notes.md
#                        ^ syntax: tags
  license: { expires: 01/02/2027 }
#                     ^ invalid-value: 2027-12-31
  path: /rpc
  path: /other
# ^ duplicate: defined twice
limits:
  timeout: 30
#          ^ invalid-value: with a unit
  max_body: 1.5 MiB
  max_response: lots
#               ^ invalid-value: `4MiB`
  rate: 600
#       ^ invalid-value: `600/min`
journal: { keep: 90 }
#                ^ invalid-value: with a unit
auth: { jwt: { issuer: a, jwks_file: b } }
#       ^ missing-key: needs `audience`
data: {}
#< missing-key: needs `read`
include: [missing.yaml, "none/*.yaml"]
#         ^ unreadable-file: cannot read
