// Marks a function whose loops over lanes are worth compiling once for each width of the host's vectors.
#pragma once

// The loader picks the version, before ThreadSanitizer is ready for that.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WARPSIM_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define WARPSIM_VECTORISED
#endif
