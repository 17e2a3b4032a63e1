# shellcheck shell=bash
# How tools/with-deps gets what is missing. Debian packages are installed system-wide for root, and
# unpacked under $DEPS for anyone else. PyPI packages always go under $DEPS.
# A need comes with a command that succeeds once it is met, so nothing is fetched twice.

UNPACKED=$DEPS/debian
TOOLCHAIN=$DEPS/toolchain
missing_packages=()
missing_checks=()

say() {
    echo "with-deps: $*" >&2
}

fail() {
    say "$*"
    exit 1
}

quietly() {
    "$@" >/dev/null 2>&1
}

# Shows the command's output only if it fails.
logged() {
    local output
    output=$("$@" 2>&1) || { tail -n 15 <<<"$output" >&2 && return 1; }
}

# prepend VARIABLE FOLDER...: adds those that exist to a search path.
prepend() {
    local variable=$1 folder
    for folder in "${@:2}"; do
        if [[ -d $folder && :${!variable-}: != *:"$folder":* ]]; then
            export "$variable=$folder${!variable:+:${!variable}}"
        fi
    done
}

use_unpacked_packages() {
    prepend PATH "$UNPACKED/usr/bin" "$TOOLCHAIN/wrappers"
    prepend LD_LIBRARY_PATH "$DEPS/lib"
    prepend C_INCLUDE_PATH "$UNPACKED/usr/include"
    prepend LIBRARY_PATH "$UNPACKED"/usr/lib/*-linux-gnu
    prepend TCL_LIBRARY "$UNPACKED"/usr/share/tcltk/tcl[0-9].[0-9]
    hash -r
}

# A link that was meant for / now leads inside the folder, or else to the machine's own file.
repair_links() {
    local root=$1 link target
    while IFS= read -r -d '' link; do
        target=$(readlink "$link")
        if [[ $target == /* && -e $root$target ]]; then
            ln -sfnr "$root$target" "$link"
        elif [[ ! -e $link && -e $(dirname "${link#"$root"}")/$target ]]; then
            ln -sfn "$(dirname "${link#"$root"}")/$target" "$link"
        fi
    done < <(find "$root" -type l -print0)
}

# Only libraries that the machine lacks go on the library path: a second libc would break it.
expose_new_libraries() {
    local library name
    mkdir -p "$DEPS/lib"
    for library in "$1"/{,usr/}lib/*-linux-gnu/lib*.so*; do
        name=${library#"$1"}
        name=${name#/usr}
        if [[ -f $library && ! -e $name && ! -e /usr$name ]]; then
            ln -sfnr "$library" "$DEPS/lib/${name##*/}"
        fi
    done
}

# unpack FOLDER APT_ARGUMENT...: apt keeps its lists and downloads under $DEPS, so needs no root.
unpack() {
    local root=$1 apt=$DEPS/apt package
    local options=(-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=true)
    rm -rf "$apt/archives"
    mkdir -p "$apt/lists/partial" "$apt/archives/partial" "$root"
    # A source that fails may be one that we do not need.
    quietly apt-get "${options[@]}" update || true
    logged apt-get "${options[@]}" install --yes --download-only --reinstall \
        --no-install-recommends "${@:2}" || return
    for package in "$apt"/archives/*.deb; do
        dpkg -x "$package" "$root" || return
    done
    rm -rf "$apt/archives"
    repair_links "$root"
    expose_new_libraries "$root"
}

# GCC finds its parts next to itself, so it comes whole: apt is told that nothing is installed.
unpack_toolchain() {
    local name
    unpack "$TOOLCHAIN" -o Dir::State::status=/dev/null g++ || return
    mkdir -p "$TOOLCHAIN/wrappers"
    # Where packages put nothing in /lib, libc's linker script still names files there.
    for name in lib lib64; do
        [[ -e $TOOLCHAIN/$name ]] || ln -s "usr/$name" "$TOOLCHAIN/$name"
    done
    for name in cc:gcc gcc:gcc c++:g++ g++:g++; do
        printf '#!/bin/bash\nexec %q --sysroot=%q "$@"\n' "$TOOLCHAIN/usr/bin/${name#*:}" \
            "$TOOLCHAIN" >"$TOOLCHAIN/wrappers/${name%:*}"
        chmod +x "$TOOLCHAIN/wrappers/${name%:*}"
    done
    for name in ar as ld nm objcopy objdump ranlib readelf strip; do
        ln -sf "../usr/bin/$name" "$TOOLCHAIN/wrappers/$name"
    done
}

install_debian() {
    local advice="Install these Debian packages, or your system's equivalents, and try again: $*"
    quietly command -v apt-get || fail "this machine has no apt-get. $advice"
    if ((EUID == 0)); then
        say "installing $*"
        quietly apt-get update || true
        DEBIAN_FRONTEND=noninteractive logged apt-get install --yes --no-install-recommends "$@"
    else
        say "unpacking $* into $DEPS"
        if [[ $1 == g++ ]]; then unpack_toolchain; else unpack "$UNPACKED" "$@"; fi
    fi || fail "apt-get failed; is the network up? $advice"
    use_unpacked_packages
}

# need_compiler CHECK...: met at once, since the checks for libraries use the compiler.
need_compiler() {
    quietly "$@" && return
    install_debian g++
    logged "$@" || fail "the compiler does not work; check CC, or unset it"
}

# need_debian PACKAGE CHECK...: met by the next install_debian_needs.
need_debian() {
    quietly "${@:2}" && return
    missing_packages+=("$1")
    missing_checks+=("$(printf '%q ' "${@:2}")")
}

install_debian_needs() {
    local i
    ((${#missing_packages[@]})) || return 0
    install_debian "${missing_packages[@]}"
    for i in "${!missing_packages[@]}"; do
        eval "logged ${missing_checks[i]}" || fail "${missing_packages[i]} still does not work"
    done
    missing_packages=()
    missing_checks=()
}

# need_unpacked NAME FILE PACKAGE...: into $DEPS/NAME even for root, so that no daemon starts.
need_unpacked() {
    local root=$DEPS/$1
    [[ -e $root/$2 ]] && return
    quietly command -v apt-get || return
    say "unpacking ${*:3} into $DEPS"
    unpack "$root" "${@:3}" || fail "apt-get failed; is the network up?"
    use_unpacked_packages
}

# need_conda NAME PACKAGE...: into $DEPS/conda/NAME, and again when the list changes.
need_conda() {
    local prefix=$DEPS/conda/$1
    [[ -f $prefix/wanted && $(<"$prefix/wanted") == "${*:2}" ]] && return
    quietly command -v micromamba || return
    say "installing ${*:2} into $DEPS"
    rm -rf "$prefix"
    logged micromamba create --yes --root-prefix "$DEPS/conda/root" --prefix "$prefix" \
        --override-channels --channel conda-forge "${@:2}" ||
        { say "micromamba failed; is the network up?" && return 1; }
    echo "${*:2}" >"$prefix/wanted"
}

pip() {
    PYTHONPATH=$UNPACKED/usr/lib/python3/dist-packages python3 -m pip "$@"
}

use_pypi_folder() {
    if [[ -d $1/nvidia/cu13 ]]; then
        prepend PATH "$1/nvidia/cu13/bin"
    else
        prepend PYTHONPATH "$1"
    fi
    hash -r
}

# NVIDIA's wheels lack the links that nvcc expects of a toolkit.
complete_toolkit() {
    [[ -x $1/bin/nvcc ]] || return 0
    ln -sfn lib "$1/lib64"
    ln -sf libcudart.so.13 "$1/lib/libcudart.so"
}

# need_pypi NAME REQUIREMENTS CHECK...: a plain folder for each need, so no venv module is needed.
need_pypi() {
    local folder=$DEPS/pypi/$1 requirements
    read -ra requirements <<<"$2"
    quietly "${@:3}" && return
    use_pypi_folder "$folder"
    quietly "${@:3}" && return

    need_debian python3-pip pip --version
    install_debian_needs
    say "installing $2 into $DEPS"
    rm -rf "$folder" "$folder.partial"
    logged pip install --no-user --no-cache-dir --target "$folder.partial" "${requirements[@]}" ||
        fail "pip failed; is the network up? Otherwise install $1 yourself, and try again"
    mv "$folder.partial" "$folder"
    complete_toolkit "$folder/nvidia/cu13"
    use_pypi_folder "$folder"
    logged "${@:3}" || fail "$1 still does not work"
}
