/* Preloaded, it plays a kernel without System V shared memory. */
#include <errno.h>
#include <sys/shm.h>

__attribute__((visibility("default"))) int shmget(key_t key, size_t size, int shmflg) {
    (void)key;
    (void)size;
    (void)shmflg;
    errno = ENOSYS;
    return -1;
}
