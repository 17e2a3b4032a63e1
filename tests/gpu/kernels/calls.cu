// Calls: direct, recursive, through pointers, virtual, and into the driver's own code.
#include <cstdio>
#include <new>

#include "harness.h"

static __device__ __noinline__ uint32_t triple(uint32_t x) {
    return x * 3 + 1;
}

static __device__ __noinline__ uint32_t square(uint32_t x) {
    return __float_as_uint(to_float(x) * to_float(x));
}

static __device__ __noinline__ uint32_t stir(uint32_t x) {
    return scramble(triple(x) ^ square(x));
}

// SASS: CALL; RET
KERNEL direct_calls(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = stir(triple(in[i]));
}
SIMPLE_CASE(direct_calls, 8, 128)

// SASS: CALL; BSSY
KERNEL divergent_calls(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    uint32_t x = in[i];
    if (x & 1)
        x = stir(x);
    if (x & 2)
        x = triple(x);
    out[i] = x;
}
SIMPLE_CASE(divergent_calls, 8, 128)

static __device__ __noinline__ uint32_t branch_out(unsigned depth, uint32_t x) {
    if (depth < 2)
        return scramble(x);
    return scramble(branch_out(depth - 1, x + 1) * 3 ^ branch_out(depth - 2, x * 5));
}

// SASS: CALL; STL
KERNEL recursion(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = branch_out(3 + blockIdx.x, in[i]);
}
SIMPLE_CASE(recursion, 4, 64)

// SASS: CALL; STL
KERNEL divergent_recursion(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = branch_out(in[i] % 7, in[i]);
}
SIMPLE_CASE(divergent_recursion, 4, 64)

using Step = uint32_t (*)(uint32_t);

// SASS: CALL\S* R\d
KERNEL pointer_taken_in_code(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    Step volatile step = in[i] & 1 ? triple : stir;
    out[i] = step(in[i]);
}
SIMPLE_CASE(pointer_taken_in_code, 4, 128)

__device__ Step step_table[3] = {triple, square, stir};

// SASS: CALL\S* R\d
KERNEL pointer_from_table(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    out[i] = step_table[in[i] % 3](step_table[blockIdx.x % 3](in[i]));
}
SIMPLE_CASE(pointer_from_table, 4, 128)

KERNEL pointer_maker(Step *steps) {
    steps[threadIdx.x] = threadIdx.x % 2 ? square : stir;
}

// SASS: CALL\S* R\d
KERNEL pointer_user(uint32_t *out, const uint32_t *in, const Step *steps) {
    unsigned i = thread_index();
    out[i] = steps[in[i] % 32](in[i]);
}

CASE(pointer_between_kernels) {
    Buffers data, scratch;
    Step *steps = reinterpret_cast<Step *>(scratch.out);
    LAUNCH(pointer_maker, 1, 32, steps);
    LAUNCH(pointer_user, 4, 128, data.out, data.in, steps);
    data.print();
}

struct Shape {
    uint32_t size;
    __device__ explicit Shape(uint32_t size) : size(size) {
    }
    __device__ virtual uint32_t area() const = 0;
};

struct Square : Shape {
    using Shape::Shape;
    __device__ uint32_t area() const override {
        return size * size;
    }
};

struct Disc : Shape {
    using Shape::Shape;
    __device__ uint32_t area() const override {
        return __float_as_uint(3.14159f * to_float(size) * to_float(size));
    }
};

// SASS: CALL\S* R\d
KERNEL virtual_calls(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    Square tile(in[i]);
    Disc disc(in[i + 1]);
    const Shape *volatile shape = in[i] & 4 ? static_cast<Shape *>(&tile) : &disc;
    out[i] = shape->area();
}
SIMPLE_CASE(virtual_calls, 4, 128)

struct alignas(Shape) ShapeRoom {
    char bytes[sizeof(Square) > sizeof(Disc) ? sizeof(Square) : sizeof(Disc)];
};

KERNEL object_maker(ShapeRoom *rooms, const uint32_t *in) {
    unsigned i = thread_index();
    if (in[i] & 1)
        new (rooms + i) Square(in[i]);
    else
        new (rooms + i) Disc(in[i]);
}

// SASS: CALL\S* R\d
KERNEL object_user(uint32_t *out, const ShapeRoom *rooms) {
    unsigned i = thread_index();
    out[i] = reinterpret_cast<const Shape *>(rooms + i)->area();
}

CASE(objects_between_kernels) {
    Buffers data, scratch;
    ShapeRoom *rooms = reinterpret_cast<ShapeRoom *>(scratch.out);
    LAUNCH(object_maker, 2, 128, rooms, data.in);
    LAUNCH(object_user, 2, 128, data.out, rooms);
    data.print();
}

// SASS: CALL.ABS
KERNEL device_printf(uint32_t *out, const uint32_t *in) {
    unsigned i = thread_index();
    if (i == 5) {
        for (int line = 0; line < 3; line++)
            printf("printed %d %08x %s %.3f\n", line, in[line], "text", to_float(in[line]));
    }
    out[i] = scramble(in[i]);
}
SIMPLE_CASE(device_printf, 2, 64)

// SASS: CALL.ABS
KERNEL device_malloc(uint32_t *out, const uint32_t *in) {
    auto *words = static_cast<volatile uint32_t *>(malloc(16 * sizeof(uint32_t)));
    for (int k = 0; k < 16; k++)
        words[k] = in[k];
    out[0] = words[in[0] % 16];
    free(const_cast<uint32_t *>(words));
}
SIMPLE_CASE(device_malloc, 1, 1)
