version: 1
project: { name: "Shop <i>&amp;</i>" }
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups:
  CLERKS: { profiles: [user] }
  OWNERS: { profiles: [admin] }
users:
  olga: { groups: [NATIVE_MCP_CLIENT, OWNERS, CLERKS], token: olga, password: пароль }
  auditor: { groups: [OWNERS], token: auditor, read_only: true }
  clerk: { groups: [NATIVE_MCP_CLIENT, CLERKS], token: clerk }
  "=<img src=x onerror=alert(1)>": { groups: [CLERKS], token: markup }
  outsider: { groups: [NATIVE_MCP_CLIENT], token: outsider }
sources:
  db: { sqlite: data.db, init: data.sql }
data:
  read: [CLERKS]
  write: [CLERKS]
  objects:
    Catalog.Notes: { table: notes }
routes:
  GET /notes:
    type: mcp
    groups: [CLERKS]
    mcp: { code: find_notes, description: "Finds notes <script>alert(1)</script>" }
    params: { text: { type: string, default: "", description: "<b>A part</b> of the text" } }
    sql: { query: "SELECT id, text, 9007199254740993 AS big FROM notes WHERE instr(text, :text) > 0" }
  POST /notes:
    groups: [CLERKS]
    params: { text: { type: string, required: true }, pin: { type: string, secret: true }, tags: { type: array, items: string, in: query } }
    sql: { query: "INSERT INTO notes (text) VALUES (:text)" }
  DELETE /notes/{id}:
    type: mcp
    groups: [CLERKS]
    mcp:
      code: delete_note
      description: Deletes a note
      confirm: [{ message: Why?, ask: [reason] }, "Delete note {{ args.id }}, as it is {{ args.reason }}?"]
    params: { id: integer, reason: { enum: [old, wrong], required: true } }
    sql: { query: "DELETE FROM notes WHERE id = :id" }
  GET /payroll: { groups: [OWNERS], respond: { text: secret } }
