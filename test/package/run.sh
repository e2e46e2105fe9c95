#!/bin/bash
# Usage: run.sh install|fetch SOURCE_DIR BUILD_DIR
# Builds a user's project against an installation that was then moved, or by FetchContent.
set -euo pipefail
way=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir app
cp "$source"/{test/package/{CMakeLists.txt,shipped.cpp},examples/first_kernel.cpp,kernels/saxpy.cu} app

if [ "$way" = install ]; then
  cmake --install "$build" --prefix first >/dev/null
  mv first "moved é"
  option=-DCMAKE_PREFIX_PATH="$work/moved é"
else
  git init -q -b main repository
  cp -r "$source"/{CMakeLists.txt,cmake,include,src} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost commit -qm "Add Kiln"
  # With no SDK found, which also shows that the optional backends can be left out.
  option=-DKILN_GIT_URL="file://$work/repository"
  sdks=(-DKILN_CUDA_INCLUDE_DIR=/nonexistent -DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON -DKILN_WITH_VULKAN=OFF)
fi
cmake -S app -B out -G Ninja "$option" "${sdks[@]}" -DCMAKE_UNITY_BUILD=ON | tee configure.log
cmake --build out | tail -n 20

# Fails unless the output of the command after $1 has the text $1.
expect() {
  local wanted=$1 output
  shift
  output=$("$@" 2>&1) && grep -qF -- "$wanted" <<<"$output" && return
  printf 'expected "%s" from %s, but got:\n%s\n' "$wanted" "$*" "$output"
  return 1
}
export KILN_CACHE_DIR=$work/cache KILN_LOG=debug
expect "started $work/" out/app
expect "after 0 compiles" out/app

echo "// An edit reaches the program." >>app/saxpy.cu
cmake --build out >/dev/null
expect "after 1 compiles" env KILN_RECORD=app/app.profile out/app

cmake out >/dev/null
cmake --build out | tail -n 20
expect "1 from the bundle" env KILN_CACHE=off KILN_HOST_COMPILER=/nonexistent out/shipped

if [ "$way" = install ]; then
  expect "started $work/moved é/" "moved é/bin/kiln" compile app/saxpy.cu --target host
  expect disk "moved é/bin/kiln" compile app/saxpy.cu --target host --kernel 'saxpy<float,4>'
else
  expect "leaving out CUDA" cat configure.log
  expect "built without the OpenCL headers" out/_deps/kiln-build/bin/kiln devices
fi
