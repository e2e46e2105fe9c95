// A library that calls back its program from an initialiser, and so under the loader's lock.

extern "C" void whileLoading();

namespace {

[[gnu::constructor]] void initialise() { whileLoading(); }

}  // namespace
