CFLAGS ?= -O3 -Wall -Wextra
# Without fused multiply-adds, every processor gives the same scores.
EXACT = -std=c99 -ffp-contract=off
SOURCES = $(wildcard asr_*.c)

decode: main.c $(SOURCES) $(wildcard asr_*.h)
	$(CC) $(EXACT) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ main.c $(SOURCES)

clean:
	rm -f decode

.PHONY: clean
