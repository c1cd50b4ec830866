version: 1
mcp: { enabled: true, read_only: false }
groups:
  OWNERS: { profiles: [admin] }
  STAFF: { profiles: [user] }
  MANAGERS: {}
users:
  agent: { groups: [NATIVE_MCP_CLIENT, STAFF], token: agent, attrs: { store: 1 } }
  clerk: { groups: [STAFF], token: clerk, attrs: { store: 1 } }
  owner: { groups: [OWNERS, STAFF], token: owner, attrs: { store: 1 } }
  manager: { groups: [OWNERS, STAFF, MANAGERS], token: manager, attrs: { store: 1 } }
  neighbour: { groups: [OWNERS, STAFF], token: neighbour, attrs: { store: 2 } }
  outsider: { groups: [OWNERS], token: outsider, attrs: { store: 1 } }
  viewer: { groups: [OWNERS, STAFF], token: viewer, read_only: true, attrs: { store: 1 } }
sources:
  db: { ENGINE: "${DB}" }
  help: { http: "${HELP}" }
routes:
  GET /stock:
    groups: [STAFF]
    cache: 1h
    sql: { source: db, result: row, query: SELECT stock FROM goods WHERE id = 1 }
  GET /tickets:
    groups: [STAFF]
    cache: 1h
    http: { source: help, path: /tickets }
  POST /tickets:
    type: mcp
    groups: [STAFF]
    params:
      pin: { type: string, secret: true }
      store: { from: caller.store }
    http: { source: help, path: /tickets }
    respond: { json: { opened: true } }
    undo:
      http:
        source: help
        method: DELETE
        path: "/tickets/{{ result.id }}"
        query: { by: "{{ caller.name }}", pin: "{{ args.pin or 'none' }}" }
  POST /sales:
    groups: [STAFF]
    params: { count: { type: integer, required: true } }
    sql: { source: db, query: UPDATE goods SET stock = stock - :count WHERE id = 1 }
    undo:
      sql: { source: db, query: UPDATE goods SET stock = stock + :count WHERE id = 1 }
  POST /counts:
    groups: [STAFF]
    params:
      stock: { type: integer, required: true }
      store: { from: caller.store, type: integer }
    sql: { source: db, query: UPDATE goods SET stock = :stock WHERE id = 1 AND store = :store }
    undo: { tables: [goods] }
  POST /notes:
    groups: [STAFF]
    sql: { source: db, query: UPDATE goods SET name = 'noted' WHERE id = 2 }
data:
  source: db
  read: [STAFF]
  write: [STAFF]
  objects:
    Catalog.Goods: { table: goods }
