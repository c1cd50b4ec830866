# The tools of search mode, in the order of `search::SearchTool`.

- name: search_tools
  description: >-
    Finds the tools that fit a task. This server has more tools than it lists, so start here. Returns names with
    short descriptions, best first. If none fits, try other words, such as those that the results use.
  inputSchema:
    type: object
    properties:
      query: { type: string, maxLength: 1000, description: "What you want to do, in a few plain words" }
      limit: { type: integer, minimum: 1, maximum: 50, default: 10, description: The most tools to return }
    required: [query]
  annotations: { readOnlyHint: true }

- name: describe_tool
  description: Gives a tool's full description and the schema of its arguments. Read it before the tool's first call.
  inputSchema:
    type: object
    properties:
      name: &name { type: string, description: "The tool's name, from search_tools" }
    required: [name]
  annotations: { readOnlyHint: true }

- name: call_read_tool
  description: Calls a tool that only reads, and returns its result. It refuses one that writes.
  inputSchema: &call
    type: object
    properties:
      name: *name
      arguments: { type: object, additionalProperties: true, description: "The tool's arguments, as describe_tool gives them" }
    required: [name]
  annotations: { readOnlyHint: true }

- name: call_write_tool
  description: Calls a tool that changes data, and returns its result.
  inputSchema: *call
  annotations: { readOnlyHint: false, destructiveHint: true }
