"""Choosing a libcuda as CUDA.jl does, and losing a library's file."""

import _ctypes
import ctypes as c
import os
import shutil
import subprocess
import sys

from cuda import Driver, Kernels

SYSTEM = "libcuda.so.1"


def version(library):
    number = c.c_int()
    library.cuDriverGetVersion(c.byref(number))
    return number.value


def is_loaded(path):
    try:
        _ctypes.dlclose(_ctypes.dlopen(path, os.RTLD_NOLOAD))
    except OSError:
        return False
    return True


def probe(path):
    driver = Driver("dlsym", path)
    driver.cuInit(0)
    print(path == SYSTEM, version(driver.library), flush=True)


def compute(path, image):
    driver = Driver("dlsym", path)
    driver.enter()
    kernels = Kernels(driver, image)
    kernels.launch("add_to_total")
    driver.cuProfilerStart()
    kernels.launch("add_to_total", blocks=2)
    driver.cuProfilerStop()
    kernels.launch("add_to_total", blocks=3)
    kernels.show_total()
    print("driver", version(driver.library))


def after_probing_in_children(compatible, image):
    for path in (SYSTEM, compatible):
        subprocess.run([sys.executable, "-BS", __file__, "-", "probe", path], check=True)
    compute(SYSTEM if is_loaded(SYSTEM) else compatible, image)


def after_unloading_the_system_driver(compatible, image):
    library = c.CDLL(SYSTEM)
    print(version(library), bool(library.cuInit))
    _ctypes.dlclose(library._handle)
    compute(SYSTEM if is_loaded(SYSTEM) else compatible, image)


def with_both(compatible, image):
    compute(SYSTEM, image)
    compute(compatible, image)


def from_a_deleted_library(library):
    driver = Driver("dlsym")
    driver.enter()
    holder = c.CDLL(shutil.copy(library, "./gone.so"))
    os.remove("gone.so")
    kernels = Kernels(driver, library, private=holder.embedded_fatbin)
    kernels.launch("add_to_total")
    kernels.show_total()


def from_one_library_after_another(*libraries):
    driver = Driver("dlsym")
    driver.enter()
    for library in libraries:
        holder = c.CDLL(library)
        kernels = Kernels(driver, library, private=holder.embedded_fatbin)
        kernels.launch("add_to_total")
        kernels.show_total()
        driver.cuModuleUnload(kernels.module)
        _ctypes.dlclose(holder._handle)


globals()[sys.argv[2]](*sys.argv[3:])
