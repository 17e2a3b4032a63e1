/* `awkward_calls WAY` makes the calls whose arguments are hardest for a thunk to hand on. */
#include "access.h"

#include <stdio.h>

int main(int argc, char **argv) {
    static Cuda cuda;
    if (argc < 2 || !access_driver(argv[1], &cuda) || cuda.cuInit(0))
        return 1;
    IpcHandle handle;
    CUdeviceptr address = 0;
    for (size_t i = 0; i < sizeof handle.bytes; i++)
        handle.bytes[i] = "0123456789abcdef"[i % 16];
    printf("%d\n", cuda.cuTexRefSetMipmapLevelClamp((void *)7, 1.5f, -2.25f));
    printf("%d\n", cuda.cuIpcOpenMemHandle_v2(&address, handle, 9));
    printf("%d\n", cuda.cuTensorMapEncodeIm2colWide(101, 102, 103, 104, 105, 106, 107, 108, 109,
                                                    110, 111, 112, 113, 114, 115, 116));
    return address != 9;
}
