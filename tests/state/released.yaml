# The map that `record.py` serves, and that the tests serve over its dumps. Later releases must load it as it is.
version: 1
project: { language: en }
mcp: { enabled: true, read_only: false, builtin_tools: false }
journal: { keep: 36500d }
state: { postgres: "${STATE:-}" }
groups:
  SALES: { profiles: [user, export_functions] }
  OWNERS: { profiles: [admin] }
users:
  agent: { groups: [NATIVE_MCP_CLIENT, SALES], token: agent, attrs: { region: north } }
  clerk: { groups: [NATIVE_MCP_CLIENT, SALES], token: clerk, attrs: { region: north } }
  owner: { groups: [NATIVE_MCP_CLIENT, SALES, OWNERS], token: owner, attrs: { region: north } }
sources:
  db: { ENGINE: "${DB}" }
  bank: { http: "${BANK}" }
x-payment: &payment
  groups: [SALES]
  params: { answer: { type: string, required: true, in: query } }
  http: { source: bank, path: /pay }
routes:
  GET /notes: { groups: [SALES], sql: { source: db, query: SELECT text FROM notes } }
  POST /notes:
    type: mcp
    groups: [SALES]
    mcp: { code: add_note, description: Adds a note }
    params: { text: { type: string, required: true }, pin: { type: string, secret: true } }
    sql: { source: db, query: "INSERT INTO notes (text) VALUES (:text)" }
  DELETE /notes:
    type: mcp
    groups: [SALES]
    mcp: { code: clear_notes, description: Removes every note, confirm: Remove them all? }
    sql: { source: db, query: DELETE FROM notes }
  POST /broken: { groups: [SALES], sql: { source: db, query: "INSERT INTO notes (text) VALUES (no_such_function())" } }
  POST /echo: { groups: [SALES], respond: { text: Hello } }
  POST /pay: *payment
  POST /pay-briefly: { <<: *payment, limits: { max_response: 4B } }
data:
  source: db
  read: [SALES]
  write: [SALES]
  functions:
    Notes.Count: { description: Counts the notes, sql: { source: db, query: SELECT count(*) AS n FROM notes } }
  procedures:
    Notes.Sign: { description: Adds a signature, sql: { source: db, query: "INSERT INTO notes (text) VALUES ('signed')" } }
  objects:
    Catalog.Customers: { table: customers, deletion_mark: deleted, hide: [card], scope: { region: caller.region } }
    Document.Order:
      table: orders
      posted: posted
      deletion_mark: deleted
      hide: [cost]
      scope: { region: caller.region }
      sections: { Lines: { table: lines, owner: order_id } }
      movements:
        AccumulationRegister.Stock: SELECT item, -qty AS qty FROM lines WHERE order_id = :id
    AccumulationRegister.Stock: { table: stock, recorder: order_id, dimensions: [item], resources: [qty] }
    InformationRegister.Prices: { table: prices, dimensions: [item], resources: [price], hide: [margin] }
    Constant.Currency: { table: settings, column: currency }
