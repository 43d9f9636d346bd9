// SPDX-License-Identifier: GPL-2.0
/*
 * What kind of lock is at an address? Its name does not tell, and the BTF of
 * distribution kernels has no variables. The code that takes it tells for sure,
 * and its bytes rule kinds out.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/unaligned.h>

#include "internal.h"

/* The lock is in use, so a reading can be torn. */
#define READINGS	5
/* The compiler aligns static variables to this, which hides their exact size. */
#define MAX_PADDING	32

#ifdef __x86_64__
#define TEXT_CHUNK	(1UL << 20)
#define MAX_SEQUENCE	64

/* The length of the instruction at @code if it leaves %rdi alone and does not jump. */
static int harmless_length(const u8 *code)
{
	/* xor %esi,%esi and xor %edx,%edx */
	if (code[0] == 0x31 && (code[1] == 0xf6 || code[1] == 0xd2))
		return 2;
	/* mov $imm32,%esi and mov $imm32,%edx */
	if (code[0] == 0xbe || code[0] == 0xba)
		return 5;
	/* mov between registers, to any but %rdi */
	if ((code[0] & 0xfa) == 0x48 && code[1] == 0x89 && code[2] >= 0xc0 &&
	    (code[0] & 1 || (code[2] & 7) != 7))
		return 3;
	return 0;
}

/* The kind that is locked by the call or jump that @code, at @addr, soon makes; or 0. */
static u32 kind_called(const u8 *code, u64 addr, const u64 *entries)
{
	int at = 0;
	u64 callee;

	while (at < MAX_SEQUENCE / 2 && harmless_length(code + at))
		at += harmless_length(code + at);
	if (code[at] != 0xe8 && code[at] != 0xe9)
		return 0;
	callee = addr + at + 5 + (s32)get_unaligned_le32(code + at + 1);

	for (int i = 0; lock_functions[i].name; i++) {
		if (entries[i] == callee)
			return 1 << lock_functions[i].kind;
	}
	return 0;
}

static u64 *function_entries(void)
{
	size_t nr = 0;
	u64 *entries;

	while (lock_functions[nr].name)
		nr++;
	entries = calloc(nr + 1, sizeof(*entries));
	for (size_t i = 0; entries && i < nr; i++) {
		const struct lock_function *fn = &lock_functions[i];

		/* Those whose first argument is a lock of their kind. */
		if (fn->present && fn->kind <= LOCK_SRCU && fn->role != LOCK_TAKE_2ND_IF_1 &&
		    fn->role != LOCK_DISGUISE)
			entries[i] = lock_symbols__function(fn->name);
	}
	return entries;
}

/**
 * lock_evidence__code - find "mov $addr,%rdi; call <a lock function>"
 * @addr: the lock
 * @module: whose text to search; "" for the kernel's
 * @site: set to one such instruction
 *
 * Return: the kind as a bit, or 0 if there is no such code.
 */
u32 lock_evidence__code(u64 addr, const char *module, u64 *site)
{
	u8 load[7] = { 0x48, 0xc7, 0xc7 }, *text = malloc(TEXT_CHUNK + MAX_SEQUENCE);
	const u32 raw = 1 << LOCK_RAW_SPINLOCK;
	u64 start, end, *entries = function_entries();
	u32 found = 0;

	lock_symbols__text(module, &start, &end);
	if (!text || !entries || (s64)addr != (s32)addr)
		end = start;
	put_unaligned_le32(addr, load + 3);

	/* A raw spinlock may be the first field of another lock, so keep looking then. */
	for (; start < end && !(found & ~raw); start += TEXT_CHUNK) {
		size_t size = min((u64)TEXT_CHUNK, end - start);
		const u8 *at = text, *stop = text + size + sizeof(load) - 1;

		lock_peek__read(start, text, size + MAX_SEQUENCE);
		while (!(found & ~raw) && (at = memmem(at, stop - at, load, sizeof(load)))) {
			u32 kind;

			at += sizeof(load);
			kind = kind_called(at, start + (at - text), entries);
			if (kind) {
				found = kind;
				*site = start + (at - text);
			}
		}
	}
	free(entries);
	free(text);
	return found;
}
#else
u32 lock_evidence__code(u64 addr __maybe_unused, const char *module __maybe_unused,
			u64 *site __maybe_unused)
{
	return 0;
}
#endif

enum fit {
	CANNOT_BE,
	/* As a run of zeros could be almost anything. */
	COULD_BE,
	/* It has an empty list or a bias in the right place. */
	LOOKS_LIKE,
};

static enum fit fit_once(const struct lock_kernel *kernel, int kind, u64 addr)
{
	const struct lock_probe *probe = &kernel->probes[LOCK_HOLD(kind, LOCK_MODE_WRITE)];
	u64 owner = probe->owner_mask ? lock_peek__word(addr + probe->owner_offset, 8) : 0;

	if (owner > 7 && !is_kernel_address(owner))
		return CANNOT_BE;

	if (kernel->first_waiter[kind] >= 0) {
		u64 waiter = lock_peek__word(addr + kernel->first_waiter[kind], 8);

		return waiter && !is_kernel_address(waiter) ? CANNOT_BE : COULD_BE;
	}

	if (kernel->list_offset[kind] >= 0) {
		u64 head = addr + kernel->list_offset[kind];
		u64 next = lock_peek__word(head, 8), prev = lock_peek__word(head + 8, 8);

		if (!is_kernel_address(next) || !is_kernel_address(prev))
			return CANNOT_BE;
		/* Never follow them: if this is no list, they may point to a device. */
		return next == head && prev == head ? LOOKS_LIKE : COULD_BE;
	}

	/* An rwbase_rt has READER_BIAS in its count unless a writer owns it. */
	if (kernel->rt && probe->owner_mask && probe->held.mask) {
		if (lock_peek__word(addr + probe->held.offset, 4) >> 20 == 0x800)
			return LOOKS_LIKE;
		return owner ? COULD_BE : CANNOT_BE;
	}
	return COULD_BE;
}

static enum fit fit(const struct lock_kernel *kernel, int kind, const struct lock_object *object)
{
	enum fit best = CANNOT_BE;

	if (object->room && object->room < kernel->size[kind])
		return CANNOT_BE;
	for (int i = 0; i < READINGS && best != LOOKS_LIKE; i++) {
		enum fit now = fit_once(kernel, kind, object->addr);

		if (now > best)
			best = now;
	}
	return best;
}

/**
 * lock_evidence__bytes - the kinds that a lock's bytes leave possible
 * @kernel: has the layouts
 * @object: the lock
 * @recognise: settle for the kind that it looks like, if it is a whole variable
 *	       of that size
 *
 * A spinlock with a list after it looks like a mutex. That is why looks are not
 * enough for a part of something larger, nor ever for a semaphore, which is just
 * a spinlock and a list.
 */
u32 lock_evidence__bytes(const struct lock_kernel *kernel, const struct lock_object *object,
			 bool recognise)
{
	u32 possible = 0, alike = 0;

	recognise &= object->symbol && object->symbol->addr == object->addr && object->room;
	for_each_lock_kind(kind, kernel->kinds & LOCK_REAL_KINDS) {
		enum fit how = fit(kernel, kind, object);

		if (how != CANNOT_BE)
			possible |= 1 << kind;
		if (how == LOOKS_LIKE && recognise && kind != LOCK_SEMAPHORE &&
		    object->room < kernel->size[kind] + MAX_PADDING)
			alike |= 1 << kind;
	}
	return alike ?: possible;
}
