tests:
  - {tool: reverse, args: {text: déjà}, expect: {stdout: àjéd}}
