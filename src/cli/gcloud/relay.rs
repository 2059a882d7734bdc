//! The process that a harness takes for `gcloud`, and what it says to the one that has the servers.
//! Each message is a line of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::error::{ErrorKind, Result};

/// The script sets this itself, since a harness may pass on no variable but `PATH`.
pub const SOCKET_VARIABLE: &str = "DSLENS_GCLOUD_SOCKET";

#[derive(Serialize, Deserialize)]
pub struct GcloudCall {
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// The project that gcloud's own variable names.
    pub project: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub enum GcloudReply {
    Stdout(String),
    Stderr(String),
    Exit(u8),
}

pub fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    socket.write_all(&line)
}

/// Gives the exit status, or `None` if this process was not started as `gcloud`.
pub fn run_if_called_as_gcloud() -> Result<Option<u8>> {
    let Some(path) = std::env::var_os(SOCKET_VARIABLE) else { return Ok(None) };
    let gone = "this gcloud belongs to a `dslens serve --as-gcloud` that has ended";
    let socket = UnixStream::connect(path).map_err(|_| ErrorKind::Usage.because(gone))?;

    // A signal only closes this end, so that the server has stopped before this process has gone.
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    let to_close = socket.try_clone()?;

    let arguments = std::env::args_os().skip(1);
    let call = GcloudCall {
        arguments: arguments.map(|word| word.to_string_lossy().into_owned()).collect(),
        folder: std::env::current_dir()?,
        project: std::env::var("CLOUDSDK_CORE_PROJECT").ok(),
    };
    send(&socket, &call)?;
    std::thread::spawn(move || {
        signals.forever().next();
        to_close.shutdown(Shutdown::Write)
    });

    for line in BufReader::new(&socket).lines() {
        // A harness may stop reading once it has seen the line that it waits for.
        let _ = match serde_json::from_str(&line?).map_err(io::Error::from)? {
            GcloudReply::Stdout(text) => writeln!(io::stdout(), "{text}"),
            GcloudReply::Stderr(text) => writeln!(io::stderr(), "{text}"),
            GcloudReply::Exit(status) => return Ok(Some(status)),
        };
    }
    Err(ErrorKind::Usage.because(gone))
}
