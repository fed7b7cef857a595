# yaml-language-server: $schema=../policy.schema.json
# For /etc/rein/policy.yaml. Users can tighten it but not loosen it, and a person approves each change.

locked: true
default: ask
require: [sandbox, kernel_path_rules]
exec: false
audit: {syslog: true}

plugins:
  files: {}
  shell: {network: false}
  time: {}
  calc: {}

allow:
  - only: [read]
  - run: [ls *, git status *, git diff *, git log *]

deny:
  - effect: [network, destructive]
  - run: [git push *, sudo *, rm -rf *]
    why: Do this yourself, outside rein.
  - read: ["**/*.pem", "**/*.key", "**/secrets"]

tests:
  - {read: src/main.c, expect: allow}
  - {read: deploy/secrets/token, expect: deny}
  - {write: src/main.c, expect: ask}
  - {run: env GIT_TRACE=1 git -C . push, expect: deny}
