version: 1
project: { name: Desk, language: en }
mcp: { enabled: true, read_only: false }
groups:
  CLERKS: { profiles: [user] }
  MANAGERS: {}
  OWNERS: { profiles: [admin] }
  READERS: {}
  PAYROLL: {}
users:
  agent: { groups: [NATIVE_MCP_CLIENT, CLERKS, READERS, PAYROLL], token: agent, attrs: { region: north } }
  maria: { groups: [MANAGERS, READERS], token: maria, attrs: { region: north } }
  south: { groups: [MANAGERS, CLERKS, READERS], token: south, attrs: { region: south } }
  blind: { groups: [MANAGERS], token: blind, attrs: { region: north } }
  olga: { groups: [OWNERS, MANAGERS, CLERKS, READERS, PAYROLL], token: olga, attrs: { region: north } }
  auditor: { groups: [MANAGERS], token: auditor, read_only: true }
  clerk: { groups: [CLERKS], token: clerk, attrs: { region: north } }
  outsider: { groups: [NATIVE_MCP_CLIENT], token: outsider }
sources:
  db: { sqlite: data.db, init: data.sql }
  sms: { http: "${SMS}" }
data:
  source: db
  read: [READERS]
  write: [CLERKS]
  objects:
    Catalog.Staff:
      table: staff
      scope: { region: caller.region }
      hide: { salary: { except: [PAYROLL] } }
routes:
  POST /data/putObject: { approve: { by: [MANAGERS] } }
  POST /data/postObject: { approve: { by: [MANAGERS] } }
  POST /refunds:
    type: mcp
    groups: [CLERKS]
    mcp: { code: refund, description: Refunds an order }
    approve: { by: [MANAGERS], when: args.amount > 20, summary: "Refund {{ args.amount }}: {{ args.note }}" }
    params:
      amount: { type: integer, required: true }
      note: { type: string, default: none }
      pin: { type: string, secret: true }
      region: { from: caller.region }
    sql:
      result: row
      query: INSERT INTO refunds (amount, note, pin, region) VALUES (:amount, :note, :pin, :region) RETURNING amount, pin
    undo: { tables: [refunds] }
  POST /raises:
    groups: [CLERKS]
    approve: { by: [MANAGERS] }
    steps:
      - sql: { query: UPDATE staff SET salary = salary + 1 }
      - http: { source: sms, method: POST, path: /send }
  POST /lookups:
    groups: [CLERKS]
    approve: { by: [MANAGERS] }
    steps:
      - http: { source: sms, path: /rate }
      - sql: { query: UPDATE staff SET salary = 0 WHERE id = 1 }
  POST /messages:
    groups: [CLERKS]
    approve: { by: [MANAGERS] }
    http: { source: sms, method: POST, path: /send }
  POST /brief:
    groups: [CLERKS]
    approve: { by: [MANAGERS], expires: 1s }
    sql: { query: DELETE FROM refunds WHERE id = 0 }
