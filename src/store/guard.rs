//! redb trusts its pages, and may panic on one that was altered. That is damage and not a bug, so
//! every call to redb goes through [`guarded`], which turns such a panic into an error.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use super::Result;
use super::error::UNREADABLE_PAGE;

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// `call` must do nothing but call redb, or a fault of ours would pass for damage.
pub fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(call));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or(Err(UNREADABLE_PAGE))
}

/// Keeps the current panic hook from hearing of what [`guarded`] turns into errors.
pub fn hush_caught_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_GUARDED.get() {
            report(panic);
        }
    }));
}
