version: 1
mcp: { enabled: true, path: /rpc }
users:
  agent: { groups: [NATIVE_MCP_CLIENT] }
x-open: &open { public: true, respond: { text: ok } }
x-tool: &tool { <<: *open, type: mcp }
routes:
  /no-method: *open
# ^ route-key: not a method and a path
  FETCH /a: *open
# ^ route-key: unknown method
  GET /a/:id: *open
# ^ route-key: `{name}`
  GET /a?x=1: *open
# ^ route-key: under `params`
  GET /a/{id}: *open
  get /a/{key}/: *open
# ^ duplicate: defined twice
  GET /rpc: *open
# ^ route-conflict: same requests
  GET /silent: { respond: { text: ok } }
# ^ missing-access: who may call it
  GET /nobody: { groups: [], profile: user, respond: { text: ok } }
#                ^ missing-access: names no group
  GET /both: { public: true, groups: [AUTHENTICATED], respond: { text: ok } }
#                            ^ conflicting-keys: beside `public`
  GET /idle: { public: true }
# ^ missing-handler: no handler
  GET /off: { enabled: false, public: true }
  GET /mcp/order: { enabled: false }
# ^ ignored-override: did you mean `GET /mcp/orders`
  GET /writer: { <<: *open, read_only: false }
#                                      ^ invalid-value: cannot be made a writing route
  POST /cached: { <<: *tool, cache: 30s }
#                                   ^ invalid-value: only a reading route
  POST /bypass: *open
# ^ read-only-bypass: `agent`
  POST /search: { <<: *open, read_only: true }
  GET /up: { type: api }
#                  ^ invalid-override: type cannot change
  POST /mcp: { params: { x: string } }
#                        ^ invalid-override: takes no arguments
  GET /plain: { <<: *open, mcp: { code: plain, description: d } }
#                          ^ ignored-publication: `type: mcp`
  GET /spaced: { <<: *tool, mcp: { code: a b, description: d } }
#                                        ^ tool-code: 1 to 64
  GET /taken: { <<: *tool, mcp: { code: module_info, description: d } }
#                                       ^ duplicate: used twice
  GET /mute: { <<: *tool, mcp: { code: mute } }
#                         ^ missing-key: `description`
