"""Allocations and frees."""

from cuda import main, pair, words

FLOAT = 0x20


def every_kind(cu):
    cu.enter()
    cu.cuMemFree_v2(cu.make("cuMemAlloc_v2", 1001))
    cu.cuMemFree_v2(cu.make("cuMemAllocPitch_v2", words(0), 100, 3, 4))
    cu.cuMemFree_v2(cu.make("cuMemAllocManaged", 1002, 1))
    cu.cuMemFreeHost(cu.make("cuMemAllocHost_v2", 1003))
    cu.cuMemFreeHost(cu.make("cuMemHostAlloc", 1004, 0))
    cu.cuMemFreeAsync(cu.make("cuMemAllocAsync", 1005, 0), 0)
    cu.cuMemFreeAsync_ptsz(cu.make("cuMemAllocAsync_ptsz", 1006, 0), 0)
    cu.cuMemFree_v2(cu.make("cuMemAllocFromPoolAsync", 1007, 1, 0))
    cu.cuMemFree_v2(cu.make("cuMemAllocFromPoolAsync_ptsz", 1008, 1, 0))
    cu.cuMemRelease(cu.make("cuMemCreate", 1009, words(1, pair(1, 1), 0, 0), 0))
    cu.cuArrayDestroy(cu.make("cuArrayCreate_v2", words(10, 0, pair(FLOAT, 2))))
    cu.cuArrayDestroy(cu.make("cuArray3DCreate_v2", words(2, 3, 4, pair(FLOAT, 1), 0)))


def mistakes(cu):
    cu.enter()
    print(cu.result("cuMemAlloc_v2", words(0), 1 << 40))
    print(cu.result("cuMemFree_v2", 4096), cu.result("cuMemFree_v2", 0))
    cu.make("cuMemAlloc_v2", 10)


def mapped(cu):
    cu.enter()
    start, properties = 1 << 40, words(1, pair(1, 0), 0, 0)
    for offset, size in [(0, 100), (100, 200)]:
        handle = cu.make("cuMemCreate", size, properties, 0)
        cu.cuMemMap(start + offset, size, 0, handle, 0)
        if offset:
            cu.make("cuMemRetainAllocationHandle", start + offset)
        cu.cuMemRelease(handle)
    cu.cuMemUnmap(start, 300)
    cu.cuMemRelease(handle)


def with_their_context(cu):
    cu.enter(1)
    cu.make("cuMemAlloc_v2", 1)
    cu.enter(0)
    cu.make("cuMemAlloc_v2", 20)
    cu.make("cuMemAllocAsync", 300, 0)
    cu.cuDevicePrimaryCtxReset_v2(0)


main(globals())
