# shellcheck shell=bash
# What tools/with-deps provides for `make dist`: compilers whose output runs on glibc 2.17, and the
# sources of the libraries that a release links.

SOURCES=$DEPS/sources
SOURCE_APT=$SOURCES/apt
NEW_GCC=14.3.0

# need_cross_compiler CPU PACKAGE...
need_cross_compiler() {
    need_conda "gcc-$1" "${@:2}" ||
        fail "the compilers for a release come from conda-forge, through micromamba"
    # These compilers would write their own folder into every binary, as its RPATH.
    sed -i 's|-rpath /.*/lib||' "$DEPS/conda/gcc-$1"/lib/gcc/*/*/specs
}

source_apt() {
    "$1" -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$SOURCE_APT/parts" \
        -o "Dir::State::Lists=$SOURCE_APT/lists" -o "Dir::Cache=$SOURCE_APT" \
        -o Debug::NoLocking=true "${@:2}"
}

# The machine's own archives, asked for sources.
list_source_packages() {
    local list
    mkdir -p "$SOURCE_APT"/{parts,lists/partial}
    for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
        [[ -f $list ]] || continue
        sed -E '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$list" \
            >"$SOURCE_APT/parts/${list##*/}"
    done
    quietly source_apt apt-get update || true
}

# The newest version that the archives deliver, into the current folder.
download_source() {
    local version
    for version in $(source_apt apt-cache madison "$1" | cut -d '|' -f 2 | sort -ruV); do
        quietly source_apt apt-get source --download-only --only-source "$1=$version" && return
        say "could not download the source of $1 $version"
        rm -f ./*
    done
    return 1
}

# As dpkg-source would, which does not run unpacked.
extract_source() {
    local name
    tar -xf ./*.orig.tar.?z --strip-components=1 --no-same-owner &&
        tar -xf ./*.debian.tar.?z --no-same-owner || return
    [[ -f debian/patches/series ]] || return 0
    while read -r name _; do
        [[ -z $name || $name == \#* ]] || patch -p1 <"debian/patches/$name" || return
    done <debian/patches/series
}

# SQLite is meant to be compiled as one file, which its own tools put together.
amalgamate() {
    mkdir amalgamation && cd amalgamation && ../configure --disable-tcl && make sqlite3.c
}

# need_source PACKAGE [COMMAND]: into $SOURCES/PACKAGE, where COMMAND prepares it further.
need_source() {
    local partial=$SOURCES/$1.partial
    [[ -d $SOURCES/$1 ]] && return
    quietly command -v apt-get || fail "a release needs apt-get, for the sources of its libraries"
    say "unpacking the source of $1 into $DEPS"
    [[ -d $SOURCE_APT ]] || list_source_packages
    rm -rf "$partial"
    mkdir -p "$partial"
    (cd "$partial" && download_source "$1" && logged extract_source && logged "${2:-true}") ||
        fail "could not get the source package $1; is the network up?"
    mv "$partial" "$SOURCES/$1"
}

has_tcl() {
    [[ $(tclsh <<<'puts [info library]' 2>&1) == /* ]]
}

need_to_release() {
    [[ $(uname -m) == x86_64 ]] || fail "releases are built on x86-64; here, use make install"
    need_compiler links "${CC:-cc}" c stdio.h
    need_debian cmake has_cmake
    need_debian patch patch --version
    need_debian tcl has_tcl
    need_debian xz-utils xz --version
    need_python
    install_debian_needs
    # GCC 7 is what JetPack 4 has, so this build also checks that the source suits it.
    need_cross_compiler x86_64 gcc_impl_linux-64=7.5.0 sysroot_linux-64=2.17 \
        "libstdcxx-devel_linux-64=$NEW_GCC"
    need_cross_compiler aarch64 "gcc_impl_linux-aarch64=$NEW_GCC" sysroot_linux-aarch64=2.17
    rm -rf "$SOURCE_APT"
    need_source libzstd
    need_source lz4
    need_source sqlite3 amalgamate
    export WARPMETER_TOOLCHAINS=$DEPS/conda WARPMETER_SOURCES=$SOURCES
}
