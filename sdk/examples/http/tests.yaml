tests:
  - {tool: http_get, args: {path: /}, contains: {error: SERVICE_TOKEN}}
  - {tool: http_get, args: {path: "@elsewhere.example.com/"}, contains: {error: path}}
