# Decode a recording on QEMU's Cortex-M4 board, with no operating system:
#
#     asr-oracle export default --to c --out examples/cortex_m4/build
#     make -C examples/cortex_m4 run AUDIO=/path/to/call.raw
#
# AUDIO is raw 8 kHz 16-bit mono. MODEL is the exported folder, where the program is built too.
MODEL ?= build
MAIN ?= main.c
HAS_GRAMMAR = $(shell grep -s "define ASR_HAS_GRAMMAR 1" $(MODEL)/asr_recognizer.h)
FLASH_KB ?= $(if $(HAS_GRAMMAR),128,96)
RAM_KB ?= $(if $(HAS_GRAMMAR),64,32)

EXACT = -std=c99 -ffp-contract=off
FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 $(EXACT) \
	-Wall -Wextra -Werror -ffunction-sections -fdata-sections -I. -I$(MODEL)
LINK = -nostartfiles --specs=nano.specs -Wl,--gc-sections \
	-Wl,--defsym=flash_kb=$(FLASH_KB),--defsym=ram_kb=$(RAM_KB) -T board.ld
# Most of the time goes in these, so they are compiled for speed and the rest for size.
HOT = $(MODEL)/asr_kernels_dsp.o
SOURCES = $(MAIN) board.c $(HOT) $(filter-out $(HOT:.o=.c),$(wildcard $(MODEL)/asr_*.c))
PROGRAM = $(MODEL)/$(basename $(notdir $(MAIN))).elf

$(PROGRAM): $(SOURCES) $(MODEL)/asr_recognizer.h board.h board.ld
	arm-none-eabi-gcc $(FLAGS) -Os -flto $(LINK) -o $@ $(SOURCES)

$(MODEL)/%.o: $(MODEL)/%.c
	arm-none-eabi-gcc $(FLAGS) -O2 -c -o $@ $<

run: $(PROGRAM)
	@qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -icount shift=0 \
		-chardev stdio,id=console -semihosting-config "enable=on,chardev=console,arg=$(AUDIO)" \
		-kernel $(PROGRAM) < /dev/null

.PHONY: run
