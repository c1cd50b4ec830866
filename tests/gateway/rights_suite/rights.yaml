# The rights, which are the same for every store. Each fixture extends this map with its source.
version: 1
mcp: { enabled: true, read_only: false, builtin_tools: false }
groups:
  READERS: { profiles: [user] }
  WRITERS: {}
  POSTERS: {}
  BOSSES: {}
  ADMINS: { profiles: [admin] }
data:
  read: [READERS]
  write: [WRITERS]
  objects:
    Catalog.Customers:
      scope: { Region: caller.region }
      hide: { Card: {}, Phone: { except: [BOSSES] } }
    Catalog.Products: { write: [BOSSES] }
    Catalog.Staff: { read: [BOSSES] }
    Catalog.Agents: { hide: [Description] }
    Document.Order:
      scope: { Region: caller.region }
      hide: [Margin, Cost]
    Document.Invoice:
      scope: { Customer_Key.Region: caller.region }
    Document.Transfer: { title: Goods that are sent to a region }
    AccumulationRegister.Stock:
      scope: { Region: caller.region }
      hide: [Cost]
    AccumulationRegister.Debts:
      write: [POSTERS]
      scope: { Customer_Key.Region: caller.region }
    AccumulationRegister.Transit:
      scope: { Region: caller.region }
    InformationRegister.Prices:
      scope: { Region: caller.region }
      hide: [Margin]
    InformationRegister.Limits:
      scope: { Customer_Key.Region: caller.region }
    Constant.Currency: { write: [BOSSES] }
users:
  north: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, POSTERS], token: north, attrs: { region: north } }
  south: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, POSTERS], token: south, attrs: { region: south } }
  both: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, POSTERS], token: both, attrs: { region: [north, south] } }
  boss: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, POSTERS, BOSSES], token: boss, attrs: { region: [north, south, west] } }
  clerk: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS], token: clerk, attrs: { region: north } }
  reader: { groups: [NATIVE_MCP_CLIENT, READERS], token: reader, attrs: { region: north } }
  locked: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, BOSSES], token: locked, read_only: true, attrs: { region: north } }
  nomad: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS], token: nomad }
  nowhere: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, POSTERS], token: nowhere, attrs: { region: [] } }
  admin: { groups: [NATIVE_MCP_CLIENT, READERS, WRITERS, ADMINS], token: admin, attrs: { region: north } }
