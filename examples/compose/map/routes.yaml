# The map that compose.yaml serves. No user has a token until you create one.
version: 1

project:
  name: Tea stock

api:
  # Docker's networks are private, and the replicas publish no port of their own.
  trusted_proxies: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16]

mcp:
  enabled: true
  read_only: false

state:
  postgres: "${STATE_URL}"
  redis: "${REDIS_URL}"

groups:
  SALES: {}
  OWNERS:
    profiles: [admin]

users:
  agent:
    groups: [NATIVE_MCP_CLIENT, SALES]
  owner:
    groups: [OWNERS, SALES]

sources:
  shop:
    postgres: "${SHOP_URL}"

routes:
  GET /products:
    type: mcp
    groups: [SALES]
    mcp:
      code: list_products
      description: List the teas, each with the number of packs in stock
    sql:
      query: SELECT id, name, stock FROM products ORDER BY id

  POST /products/{id}/reservations:
    type: mcp
    groups: [SALES]
    mcp:
      code: reserve_pack
      description: Take one pack of a tea from the stock
    params:
      id:
        type: integer
        description: The tea's id
    limits:
      rate: 10/h # the replicas count together
    sql:
      result: row
      query: UPDATE products SET stock = stock - 1 WHERE id = :id RETURNING id, stock
