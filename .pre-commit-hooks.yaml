- id: routegate-lint
  name: routegate lint
  description: Checks the route map, and fails on any finding
  language: rust
  entry: routegate lint --deny-warnings
  files: \.(ya?ml|sql|j2)$
  pass_filenames: false

- id: routegate-test
  name: routegate test
  description: Runs routes.test.yaml on throwaway data
  language: rust
  entry: routegate test
  files: \.(ya?ml|sql|j2)$
  pass_filenames: false
