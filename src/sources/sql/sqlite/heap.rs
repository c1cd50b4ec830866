//! Bounds SQLite's memory so that only a heavy job fails.
//!
//! A short query can need gigabytes while it is planned, and no timeout interrupts planning.
//! SQLite's own limit refuses whoever asks next, even a commit. So its allocator is wrapped here,
//! and a refusal depends on how much the asking job has taken. rusqlite has no safe way to do that.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use rusqlite::ffi;

use crate::sources::sql::SqlAuthor;

/// No job may take more than this, and a heavy one is refused when all connections have this much.
pub const MAX_BYTES: i64 = 1 << 30;
/// A job that has taken no more than this is never refused.
const SMALL_JOB_BYTES: i64 = 8 << 20;
/// A job that has taken no more than this may also use the reserve.
const MEDIUM_JOB_BYTES: i64 = 64 << 20;
const RESERVE_BYTES: i64 = 256 << 20;

/// SQLite's own allocator.
struct Allocator {
    allocate: unsafe extern "C" fn(c_int) -> *mut c_void,
    resize: unsafe extern "C" fn(*mut c_void, c_int) -> *mut c_void,
    free: unsafe extern "C" fn(*mut c_void),
    size: unsafe extern "C" fn(*mut c_void) -> c_int,
}

#[derive(Clone, Copy)]
struct Usage {
    bytes: i64,
    /// The gateway's own statements, such as those of the state, never fail because of other jobs.
    is_own: bool,
}

static INNER: OnceLock<Allocator> = OnceLock::new();
static IS_INSTALLED: AtomicBool = AtomicBool::new(false);
static TOTAL_BYTES: AtomicI64 = AtomicI64::new(0);

thread_local! {
    /// What this thread's job has taken. Outside a job, such as in a commit, nothing is refused.
    static JOB: Cell<Option<Usage>> = const { Cell::new(None) };
}

/// Call this before the process starts a thread or uses SQLite.
pub fn install() {
    let mut methods = MaybeUninit::<ffi::sqlite3_mem_methods>::uninit();
    // SAFETY: no other thread uses SQLite yet, and SQLite fills `methods` if it returns OK.
    let mut methods = unsafe {
        if ffi::sqlite3_config(ffi::SQLITE_CONFIG_GETMALLOC, methods.as_mut_ptr()) != ffi::SQLITE_OK
        {
            return;
        }
        methods.assume_init()
    };
    let inner = || {
        Some(Allocator {
            allocate: methods.xMalloc?,
            resize: methods.xRealloc?,
            free: methods.xFree?,
            size: methods.xSize?,
        })
    };
    if inner().is_some_and(|inner| INNER.set(inner).is_ok()) {
        methods.xMalloc = Some(allocate);
        methods.xRealloc = Some(resize);
        methods.xFree = Some(free);
        // SAFETY: SQLite copies the methods, and each of them passes its arguments on to SQLite's.
        let code = unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MALLOC, &raw const methods) };
        IS_INSTALLED.store(code == ffi::SQLITE_OK, Relaxed);
    }
}

/// If it is not, each connection sets SQLite's own limit.
pub fn is_installed() -> bool {
    IS_INSTALLED.load(Relaxed)
}

/// Runs one job, and counts what SQLite takes on this thread meanwhile.
pub fn within_limit<T>(author: &SqlAuthor, job: impl FnOnce() -> T) -> T {
    struct EndOfJob;
    impl Drop for EndOfJob {
        fn drop(&mut self) {
            JOB.set(None);
        }
    }
    let is_own = matches!(author, SqlAuthor::Gateway);
    JOB.set(Some(Usage { bytes: 0, is_own }));
    let _end = EndOfJob;
    job()
}

fn may_take(more: c_int) -> bool {
    let Some(Usage { bytes, is_own }) = JOB.get().filter(|_| more > 0) else {
        return true;
    };
    let bytes = bytes + i64::from(more);
    let total = TOTAL_BYTES.load(Relaxed) + i64::from(more);
    if bytes <= SMALL_JOB_BYTES {
        true
    } else if is_own {
        bytes <= MAX_BYTES
    } else if bytes <= MEDIUM_JOB_BYTES {
        total <= MAX_BYTES + RESERVE_BYTES
    } else {
        total <= MAX_BYTES
    }
}

fn count(change: c_int) {
    TOTAL_BYTES.fetch_add(change.into(), Relaxed);
    if let Some(mut usage) = JOB.get() {
        usage.bytes += i64::from(change);
        JOB.set(Some(usage));
    }
}

unsafe extern "C" fn allocate(size: c_int) -> *mut c_void {
    let Some(inner) = INNER.get().filter(|_| may_take(size)) else {
        return null_mut();
    };
    // SAFETY: the size is SQLite's, and only a block of the inner allocator is measured.
    unsafe {
        let block = (inner.allocate)(size);
        if !block.is_null() {
            count((inner.size)(block));
        }
        block
    }
}

unsafe extern "C" fn resize(block: *mut c_void, size: c_int) -> *mut c_void {
    let Some(inner) = INNER.get() else {
        return null_mut();
    };
    // SAFETY: SQLite passes only a live block, which the inner allocator has made.
    unsafe {
        let old_size = (inner.size)(block);
        if !may_take(size - old_size) {
            return null_mut();
        }
        let resized = (inner.resize)(block, size);
        if !resized.is_null() {
            count((inner.size)(resized) - old_size);
        }
        resized
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    if let Some(inner) = INNER.get() {
        // SAFETY: SQLite passes only a live block, which the inner allocator has made.
        unsafe {
            count(-(inner.size)(block));
            (inner.free)(block);
        }
    }
}
