#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Describe the running x86-64 kernel for the unit tests. saved.h explains the format.

Run it as root, and put what it prints in kernels/NAME.

The kernel needs BTF, /proc/kcore and CONFIG_KALLSYMS_ALL, and must have 9pnet_virtio, built in
or loaded. Only what the lists below name is saved. If a test stops because a description lacks
something, add that to a list and save each kernel again.
"""

import bisect
import collections
import os
import pathlib
import re
import struct
import textwrap

RWBASE = 'rwbase.readers rwbase.rtmutex.owner'
LOCK_TYPES = {
    'mutex': 'rtmutex owner wait_list osq.tail rtmutex.owner',
    'rt_mutex': 'rtmutex.owner',
    'rw_semaphore': 'owner wait_list count osq.tail ' + RWBASE,
    'percpu_rw_semaphore': 'waiters.head block',
    'semaphore': 'wait_list',
    'raw_spinlock_t': 'raw_lock.locked_pending',
    'spinlock_t': 'lock.owner',
    'rwlock_t': 'raw_lock.cnts raw_lock.wait_lock ' + RWBASE,
    'srcu_struct': '',
}
TYPES = {
    **{name: members + ' first_waiter' for name, members in LOCK_TYPES.items()},
    'task_struct': 'rcu_read_lock_nesting trc_reader_nesting trc_reader_scp',
    'lock_tracker_hold': 'lock hold',
    'fprobe_hlist': '',
    'page': 'compound_head compound_info',
    'slab': 'slab_cache',
    'kmem_cache': 'list name kobj.name size red_left_pad',
    'mm_struct': 'mmap_lock',
    'vm_area_struct': 'vm_refcnt',
    'sighand_struct': 'siglock',
    'rq': '__lock cpu',
    'zone': 'lock zone_pgdat',
    'pglist_data': 'node_zones',
}
HOLDS = '''MUTEX RT_MUTEX RWSEM PERCPU_RWSEM SEMAPHORE RAW_SPINLOCK RT_SPINLOCK RWLOCK SRCU RCU
    RCU_TRACE VMA READ'''.split()
FUNCTIONS = '''bpf_cast_to_kern_ctx bpf_lock_tracker_read_times bpf_probe_read_kernel
    preempt_schedule register_fprobe_ips rwsem_down_write_slowpath'''.split()
# The functions in this file of perf's are saved too.
FUNCTION_TABLE = 'util/bpf_skel/lock/function-table.h'
SYSFS = ['bus/event_source/devices/lock_tracker/type']
SYSCTL = ['kernel/ftrace_enabled']

# Of these, only the address is saved.
SYMBOLS = '''_stext _etext _sinittext _einittext __per_cpu_start __per_cpu_end __per_cpu_offset
    init_task init_mm init_sighand runqueues rcu_tasks_trace_srcu_struct mutex_unlock
    bootid_spinlock.0'''.split()
# Of these, the first 8 bytes too.
VARIABLES = '''virt_spin_lock_key preempt_dynamic_mode page_offset_base vmemmap_base
    max_possible_pfn kmem_cache mm_cachep sighand_cachep cred_jar'''.split()
# Of these, enough bytes for any kind of lock, and the code that uses them.
LOCKS = '''cgroup_mutex uts_sem tasklist_lock cpu_hotplug_lock console_sem mmlist_lock
    clockevents_lock pmus_srcu virtio_9p_lock mrt_lock'''.split()
# The slab caches. Debian's kernels merge the last two with others.
CACHES = 'kmem_cache dentry mm_struct sighand_cache cred pid'.split()
# Once a lock is passed straight to one of these, its kind is plain, so later uses are not saved.
DECISIVE = (r'(mutex|_raw_read|_raw_write|rt_spin|rt_read|rt_write|__srcu_read)_(un)?lock|'
            r'(percpu_)?(down|up)(_read|_write)?')
# A hole in the memory map, which is kept for hypervisors.
HOLE = 0xffff800000000000
PAGE = 4096

Symbol = collections.namedtuple('Symbol', 'addr type name module')


class Btf:
    """The types of the kernel. Documentation/bpf/btf.rst has the format."""

    INT, PTR, ARRAY, STRUCT, UNION, ENUM, FWD, TYPEDEF, VOLATILE, CONST, RESTRICT, FUNC, \
        FUNC_PROTO, VAR, DATASEC, FLOAT, DECL_TAG, TYPE_TAG, ENUM64 = range(1, 20)
    # The 32-bit words that follow the first three of a type: once, and for each of its items.
    ONCE = {INT: 1, ARRAY: 3, VAR: 1, DECL_TAG: 1}
    EACH = {STRUCT: 3, UNION: 3, ENUM: 2, FUNC_PROTO: 2, DATASEC: 3, ENUM64: 3}

    def __init__(self):
        with open('/sys/kernel/btf/vmlinux', 'rb') as file:
            data = file.read()
        header, types, types_size, strings = struct.unpack_from('4I', data, 4)
        self.strings = data[header + strings:]
        self.words = memoryview(data)[header + types:][:types_size].cast('I')
        self.starts, self.ids, at = [None], {}, 0
        while at < len(self.words):
            kind, items = self.words[at + 1] >> 24 & 0x1f, self.words[at + 1] & 0xffff
            if kind in (self.STRUCT, self.TYPEDEF, self.ENUM, self.FUNC):
                self.ids.setdefault((kind, self.string(self.words[at])), len(self.starts))
            self.starts.append(at)
            at += 3 + self.ONCE.get(kind, 0) + items * self.EACH.get(kind, 0)

    def string(self, at):
        return self.strings[at:self.strings.index(0, at)].decode()

    def resolve(self, type_id):
        """Look through typedefs and qualifiers. Return the kind, the size and the items."""
        at = self.starts[type_id]
        _, info, size_or_type = self.words[at:at + 3]
        kind = info >> 24 & 0x1f
        if kind in (self.TYPEDEF, self.VOLATILE, self.CONST, self.TYPE_TAG):
            return self.resolve(size_or_type)
        step = self.EACH.get(kind, 0)
        return kind, size_or_type, [self.words[at + 3 + i * step:][:step]
                                    for i in range(info & 0xffff)]

    def members(self, type_id):
        """Map the name of each member, also in anonymous ones, to its type and offset."""
        kind, _, items = self.resolve(type_id)
        found = {}
        for name, member, bits in items if kind in (self.STRUCT, self.UNION) else ():
            inner = {self.string(name): (member, 0)} if name else self.members(member)
            for key, (inner_type, offset) in inner.items():
                found.setdefault(key, (inner_type, (bits & 0xffffff) // 8 + offset))
        return found

    def find(self, name):
        return self.ids.get((self.STRUCT, name)) or self.ids.get((self.TYPEDEF, name))

    def size(self, name):
        return self.resolve(self.find(name))[1] if self.find(name) else -1

    def offset(self, name, path):
        type_id, total = self.find(name), 0
        for member in path.split('.'):
            if not type_id or member not in self.members(type_id):
                return -1
            type_id, offset = self.members(type_id)[member]
            total += offset
        return total

    def enum(self, name, enumerator):
        type_id = self.ids.get((self.ENUM, name))
        items = self.resolve(type_id)[2] if type_id else ()
        return {self.string(key): value for key, value in items}.get(enumerator, -1)


class Memory:
    """The memory of the kernel, and those parts of it that are to be saved."""

    def __init__(self):
        self.kcore = os.open('/proc/kcore', os.O_RDONLY)
        elf = os.pread(self.kcore, 16 * PAGE, 0)
        table, count = struct.unpack_from('Q16xH', elf, 32)
        self.segments = [struct.unpack_from('8xQQ8xQ', elf, table + 56 * i) for i in range(count)]
        self.kept = {}

    def read(self, addr, size):
        offset = next(offset + addr - start for offset, start, length in self.segments
                      if start and start <= addr < start + length)
        return os.pread(self.kcore, size, offset)

    def pointer(self, addr):
        return int.from_bytes(self.read(addr, 8), 'little')

    def string(self, addr):
        return self.read(addr, 128).split(b'\0')[0].decode()

    def keep(self, addr, size):
        self.kept.update(enumerate(self.read(addr, size), addr))

    def keep_pointer(self, addr, value=None):
        value = self.pointer(addr) if value is None else value
        self.kept.update(enumerate(value.to_bytes(8, 'little'), addr))
        return value

    def print(self):
        while self.kept:
            start, data = min(self.kept), bytearray()
            while len(data) < 48 and start + len(data) in self.kept:
                data.append(self.kept.pop(start + len(data)))
            print(f'bytes {start:x} {data.hex()}')


class Symbols:
    """The symbols of the kernel, and those of them that are to be saved."""

    def __init__(self):
        with open('/proc/kallsyms', encoding='ascii') as file:
            lines = [line.split() + [''] for line in file.read().splitlines()]
        self.all = sorted((Symbol(int(line[0], 16), *line[1:4]) for line in lines),
                          key=lambda symbol: symbol.addr)
        self.addrs = [symbol.addr for symbol in self.all]
        self.named = collections.defaultdict(list)
        for symbol in self.all:
            self.named[symbol.name].append(symbol)
        self.kept, self.absent = set(), []

    def addr(self, name):
        return self.named[name][0].addr

    def keep_around(self, addr):
        """Keep the symbols that @addr is in."""
        end = bisect.bisect_right(self.addrs, addr)
        self.kept.update(range(bisect.bisect_left(self.addrs, self.addrs[end - 1]), end))

    def keep(self, name):
        """Keep and return the symbols called @name. The one after each gives its size."""
        for symbol in self.named[name]:
            self.keep_around(symbol.addr)
            self.kept.add(min(bisect.bisect_right(self.addrs, symbol.addr), len(self.all) - 1))
        if not self.named[name]:
            self.absent.append(name)
        return self.named[name]

    def text(self, module):
        """The range of addresses that has the code of @module, or of the kernel for ''."""
        if not module:
            return self.addr('_stext'), self.addr('_etext')
        code = [s.addr for s in self.all if s.module == module and s.type in 'tT']
        self.keep_around(code[0])
        self.keep_around(code[-1])
        return code[0], code[-1] + 4 * PAGE

    def print(self):
        print_items('no-symbol', self.absent)
        for symbol in (self.all[i] for i in sorted(self.kept)):
            print(f'symbol {symbol.addr:x} {symbol.type} {symbol.name} {symbol.module}'.rstrip())


def print_items(word, items):
    for line in textwrap.wrap(' '.join(items), 99 - len(word), break_on_hyphens=False):
        print(word, line)


def number_in(path):
    if not os.path.exists(path):
        return -1
    with open(path, encoding='ascii') as file:
        return int(file.read())


def print_facts(btf):
    functions = set(FUNCTIONS)
    for table in pathlib.Path(__file__).resolve().parents[2].glob(FUNCTION_TABLE):
        functions.update(re.findall(r'^LOCK_FUNCTION\((\w+)', table.read_text(), re.MULTILINE))
    print_items('size', (f'{name}={btf.size(name)}' for name in TYPES))
    print_items('offset', (f'{name}:{path}={btf.offset(name, path)}'
                           for name, paths in TYPES.items() for path in paths.split()))
    for name in filter(btf.find, TYPES):
        print_items('members ' + name, btf.members(btf.find(name)))
    print_items('enum', (f'lock_hold:HOLD_{name}={btf.enum("lock_hold", "HOLD_" + name)}'
                         for name in HOLDS))
    print_items('function', (f'{name}={1 if (btf.FUNC, name) in btf.ids else -1}'
                             for name in sorted(functions)))
    print_items('sysfs', (f'{name}={number_in("/sys/" + name)}' for name in SYSFS))
    print_items('sysctl', (f'{name}={number_in("/proc/sys/" + name)}' for name in SYSCTL))
    with open('/proc/cpuinfo', encoding='ascii') as file:
        print(f'guest ={1 if "hypervisor" in file.read().split() else -1}')


def save_uses(memory, symbols, lock, start, code):
    """Save the places in @code, which is at @start, that have "mov $lock,%rdi"."""
    mov = b'\x48\xc7\xc7' + (lock & 0xffffffff).to_bytes(4, 'little')
    sites, end = [], start + len(code)
    for match in re.finditer(re.escape(mov), code):
        after, callees = start + match.end(), {}
        sites.append(f'{start + match.start():x}')
        memory.keep(after, 48)
        symbols.keep_around(after)
        # Any byte that could be a call or a jump is taken for one, if it leads to a symbol.
        for call in re.finditer(b'(?=[\xe8\xe9](....))', memory.read(after, 40), re.DOTALL):
            target = after + call.start() + 5 + int.from_bytes(call[1], 'little', signed=True)
            symbol = symbols.all[bisect.bisect_right(symbols.addrs, target) - 1]
            if symbol.addr == target:
                symbols.keep_around(target)
                callees[call.start()] = symbol.name
        if re.fullmatch(DECISIVE, callees.get(0, '')):
            end = after
            break
    print(f'search {mov.hex()} {start:x} {end:x}', *sites)


def save_locks(btf, memory, symbols):
    locks = [(symbol.addr, symbol.module) for name in LOCKS for symbol in symbols.keep(name)]
    locks.append((symbols.addr('init_mm') + btf.offset('mm_struct', 'mmap_lock'), ''))
    texts = {}
    for addr, module in locks:
        if module not in texts:
            start, end = symbols.text(module)
            texts[module] = start, memory.read(start, end - start)
        memory.keep(addr, max(btf.size(name) for name in LOCK_TYPES if name != 'srcu_struct'))
        save_uses(memory, symbols, addr, *texts[module])


def save_caches(btf, memory, symbols):
    """Save a few slab caches, and link them up as if the kernel had no others."""
    def value(name, default):
        return memory.pointer(symbols.addr(name)) if symbols.named[name] else default

    def field(cache, name):
        return cache + btf.offset('kmem_cache', name)

    direct_map = value('page_offset_base', 0xffff888000000000)
    vmemmap = value('vmemmap_base', 0xffffea0000000000)
    compound = max(btf.offset('page', name) for name in TYPES['page'].split())
    links = {entry.name: os.readlink(entry) for entry in os.scandir('/sys/kernel/slab')
             if entry.is_symlink()}
    directories = {links.get(name, name) for name in CACHES}
    for directory in sorted(directories & set(links.values())):
        print_items('aliases ' + directory, sorted(n for n in links if links[n] == directory))

    head = symbols.keep('slab_caches')[0].addr
    caches, node = [], head
    while (node := memory.pointer(node)) != head:
        caches.append(node - field(0, 'list'))
    caches = [cache for cache in caches
              if memory.string(memory.pointer(field(cache, 'kobj.name'))) in directories]

    nodes = [head] + [field(cache, 'list') for cache in caches]
    for node, after in zip(nodes, nodes[1:] + [head]):
        memory.keep_pointer(node, after)
        memory.keep_pointer(after + 8, node)
    for cache in caches:
        for name in (memory.keep_pointer(field(cache, name)) for name in ('name', 'kobj.name')):
            memory.keep(name, len(memory.string(name)) // 16 * 16 + 16)
        # A slab can have several pages. All but the first have bit 0 set in this field.
        page = vmemmap + (cache - direct_map) // PAGE * btf.size('page')
        while memory.keep_pointer(page + compound) & 1:
            page -= btf.size('page')
        memory.keep_pointer(page + btf.offset('slab', 'slab_cache'))


def main():
    btf, memory, symbols = Btf(), Memory(), Symbols()

    print('# SPDX-License-Identifier: GPL-2.0')
    print(f'# Linux {os.uname().release}. A script wrote this: see saved.h.')
    print_facts(btf)
    for name in SYMBOLS:
        symbols.keep(name)
    for name in VARIABLES:
        for symbol in symbols.keep(name):
            memory.keep(symbol.addr, 8)
    save_locks(btf, memory, symbols)
    save_caches(btf, memory, symbols)
    symbols.print()
    for start, end in (0, PAGE), (HOLE, HOLE + PAGE):
        print(f'unmapped {start:x} {end:x}')
    memory.print()


main()
