# `routegate test` runs these, each on a new copy of the data that tasks.sql makes.
tests:
  the agent finds a task by its title:
    as: agent
    call: find_tasks
    args:
      text: agent
    result:
      rows:
        - id: 2

  a stranger is refused:
    call: GET /tasks
    expect: UNAUTHORIZED

  a new task has the caller as its author:
    as: agent
    read_only: false
    steps:
      - call: add_task
        args:
          title: Write a test
      - call: GET /tasks/4
        contains: added by agent
