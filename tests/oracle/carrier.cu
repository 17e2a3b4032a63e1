// A long straight kernel, whose body the tests replace with the words that they ask about.
extern "C" __global__ void carrier(float *data) {
    float value = data[0];
#pragma unroll
    for (int i = 0; i < 4000; i++)
        value = value * value + 1.0f;
    data[0] = value;
}
