files: {poem.txt: a rose is a rose is a rose}
tests:
  - tool: common_words
    args: {path: poem.txt, count: 2}
    expect: {stdout: "3 a\n3 rose\n"}
