tests:
  - tool: greet
    args: {name: world}
    expect: {stdout: "Hello, world!\n"}
