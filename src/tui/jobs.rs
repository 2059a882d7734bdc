//! Work off the drawing thread. Each lane runs one job, and a newer job cancels the older.

use std::sync::mpsc::Sender;

use crate::error::Result;
use crate::model::Progress;

/// `A` is what a job has to say.
pub enum Message<A> {
    Input(crossterm::event::Event),
    /// From the job with this number.
    Update(u64, A),
    Finished(u64, Result<A>),
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Query,
    /// More rows of the shown result. A newer job is not started.
    Page,
    /// What a view or a picker shows.
    Detail,
    Design,
    Facets,
    /// Changes the workspace or writes a file, and so is never replaced by a newer job.
    Change,
    History,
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
        let _ = self.sender.send(Message::Update(self.number, update));
    }
}

pub struct Jobs<A> {
    sender: Sender<Message<A>>,
    running: Vec<(Lane, u64, Progress)>,
    started: u64,
}

impl<A: Send + 'static> Jobs<A> {
    pub fn new(sender: Sender<Message<A>>) -> Self {
        Self { sender, running: Vec::new(), started: 0 }
    }

    pub fn start(&mut self, lane: Lane, work: impl FnOnce(&Job<A>) -> Result<A> + Send + 'static) {
        if lane != Lane::History {
            self.drop_lane(lane);
        }
        self.started += 1;
        let job = Job {
            number: self.started,
            sender: self.sender.clone(),
            progress: Progress::default(),
        };
        self.running.push((lane, job.number, job.progress.clone()));
        std::thread::spawn(move || {
            drop(job.sender.send(Message::Finished(job.number, work(&job))))
        });
    }

    pub fn drop_lane(&mut self, lane: Lane) {
        self.running
            .extract_if(.., |(own, ..)| *own == lane)
            .for_each(|(.., progress)| progress.cancel());
    }

    /// Says whether anything was running. A change stays listed, to say whether it was in time.
    pub fn cancel(&mut self) -> bool {
        let mut cancellable = self
            .running
            .iter()
            .filter(|(lane, _, progress)| *lane != Lane::History && progress.check().is_ok())
            .peekable();
        let any = cancellable.peek().is_some();
        cancellable.for_each(|(.., progress)| progress.cancel());
        self.running.retain(|(lane, ..)| matches!(lane, Lane::Change | Lane::History));
        any
    }

    pub fn is_current(&self, number: u64) -> bool {
        self.running.iter().any(|(_, own, _)| *own == number)
    }

    /// The job's lane, unless it had been replaced.
    pub fn finish(&mut self, number: u64) -> Option<Lane> {
        self.running.extract_if(.., |(_, own, _)| *own == number).next().map(|(lane, ..)| lane)
    }

    pub fn is_running(&self, lane: Lane) -> bool {
        self.running.iter().any(|(own, ..)| *own == lane)
    }

    pub fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Of the job that matters most to the user.
    pub fn progress(&self) -> Option<&Progress> {
        let visible = self.running.iter().filter(|(lane, ..)| *lane != Lane::History);
        visible.max_by_key(|(lane, ..)| *lane == Lane::Change).map(|(.., progress)| progress)
    }
}
