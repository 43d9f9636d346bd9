#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: compare_classes.py ROWS CLASSES

Compare the name of each lock in the JSON of perf lock hold -l with the classes that lockdep had at
its address, which the module name_test gives. A class is named by the text that initialises the
lock, such as &dentry->d_lock.
"""
import collections
import json
import re
import sys

# These must be seen, and have such a class.
EXPECTED = {
    "inode.i_rwsem": r"i_mutex_(dir_)?key",
    "inode.i_lock": r"i_lock_key",
    "dentry.d_lock": r"&dentry->d_lock|&lockref->lock",
    "sock.sk_lock": r"slock-AF_",
    "pipe_inode_info.mutex": r"&pipe->mutex",
    "pipe_inode_info.rd_wait": r"&pipe->rd_wait",
    "files_struct.file_lock": r"newf->file_lock|init_files",
    "zone.lock": r"&zone->lock",
    "per_cpu_pages.lock": r"&pcp->lock",
    "ptdesc.ptl": r"ptlock_ptr",
    "mmap_lock": r"mm->mmap_lock|init_mm",
    "rq_lock": r"&rq->__lock",
    "anon_vma.rwsem": r"&anon_vma->rwsem",
}
# The classes that do not have their member's name in them.
OTHER = {
    "siglock": r"siglock",
    "sock.sk_callback_lock": r"clock-AF_",
    "sock.sk_receive_queue": r"rlock-AF_",
    "sock.sk_write_queue": r"wlock-AF_",
    "sock.sk_error_queue": r"elock-AF_",
    "address_space.invalidate_lock": r"invalidate_lock",
    "super_block.s_umount": r"s_umount_key",
    "rcu_node.lock": r"rcu_node_[0-9]",
    "offset_ctx.mt": r"simple_offset_lock_class",
    # percpu_counter_init_many() names a class after its parameter.
    "mm_struct.rss_stat": r"^key$",
}
# Each wrapper has one class for all of its users.
WRAPPERS = r"xa_lock|ma_lock|&x->wait|&list->lock|&rs->lock|&fbc->lock|____s->lock|wait_lock"


def agrees(name, seen):
    pattern = EXPECTED.get(name) or OTHER.get(name)
    if not pattern:
        pattern = re.escape(name.split(".")[1]) + "|" + WRAPPERS
    # In 7.3 a guard initialises an rt_mutex's wait_lock, and so names its class.
    if name.endswith(".wait_lock"):
        pattern += "|^_T->lock$"
    return any(re.search(pattern, text) for text in seen)


def main():
    with open(sys.argv[2], encoding="utf-8") as file:
        offsets, *entries = map(json.loads, file)
    classes = collections.defaultdict(set)
    for entry in entries:
        classes[int(entry["map"], 16)].add(entry["class"])

    right, wrong = collections.defaultdict(set), collections.defaultdict(set)
    with open(sys.argv[1], encoding="utf-8") as file:
        for lock in (json.loads(line)["lock"] for line in file):
            name = lock["name"]
            is_member = name in EXPECTED or name in OTHER or re.fullmatch(r"\w+\.\D[\w.]*", name)
            if not is_member or not lock["address"] or lock["type"] not in offsets:
                continue
            seen = classes[int(lock["address"], 16) + offsets[lock["type"]]]
            if seen and agrees(name, seen):
                right[name].add(lock["address"])
            elif seen:
                wrong[name] |= seen

    print(f"{sum(map(len, right.values()))} locks of {len(right)} names agree")
    for name, seen in wrong.items():
        print(f"{name} has the class {' or '.join(sorted(seen))}")
    missing = EXPECTED.keys() - right.keys()
    if missing:
        print("not seen:", *sorted(missing))
    return bool(wrong or missing)


sys.exit(main())
