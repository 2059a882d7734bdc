//! The explorer.

use std::io::IsTerminal;

use crate::explore::{Course, Error, Imported, Request, Result, Workspace};

pub struct Start {
    pub workspace: Workspace,
    pub request: Request,
    pub imported: Option<Imported>,
    pub mouse: bool,
    pub course: Option<(Course, usize)>,
}

pub fn require_terminal() -> Result<()> {
    if std::io::stdout().is_terminal() {
        return Ok(());
    }
    Err(Error::request("the explorer needs a terminal; in a script or a pipe, use `dslens query`"))
}

pub fn run(_: Start) -> Result<()> {
    Err(Error::request("the explorer is not built yet; use `dslens query`"))
}
