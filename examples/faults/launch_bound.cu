// One launch for each row takes longer to issue than to run. The fix is one launch for all.
#include "example.cuh"

constexpr int ROWS = 200, COLUMNS = 4096;

__global__ void halve(float *items) {
    items[blockIdx.x * 256 + threadIdx.x] *= 0.5f;
}

int main(int argc, char **argv) {
    int rows_at_once = wants_fix(argc, argv) ? ROWS : 1;
    float *matrix = device_numbers(ROWS * COLUMNS);
    return measure(matrix, ROWS * COLUMNS, [=] {
        for (int row = 0; row < ROWS; row += rows_at_once)
            halve<<<rows_at_once * COLUMNS / 256, 256>>>(matrix + row * COLUMNS);
    });
}
