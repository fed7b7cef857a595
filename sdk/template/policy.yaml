default: ask
allow:
  - tool: greet
deny:
  - tool: greet
    args: {name: root}
    why: That is an account, not a person.
tests:
  - {tool: greet, args: {name: world}, expect: allow}
  - {tool: greet, args: {name: root}, expect: deny}
