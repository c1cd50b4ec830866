
# The routes that a `data` section adds to the built-in ones.

x-reader: &reader { type: mcp, profile: user, read_only: true }
x-writer: &writer { type: mcp, profile: user }
x-name: &name
  type: string
  required: true
  description: The object's name as listMetadata gives it, such as Catalog.Customers
x-id: &id
  type: [integer, string, object, "null"]
  required: true
  description: The value of its key. For a key of several fields, an object of them. For a constant, null
x-limit: &limit { type: integer, minimum: 1, maximum: 1000, default: 100, description: The most rows to return }
x-filter: &filter { type: string, maxLength: 500 }
x-args: &args { type: object, description: "Its arguments, as getMetadata describes them" }

POST /data/query:
  <<: *reader
  mcp:
    code: query
    description: >-
      Run one SQL SELECT over the business data, to find objects, total registers or build a report.
      getMetadata gives each object's table and columns, and the dialect (SQLite or PostgreSQL).
      Joins, grouping, windows, subqueries and WITH work. You see only the rows and columns that you may read.
  params:
    text: { type: string, required: true, maxLength: 65536, description: "One SELECT, with :name for each value of `params`" }
    params: { type: object, description: "The value of each :name. An array stands for its items in IN (:name)" }
    limit: *limit
  x-handler: query

POST /data/getObject:
  <<: *reader
  mcp:
    code: getObject
    description: Read one object or constant whole, with its sections and its version. Find its id with query.
  params: { name: *name, id: *id }
  x-handler: getObject

POST /data/getEventLog:
  <<: *reader
  mcp:
    code: getEventLog
    description: >-
      Read the journal of calls, oldest first. If there are too many, the latest are given.
      Only an administrator sees other users' calls.
  params:
    from: { <<: *filter, description: "The earliest time: ISO 8601, in UTC unless it says otherwise, or an age such as 1h" }
    to: { <<: *filter, description: "The latest time, written as `from` is. A date alone includes that whole day" }
    level: { type: string, enum: [info, warning, error], description: "info was done, warning was refused, error failed" }
    event: { <<: *filter, description: "A tool's name, such as putObject" }
    user: { <<: *filter, description: The user who called }
    metadata: { <<: *filter, description: "An object's name, such as Document.Order" }
    comment: { <<: *filter, description: "Part of the failure's text or of the summary, in any case" }
    limit: *limit
  x-handler: getEventLog

POST /data/listMetadata:
  <<: *reader
  mcp:
    code: listMetadata
    description: >-
      Start here. List the business objects that you may read (catalogs, documents, registers and constants),
      and the functions and procedures that you may call. Then ask getMetadata about one.
  params:
    kind:
      <<: *filter
      description: One of Catalog, Document, AccumulationRegister, InformationRegister, Constant, Function, Procedure
    name: { <<: *filter, description: "Part of a name or title, in any case" }
    limit: *limit
  x-handler: listMetadata

POST /data/getMetadata:
  <<: *reader
  mcp:
    code: getMetadata
    description: >-
      Describe one object: its table for query, key, attributes, sections, the registers that it moves, and
      whether you may write it. For a function or procedure, its arguments.
  params: { name: *name }
  x-handler: getMetadata

POST /data/listObjectHistory:
  <<: *reader
  mcp:
    code: listObjectHistory
    description: >-
      List the stored versions of one object, oldest first, with who made each, when, and its data.
      An object that was never written through these tools has none.
  params:
    name: *name
    id: *id
    before: { type: integer, minimum: 1, description: Only the versions before this one }
    limit: { <<: *limit, default: 1000 }
  x-handler: listObjectHistory

POST /data/postObject:
  <<: *writer
  mcp:
    code: postObject
    description: >-
      Create a catalog item or a document, with its lines. A new document is not posted yet: setDocumentPosted does that.
    destructive: false
  params:
    name: *name
    data: { type: object, required: true, description: "Its attributes, and an array of lines under each section's name" }
  x-handler: postObject

POST /data/putObject:
  <<: *writer
  mcp:
    code: putObject
    description: >-
      Change the given attributes of a catalog item or document. A given section replaces all of its lines, so send
      the unchanged ones too, as getObject gave them. A posted document is posted again.
  params:
    name: *name
    id: *id
    data: { type: object, required: true, description: The attributes and sections to change }
    version: { type: integer, description: The version that you read. The change is refused if there is a later one }
  x-handler: putObject

POST /data/setDeletionMark:
  <<: *writer
  mcp:
    code: setDeletionMark
    description: Mark a catalog item or document for deletion, or clear the mark. Marking a posted document unposts it.
    idempotent: true
  params:
    name: *name
    id: *id
    mark: { type: boolean, required: true, description: "true marks it, false clears the mark" }
  x-handler: setDeletionMark

POST /data/setDocumentPosted:
  <<: *writer
  mcp:
    code: setDocumentPosted
    description: Post a document, which writes its rows into the registers, or unpost it, which removes them.
    idempotent: true
  params:
    name: *name
    id: *id
    posted: { type: boolean, required: true, description: "true posts it, false unposts it" }
  x-handler: setDocumentPosted

POST /data/writeInformationRegister:
  <<: *writer
  mcp:
    code: writeInformationRegister
    description: >-
      Write one record of an information register, replacing any with the same dimensions and period, or delete it.
      A register that has a recorder changes only by posting.
    idempotent: true
  params:
    name: *name
    record: { type: object, required: true, description: "Every dimension, the period if there is one, and the values" }
    delete: { type: boolean, default: false, description: Delete the record with these dimensions and period }
  x-handler: writeInformationRegister

POST /data/setConstant:
  <<: *writer
  mcp:
    code: setConstant
    description: Set the value of a constant. getObject reads it.
    idempotent: true
  params:
    name: *name
    value: { required: true, description: The new value }
  x-handler: setConstant

POST /data/restoreObjectVersion:
  <<: *writer
  mcp:
    code: restoreObjectVersion
    description: >-
      Give an object the content of an earlier version, posting and deletion mark included. That makes a new version.
  params:
    name: *name
    id: *id
    version: { type: integer, required: true, description: As listObjectHistory gives it }
  x-handler: restoreObjectVersion

POST /data/callExportFunction:
  type: mcp
  profile: export_functions
  mcp:
    code: callExportFunction
    description: Call one of the system's own functions and get its result. listMetadata lists them under the kind Function.
  params:
    name: { type: string, required: true, description: The function's name }
    args: *args
  x-handler: callExportFunction

POST /data/callExportProcedure:
  type: mcp
  profile: export_functions
  mcp:
    code: callExportProcedure
    description: >-
      Run one of the system's own procedures. listMetadata lists them under the kind Procedure.
      What it changes has no versions.
  params:
    name: { type: string, required: true, description: The procedure's name }
    args: *args
  x-handler: callExportProcedure
