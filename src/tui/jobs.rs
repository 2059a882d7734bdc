//! Work off the drawing thread. In most lanes a newer job cancels the older, and [`Lane`] has the
//! exceptions.

use std::sync::mpsc::Sender;

use crate::error::Result;
use crate::model::Progress;

/// All that can wake the explorer. `A` is what a job has to say.
pub enum Message<A> {
    Input(crossterm::event::Event),
    /// The job with this number has something to show, and is still running.
    Update(u64, A),
    Finished(u64, Result<A>),
    /// A file of the application has been saved.
    FilesChanged,
    /// A signal has come, or the terminal has gone.
    Quit,
}

/// A kind of job, of which one runs at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Query,
    /// Fetches more rows of the shown result. While one runs, another is not started.
    Page,
    /// Works out what a view or a picker shows.
    Detail,
    Design,
    Facets,
    /// Changes the workspace or writes a file, and so is never replaced by a newer job.
    Change,
    /// Records a query in the history. The user does not see these, and several may run at once.
    History,
    /// These four keep the application's tables up to date.
    Reread,
    Audit,
    Review,
    Measure,
}

impl Lane {
    /// Whether its jobs run without the user's asking, and so are neither shown nor cancelled.
    fn is_unasked(self) -> bool {
        matches!(self, Self::History | Self::Reread | Self::Audit | Self::Review | Self::Measure)
    }
}

/// A running job's way of reporting back.
pub struct Job<A> {
    number: u64,
    sender: Sender<Message<A>>,
    pub progress: Progress,
}

impl<A> Job<A> {
    /// The update is dropped if the job has been cancelled or replaced by then.
    pub fn send(&self, update: A) {
        self.post(Message::Update(self.number, update));
    }

    fn post(&self, message: Message<A>) {
        // Sending fails only if the explorer has quit, and then nobody is waiting for it.
        let _ = self.sender.send(message);
    }
}

/// What the explorer keeps of a job whose messages it still wants.
struct RunningJob {
    lane: Lane,
    number: u64,
    progress: Progress,
}

pub struct Jobs<A> {
    sender: Sender<Message<A>>,
    running: Vec<RunningJob>,
    /// How many jobs have been started, which gives the next its number.
    started: u64,
}

impl<A: Send + 'static> Jobs<A> {
    pub fn new(sender: Sender<Message<A>>) -> Self {
        Self { sender, running: Vec::new(), started: 0 }
    }

    pub fn start(&mut self, lane: Lane, work: impl FnOnce(&Job<A>) -> Result<A> + Send + 'static) {
        // Every query must reach the history, so those jobs run side by side. The caller never
        // starts a change while another runs.
        if lane != Lane::History {
            self.drop_lane(lane);
        }
        self.started += 1;
        let number = self.started;
        let progress = Progress::default();
        self.running.push(RunningJob { lane, number, progress: progress.clone() });

        let job = Job { number, sender: self.sender.clone(), progress };
        std::thread::spawn(move || {
            let outcome = work(&job);
            job.post(Message::Finished(number, outcome));
        });
    }

    /// Cancels the lane's job, and ignores whatever it still has to say.
    pub fn drop_lane(&mut self, lane: Lane) {
        for job in self.running.extract_if(.., |job| job.lane == lane) {
            job.progress.cancel();
        }
    }

    /// Cancels all that the user can see running, and returns whether there was anything.
    pub fn cancel(&mut self) -> bool {
        let mut has_cancelled = false;
        for job in &self.running {
            let is_cancelled_already = job.progress.check().is_err();
            if !job.lane.is_unasked() && !is_cancelled_already {
                job.progress.cancel();
                has_cancelled = true;
            }
        }
        // A change stays listed, since it has yet to say whether it was cancelled in time.
        self.running.retain(|job| job.lane == Lane::Change || job.lane.is_unasked());
        has_cancelled
    }

    pub fn is_current(&self, number: u64) -> bool {
        self.running.iter().any(|job| job.number == number)
    }

    /// Takes a job off the list and returns its lane, unless it had been replaced.
    pub fn finish(&mut self, number: u64) -> Option<Lane> {
        let position = self.running.iter().position(|job| job.number == number)?;
        Some(self.running.remove(position).lane)
    }

    pub fn is_running(&self, lane: Lane) -> bool {
        self.running.iter().any(|job| job.lane == lane)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Whether any job is running but those that keep the application's tables up to date.
    pub fn is_busy(&self) -> bool {
        self.running.iter().any(|job| job.lane == Lane::History || !job.lane.is_unasked())
    }

    pub fn sender(&self) -> Sender<Message<A>> {
        self.sender.clone()
    }

    /// The progress that matters most to the user: a change's, or else the newest job's.
    pub fn progress(&self) -> Option<&Progress> {
        let change = self.running.iter().find(|job| job.lane == Lane::Change);
        let newest = self.running.iter().rfind(|job| !job.lane.is_unasked());
        Some(&change.or(newest)?.progress)
    }
}
