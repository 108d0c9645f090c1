"""Memory between guard pages, for a kernel in this process. vxcheck_guard.h and vxcheck_pages.h do the same in C."""

from __future__ import annotations

import ctypes
import mmap
import sys
from collections.abc import Iterator

import numpy as np

from vxcheck.engines.user import faults
from vxcheck.tensor.dtypes import Array

POISONS = (0xFF, 0x5A)
_PAGE, _SLACK = mmap.PAGESIZE, 256
_CLOSED_BYTES = (8 if sys.maxsize > 1 << 32 else 1) << 20
_SPARE_SLOTS, _SPARE_BYTES = 32, 1 << 20
_PATTERN = bytes(0x91 + i * 37 % 101 for i in range(101)) * (_PAGE // 101 + 32)

if sys.platform == "win32":
    _CLOSED, _READABLE, _OPEN = 1, 2, 4

    def _protect(address: int, size: int, access: int) -> bool:
        old = ctypes.byref(ctypes.c_ulong())
        return bool(ctypes.windll.kernel32.VirtualProtect(ctypes.c_void_p(address), ctypes.c_size_t(size), access, old))

    def _map(size: int) -> mmap.mmap:
        return mmap.mmap(-1, size)
else:
    _CLOSED, _READABLE, _OPEN = 0, mmap.PROT_READ, mmap.PROT_READ | mmap.PROT_WRITE
    _libc = ctypes.CDLL(None)

    def _protect(address: int, size: int, access: int) -> bool:
        return not _libc.mprotect(ctypes.c_void_p(address), ctypes.c_size_t(size), access)

    def _map(size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, mmap.MAP_PRIVATE)


class _Slot:
    """Open pages between closed ones."""

    def __init__(self, size: int) -> None:
        try:
            self.size, self.map = size, _map(size + 2 * _CLOSED_BYTES)
        except (OSError, OverflowError):
            raise MemoryError from None
        self.base = ctypes.addressof(ctypes.c_char.from_buffer(self.map))
        self.opened = 0
        """The guard page that was last opened."""
        for closed in (self.base, self.base + _CLOSED_BYTES + size):
            if not _protect(closed, _CLOSED_BYTES, _CLOSED):
                raise MemoryError


class GuardedBuffer:
    """A tensor or a piece of scratch memory. Guard bytes fill the rest of its slot."""

    def __init__(self, name: str, slot: _Slot, offset: int, size: int, phase: int) -> None:
        self.name, self.slot, self.size = name, slot, size
        self._data = slice(_CLOSED_BYTES + offset, _CLOSED_BYTES + offset + size)
        self.address = slot.base + self._data.start
        self.read = self.written = 0
        """How far an access reached in a guard page: negative before the data, positive after it."""
        sides = slice(_CLOSED_BYTES, self._data.start), slice(self._data.stop, _CLOSED_BYTES + slot.size)
        self._guards = [(side, _PATTERN[phase : phase + side.stop - side.start]) for side in sides]
        for side, guard in self._guards:
            slot.map[side] = guard

    @property
    def bytes(self) -> Array:
        """Not a copy, so it is valid only until the memory is laid out again."""
        return np.frombuffer(self.slot.map, np.uint8, self.size, self._data.start)

    def page_faults(self) -> list[faults.Fault]:
        if self.written:
            return [faults.overrun(self.name, self.written)]
        return [faults.overread(self.name, self.read)] if self.read else []

    def overruns(self) -> Iterator[faults.Fault]:
        """Those that the guard bytes show, unless they went on into a guard page."""
        for sign, (side, guard) in zip((-1, 1), self._guards):
            if (now := self.slot.map[side]) != guard and sign * self.written <= 0:
                changed = np.flatnonzero(np.frombuffer(now, np.uint8) != np.frombuffer(guard, np.uint8))
                yield faults.overrun(self.name, int(changed[-1] + 1 if sign > 0 else changed[0] - len(guard)))


class Memory:
    """The blocks of one pass over a case. In the first, each starts at a guard page; in the second, it ends at one."""

    def __init__(self) -> None:
        self.blocks: list[GuardedBuffer] = []
        self._spare: list[_Slot] = []
        self.begin()

    def begin(self, second: bool = False, aligned: bool = True, over_read: int = 0) -> None:
        slots = [block.slot for block in self.blocks if not block.slot.opened and block.slot.size <= _SPARE_BYTES]
        self.blocks, self._spare = [], [*slots, *self._spare][:_SPARE_SLOTS]
        self.second, self.aligned, self._over_read = second, aligned, over_read

    def allocate(self, count: int, itemsize: int, name: str, content: Array | None = None) -> GuardedBuffer:
        """Without `content`, it holds poison."""
        size, allowed = count * itemsize, -(-self._over_read // itemsize) * itemsize
        room = -(-(size + allowed + _SLACK) // _PAGE) * _PAGE
        spare = next((index for index, slot in enumerate(self._spare) if slot.size == room), None)
        offset = room - allowed - size if self.second else 0
        offset -= offset % 64 if self.aligned else 0
        phase = (len(self.blocks) * 29 + 50 * self.second) % 101
        block = GuardedBuffer(name, _Slot(room) if spare is None else self._spare.pop(spare), offset, size, phase)
        block.bytes[:] = POISONS[self.second] if content is None else content
        self.blocks.append(block)
        return block

    def touched(self, address: int) -> bool:
        """Whether the address lies in a guard page. The page is opened for reading, so a second fault is a write."""
        for block in self.blocks:
            if 0 <= address - block.slot.base < len(block.slot.map):
                reach = address - block.address if address < block.address else address - block.address - block.size + 1
                page = address - address % _PAGE
                writes, block.slot.opened = block.slot.opened == page, page
                block.read = block.read or reach
                block.written = block.written or reach * writes
                return _protect(page, _PAGE, _OPEN if writes else _READABLE)
        return False
