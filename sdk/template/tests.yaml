plugin: ./@NAME@.so
tests:
  - tool: greet
    args: {name: world}
    expect: {stdout: "Hello, world!\n"}
  - tool: greet
    args: {}
    contains: {error: name}
