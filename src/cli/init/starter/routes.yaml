# yaml-language-server: $schema=routes.schema.json
# A route map. Serve it with `routegate serve --dev`, then edit it: each save goes live.
version: 1

project:
  name: Tasks

mcp:
  enabled: true
  read_only: true # false lets agents call add_task
  max_result: 64KiB # a longer result of a tool is cut, with a warning
  ignore_empty: true # "" for a filter means no filter
  sessions: true # clients of 2025 can confirm calls, and learn of changed tools

groups:
  TEAM:
    title: Everyone who works on tasks
  OWNERS:
    profiles: [admin] # opens the console

users:
  agent:
    groups: [NATIVE_MCP_CLIENT, TEAM]
    token: "${AGENT_TOKEN}" # `serve --dev` prints a throwaway one
  owner:
    groups: [OWNERS, TEAM]
    token: "${OWNER_TOKEN}"

sources:
  tasks:
    sqlite: tasks.db # or the path of a database of your own
    init: tasks.sql # creates the file when it is missing

routes:
  GET /tasks:
    type: mcp
    groups: [TEAM]
    mcp:
      code: find_tasks
      description: List tasks, or find them by part of the title
    params:
      text:
        type: string
        description: Part of the title
    sql:
      query: |
        SELECT id, title, status FROM tasks
        WHERE :text IS NULL OR title LIKE '%' || :text || '%'
        ORDER BY id

  GET /tasks/{id}:
    type: mcp
    groups: [TEAM]
    mcp:
      code: get_task
      description: One task, as a short note
    params:
      id:
        type: integer
        description: The task's id
    sql:
      result: row
      query: SELECT id, title, status, author FROM tasks WHERE id = :id
    respond:
      template: task.md.j2

  POST /tasks:
    type: mcp
    groups: [TEAM]
    mcp:
      code: add_task
      description: Add a task
      destructive: false
    params:
      title:
        type: string
        required: true
        minLength: 1
        description: What is to be done
      author:
        from: caller.name # filled by the gateway, never by the caller
    sql:
      result: row
      query: INSERT INTO tasks (title, author) VALUES (:title, :author) RETURNING id, title, status
    respond:
      status: 201
