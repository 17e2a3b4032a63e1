// Output lines that need no CUDA runtime, so that the driver programs can print them too.
#ifndef WARPMETER_TESTS_GPU_OUTPUT_H
#define WARPMETER_TESTS_GPU_OUTPUT_H

#include <cinttypes>
#include <cstdio>
#include <fstream>
#include <set>
#include <string>

// FNV-1a.
inline void print_host_hash(const void *memory, size_t bytes) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ static_cast<const unsigned char *>(memory)[i]) * 0x100000001b3;
    printf("hash %016" PRIx64 "\n", hash);
}

// Lets the runner see that no profiling library entered the process.
inline void print_mapped_libraries() {
    std::ifstream maps("/proc/self/maps");
    std::set<std::string> names;
    for (std::string line; std::getline(maps, line);) {
        if (line.find(".so") != std::string::npos)
            names.insert(line.substr(line.rfind('/') + 1));
    }
    for (const std::string &name : names)
        printf("mapped %s\n", name.c_str());
}

#endif
