# shellcheck shell=bash
# What the scripts share. They source this from the top of the repository.

# install_packages PURPOSE...: installs those of packages.txt that are missing.
install_packages() {
    local purpose packages package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "Not Debian or Ubuntu: install the likes of '$*' in scripts/packages.txt yourself." >&2
        return
    fi
    while read -r purpose packages; do
        [[ " $* " == *" $purpose "* ]] || continue
        for package in $packages; do
            [[ $(dpkg-query -Wf '${db:Status-Status} ' "$package" 2>&1) =~ (^| )"installed " ]] ||
                missing+=("$package")
        done
    done <scripts/packages.txt
    ((${#missing[@]} > 0)) || return 0

    echo "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    # One unreachable source fails the update, though the packages may come from another.
    "${apt[@]}" update || true
    "${apt[@]}" install --no-install-recommends "${missing[@]}"
}

# unpack_program PROGRAM PACKAGE: puts it on PATH without installing it, which would start a service.
unpack_program() {
    local folder=${XDG_CACHE_HOME:-$HOME/.cache}/drover-tests/$2
    PATH=$PATH:$folder/usr/bin
    ! command -v "$1" >/dev/null && command -v apt-get >/dev/null || return 0
    mkdir -p "$folder"
    (cd "$folder" && apt-get -qq download "$2" && dpkg-deb --extract ./*.deb . && rm ./*.deb)
}

# configure FOLDER [CMAKE OPTION...]
configure() {
    # Unlike -G, the variable also accepts a folder that was configured for make.
    CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -S . -B "$@"
}

# build FOLDER [CMAKE OPTION...]
build() {
    configure "$@"
    cmake --build "$1" --parallel "$(nproc)"
}
