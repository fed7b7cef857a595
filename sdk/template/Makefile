REIN ?= $(or $(shell command -v rein),@PREFIX@/bin/rein)
CFLAGS ?= -O2 -g -Wall -Wextra

@NAME@.so: @NAME@.c
	$(CC) $(CFLAGS) -shared -fPIC -I'$(dir $(realpath $(REIN)))../include' $< -o $@ $(LDLIBS)

test: @NAME@.so
	'$(REIN)' plugin check ./$<
	'$(REIN)' plugin test ./$< tests.yaml
	'$(REIN)' policy test -p ./$< policy.yaml

clean:
	$(RM) @NAME@.so

.PHONY: test clean
