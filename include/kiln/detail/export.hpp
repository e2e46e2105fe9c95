#pragma once

#if __cplusplus < 202002L
#error "Kiln needs C++20: compile with -std=c++20"
#endif

/// Marks what the shared library exports. Everything else in it is hidden.
#define KILN_API __attribute__((visibility("default")))
