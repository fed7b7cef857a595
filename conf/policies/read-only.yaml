# yaml-language-server: $schema=../policy.schema.json
# For questions about a code base: nothing is changed, and nobody is asked.

default: deny

allow:
  - only: [read]
  - run: [cd *, ls *, cat *, head *, tail *, wc *, grep *, rg *, find *]
  - run: [git status *, git diff *, git log *, git show *, git blame *]

tests:
  - {read: README.md, expect: allow}
  - {write: README.md, expect: deny}
  - {run: git log | head, expect: allow}
  - {run: git log > history.txt, expect: deny}
  - {run: find . -delete, expect: deny}
