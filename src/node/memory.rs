//! The addon's allocator. A report makes millions of small values, on which glibc's spends a fifth of its time.

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Returns freed memory to the system, so that JavaScript can use it. The allocator would wait until it is next used.
pub fn release() {
    #[cfg(target_os = "linux")]
    mimalloc::collect(true);
}
