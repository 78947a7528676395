# shellcheck shell=bash disable=SC2154
# Fills a Wine prefix with stand-ins for Visual Studio and the Windows SDK, where `cc` and nvcc look
# for the real ones. scripts/check-wine.sh sources it from the repository's root.

drive=$WINEPREFIX/drive_c
studio="$drive/Program Files/Microsoft Visual Studio/2022/BuildTools"
installer="$drive/Program Files (x86)/Microsoft Visual Studio/Installer"
sdk="$drive/Program Files (x86)/Windows Kits/10"
sdk_version=10.0.22621.0
libraries=$work/libraries

# The import library of one of Wine's DLLs, for the functions whose names match a pattern.
import_library() {
    local name=$1 pattern=${2:-.}
    {
        printf 'LIBRARY %s.dll\nEXPORTS\n' "$name"
        llvm-readobj --coff-exports "$drive/windows/system32/$name.dll" |
            sed -n 's/^ *Name: //p' | grep -E "$pattern"
    } >"$work/$name.def"
    llvm-dlltool -m i386:x86-64 -d "$work/$name.def" -l "$libraries/$name.lib"
}

make_libraries() {
    local name
    mkdir -p "$libraries"
    for name in kernel32 advapi32 bcrypt dbghelp ole32 oleaut32 shell32 ucrtbase userenv vcruntime140 ws2_32; do
        import_library "$name"
    done
    # The rest of this one repeats the C runtime.
    import_library ntdll '^(Nt|Rtl|__chkstk)'
    for name in startup bcryptprimitives; do
        clang --target="$windows" -O1 -c "scripts/wine/$name.c" -o "$work/$name.obj"
    done
    llvm-lib "/out:$libraries/msvcrt.lib" "$work/startup.obj" "$libraries"/{ucrtbase,vcruntime140}.lib
    # Objects name these, and need nothing from them that the others lack.
    for name in libcmt libcpmt msvcprt oldnames uuid legacy_stdio_definitions; do
        echo '!<arch>' >"$libraries/$name.lib"
    done
    lld-link /dll /noentry "/out:$drive/windows/system32/bcryptprimitives.dll" \
        "$work/bcryptprimitives.obj" "$libraries/advapi32.lib"
}

make_toolset() {
    local toolset=$studio/VC/Tools/MSVC/$1 library_version=$2 name
    mkdir -p "$toolset"/{bin/Hostx64/x64,include,lib/x64}
    for name in cl lib link; do
        cp "$work/msvc.exe" "$toolset/bin/Hostx64/x64/$name.exe"
    done
    for name in cmath cstdarg cstdlib cstring new utility; do
        printf '#include <corecrt.h>\n#define _MSVC_STL_VERSION %s\n' "$library_version" >"$toolset/include/$name"
    done
}

make_studio() {
    local default=14.44.35207 scripts=$studio/VC/Auxiliary/Build
    rustc --edition 2024 --target "$windows" "${rustflags[@]}" scripts/wine/msvc.rs -o "$work/msvc.exe"
    make_toolset "$default" 143
    make_toolset 14.29.30133 142
    mkdir -p "$scripts" "$installer"
    cp "$work/msvc.exe" "$installer/vswhere.exe"
    echo "$default" >"$scripts/Microsoft.VCToolsVersion.default.txt"
    # Like the real one, it chooses the default toolset, whichever compiler nvcc was given.
    printf '@set INCLUDE=%s;%%INCLUDE%%\r\n' "$(winepath -w "$studio/VC/Tools/MSVC/$default/include")" |
        tee "$scripts/vcvarsall.bat" >"$scripts/vcvars64.bat"
}

make_sdk() {
    local headers=$sdk/Include/$sdk_version/ucrt name
    mkdir -p "$headers" "$sdk/Lib/$sdk_version/ucrt"
    cp scripts/wine/corecrt.h "$headers"
    for name in assert crtdefs ctype limits math stddef stdint stdio stdlib string time; do
        echo '#include <corecrt.h>' >"$headers/$name.h"
    done
    ln -sfn "$libraries" "$sdk/Lib/$sdk_version/ucrt/x64"
    wine reg add 'HKLM\SOFTWARE\Microsoft\Windows Kits\Installed Roots' /reg:32 /f \
        /v KitsRoot10 /d "$(winepath -w "$sdk")" >/dev/null
}

# Cargo would link everything again if the libraries were new, so an unchanged prefix is kept.
make_prefix() {
    local recipe
    recipe=$(cat scripts/wine/* | cksum)
    if [ "$(cat "$WINEPREFIX/recipe" 2>/dev/null)" != "$recipe" ]; then
        wine wineboot --init 2>/dev/null
        make_libraries
        make_studio
        make_sdk
        echo "$recipe" >"$WINEPREFIX/recipe"
    fi
}
