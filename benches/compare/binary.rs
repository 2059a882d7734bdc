//! Running `dslens` as a user does, with its time and peak memory.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub const DSLENS: &str = env!("CARGO_BIN_EXE_dslens");

pub struct Cost {
    pub time: Duration,
    /// `None` where there is no `/proc`.
    pub peak_bytes: Option<u64>,
}

fn peak_bytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}

/// Panics unless the command succeeds. Its output is thrown away.
pub fn run(folder: &Path, args: &[&str]) -> Cost {
    let started = Instant::now();
    let mut command = Command::new(DSLENS);
    let child = command.current_dir(folder).args(args).stdout(Stdio::null()).stderr(Stdio::piped());
    let child = child.spawn().unwrap();
    let (process, finished) = (child.id(), AtomicBool::new(false));
    std::thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = None;
            while !finished.load(Relaxed) {
                peak = peak.max(peak_bytes(process));
                std::thread::sleep(Duration::from_millis(2).max(started.elapsed() / 200));
            }
            peak
        });
        let output = child.wait_with_output();
        let time = started.elapsed();
        finished.store(true, Relaxed);
        let output = output.unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        Cost { time, peak_bytes: watcher.join().unwrap() }
    })
}
