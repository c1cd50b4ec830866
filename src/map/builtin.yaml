# The routes that every gateway has. A route with the same key in the user's map overrides the
# keys that it gives. `x-handler` names code in the gateway, and means nothing in any other map.

POST /mcp:
  type: mcp
  groups: [NATIVE_MCP_CLIENT]
  x-handler: endpoint

GET /mcp:
  type: mcp
  groups: [NATIVE_MCP_CLIENT]
  x-handler: endpoint_refusal

GET /mcp/project:
  type: mcp
  groups: [NATIVE_MCP_CLIENT]
  mcp:
    code: project_info
    description: The name of the project that this gateway serves
  respond:
    json:
      name: "{{ project.name }}"

GET /mcp/module:
  type: mcp
  groups: [NATIVE_MCP_CLIENT]
  mcp:
    code: module_info
    description: The code, version and version date of the gateway itself
  x-handler: build

GET /mcp/orders:
  type: mcp
  groups: [NATIVE_MCP_ORDER]
  mcp:
    code: orders_list
    description: Count the orders, all of them or those of a period
  params:
    date_from:
      type: string
      format: date
      description: The first day of the period, inclusive
    date_to:
      type: string
      format: date
      description: The last day of the period, inclusive
  x-handler: demo_orders

GET /up:
  type: service
  public: true
  x-handler: health

GET /up/mcp:
  type: service
  public: true
  x-handler: gate_state

GET /openapi.json:
  type: service
  groups: [AUTHENTICATED]
  x-handler: openapi

GET /metrics:
  type: service
  profile: admin
  x-handler: metrics

GET /console:
  type: service
  profile: user
  x-handler: console
