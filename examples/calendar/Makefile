test: build/calendar_test
	build/calendar_test

build/calendar_test: src/calendar.c tests/calendar_test.c
	@mkdir -p build
	$(CC) -Wall -o $@ $^

.PHONY: test
