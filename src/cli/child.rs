//! Running a command until it ends, and passing signals on to it and to its own children.
//!
//! The command stays in this process's group, so that it can read the terminal and is killed with
//! the group. A signal that is sent to this process alone is therefore passed down the tree of
//! processes by hand.

use std::ffi::c_int;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::low_level::signal_name;

use crate::error::{ErrorKind, Result};

const TICK: Duration = Duration::from_millis(10);
/// How long a command has to clean up after a signal, before it is killed.
const GRACE: Duration = Duration::from_secs(5);

/// Catches the signals that ask this process to stop, so that it can still report.
pub struct StopSignals {
    /// The last signal that has not been taken yet, or 0.
    pending: Arc<AtomicUsize>,
    is_released: Arc<AtomicBool>,
}

impl StopSignals {
    pub fn catch() -> Result<Self> {
        let signals = Self { pending: Arc::default(), is_released: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_default(signal, signals.is_released.clone())?;
            signal_hook::flag::register_usize(signal, signals.pending.clone(), signal as usize)?;
        }
        // A closing terminal may send this one twice, so it stays caught during the report.
        #[cfg(unix)]
        {
            let signal = signal_hook::consts::SIGHUP;
            if !is_ignored(signal) {
                signal_hook::flag::register_usize(
                    signal,
                    signals.pending.clone(),
                    signal as usize,
                )?;
            }
        }
        Ok(signals)
    }

    /// The signal that has come since the last call, if any has.
    pub fn take(&self) -> Option<c_int> {
        match self.pending.swap(0, Relaxed) {
            0 => None,
            signal => Some(signal as c_int),
        }
    }

    /// From now on Ctrl+C ends the process as usual, even during the report.
    pub fn release(&self) {
        self.is_released.store(true, Relaxed);
    }
}

/// Whether this process was started with the signal ignored, as `nohup` does. Only Linux tells.
#[cfg(unix)]
fn is_ignored(signal: c_int) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok()).unwrap_or(0);
    // The lowest bit stands for signal 1.
    mask & (1 << (signal - 1)) != 0
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommandEnding {
    Exited(u8),
    Signalled(c_int),
}

impl CommandEnding {
    fn of(status: ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signalled(signal);
        }
        Self::Exited(status.code().and_then(|code| code.try_into().ok()).unwrap_or(1))
    }

    /// The exit status that a shell would give.
    pub fn status(self) -> u8 {
        match self {
            Self::Exited(status) => status,
            Self::Signalled(signal) => (128 + signal) as u8,
        }
    }

    /// Says how the command failed. `None` if it passed.
    pub fn failure(self) -> Option<String> {
        match self {
            Self::Exited(0) => None,
            Self::Exited(status) => Some(format!("the command failed with status {status}")),
            Self::Signalled(signal) => Some(match signal_name(signal) {
                Some(name) => format!("the command was ended by {name}"),
                None => format!("the command was ended by signal {signal}"),
            }),
        }
    }
}

pub fn run(command: &mut Command, signals: &StopSignals) -> Result<CommandEnding> {
    let program = command.get_program().display().to_string();
    let mut child = command
        .spawn()
        .map_err(|cause| ErrorKind::Usage.because(format!("cannot run {program}: {cause}")))?;

    let mut first_signalled_at: Option<Instant> = None;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(CommandEnding::of(status));
        }
        if let Some(signal) = signals.take() {
            first_signalled_at.get_or_insert_with(Instant::now);
            pass_on(signal, child.id());
        }
        if first_signalled_at.is_some_and(|at| at.elapsed() > GRACE) {
            send("KILL", &family_of(child.id()));
            child.kill()?;
        }
        std::thread::sleep(TICK);
    }
}

fn pass_on(signal: c_int, command: u32) {
    let mut family = family_of(command);
    // The terminal has sent Ctrl+C to these already, and a second would cut their clean-up short.
    if signal == SIGINT {
        family.retain(|process| !process.is_in_foreground);
    }
    let name = signal_name(signal).unwrap_or("SIGTERM");
    send(name.trim_start_matches("SIG"), &family);
}

/// The standard library can send only SIGKILL, and only to a child, so the shell's `kill` is used.
fn send(signal: &str, processes: &[RunningProcess]) {
    if processes.is_empty() {
        return;
    }
    let mut kill = Command::new("/bin/sh");
    kill.args(["-c", r#"kill -s "$0" "$@""#, signal]);
    kill.args(processes.iter().map(|process| process.id.to_string()));
    // A process may have ended meanwhile. One that is not reached is killed when its grace is over.
    let _ = kill.stderr(Stdio::null()).status();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct RunningProcess {
    id: u32,
    parent: u32,
    /// Whether its group is the one that its terminal sends Ctrl+C to.
    is_in_foreground: bool,
}

impl RunningProcess {
    /// Reads `/proc/ID/stat`, which is `ID (NAME) STATE PARENT GROUP SESSION TERMINAL FOREGROUND …`.
    fn from_stat(stat: &str) -> Option<Self> {
        let (id, _) = stat.split_once(' ')?;
        // The name may have spaces and brackets of its own.
        let (_, after_name) = stat.rsplit_once(") ")?;
        let fields: Vec<_> = after_name.split(' ').collect();
        let [_, parent, group, _, _, foreground, ..] = fields[..] else { return None };
        Self::from_fields(&[id, parent, group, foreground])
    }

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let [id, parent, group, foreground] = fields else { return None };
        Some(Self {
            id: id.parse().ok()?,
            parent: parent.parse().ok()?,
            is_in_foreground: group == foreground,
        })
    }
}

/// A process and all its descendants, with parents before their children.
fn family_of(root: u32) -> Vec<RunningProcess> {
    let all = running_processes();
    let unlisted = RunningProcess { id: root, parent: 0, is_in_foreground: false };
    let mut family = vec![all.iter().copied().find(|it| it.id == root).unwrap_or(unlisted)];
    let mut next = 0;
    while let Some(parent) = family.get(next).map(|process| process.id) {
        family.extend(all.iter().filter(|process| process.parent == parent));
        next += 1;
    }
    family
}

/// Linux lists them under `/proc`, even in a container that has no `ps`.
fn running_processes() -> Vec<RunningProcess> {
    let mut processes = Vec::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let is_a_process = entry.file_name().to_string_lossy().parse::<u32>().is_ok();
        if is_a_process && let Ok(stat) = std::fs::read(entry.path().join("stat")) {
            processes.extend(RunningProcess::from_stat(&String::from_utf8_lossy(&stat)));
        }
    }
    if !processes.is_empty() {
        return processes;
    }

    let columns = ["-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "tpgid="];
    let Ok(listing) = Command::new("ps").arg("-A").args(columns).output() else { return processes };
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        processes.extend(RunningProcess::from_fields(&fields));
    }
    processes
}

#[test]
fn a_name_with_brackets_does_not_shift_the_fields() {
    let process = RunningProcess::from_stat("41 (a) b (c) S 7 40 3 34816 40 4194304 0");
    assert_eq!(process, Some(RunningProcess { id: 41, parent: 7, is_in_foreground: true }));
}
