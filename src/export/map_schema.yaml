# The keys of a map, for editors. Each reads `KIND | description`, and `!` after a key makes it required.
# A kind is a section of this file, `text`, `flag`, `count`, `any`, `list of KIND`, `named KIND` or `one of WORDS`.
# `KIND or KIND` accepts either.

map:
  version!: version | The format of the map, which is 1
  extends: list of text | The maps that this one is laid over. Later ones win
  project: project | The project's name and language
  api: api | How routes are served over HTTP
  mcp: mcp | The MCP gateway. Without this section it is not installed
  limits: map_limits | The defaults for every call, and the memory that all calls share
  include: list of text | Files, or patterns such as routes.d/*.yaml, that add routes, sources, groups and users
  groups: named group | The groups that routes are opened to
  users: named user | Who may sign in
  sources: named source | The databases, HTTP services and OData services behind the routes
  routes: named route | Each route, under a key such as GET /orders/{id}
  auth: auth | Sign-in by OAuth, with an outside issuer or the gateway's own
  journal: journal | The record of calls
  state: state | The stores that replicas share
  data: data | A database or an OData service described as business objects
  approvals: approvals | How approvers learn of a request
approvals:
  notify: step | An http step that is sent for each new request, and sees request
project:
  name: text | What tools and templates call the project
  language: one of en ru | The language of messages to callers
api:
  enabled: flag | False makes every route answer 404
  base_path: text | The prefix of every route, /api by default
  service_routes: flag | Whether routes of type service are served
  cors: cors | The web pages that may call through a browser
  trusted_proxies: list of text | Addresses or networks whose X-Forwarded-For is believed
cors:
  origins: list of text | Each as https://app.example, or *
  headers: list of text | Further request headers to allow
mcp:
  enabled: flag | Serves the routes of type mcp. False by default
  read_only: flag | Blocks the writing routes of type mcp. True by default
  license: license | A switch that closes the gateway. Absent means licensed
  path: text | The endpoint, below the base path. /mcp by default
  server_name: text | The name that clients are told
  instructions: text | What clients pass to their model
  builtin_tools: flag | False removes project_info, module_info and orders_list
  ignore_arguments: list of text | Names to drop from every tool call
  ignore_empty: flag | An empty string for an optional argument of a reading tool counts as absent. False by default
  max_result: text | The most text in a tool's result, such as 64KiB. A longer result is cut
  toolsets: named list of text | Parts of the catalogue that a client chooses with ?toolset=NAME. Each lists codes, or patterns such as order_*
  search: flag | Shows clients a few tools that find and call all the others
  confirm_timeout: text | How long a person has to answer a confirmation, 5m by default
  sessions: flag | Gives clients of 2025 confirmations and list-change notifications over HTTP. False by default
license:
  active: flag | False closes the gateway
  expires: text | The last good day in UTC, such as 2027-12-31
  file: text | A file that must exist and not be empty
limits:
  timeout: text | When the work is cancelled, such as 30s
  max_body: text | The largest request, such as 4MiB
  max_response: text | The largest answer, such as 4MiB
  rate: text | How often, such as 600/min
  concurrent: count | How many calls at once
map_limits:
  timeout: text | When the work is cancelled, such as 30s
  max_body: text | The largest request, such as 4MiB
  max_response: text | The largest answer, such as 4MiB
  rate: text | How often, such as 600/min
  concurrent: count | How many calls at once
  memory: text | What all requests and unsent answers may take together, such as 256MiB
group:
  title: text | A name for people
  profiles: list of one of user admin export_functions | What its members get. admin includes user
user:
  groups: list of text | The groups that the user is in
  token: text | A Bearer token, as "${VARIABLE}" or sha256:HEX
  password: text | A Basic password, as "${VARIABLE}" or an Argon2 hash
  secrets: named text | This user's values for ${secret:NAME} in a source
  read_only: flag | Blocks every writing route for this user
  attrs: named any | Values for `from` and `scope`
  limits: limits | This user's own limits
source:
  sqlite: text | The path of a SQLite file
  postgres: text | A PostgreSQL URL
  mysql: text | A MySQL or MariaDB URL
  http: text | The base URL of an HTTP service
  odata: text | The root URL of an OData service, such as a 1C base
  mcp: list of text | The URL of another MCP server, or the command that starts one, as a list
  env: named text | The variables that the command gets
  per_caller: flag | Gives each caller a session or a process of their own
  idle_timeout: text | Ends a session or a process that has had no call for this long. 5m by default
  metadata: text | A saved copy of the OData service's $metadata
  init: text | A SQL script that creates the SQLite file if it is missing
  headers: named text | Sent with every request to the service
  user: text | The name for Basic authentication at the service
  password: text | The password for Basic authentication at the service
  oauth: oauth | How the gateway gets access tokens for the service
  connections: count | The most connections to open. 16 by default for a database
  rate: text | The most requests that the service gets from all callers together, such as 2/s
  retry: count | How many times to repeat a read after a failure that may pass. 0 by default
  redirects: one of none slash same_origin | Which redirects to follow. By default, only a slash added or dropped at the end
  proxy: text | The URL of an HTTP proxy. An empty text means none
  pins: named text | Fills the placeholder or parameter of this name in each route, with text, "${VARIABLE}" or caller.ATTR
  errors: list of error_rule | Rules that find an error in the service's answer. The first that holds decides
error_rule:
  when!: text | A condition over result and response, without braces
  code!: one of INVALID_ARGUMENT FORBIDDEN NOT_FOUND CONFLICT TOO_LARGE RATE_LIMITED UPSTREAM_ERROR SOURCE_UNAVAILABLE | The caller's error code
  message: text | A template for the caller's message
oauth:
  token_url!: text | The URL of the token endpoint
  method: one of POST GET | The method of the token request. POST by default
  client_id!: text | The id of the gateway as a client
  client_secret: text | The client's secret, as "${VARIABLE}". A public client has none
  client_auth: one of basic body | Where the id and the secret are sent. basic by default, and body with GET
  refresh_token: text | The first refresh token, as "${VARIABLE}". Without it, the grant is client credentials
  scopes: list of text | The scopes to ask for
  params: named text | More fields of the token request, such as audience
  query_param: text | The query parameter that carries the access token, in place of Authorization
route:
  type: one of api mcp service | Only a route of type mcp can be a tool. api by default
  enabled: flag | False removes the route
  groups: list of text | A caller needs any one of these
  profile: one of user admin export_functions | A caller needs this profile
  public: flag | Opens the route to anyone, with no sign-in
  read_only: flag | True marks a route that only reads, though its method is not GET
  mcp: publication | Publishes the route to agents
  params: named param | Each argument, as a JSON Schema or the name of a type
  sql: sql | Runs SQL on a database
  http: http | Sends a request to an HTTP service
  forward: forward | Asks another MCP server for a tool, a resource or a prompt
  steps: list of step | Runs statements, requests and checks in order
  page: page or upstream_page | Splits the rows of a reading route into pages
  undo: undo | How a call of a writing route is undone
  respond: respond | Shapes the answer
  limits: limits | This route's own limits
  cache: text | How long a reading route's answers are kept, such as 30s
  approve: approve | Makes a call wait until another person approves it
approve:
  by!: list of text | The groups whose members may approve
  when: text | A condition without braces. By default every call needs approval
  summary: text | A template of what the approver reads
  expires: text | How long a request waits, 24h by default
publication:
  code: text | The tool's name, unique in the map
  description: text | What it does. Agents choose by it
  title: text | A name for people
  destructive: flag | Tells clients whether it may destroy data
  idempotent: flag | Tells clients that repeating it changes nothing more
  output: schema | A JSON Schema that every successful answer must fit
  kind: one of tool resource prompt | What the route is published as. tool by default
  uri: text | A resource's URI, or a template such as shop://orders/{id}
  confirm: list of question | What the client asks its person before the route runs
  complete: named completion | For an argument of a prompt or resource, the route that suggests its values
question:
  message: text | A template of what the person reads
  ask: list of text | The params that the person fills in, and the agent cannot send
  key: text | The question's name in the protocol, confirm by default
completion:
  route!: text | The key of a reading route, such as GET /customers
  field: text | The member of each row that is the value. The first by default
  argument: text | That route's argument for what has been typed
param:
  in: one of path query body header whole_body | Where it travels over plain HTTP
  from: text | caller.name or caller.ATTR, which the gateway fills and no caller can send
  secret: flag | Masks it in the journal and the log
  as: text | Its name at the upstream
  style: one of simple label matrix form spaceDelimited pipeDelimited deepObject | Its form at the upstream, as in OpenAPI
  explode: flag | Whether each item is sent apart, as in OpenAPI
schema:
  type: list of one of string integer number boolean array object null | The type of the value
  required: any | True if it must be given, or a list of an object's required fields
  description: text | What it means. Agents read this
  default: any | Its value when it is absent
  enum: any | The values that it may have
  format: text | Such as date, date-time, email or uuid
  items: schema | The schema of an array's items
  properties: named schema | The schemas of an object's fields
sql:
  source: text | The database, if the map has several
  query: list of query | A statement with :name for each argument, or a list that is one transaction
  file: text | A file that holds the statements
  result: one of rows row | row answers with the first row, or 404
  must_affect: flag | Rolls back with 404 if no row is changed
  max_affected: count | Rolls back with 409 if more rows are changed
page:
  key!: list of text | The column or columns that tell one row from another
  sort: list of text | The columns that a caller may sort by
undo:
  tables: list of text | The tables whose changed rows are recorded, on SQLite or PostgreSQL
  sql: sql | SQL that takes a call back. It can use :result.NAME
  http: http | A request that takes a call back. It sees the call's args, result and steps
  forward: forward | A tool of another MCP server that takes a call back
  steps: list of step | Steps that take a call back
upstream_page:
  items!: text | A template that gives the rows of the upstream's answer
  next!: text | A template that gives the token or the URL of the next page
  as: text | The parameter that takes the token. Without it, next is a URL
query:
  query: text | The statement
  file: text | A file that holds the statement
  must_affect: flag | Rolls back with 404 if it changes no row
  max_affected: count | Rolls back with 409 if it changes more rows
http:
  source: text | The service, if the map has several
  method: one of GET POST PUT PATCH DELETE | The route's own by default
  path: text | Below the source's URL, with {name} for an argument. The route's own by default
  query: named any | Replaces the automatic query string. Values are templates
  headers: named any | Further headers. Values are templates
  body: any | Replaces the automatic body. Strings are templates
  form: flag | Sends the body as a URL-encoded form
  multipart: flag | Sends the body as parts. An argument in Base64 is a file
  filenames: named any | The name of the file in each part. Values are templates
  errors: list of error_rule | Rules that find an error in the answer. They come before those of the source
forward:
  source: text | The MCP server, if the map has several
  tool: text | The name of the server's tool
  resource: text | The URI of the server's resource, with {name} for an argument
  prompt: text | The name of the server's prompt
  arguments: named any | Replaces the route's own arguments. Strings are templates
  imported: text | The digest of the server's definition that the route was imported from
  reviewed: text | The digest of the server's definition that a reviewer has accepted
step:
  id: text | The name under which later steps and respond read its result
  when: text | A condition. The step is skipped unless it holds
  sql: sql | Runs SQL in the transaction that the steps share
  http: http | Sends a request with only what it names. Its method is GET by default
  forward: forward | Asks another MCP server for a tool, a resource or a prompt
  require: text | A condition. The call fails with 409 unless it holds
  else: text | A template of the message if the condition fails, or the step finds or changes nothing
  read_only: flag | Whether a request only reads. By default, only GET, a resource and a prompt do
respond:
  template: text | A file under templates/
  text: text | A template for a plain-text answer
  json: any | A value whose strings are templates
  file: text | A file that is sent as it is
  content: list of item | A tool's content items
  messages: list of item | A prompt's messages
  status: count | The HTTP status
  content_type: text | The media type of the answer
item:
  template: text | A file under templates/
  text: text | A template of plain text
  json: any | A value whose strings are templates
  file: text | A file that is sent as it is
  base64: text | A template that gives bytes as Base64
  result: flag | Shows the handler's result as it is
  content_type: text | A template of its media type
  uri: text | A template of a URI, which makes it an embedded resource
  role: one of user assistant | Who says a prompt's message. user by default
auth:
  jwt: jwt | Accepts tokens that this issuer has signed
  sign_in: sign_in | Makes the gateway an authorization server, so that a client needs only the endpoint's URL
jwt:
  issuer!: text | The iss of its tokens
  audience!: text | The endpoint's public URL, which tokens must name in aud
  resource: text | The endpoint's public URL, if it is not the audience
  scopes: list of text | The scopes that a token must have
  jwks_url: text | Where the issuer's keys are
  jwks_file: text | A file that holds the issuer's keys
  user_claim: text | The claim, such as email, whose value may be the name of a user of the map
  groups_claim: text | The claim that lists a caller's groups
  groups: named list of text | The map's groups for each of the issuer's names. No other name then counts
  read_only: flag | Blocks every writing route for these callers
sign_in:
  url!: text | The gateway's public address, with https
  token_lifetime: text | How long an access token lasts, 1h by default
  grant_lifetime: text | How long a client keeps its access, 30d by default
  refresh_grace: text | How long a spent refresh token still gets its first answer, up to 1m. None by default
  client_documents: flag | Lets a client name its metadata document in place of registering. True by default
  provider: provider | The OpenID Connect provider at which people sign in. Without it they use passwords
provider:
  issuer!: text | The provider's issuer URL
  client_id!: text | The gateway's id at the provider
  client_secret: text | The gateway's secret at the provider, as "${VARIABLE}"
  scopes: list of text | The scopes that the gateway asks for
  params: named text | More parameters of the authorization request, such as prompt
  user_claim: text | The claim, such as email, whose value may be the name of a user of the map
  groups_claim: text | The claim that lists a person's groups
  groups: named list of text | The map's groups for each of the provider's names. No other name then counts
journal:
  enabled: flag | True by default
  keep: text | How long records are kept, 90d by default
  max_size: text | The size past which the oldest records of calls that wrote nothing are deleted, 10GiB by default
state:
  postgres: text | A PostgreSQL URL, for tokens and the journal
  redis: text | A Redis URL, for counters and the cache
  key: text | The key of what the state stores encrypted, as "${VARIABLE}". By default the state keeps its own
data:
  source: text | The SQLite or PostgreSQL database or the OData service, if the map has several
  read!: list of text | The groups that may read each object
  write: list of text | The groups that may write each object. Without it nobody does
  objects: named object | Each under a name such as Catalog.Customers or Document.Order
  functions: named export | What callExportFunction calls
  procedures: named export | What callExportProcedure calls
  sql_functions: list of text | Functions of the database that query may call. No scope or hide applies inside them
object:
  table: text | Its table or view, which a database needs. On OData, its entity set, such as Catalog_Goods for Catalog.Goods
  title: text | A name for people
  read: list of text | Its own readers
  write: list of text | Its own writers
  hide: list of text or named hidden | Columns that callers neither see nor write
  scope: named text | Columns, or paths such as inventory_id.store_id, that must equal an attribute such as caller.store
  key: list of text | The primary key by default
  deletion_mark: text | A boolean or integer column
  based_on: list of text | The objects that it is made from
  sections: named section | Its tables of lines
  posted: text | A document's boolean or integer column
  movements: named text or list of text | For each register, a SELECT of the rows of the document :id. On OData, a list of the registers
  recorder: text | A register's column for the document's key
  recorder_type: text | A register's column for the document's name
  dimensions: list of text | A register's dimensions
  period: text | A register's column of time
  resources: list of text | A register's amounts
  column: text | A constant's column
hidden:
  except: list of text | The groups whose members do see and write the column
section:
  table!: text | The table of the lines
  owner!: list of text | The column that holds the object's key
export:
  approve: approve | Makes a call wait until another person approves it
  description!: text | What it does. Agents choose by it
  groups: list of text | A caller needs any one of these, as well as the profile export_functions
  params: named param | Each argument
  sql: sql | Runs SQL on a database
  http: http | Sends a request to an HTTP service
  forward: forward | Asks another MCP server for a tool, a resource or a prompt
  steps: list of step | Runs statements, requests and checks in order
  undo: undo | How a call of it is undone
  respond: respond | Shapes the answer
  read_only: flag | True runs it where the database refuses writes
