#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/demangle.h"
#include "base/text.h"
#include "wire/filter.h"

static void expect(const char *mangled, const char *instance, const char *qualified,
                   const char *bare) {
    DemangledName name;
    assert_true(demangled_name_init(&name, mangled));
    assert_string_equal(name.instance, instance);
    assert_string_equal(name.qualified, qualified);
    assert_string_equal(name.bare, bare);
    demangled_name_clear(&name);
}

static void names_lose_their_return_type_and_parameters(void **state) {
    (void)state;
    expect("_Z5saxpyifPKfPf", "saxpy", "saxpy", "saxpy");
    expect("_ZN2ns5scaleIfEEvPT_", "ns::scale<float>", "ns::scale", "scale");
    expect("_ZN12_GLOBAL__N_14fillEPFviE", "(anonymous namespace)::fill",
           "(anonymous namespace)::fill", "fill");
    expect("_ZN2ns1kILi2EEENSt9enable_ifIXltT_Li4EEvE4typeEv", "ns::k<2>", "ns::k", "k");
    expect("_Z4eachIZ4mainEUliE_EvT_", "each<main::{lambda(int)#1}>", "each", "each");
    expect("_Z4eachIZN1AlsEiEUlvE_EvT_", "each<A::operator<<(int)::{lambda()#1}>", "each", "each");
    expect("_Z3tagB5cxx11v", "tag[abi:cxx11]", "tag", "tag");
    expect("__nv_static_9__a_b_cu_c__Z4holdv", "hold", "hold", "hold");
}

static void other_names_stay_as_they_are(void **state) {
    (void)state;
    const char *const names[] = {"f", "", "_Z", "_Z99short", "_ZN3a", "[a graph (2)]"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect(names[i], names[i], names[i], names[i]);
}

static void very_long_symbols_still_have_a_bare_name(void **state) {
    (void)state;
    Buffer mangled = {0};
    text_add(&mangled, "_ZN7cutlass6KernelI");
    for (int i = 0; i < 400; i++)
        text_add(&mangled, "Li64E");
    text_add(&mangled, "EEvv");
    DemangledName name;
    assert_true(demangled_name_init(&name, text_string(&mangled)));
    assert_string_equal(name.qualified, "cutlass::Kernel");
    assert_string_equal(name.bare, "Kernel");
    demangled_name_clear(&name);
    buffer_clear(&mangled);
}

static bool selects(const char *pattern) {
    Settings settings = {.kernels = {"other", pattern}, .kernel_count = 2};
    return filter_selects_kernel(&settings, "_ZN2ns5scaleIfEEvPT_");
}

static void a_kernel_is_selected_by_a_whole_name_or_an_expression(void **state) {
    (void)state;
    const char *const hits[] = {"scale",
                                "ns::scale",
                                "ns::scale<float>",
                                "_ZN2ns5scaleIfEEvPT_",
                                "void ns::scale<float>(float*)",
                                "regex:^scale$",
                                "regex:^ns::",
                                "regex:<(int|float)>"};
    const char *const misses[] = {"scal", "ns", "Scale", "regex:void", "regex:\\*", "regex:("};
    for (size_t i = 0; i < COUNT_OF(hits); i++)
        assert_true(selects(hits[i]));
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        assert_false(selects(misses[i]));
    assert_true(filter_selects_kernel(&(Settings){0}, "any"));

    Status status;
    assert_true(filter_check_kernel_pattern("f(", &status));
    assert_false(filter_check_kernel_pattern("regex:f(", &status));
    assert_false(filter_check_kernel_pattern("regex:", &status));
}

static void a_library_is_skipped_by_its_path_or_its_name(void **state) {
    (void)state;
    Settings settings = {.skipped_libraries = {"libcublas*", "/opt/*"}, .skipped_library_count = 2};
    assert_string_equal(filter_skipping_glob(&settings, "/lib/libcublasLt.so.13"), "libcublas*");
    assert_string_equal(filter_skipping_glob(&settings, "/opt/a/b.so"), "/opt/*");
    assert_null(filter_skipping_glob(&settings, "/libcublas/libfoo.so"));
    assert_null(filter_skipping_glob(&settings, ""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lose_their_return_type_and_parameters),
        cmocka_unit_test(other_names_stay_as_they_are),
        cmocka_unit_test(very_long_symbols_still_have_a_bare_name),
        cmocka_unit_test(a_kernel_is_selected_by_a_whole_name_or_an_expression),
        cmocka_unit_test(a_library_is_skipped_by_its_path_or_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
