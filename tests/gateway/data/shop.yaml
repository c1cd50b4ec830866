version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups:
  SALES: { profiles: [user] }
  WRITERS: {}
  BOSSES: { profiles: [admin] }
  CALLERS: { profiles: [export_functions] }
users:
  eva: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS], token: eva, attrs: { region: EU } }
  emil: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS], token: emil, attrs: { region: EU } }
  ursula: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS], token: ursula, attrs: { region: US } }
  reader: { groups: [NATIVE_MCP_CLIENT, SALES], token: reader, attrs: { region: EU } }
  locked: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS, CALLERS], token: locked, attrs: { region: EU }, read_only: true }
  nomad: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS], token: nomad }
  boss: { groups: [NATIVE_MCP_CLIENT, SALES, WRITERS, BOSSES, CALLERS], token: boss, attrs: { region: [EU, US] } }
  caller: { groups: [NATIVE_MCP_CLIENT, CALLERS], token: caller }
sources:
  db: { ENGINE: "${DB}" }
routes:
  POST /vault: { groups: [WRITERS], sql: { query: "INSERT INTO vault VALUES ('more')" } }
data:
  read: [SALES]
  write: [WRITERS]
  functions:
    Pricing.Total:
      description: The total of an order
      params: { id: { type: integer, required: true }, pin: { type: string, secret: true } }
      sql:
        result: row
        query: SELECT sum(qty * price) AS total FROM order_lines JOIN products p ON p.id = product_id WHERE order_id = :id
    Staff.Count:
      description: How many are paid
      groups: [BOSSES]
      sql: { query: SELECT count(*) AS n FROM salaries }
  procedures:
    Prices.Raise:
      description: Raises every price
      params: { by: { type: integer, required: true } }
      sql: { query: "UPDATE products SET price = price + :by" }
  objects:
    Catalog.Products: { table: products, title: Teas and wares }
    Catalog.Customers:
      table: customers
      deletion_mark: deleted
      hide: [card_no]
      scope: { region: caller.region }
    Catalog.Salaries: { table: salaries, read: [BOSSES] }
    Document.Quote: { table: quotes }
    Document.Order:
      table: orders
      title: Sales orders
      posted: posted
      deletion_mark: deleted
      based_on: [Document.Quote]
      hide: [cost]
      scope: { region: caller.region }
      sections: { Lines: { table: order_lines, owner: order_id } }
      movements:
        AccumulationRegister.Stock: SELECT product_id, -qty AS qty FROM order_lines WHERE order_id = :id
    AccumulationRegister.Stock: { table: stock, recorder: order_id, dimensions: [product_id], resources: [qty] }
    InformationRegister.Prices: { table: prices, dimensions: [product_id], period: since, resources: [price], hide: [margin] }
    Constant.Currency: { table: settings, column: currency }
    Constant.Vat: { table: settings, column: vat, write: [BOSSES] }
