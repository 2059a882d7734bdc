//! The folder where dslens keeps what it remembers between runs.

use std::io;
use std::path::PathBuf;

use etcetera::BaseStrategy;

/// `$DSLENS_STATE_DIR`, or else `dslens` in the user's state folder. It may not exist yet.
pub fn state_folder() -> io::Result<PathBuf> {
    // The library's own tests run in one process, and must not touch the folder of whoever runs them.
    if cfg!(test) {
        return Ok(std::env::temp_dir().join("dslens-test-state"));
    }
    if let Some(named) = std::env::var_os("DSLENS_STATE_DIR") {
        return Ok(named.into());
    }
    let folders = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.data_dir()).join("dslens"))
}
